"""The rules that every notebook keeps, and that the chapters agree with each other."""

import ast
import json
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest

from mlc_core import InputError
from mlc_core.book import ledger
from mlc_core.book.stored import of_book as stored
from mlc_core.intervals import format_interval, format_number

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
CHAPTERS = [path for path in NOTEBOOKS if "Chapter(" in path.read_text("utf-8")]
EXPERIMENTS = [path for path in CHAPTERS if path.stem not in ("index", "ledger")]
PUBLIC = {"mlc_core", "mlc_core.probes", "mlc_core.intervals"}
MANUAL = (ROOT / "book/rerun.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where a rerun leaves its files


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def code_cells(path, tag=None):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    return [cell for cell in cells if tag is None or tag in cell.metadata.get("tags", [])]


def defaults_of(path):
    declared = papermill.inspect_notebook(path)
    return {name: ast.literal_eval(declared[name]["default"]) for name in declared}


def tiny(path):
    """Parameters with which the chapter runs in a moment."""
    defaults = defaults_of(path)
    values = {name: 1 for name in defaults if name.endswith(("draws", "size"))}
    values |= {"learner": "lookup", "quick": True, "beside": "", "stride": 19}
    values |= {"phrases": "phrases", "wide": "phrases-wide", "maml_networks": "maml"}
    values |= {"wider": "mlc-wider"}
    values["networks"] = "mlc-no-four" if path.stem == "level-3" else "lookup"
    return {name: value for name, value in values.items() if name in defaults}


def run_here(path, changes):
    """Run a notebook without a kernel, with some parameters changed. Return its variables."""
    namespace = {"__name__": "__main__", "In": []}
    for cell in code_cells(path):
        namespace["In"].append(cell.source)
        exec(cell.source, namespace)
        if "parameters" in cell.metadata.get("tags", []):
            namespace |= changes
    return namespace


@each(NOTEBOOKS)
def test_a_notebook_is_committed_executed(path):
    cells = code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr"
            assert "image/png" not in output.get("data", {}) or cell.metadata.mystnb.image.alt


@each(CHAPTERS)
def test_a_chapters_defaults_are_the_books_parameters(path):
    # With other defaults, the last cell would compare nothing.
    defaults = defaults_of(path)
    assert defaults == stored(path.stem)["parameters"] | {"resume": False, "restart": False}
    assert defaults.keys() >= {"learner", "seed", "draws"}
    assert "chapter.record(" in code_cells(path)[-1].source


@each(EXPERIMENTS)
def test_a_central_cell_runs_with_public_names_alone(path):
    [cell] = code_cells(path, "central")
    assert not any(tag.startswith(("hide", "remove")) for tag in cell.metadata.tags)
    imported = re.findall(r"(?:from|import) (mlc_core[\w.]*)", cell.source)
    assert PUBLIC.issuperset(imported)

    preamble = MANUAL.partition("```python\n")[2].partition("```")[0]
    namespace = defaults_of(path)
    exec(preamble, namespace)
    namespace |= tiny(path) | {"learner": "mlc", "learners": ["mlc"]}
    exec(cell.source, namespace)


@pytest.mark.slow
def test_nbval_fails_a_page_whose_figures_were_altered(tmp_path):
    code = 'display({"text/markdown": "It scores 95.3%."}, raw=True)'
    notebook = nbformat.v4.new_notebook()
    for count, score in enumerate(["95.3", "94.9", "94.1"], 1):
        output = nbformat.v4.new_output("display_data", {"text/markdown": f"It scores {score}%."})
        cell = nbformat.v4.new_code_cell(code, outputs=[output], execution_count=count)
        notebook.cells.append(cell)
    nbformat.write(notebook, tmp_path / "page.ipynb")
    shutil.copy(ROOT / "conftest.py", tmp_path)

    command = [sys.executable, "-m", "pytest", "--nbval", "-q", "--color=no"]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert out.startswith("..F")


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


def test_the_readme_and_the_front_page_have_the_books_figures():
    readme = (ROOT / "README.md").read_text("utf-8")
    front = (ROOT / "notebooks/index.ipynb").read_text("utf-8")
    assert format_interval(stored("ledger")["results"]["competence"]) in front
    for scores in stored("task")["results"]["runs"].values():
        mean = f"{sum(scores.values()) / len(scores):.1f}%"
        assert mean in readme and mean in front


def test_one_learner_has_one_figure_for_one_quantity():
    found = {path.stem: stored(path.stem)["results"] for path in CHAPTERS}

    def alike(row, *others):
        card = [found["report"]["card"][row][key] for key in ("estimate", "low", "high")]
        for other in others:
            figures = [other[key] for key in ("estimate", "low", "high")]
            assert figures == pytest.approx(card, abs=0.001), row

    def complement(one):
        return {
            "estimate": 100 - one["estimate"],
            "low": 100 - one["high"],
            "high": 100 - one["low"],
        }

    validation = [found[name]["validation"] for name in ("task", "level-1")]
    alike("Competence: validation queries", *validation, found["ledger"]["competence"])
    alike("Competence: gold queries", found["task"]["gold"])
    claims = {claim["wording"]: claim["ours"] for claim in stored("ledger")["findings"]}
    wrong = claims["It fails even on strings of a familiar length"]
    alike("Level 1: strings of training length", found["level-1"]["familiar"], complement(wrong))
    alike("Level 2: same answer, relabelled", complement(found["level-2"]["changes"]))


def sections_of(name):
    """The Markdown that each section's cells show, by the anchor of its heading."""
    sections = {}
    for cell in nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells:
        headings = re.findall(r"^#+ (.+)", cell.source, re.MULTILINE)
        if cell.cell_type == "markdown" and headings:
            anchor = headings[-1].replace(" ", "-")
            sections[anchor] = ""
        for output in cell.get("outputs", []):
            sections[anchor] += output.get("data", {}).get("text/markdown", "")
    return sections


@pytest.mark.parametrize("name", ledger.CHAPTERS)
def test_a_ledger_link_lands_where_its_number_is(name):
    sections = sections_of(name)
    findings = ledger.of_book(name)
    assert findings
    for finding in findings:
        section = sections[finding.figure.partition("#")[2]]
        assert finding.wording in section
        for effect in finding.runs.values():
            assert format_number(effect["estimate"]) in section
            assert effect["high"] > effect["low"]


def test_the_levels_use_the_papers_sample_sizes():
    figure_2 = sections_of("level-1")["The-paper's-Figure-2:-a-hundred-strings"]
    assert "`mlc`, under 1,296 " in figure_2
    table_2 = sections_of("level-1")["The-paper's-Table-2:-its-own-pair-of-strings"]
    assert table_2.count("| All episodes | 4320 | 4320 | 4320 | 4320 |") == 2
    assert stored("level-2")["parameters"].items() >= {("draws", 10), ("stride", 1)}
    assert {effect["draws"] for effect in ledger.of_book("level-3")[0].runs.values()} == {100}
    assert stored("level-3")["parameters"]["prior_draws"] == 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "figure"), [("level-1", "figure-2"), ("level-2", "table-3"), ("level-3", "figure-4")]
)
def test_a_quick_rerun_on_ones_own_language_leaves_what_it_used(name, figure, tmp_path):
    (tmp_path / "farm.txt").write_text(MANUAL.partition("```text\n")[2].partition("```")[0])
    settings = {"quick": True, "language": "farm.txt"}
    run_here(ROOT / f"notebooks/{name}.ipynb", settings)
    [folder] = tmp_path.glob(f"reruns/{name}-*")
    trials = pd.read_csv(folder / "trials.csv")
    assert "HONEY" in " ".join(trials["target"])
    assert "</text>" in (folder / f"{figure}.svg").read_text()
    verdicts = pd.read_csv(folder / "verdicts.csv")
    assert verdicts["paper"].isna().all()
    assert set(verdicts["verdict"]) <= {"too little to say", "not tested"}

    made_with = json.loads((folder / "made-with.json").read_text())
    assert made_with["parameters"].items() > settings.items() and "torch" in made_with["packages"]
    assert set(made_with["learners"]) == set(trials["learner"])
    assert "mlc-seed1" not in json.dumps(made_with)
    if name != "level-2":  # whose draws are of label triples
        main = trials[trials["section"] == "main"]
        draws = main["draw" if name == "level-3" else "episode"].nunique()
        assert made_with["parameters"]["draws"] == draws


@pytest.mark.slow
def test_the_ledger_can_show_a_rerun_that_kept_the_books_learner_and_seed():
    def sources(**changes):
        findings = run_here(ROOT / "notebooks/ledger.ipynb", changes)["findings"]
        return " ".join(finding.source for finding in findings["level-3"])

    run_here(ROOT / "notebooks/level-3.ipynb", {"quick": True})
    assert "rerun" not in sources()
    assert "quick=True" in sources(own_results=True)


@pytest.mark.slow
@each(CHAPTERS)
def test_a_chapter_runs_with_a_control_as_its_learner(path, tmp_path):
    refusal = pytest.raises(InputError, match="looks inside MLC networks")
    with refusal if path.stem == "inside" else nullcontext():
        run_here(path, tiny(path))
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


@pytest.mark.slow
def test_a_misspelt_parameter_stops_papermill(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="unknown parameter 'sead'"):
        papermill.execute_notebook(ROOT / "notebooks/ledger.ipynb", None, {"sead": 1}, cwd=tmp_path)


@pytest.mark.parametrize(
    ("networks", "fault"), [("mlc, lookup", "'lookup' records no prior"), ("mlc,mlc", "repeats")]
)
def test_figure_4_takes_one_network_for_each_prior(networks, fault):
    with pytest.raises(InputError, match=fault):
        run_here(ROOT / "notebooks/level-3.ipynb", {"networks": networks})
