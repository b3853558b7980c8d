"""Task files and answer files, for a model that runs elsewhere. Both are JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mlc_core import old_formats
from mlc_core.errors import InputError
from mlc_core.files import read_lines, write_new
from mlc_core.interface import Output
from mlc_core.replies.answers import checked
from mlc_core.reporting.suite import Suite

FORMAT_VERSION = 3
Answers = dict[str, list[Output | str]]


def key_of(tasks: Path) -> Path:
    """Where the tasks' language is kept, since its grammar would give the answers away."""
    return tasks.with_suffix(".key.txt")


def write_tasks(suite: Suite, path: Path) -> None:
    named = {"seed": suite.seed, "size": suite.size, "version": FORMAT_VERSION}
    named |= {"key": suite.language_code} if suite.language else {}
    lines = ({"id": name, "suite": named, **_task(suite, name)} for name in suite.cases)
    texts = {key_of(path): suite.language} if suite.language else {}
    write_new(texts | {path: "".join(json.dumps(line) + "\n" for line in lines)})


def _task(suite: Suite, name: str) -> dict[str, Any]:
    task = suite.cases[name].shown().task
    return {
        "study": [{"input": " ".join(e.input), "output": " ".join(e.output)} for e in task.study],
        "queries": [" ".join(query) for query in task.queries],
    }


def read_suite(path: Path, language: Path | None = None) -> Suite:
    """The suite that a task file names, once every line is seen to be one of its tasks."""
    suite = None
    for place, line in _lines(path, "suite"):
        try:
            suite = suite or _named_suite(line["suite"], language or key_of(path))
            cases = suite.cases
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{place}: not a suite of ours: {error!r}") from error
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        task = _task(suite, line["id"]) if line["id"] in cases else {}
        if not task or any(_plain(line.get(key)) != _plain(value) for key, value in task.items()):
            raise InputError(f"{place}: task {line['id']!r} is not as export-tasks wrote it")
    if suite is None:
        raise InputError(f"{path}: holds no tasks")
    return suite


def _named_suite(named: dict[str, Any], key: Path) -> Suite:
    named = old_formats.readable({k.lower(): v for k, v in named.items()}, FORMAT_VERSION, "suite")
    if "key" not in named:
        return Suite(**old_formats.suite(named))
    suite = Suite.of(named["seed"], named["size"], key if key.exists() else None)
    if suite.language_code != named["key"].lower():
        raise InputError(f"needs its language, which is not in {key}: name it with --language")
    return suite


def _plain(value: object) -> str:
    """Without the case and the spacing that an editor may have changed."""
    return "".join(json.dumps(value, sort_keys=True).lower().replace("\\t", " ").split())


def read_answers(path: Path, suite: Suite, complete: bool = True) -> Answers:
    """Even a `complete` file may leave out the whole far test."""
    lines = list(_lines(path, "outputs"))
    counts = Counter(line["id"] for _, line in lines)
    has_far = any(name.startswith("far-") for name in counts)
    needed = [name for name in suite.cases if has_far or not name.startswith("far-")]
    faults = {
        "unknown": [name for name in counts if name not in suite.cases],
        "repeated": [name for name, count in counts.items() if count > 1],
        "missing": [name for name in needed if complete and name not in counts],
    }
    if found := [f"{len(ids)} {fault} ({_some(ids)})" for fault, ids in faults.items() if ids]:
        raise InputError(f"{path}: task ids: {'; '.join(found)}")
    answers = {}
    for place, line in lines:
        name, row = line["id"], line["outputs"]
        if isinstance(row, list):
            row = [
                Output(o.get("text", 0), o.get("failure")) if type(o) is dict else o for o in row
            ]
        answers[name] = checked(row, suite.cases[name], f"{place}: task {name}")
    return answers


def answer_line(name: str, row: Sequence[Output | str]) -> str:
    outputs = [
        o if isinstance(o, str) else {"text": " ".join(o.symbols), "failure": o.failure}
        for o in row
    ]
    return json.dumps({"id": name, "outputs": outputs}) + "\n"


def _some(names: list[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:5]) + (", ..." if names[5:] else "")


def _lines(path: Path, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    started = False
    for number, text in enumerate(read_lines(path), 1):
        text = text.replace("\xa0", " ").strip()
        started = started or "{" in text  # until then, it is a title
        if not text or not started or text == "```":
            continue
        try:
            line = json.loads(text, strict=False)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{number}: not one JSON object a line") from error
        line = {k.lower(): v for k, v in line.items()} if isinstance(line, dict) else {}
        if not isinstance(line.get("id"), str) or key not in line:
            raise InputError(f'{path}:{number}: a line needs "id", as text, and "{key}"')
        yield f"{path}:{number}", line | {"id": line["id"].strip().lower()}
