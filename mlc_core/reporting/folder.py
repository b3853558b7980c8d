"""Whose report a folder holds, so that no command writes over another's."""

import json
import re
from pathlib import Path
from typing import Any

from mlc_core.errors import InputError
from mlc_core.files import read_text, write_text
from mlc_core.reporting.suite import Suite

FORMAT_VERSION = 1
CARD_FILES = ("card.txt", "trials.csv", "card.png")


def folder_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[-100:]


def heading(name: str, suite: Suite) -> str:
    language = f", language {suite.language_code}" if suite.language else ""
    return (
        f"Report card for {name}\n"
        f"Percent, with 95% intervals. Seed {suite.seed}, size {suite.size}{language}."
    )


def stored_record(path: Path) -> dict[str, Any]:
    """The run.json or score.json that we wrote. Empty if the file is absent or not ours."""
    try:
        record = dict(json.loads(read_text(path)))
    except (ValueError, TypeError):
        return {}
    return record if {"version", "suite"} <= record.keys() else {}


def check_card(out: Path, name: str, suite: Suite, advice: str) -> None:
    """Raises unless the folder has no card, or has this learner's for this suite."""
    found = [file for file in CARD_FILES if (out / file).exists()]
    text = read_text(out / "card.txt") if "card.txt" in found else ""
    if found and not text.startswith(heading(name, suite)):
        raise InputError(f"{out}: holds a {found[0]} that is not this report's: {advice}")


def claim_for_scores(out: Path, name: str, suite: Suite, answers: Path, force: bool) -> None:
    """Marks the folder as made from this file of answers, unless it holds someone else's work."""
    advice, marker = "choose another --out, or pass --force to replace it", out / "score.json"
    record = {"version": FORMAT_VERSION, "answers": str(answers.resolve()), "suite": suite.record}
    journal, run = out / "answers.jsonl", stored_record(out / "run.json")
    if run and journal.exists() and journal.samefile(answers) and not marker.exists():
        return  # a report's own answers, scored again
    if not force and stored_record(marker) != record:
        if run or marker.exists():
            raise InputError(f"{out}: holds a report on other answers: {advice}")
        check_card(out, name, suite, advice)
    write_text(marker, json.dumps(record, indent=1) + "\n")
