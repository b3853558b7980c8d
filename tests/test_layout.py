"""Imports go one way, and the path that a student reads stays short."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
BASE = {"errors", "files"}
ASKING = {"interface", "replies", "probes", "evaluation", "intervals"}
MAY_IMPORT = {  # besides itself
    **dict.fromkeys(BASE, BASE),
    "language": BASE,
    **dict.fromkeys(ASKING, BASE | ASKING | {"language"}),
    "models": BASE | {"language"},
    "learners": BASE | ASKING | {"language", "models"},
    "training": BASE | ASKING | {"language", "models", "learners"},
    "reporting": BASE | ASKING | {"language", "learners"},
    "book": BASE | ASKING | {"language", "learners", "reporting"},
    "cli": BASE | ASKING | {"language", "models", "learners", "training", "reporting"},
    "released_paths": set(),
}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "mlc_core").rglob("*.py")
}


def imports(module):
    """Late ones too."""
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


OURS = {module: {i for i in imports(module) if i.startswith("mlc_core")} for module in FILES}


def folder(module):
    return module.removeprefix("mlc_core.").split(".")[0]


def test_imports_go_down_the_layers():
    assert len(OURS) > 50
    for module in OURS.keys() - {"mlc_core", "mlc_core.__main__"}:
        assert OURS[module] <= FILES.keys(), f"{module} uses a path that has moved"
        used = set(map(folder, OURS[module])) - {folder(module)}
        assert used <= MAY_IMPORT[folder(module)], module


def test_no_imports_go_in_a_circle():
    assert len(list(TopologicalSorter(OURS).static_order())) == len(FILES)


def test_the_plain_step_and_the_language_stand_alone():
    assert not any(".fast" in module for module in OURS["mlc_core.training.original"])
    for module in FILES:
        if folder(module) in {"language", *BASE, *ASKING}:
            assert not any(name.startswith("torch") for name in imports(module)), module


def test_the_students_path_is_about_1300_lines():
    page = (ROOT / "book/contributing.md").read_text("utf-8")
    section = page.partition("## Reading the code")[2].partition("\n## ")[0]
    files = re.findall(r"^\| \d+ \| `(\S+)`", section, re.MULTILINE)
    lines = sum(len((ROOT / "mlc_core" / f).read_text("utf-8").splitlines()) for f in files)
    assert len(files) > 8 and lines < 1320
