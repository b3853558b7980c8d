"""Prose, tables and discs, in forms that JupyterLab and the book both render."""

import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import cleandoc, getsource
from textwrap import dedent

import pandas as pd
from IPython.display import HTML, Markdown, display

from mlc_core.book.claims import Finding
from mlc_core.experiments.competence import COMPETENT, is_competent
from mlc_core.language.episodes import Example
from mlc_core.study.discs import DISCS

_QUOTED: dict[object, str] = {"learner": "Learner", "input": "String", "prediction": "Answer"}


def say(text: str) -> None:
    display(Markdown(cleandoc(text)))


def literal(value: object) -> str:
    """Text from a user or a learner, as a code span, so that it can't become markup."""
    text = re.sub(r"[`|\s]+", " ", str(value)).strip()
    return f"`{text}`" if text else "nothing"


def interval(value: Mapping[str, float] | pd.Series, unit: str = "%") -> str:
    if pd.isna(value["estimate"]):
        return "n/a"
    # Rounded first as stored results are, or a tie could read differently in the ledger.
    estimate, low, high = (round(float(value[key]), 4) for key in ("estimate", "low", "high"))
    # Readers take 100.0 to mean no errors, so nothing is rounded up to it.
    estimate, low = (99.9 if 99.9 < number < 100 else number for number in (estimate, low))
    return f"{estimate:.1f}{unit} ({low:.1f} to {high:.1f})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    display(Markdown("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)))


def source(*functions: Callable[..., object]) -> None:
    """The library's code that a claim rests on."""
    display(Markdown("```python\n" + "\n\n".join(dedent(getsource(f)) for f in functions) + "```"))


def intervals(scores: pd.DataFrame | Mapping[str, pd.Series], unit: str = "%") -> pd.Series:
    """`interval` for each row, such as those of `accuracy_by`, or for each name."""
    scores = scores if isinstance(scores, pd.DataFrame) else pd.DataFrame(scores).T
    return scores.apply(interval, axis=1, unit=unit)


def frame(data: pd.DataFrame) -> None:
    """A DataFrame as a table. Whatever is under a heading in _QUOTED stays text."""

    def cell(heading: object, value: object) -> str:
        if pd.isna(value):
            return ""
        if heading in _QUOTED:
            return literal(value)
        return f"{value:.1f}" if isinstance(value, float) else str(value)

    sides = data.index.names
    header = [_QUOTED.get(side, _capital(side or "")) for side in sides]
    header += [
        literal(name) if data.columns.name in _QUOTED else _QUOTED.get(name, _capital(name))
        for name in data.columns
    ]
    labels = data.index if len(sides) > 1 else zip(data.index)
    rows = [(*label, *row) for label, row in zip(labels, data.itertuples(index=False), strict=True)]
    table(header, [list(map(cell, [*sides, *data.columns], row)) for row in rows])


def _capital(heading: object) -> str:
    text = str(heading)
    return text[:1].upper() + text[1:] if len(text) > 1 else text


def verdicts(findings: Sequence[Finding], sources: bool = False) -> None:
    runs: list[str] = max((list(finding.runs) for finding in findings), key=len, default=[])
    if len(runs) > 1:
        say(f"Ours has a line for each training run: {', '.join(map(literal, runs))}.")
    columns = 5 if sources else 4
    rows = [
        (*verdict_row(finding, runs if runs[1:] else []), finding.source) for finding in findings
    ]
    table(["Claim", "Theirs", "Ours", "Verdict", "From"][:columns], [r[:columns] for r in rows])


def verdict_row(finding: Finding, runs: Sequence[str] = ()) -> tuple[str, str, str, str]:
    """The finding's runs are named, unless they are these."""
    lines = []
    for name, effect in (finding.runs or ({"": finding.ours} if finding.ours else {})).items():
        if name and list(finding.runs) != list(runs):
            lines.append(literal(name))
        lines.append(interval(effect, "").replace(" ", "\N{NO-BREAK SPACE}"))
    wording, outcome = f"↳ {finding.wording}", finding.verdict
    if finding.main:
        wording, outcome = f"**{finding.wording}**", f"**{outcome}**"
    if finding.figure:
        outcome = f"[{outcome}]({finding.figure})"
    return wording, finding.theirs, "<br>".join(lines) or finding.why_untested, outcome


def standing(name: str, validation: Mapping[str, float]) -> str:
    """A sentence on whether this learner's failures count."""
    score = f"On validation episodes, {literal(name)} scores {interval(validation)}"
    if is_competent(validation):
        return f"{score}: it is competent, so its failures count."
    return f"{score}, which is under {COMPETENT}%, so **its failures may be mere weakness**."


def discs(examples: Iterable[Example], notes: Iterable[str] = ()) -> None:
    """Words beside their discs, in as many columns as fit. `notes` go after the words."""
    remarks, cards = iter(notes), []
    for example in examples:
        words, note = html.escape(" ".join(example.input)), html.escape(next(remarks, ""))
        drawn = disc_row(example.output) or "<b>?</b>"
        cards.append(
            '<div style="break-inside:avoid;padding:.3em 0;border-bottom:1px solid #8884">'
            f"<b>{words}</b> <small>{note}</small><br>{drawn}</div>"
        )
    display(HTML(f'<div style="columns:13em;margin:.5em 0">{"".join(cards)}</div>'))


def disc_row(colours: Iterable[str]) -> str:
    return "".join(map(_disc, colours))


def _disc(colour: str) -> str:
    letter, fill, ink = DISCS.get(colour, (colour[:1], "#616161", "white"))
    style = (
        "display:inline-block;width:1.6em;line-height:1.6em;margin:1px;border-radius:50%;"
        f"text-align:center;font-weight:600;background:{fill};color:{ink}"
    )
    name = html.escape(colour.lower())
    return f'<span role="img" aria-label="{name}" style="{style}">{html.escape(letter)}</span>'
