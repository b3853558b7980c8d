"""tests/data/study has format 1: a study, and the file of a script that took it in a browser.

The script answered rightly, but dropped the last disc of the three hard twins of the first part.
"""

import csv
import json
import re
import shutil
import tomllib
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from mlc_core import GOLD, InputError, evaluate, load_learner
from mlc_core.study import design as designs
from mlc_core.study import folder as folders
from mlc_core.study.discs import STATIC
from mlc_core.study.folder import fetch_jspsych, read_study
from mlc_core.study.responses import read_sittings

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/data/study"
SCRIPTED = STORED / "scripted.csv"
DESIGN, ID, _ = read_study(STORED)
FARM = (ROOT / "book/rerun.md").read_text("utf-8").partition("```text\n")[2].partition("```")[0]


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folders, "fetch_jspsych", lambda: "// jsPsych")


@pytest.fixture
def quick_search(monkeypatch):
    monkeypatch.setattr(designs, "load_cached", lambda _: load_learner("lookup"))


def write_file(name, participant, wrong=(), design=DESIGN, study=ID, sitting="s1", most=99):
    """Right, but for the screens or the kinds in `wrong`."""
    with open(name, "w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["screen", "response", "participant", "sitting", "study"])
        for case in list(design.questions(participant))[:most]:
            screen, discs = case.columns["screen"], case.shown().queries[0].output
            discs += ("RED",) * (screen in wrong or case.columns["kind"] in wrong)
            rows.writerow([screen, " ".join(discs), f"p{participant}", sitting, study])
    return name


def peoples(out):
    return [float(number) for number in re.findall(r"(?m)^.*?(-?[\d.]+) \(", out)]


def test_a_study_of_format_1_is_scored_with_the_networks_on_the_same_questions(cli):
    status, out, _ = cli("score-study", STORED, SCRIPTED)
    assert status == 0 and peoples(out) == [100, 100, 100, 0, 100, 70, 100]
    trials = pd.read_csv(f"reports/{ID}/trials.csv").query("kind not in ('quiz', 'catch')")
    asked = trials.groupby("learner")[["participant", "screen", "target"]].agg(tuple)
    assert set(asked.index) == {"people", "mlc", "mlc-biases", "phrases"}
    assert len(asked.drop_duplicates()) == 1 and len(trials) == 4 * 25
    assert Path(f"reports/{ID}/figure.png").read_bytes().startswith(b"\x89PNG")


def test_twelve_links_are_balanced_and_the_second_part_only_relabels():
    cells = Counter()
    for participant in range(5, 17):
        cases = [c for c in DESIGN.questions(participant) if c.columns["kind"] in DESIGN.strings]
        first, second = ([c for c in cases if c.columns["part"] == part] for part in (1, 2))
        assert {c.episode for c in first} == {c.episode for c in second}
        assert first[0].labels != second[0].labels
        n = list(DESIGN.questions(participant))[-1].columns["n"]
        cells.update((case.episode.queries[0].input, n) for case in first)
        own = {
            kind: [c.episode.queries[0].input for c in first if c.columns["kind"] == kind]
            for kind in ("easy twin", "hard twin")
        }
        for easy in own["easy twin"]:
            assert any(
                len(easy) == len(hard) and sum(map(str.__ne__, easy, hard)) == 1
                for hard in own["hard twin"]
            )
    assert len(cells) == 30 * 4 and set(cells.values()) == {1}


@pytest.mark.slow
def test_the_search_holds_under_fresh_labels(mlc):
    design = designs.find_design()
    cases = [c for p in range(1, 7) for c in design.questions(p) if c.columns["part"] == 1]
    shares = evaluate(mlc, cases).groupby("kind")["correct"].mean()
    assert min(shares["easy"], shares["easy twin"]) > 0.7 > 0.3 > shares["hard twin"]
    assert shares["hard"] < 0.3


def test_a_seed_settles_the_folder_which_holds_no_answer(cli, quick_search):
    def exported(name, seed):
        assert cli("export-study", "--out", name, "--participants", 4, "--seed", seed)[0] == 0
        return {p.relative_to(name): p.read_text() for p in Path(name).rglob("*") if p.is_file()}

    files = exported("a", 1)
    Path("a/consent.txt").write_text("Mine")
    assert exported("a", 1) == files | {Path("consent.txt"): "Mine"}
    assert files == exported("b", 1) != exported("c", 2)
    assert not re.search("thrice|surround|DAX", "".join(files.values()))
    for participant in range(1, 5):
        for part in json.loads(files[Path(f"parts/{participant}.json")]):
            assert {key for asked in part["test"] for key in asked} == {"screen", "input"}
            studied = [example["input"] for example in part["study"]]
            assert sum(asked["input"] in studied for asked in part["test"]) == 2  # catch trials
    status, _, error = cli("export-study", "--out", "a", "--participants", 4, "--seed", 2)
    assert status == 1 and "other contents" in error and exported("a", 1).items() > files.items()


def test_a_language_of_ones_own_keeps_its_key_outside_the_folder(cli, quick_search):
    Path("farm.txt").write_text(FARM)
    assert cli("export-study", "--out", "s", "--participants", 1, "--language", "farm.txt")[0] == 0
    assert "HONEY" not in "".join(p.read_text() for p in Path("s").rglob("*.*"))
    design, name, _ = read_study(Path("s"))
    file = write_file("1.csv", 1, ["hard"], design, name)
    Path("s.key.txt").unlink()
    assert "name it with --language" in cli("score-study", "s", file)[2]
    out = cli("score-study", "s", file, "--language", "farm.txt")[1]
    assert design.language != GOLD and peoples(out)[:5] == [100, 0, 100, 100, 0]


def test_rules_of_any_shape_will_do_but_not_more_symbols(cli, quick_search, reference):
    command = "export-study", "--participants", 1, "--out", "s", "--language"
    assert "13 words" in cli(*command, reference / "scan.txt")[2] and not Path("s").exists()
    assert cli(*command, reference / "general-rules/00.txt")[0] == 0
    design, name, _ = read_study(Path("s"))
    out = cli("score-study", "s", write_file("1.csv", 1, ["hard twin"], design, name))[1]
    assert peoples(out)[:5] == [100, 100, 100, 0, 100] and "Level 3" not in out


def test_what_is_left_out_is_named_and_an_unfinished_file_counts(cli):
    catches = [c.columns["screen"] for c in DESIGN.questions(3) if c.columns["kind"] == "catch"]
    files = {
        write_file("early.csv", 3, most=15): "repeats the participant of whole.csv",
        write_file("later.csv", 3, ["easy"], sitting="s2"): "repeats the participant of whole.csv",
        write_file("other.csv", 5, study="study-00000000"): "belongs to another study",
        write_file("careless.csv", 6, ["catch"]): "excluded: got 0 of 6",
        write_file("quiz.csv", 7, most=10): "stops before",
    }
    kept = write_file("whole.csv", 3, catches[:2]), write_file("half.csv", 4, ["easy"], most=22)
    with open("later.csv", "a") as later:  # a quiz asked again makes a file longer, but no fuller
        later.write(f"q1.1-again,RED,p3,s2,{ID}\n")
    status, out, _ = cli("score-study", STORED, *files, *kept)
    assert status == 0 and all(f"{file}: {why}" in out for file, why in files.items())
    assert "Participants: 2" in out and peoples(out) == [50, 100, 100, 100, 0, 100, 100]
    assert set(pd.read_csv(f"reports/{ID}/trials.csv")["participant"]) == {3, 4}
    assert "got 3 of 6" in cli("score-study", STORED, write_file("x.csv", 3, catches[:3]))[2]


@pytest.mark.parametrize(
    ("sep", "encoding"), [(";", "cp1252"), ("\t", "utf-16"), (",", "utf-8-sig")]
)
def test_a_spreadsheet_changes_nothing(sep, encoding):
    table = pd.read_csv(SCRIPTED).sort_values("rt").iloc[:, ::-1]
    Path("a.csv").write_text("Pilot\n\n" + table.to_csv(sep=sep) + sep * 5, encoding)
    saved, clean = (read_sittings([path], ID)[0][3][1] for path in (Path("a.csv"), SCRIPTED))
    assert saved | {"comment": ""} == clean | {"comment": ""} and len(clean) == 57


def test_a_row_that_was_cut_short_is_no_answer():
    text = SCRIPTED.read_text("utf-8")
    start = text.index('"q1.12"')
    for end in range(start, text.index("\n", start) - 1):
        Path("cut.csv").write_text(text[:end])
        assert list(read_sittings([Path("cut.csv")], ID)[0][3][1])[-1] == "q1.11"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("study.json", '"version": 1', '"version": 2', "needs a newer"),
        ("study.json", '"least_caught": 60', '"least_caught": 0', "not as export-study wrote it"),
        ("study.json", "{", "[", "not as export-study wrote it"),
        ("scripted.csv", '"response"', '"answer"', "has no rows of a study"),
        ("scripted.csv", '"p3"', '"x"', "written like p7"),
        ("scripted.csv", '"q1.2"', '"q1.1"', "two different responses to q1.1"),
        ("scripted.csv", "GREEN PINK GREEN", "#NAME?", "q1.1 is not a row of colours"),
        ("scripted.csv", "GREEN PINK GREEN", "", "q1.1 is not a row of colours"),
    ],
)
def test_damage_is_named(cli, name, old, new, message):
    path = Path(shutil.copytree(STORED, "s"), name)
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")
    status, _, error = cli("score-study", "s", "s/scripted.csv")
    assert status == 1 and message in error and error.count("\n") == 1


@pytest.mark.parametrize(("out", "message"), [("s/scores", "hosted"), (".", "not this study's")])
def test_scores_stay_out_of_the_hosted_folder_and_of_other_work(cli, out, message):
    shutil.copytree(STORED, "s")
    assert message in cli("score-study", "s", SCRIPTED, "--out", out)[2]


@pytest.mark.parametrize(
    ("script", "message"),
    [(None, "install Node.js"), ("exit 1", "could not fetch"), ('echo > "$6/a.tgz"', "checksum")],
)
def test_only_the_pinned_jspsych_will_do(tmp_path, monkeypatch, script, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        Path("npm").write_text(f"#!/bin/sh\n{script}\n")
        Path("npm").chmod(0o755)
    with pytest.raises(InputError, match=message):
        fetch_jspsych()


def test_the_pages_files_are_package_data():
    data = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = data["package-data"]["mlc_core.study"]
    assert {p for pattern in patterns for p in STATIC.parent.glob(pattern)} == set(STATIC.iterdir())
