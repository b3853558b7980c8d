import json
import re
import runpy
import shutil
import subprocess
import sys
from ast import literal_eval
from contextlib import nullcontext
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import papermill
import pytest

from mlc_core import Example, InputError
from mlc_core.book import show
from mlc_core.book.chapter import Chapter, listed
from mlc_core.book.claims import Finding
from mlc_core.book.stored import of_book as stored

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
DEFAULTS = {"learner": "mlc", "seed": 0, "draws": 5, "resume": False, "restart": False}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_committed_executed_with_the_books_parameters(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for output, cell in [(output, c) for c in cells for output in c.outputs]:
        assert output.output_type != "error" and output.get("name") != "stderr"
        assert "image/png" not in output.get("data", {}) or cell.metadata.mystnb.image.alt
    # With other defaults, the last cell would compare nothing.
    defaults = {k: literal_eval(v["default"]) for k, v in papermill.inspect_notebook(path).items()}
    assert defaults == stored(path.stem)["parameters"] | {"resume": False, "restart": False}
    assert defaults.keys() >= DEFAULTS.keys() and "archive.record(" in cells[-1].source


def test_at_most_a_third_of_the_code_is_folded():
    def lines(cell):
        return len([line for line in cell.source.splitlines() if line.strip()])

    folded, whole = {}, {}
    for path in NOTEBOOKS:
        cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        cells = [cell for cell in cells if not {"solution", "remark"} & {*cell.metadata.tags}]
        out_of_view = [
            c for c in cells if any(t.startswith(("hide", "remove")) for t in c.metadata.tags)
        ]
        folded[path.stem], whole[path.stem] = sum(map(lines, out_of_view)), sum(map(lines, cells))
        figures_folded = any("mystnb" in cell.metadata for cell in out_of_view)
        assert path.stem == "index" or not figures_folded
    assert 3 * sum(folded.values()) <= sum(whole.values())
    assert [name for name in whole if 3 * folded[name] > whole[name]] == ["index"]


@pytest.mark.slow
def test_nbval_fails_a_page_whose_figures_were_altered(tmp_path):
    page = (ROOT / "notebooks/index.ipynb").read_text("utf-8")
    score = show.interval(stored("ledger")["results"]["competence"])
    pages = {"near": 0.4, "far": 1.2}
    for name, change in pages.items():
        altered = f"{float(score.split('%')[0]) - change:.1f}%{score.split('%')[1]}"
        assert score in page
        (tmp_path / f"{name}.ipynb").write_text(page.replace(score, altered), "utf-8")
    shutil.copy(ROOT / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "-q", "-rf", "--color=no"]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"^FAILED (\w+)", out, re.MULTILINE) == ["far"]


@pytest.mark.parametrize(
    ("computed", "page", "passes"),
    [
        ("96.7% (96.2 to 97.2)", "96.6% (95.9 to 97.2)", True),
        ("| 4,320 | -0.2 |", "| 4,319 | 0.0 |", True),
        ("96.7% (96.2 to 97.2)", "96.7% (96.2 to 55.5)", False),
        ("4,320", "5,320", False),
        ("correlate at 0.63.", "correlate at 0.15.", False),
        ("p = 0.0024", "p = 0.0400", False),
        ("`1 after 3`", "`2 after 3`", False),
    ],
)
def test_the_tolerance_suits_each_kind_of_number(computed, page, passes):
    with_near_numbers = runpy.run_path(ROOT / "conftest.py")["with_near_numbers"]
    assert (with_near_numbers(computed, page, 1) == page) == passes


def test_the_readme_has_the_ledgers_main_claims():
    readme, ledger = (ROOT / "README.md").read_text(), stored("ledger")
    assert show.interval(ledger["results"]["competence"]) in readme
    front = (ROOT / "notebooks/index.ipynb").read_text("utf-8")
    for scores in stored("task")["results"]["runs"].values():
        mean = f"{sum(scores.values()) / len(scores):.1f}%"
        assert mean in readme and mean in front
    main = [Finding(**found) for found in ledger["findings"] if found["main"]]
    assert 9 <= len(main) <= 12
    for found in main:
        ours = " / ".join(f"{run['estimate']:.1f}" for run in found.runs.values())
        line = f"| {found.wording} | {found.theirs} | {ours} | {found.verdict} |"
        assert re.sub(" +", " ", line) in re.sub(" +", " ", readme)


def test_one_learner_has_one_figure_for_one_quantity():
    found = {name: stored(name)["results"] for name in (path.stem for path in NOTEBOOKS)}

    def alike(row, *others):
        figures = [[one[key] for key in ("estimate", "low", "high")] for one in others]
        card = [found["report"]["card"][row][key] for key in ("estimate", "low", "high")]
        assert figures == [pytest.approx(card, abs=0.001)] * len(others), row

    def complement(one):
        return {
            "estimate": 100 - one["estimate"],
            "low": 100 - one["high"],
            "high": 100 - one["low"],
        }

    validation = (found[name]["validation"] for name in ("task", "level-1", "people", "maml"))
    alike("Competence: validation queries", *validation, found["ledger"]["competence"])
    alike("Competence: gold queries", found["task"]["gold"])
    claims = {claim["wording"]: claim["ours"] for claim in stored("ledger")["findings"]}
    wrong = claims["Strings of a familiar length fail (% wrong)"], found["people"]["wrong"]
    familiar = found["level-1"]["familiar"], *map(complement, wrong)
    alike("Level 1: strings of training length", *familiar)
    alike("Level 2: same answer, relabelled", complement(found["level-2"]["changes"]))
    alike("Level 3: 2 to 8 repeats", found["level-3"]["2 to 8 repeats"])
    for row in found["report"]["card"]:
        alike(row, found["repair"]["learner"][row])


def test_each_verdict_has_its_figure_and_each_interval_a_width():
    findings = stored("ledger")["findings"]
    assert len({found["wording"] for found in findings}) == len(findings)
    assert all(re.fullmatch(r"[\w./-]+\.ipynb#\S+", found["figure"]) for found in findings)
    runs = [run for found in findings for run in found["runs"].values()]
    assert len(runs) > 40 and all(run["high"] - run["low"] > 0.1 for run in runs)


@pytest.mark.parametrize("name", ["level-1", "level-2", "level-3", "maml"])
def test_a_chapter_has_exercises_with_folded_solutions(name):
    cells = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells
    solutions = [cell for cell in cells if "solution" in cell.metadata.get("tags", [])]
    assert len(solutions) >= 3
    assert all("hide-cell" in cell.metadata.tags and cell.outputs for cell in solutions)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["level-1", "level-2", "level-3"])
def test_a_quick_rerun_on_ones_own_language_leaves_its_trials_and_figures(name, tmp_path):
    manual = (ROOT / "book/rerun.md").read_text("utf-8")
    (tmp_path / "farm.txt").write_text(manual.partition("```text\n")[2].partition("```")[0])
    settings = {"quick": True, "language": "farm.txt"}
    papermill.execute_notebook(ROOT / f"notebooks/{name}.ipynb", None, settings, cwd=tmp_path)
    [folder] = tmp_path.glob(f"reruns/{name}-*")
    made_with = json.loads((folder / "made-with.json").read_text())
    assert made_with["parameters"].items() > settings.items() and "torch" in made_with["packages"]
    assert "HONEY" in " ".join(pd.read_csv(folder / "trials.csv")["target"])
    assert "<svg" in (folder / "figure-2.svg").read_text()
    [results] = tmp_path.glob("reruns/results/mlc-on-farm*/*.json")
    findings = json.loads(results.read_text())["findings"]
    assert {found["theirs"] for found in findings} == {""}
    assert {found["verdict"] for found in findings} <= {"too little to say", "not tested"}


def run_here(path, changed):
    """Without a kernel. `changed` is given the chapter's parameters, and returns new values."""
    namespace = {"__name__": "__main__"}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
        if "parameters" in cell.metadata.get("tags", []):
            namespace |= changed(namespace)


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_chapter_runs_with_a_control_as_its_learner(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", plt.close)
    tiny = {"learner": "lookup", "quick": True, "beside": "", "voters": 1, "commands": 5}
    tiny |= {"phrases": "phrases", "wide": "phrases-wide"}
    tiny["networks"] = "mlc-no-four" if path.stem == "level-3" else "lookup"

    def shrunk(parameters):
        counts = {key: 1 for key in parameters if key.endswith(("draws", "size"))}
        return counts | {key: value for key, value in tiny.items() if key in parameters}

    refusal = pytest.raises(InputError, match="looks inside MLC networks")
    with refusal if path.stem == "inside" else nullcontext():
        run_here(path, shrunk)
        assert (tmp_path / f"reruns/results/lookup-seed0/{path.stem}.json").exists()


@pytest.mark.slow
def test_the_book_builds_beside_an_environment_of_any_name(tmp_path):
    for name in "_config.yml", "scripts", "book/static", "book/references.bib":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: book/page\n")
    (tmp_path / "book" / "page.md").write_text("# A page\n")
    for name in "venv", "my env":
        (tmp_path / name / ".hidden").mkdir(parents=True)
        for file in "README.md", ".hidden/notes.md":
            (tmp_path / name / file).write_text("[nowhere](absent.md)")
    (tmp_path / "book" / "draft.md").write_text("# Not in the contents\n")
    command = [Path(sys.executable).with_name("jupyter-book"), "build", tmp_path, "-W", "--quiet"]
    subprocess.run(command, check=True)
    assert [page.name for page in (tmp_path / "_build/html").glob("[!_]*/**/*.html")] == [
        "page.html"
    ]


@pytest.mark.parametrize(
    ("estimate", "shown"), [(99.99, "99.9% (99.9 to 100.0)"), (100, "100.0% (99.9 to 100.0)")]
)
def test_only_a_perfect_score_reads_as_100(estimate, shown):
    assert show.interval({"estimate": estimate, "low": 99.96, "high": 100}) == shown


def test_runs_are_judged_together_only_if_the_learner_is_one_of_them():
    runs, beside = "symbolic, lookup", "maml"
    among, apart = (Chapter("one", DEFAULTS | {"learner": name}) for name in ("lookup", "mlc"))
    assert among.cast(runs, beside) == (["lookup", "symbolic"], ["lookup", "symbolic", "maml"])
    assert apart.cast(runs) == (["mlc"], ["mlc", "symbolic", "lookup"])


def test_networks_that_cannot_take_a_language_are_left_out():
    shop = DEFAULTS | {"language": str(ROOT / "tests/data/languages/shop.txt")}
    chapter = Chapter("one", shop | {"learner": "phrases"}, language=str)
    assert chapter.cast("mlc, phrases", "maml") == (["phrases"], ["phrases", "maml"])
    with pytest.raises(InputError, match="mlc can't take this language"):
        Chapter("one", shop, language=str).cast("mlc")


@pytest.mark.parametrize("change", [{"draws": "5"}, {"draws": 0}, {"seed": 1.5}, {"learner": 3}])
def test_an_ill_typed_parameter_is_named(change):
    with pytest.raises(InputError, match=f"parameter {next(iter(change))}"):
        Chapter("one", DEFAULTS | change)


@pytest.mark.slow
def test_a_misspelt_parameter_stops_papermill(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="unknown parameter 'sead'"):
        papermill.execute_notebook(ROOT / "notebooks/index.ipynb", None, {"sead": 1}, cwd=tmp_path)


@pytest.mark.parametrize(
    ("networks", "fault"), [("mlc, lookup", "'lookup' records no prior"), ("mlc,mlc", "repeats")]
)
def test_figure_4_takes_one_network_for_each_prior(networks, fault, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=fault):
        run_here(ROOT / "notebooks/level-3.ipynb", lambda _: {"networks": networks})


def test_users_text_stays_text(monkeypatch):
    shown = []
    monkeypatch.setattr(show, "display", lambda output: shown.append(output.data))
    show.discs([Example(("<img>",), ('"><img>',))], ["<img>"])
    assert "<img" not in shown[0]
    index, columns = pd.Index(["<a>"], name="learner"), pd.Index(["<b>"], name="learner")
    show.frame(pd.DataFrame({"prediction": ["<c>|"]}, index))
    show.frame(pd.DataFrame([[1]], index, columns))
    assert "| `<a>` | `<c>` |" in shown[1] and "| Learner | `<b>` |" in shown[2]
    assert show.literal("a`<b>\n|`") == "`a <b>`"


def test_a_list_of_networks_is_read_as_people_type_it():
    assert listed(" mlc,my runs/a.pt , ") == ["mlc", "my runs/a.pt"]
    with pytest.raises(InputError, match="parameter networks"):
        listed(" , ")
