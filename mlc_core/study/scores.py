"""People beside networks on the very same questions, with participants as the unit."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mlc_core.errors import InputError
from mlc_core.evaluation import evaluate, score
from mlc_core.experiments.level_2 import same_answer
from mlc_core.files import replacing, write_text
from mlc_core.intervals import accuracy, effect
from mlc_core.learners.cache import load_cached
from mlc_core.probes import Case
from mlc_core.reporting.display import write_trials
from mlc_core.study.folder import read_study
from mlc_core.study.responses import read_sittings

LOOKS = {"people": "oC1", "mlc": "sC0", "mlc-biases": "DC9", "phrases": "^C2"}
MEASURES = {
    "easy": ("Level 1", "strings that MLC passes"),
    "hard": ("Level 1", "strings that it fails"),
    "easy twin": ("Level 1", "the twin that it passes"),
    "hard twin": ("Level 1", "the twin that it fails"),
    "drop": ("Level 1", "drop between twins"),
    "same": ("Level 2", "same answer, relabelled"),
    "inside": ("Level 3", "2 or 5 repeats"),
    "outside": ("Level 3", "1 or 9 repeats"),
}


def measured(trials: pd.DataFrame) -> pd.DataFrame:
    """One learner's trials, where Level 2's pairs, of the kind `same`, replace the second part."""
    tests = trials[trials["kind"].isin(MEASURES)].set_index(["participant", "input"])
    first, second = (tests[tests["part"] == part] for part in (1, 2))
    pairs = same_answer(*(half.reset_index() for half in first.align(second, "inner", axis=0)))
    both = [tests[tests["part"] != 2].reset_index(), pairs.assign(kind="same")]
    return pd.concat(both).astype({"correct": float}).dropna(subset="correct")


def measures(trials: pd.DataFrame) -> pd.DataFrame:
    trials = measured(trials)
    found = {kind: accuracy(own, "participant") for kind, own in trials.groupby("kind")}
    means = trials.pivot_table("correct", "participant", "kind")
    if len(twins := means.reindex(columns=["easy twin", "hard twin"]).dropna()):
        found["drop"] = effect(twins, lambda m: 100 * (m["easy twin"] - m["hard twin"]))
    rows = {MEASURES[kind]: found[kind] for kind in MEASURES if kind in found}
    return pd.DataFrame(rows).T[["estimate", "low", "high"]]


def score_study(folder: Path, files: Sequence[Path], out: Path | None, key: Path | None) -> str:
    design, name, least_caught = read_study(folder, key)
    out = out or Path("reports", name)
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out}: would put the answers in the hosted folder: choose another --out")
    if any(out.glob("*")) and not (out / f"{name}.txt").exists():
        raise InputError(f"{out}: holds files that are not this study's: choose another --out")
    sittings, notes = read_sittings(files, name)
    people: list[dict[str, object]] = []
    asked: list[Case] = []
    for participant, (path, given) in sittings.items():
        cases = [case for case in design.questions(participant) if case.columns["screen"] in given]
        own = [t for c in cases for t in score(0, c, [given[str(c.columns["screen"])].upper()])]
        if odd := [t for t in own if t["status"] == "unparseable" or not t["prediction"]]:
            raise InputError(f"{path}: the response to {odd[0]['screen']} is not a row of colours")
        tests = [case for case in cases if case.columns["kind"] in MEASURES]
        caught = [bool(trial["correct"]) for trial in own if trial["kind"] == "catch"]
        if 100 * sum(caught) < least_caught * len(caught):
            notes.append(f"{path}: excluded: got {sum(caught)} of {len(caught)} catch trials")
        elif not tests:
            notes.append(f"{path}: stops before the first new string")
        else:
            people, asked = people + own, asked + tests
    if not asked:
        raise InputError(f"nothing to score: {'; '.join(notes)}")
    trials = {"people": pd.DataFrame(people)}
    trials |= {network: evaluate(load_cached(network), asked) for network in list(LOOKS)[1:]}
    scores = {learner: measures(own) for learner, own in trials.items()}
    cell = "{estimate:.1f} ({low:.0f} to {high:.0f})".format_map
    table = pd.DataFrame({learner: rows.apply(cell, axis=1) for learner, rows in scores.items()})
    count = trials["people"]["participant"].nunique()
    title = f"Percent, with 95% intervals. Participants: {count}"
    rule = f"Whoever gets under {least_caught}% of their catch trials is excluded. Left out:"
    text = "\n".join([title, "", table.to_string(), "", rule, *(notes or ["nobody"])])
    write_text(out / f"{name}.txt", text + "\n")
    everyone = pd.concat(trials, names=["learner"]).reset_index(level=0).astype({"n": "Int64"})
    write_trials(everyone.drop(columns="episode"), out / "trials.csv")
    _draw(scores, title, out / "figure.png")
    return f"{text}\nsaved in {out}"


def _draw(scores: dict[str, pd.DataFrame], title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import

    sizes = scores["people"].groupby(level=0).size()
    figure = Figure(figsize=(6, 6.5), dpi=160, layout="constrained")
    panels = figure.subplots(len(sizes), sharex=True, height_ratios=sizes, squeeze=False)[:, 0]
    for axes, level in zip(panels, sizes.index, strict=True):
        rows = scores["people"].loc[level].index
        for number, (name, table) in enumerate(scores.items()):
            estimate, *ends = table.reindex(scores["people"].index).loc[level].to_numpy().T
            at = np.arange(len(rows)) + 0.18 * (number - 1.5)
            axes.errorbar(estimate, at, xerr=abs(ends - estimate), fmt=LOOKS[name], label=name)
        axes.set_yticks(range(len(rows)), rows)
        axes.set(title=level, ylim=(len(rows) - 0.5, -0.5))
    panels[-1].set_xlabel(title)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    with replacing(path) as scratch:
        figure.savefig(scratch)
