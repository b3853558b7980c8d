"""Whose report a folder holds, so that no command writes over another's."""

import hashlib
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlc_core import old_formats
from mlc_core.errors import InputError
from mlc_core.files import read_text, write_text
from mlc_core.interface import Learner, Prompted
from mlc_core.learners.saved import fingerprint_of, objection, set_aside
from mlc_core.reporting.exchange import Answers
from mlc_core.reporting.suite import Suite

FORMAT_VERSION = 2
CARD_FILES = ("card.txt", "trials.csv", "card.png")
RESULTS = ("answers.jsonl", *CARD_FILES, "score.json", "run.json")
ADVICE = "choose another --out, or pass --restart to move them aside"


def folder_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[-100:]


def stored_record(path: Path) -> dict[str, Any]:
    """The run.json or score.json that we wrote. Empty if the file is absent or not ours."""
    try:
        record = old_formats.report_record(json.loads(read_text(path)))
    except (ValueError, TypeError, KeyError):
        return {}
    return old_formats.readable(record, FORMAT_VERSION, path) if "suite" in record else {}


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_text(path, json.dumps(record | {"version": FORMAT_VERSION}, indent=1) + "\n")


def run_record(name: str, learner: Learner, suite: Suite) -> dict[str, Any]:
    settings = dict(learner.settings) if isinstance(learner, Prompted) else {}
    identity = {"fingerprint": fingerprint_of(learner), "settings": settings}
    return {"learner": name, "suite": asdict(suite), **identity}


def obstacle(out: Path, run: dict[str, Any], resume: bool) -> str | None:
    """Why this run can't go on from what the folder holds."""
    stored = stored_record(out / "run.json")
    held = {name for name in RESULTS if (out / name).exists() and (out / name).stat().st_size}
    if held <= ({"run.json"} if stored else set()):
        return None
    if not stored or "score.json" in held or "answers.jsonl" not in held:
        return f"holds results that are not this report's: {ADVICE}"
    was, now = (_described(record) for record in (stored, run))
    if changed := [key for key in now if was.get(key, now[key]) != now[key]]:
        return f"holds answers with another {changed[0]}: {ADVICE}"
    return objection(stored["fingerprint"], run["fingerprint"], resume)


def _described(run: dict[str, Any]) -> dict[str, Any]:
    return {"learner": run["learner"], "suite": run["suite"], **run["settings"]}


def claim_for_scores(out: Path, suite: Suite, answers: Answers, file: Path, restart: bool) -> None:
    """Marks the folder as made from these answers. Their file's name says nothing about them."""
    held = [out / name for name in RESULTS if (out / name).exists()]
    others = [path for path in held if not path.samefile(file)]
    if held != others and stored_record(out / "run.json"):
        return  # a report's own answers, scored again
    digest = hashlib.sha256(repr(sorted(answers.items())).encode()).hexdigest()
    record = {"version": FORMAT_VERSION, "answers": digest, "suite": asdict(suite)}
    if others and stored_record(out / "score.json") != record:
        if not restart:
            raise InputError(f"{out}: holds results that may be from other answers: {ADVICE}")
        set_aside(others)
    write_record(out / "score.json", record)
