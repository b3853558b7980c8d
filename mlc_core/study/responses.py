"""Participants' files, as jsPsych wrote them or as a spreadsheet saved them again."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from mlc_core.errors import InputError

COLUMNS = ("study", "participant", "sitting", "screen", "response")
Sitting = tuple[Path, dict[str, str]]  # its file, and the response to each screen


def read_sittings(paths: Sequence[Path], study: str) -> tuple[dict[int, Sitting], list[str]]:
    """One for each participant, the fullest and then the earliest, and notes on the others."""
    found: dict[tuple[int, str, int], dict[str, str]] = defaultdict(dict)
    notes = []
    for at, path in enumerate(paths):
        try:
            rows = list(_rows(path))
        except csv.Error as error:
            raise InputError(f"{path}: not a CSV file: {error}") from error
        if not rows:
            raise InputError(f"{path}: has no rows of a study, under {', '.join(COLUMNS)}")
        for other, link, sitting, screen, response in rows:
            if other != study:
                notes.append(f"{path}: belongs to another study, {other}")
            elif not re.fullmatch(r"p[1-9]\d*", link):
                raise InputError(f"{path}: a participant is written like p7, not {link!r}")
            elif found[int(link[1:]), sitting, at].setdefault(screen, response) != response:
                raise InputError(f"{path}: has two different responses to {screen}")
    reached = {key: len({s.removesuffix("-again") for s in found[key]}) for key in found}
    counted: dict[int, Sitting] = {}
    for participant, sitting, at in sorted(found, key=lambda k: (k[0], -reached[k], k[1])):
        if participant in counted:
            notes.append(f"{paths[at]}: repeats the participant of {counted[participant][0]}")
        counted.setdefault(participant, (paths[at], found[participant, sitting, at]))
    return counted, list(dict.fromkeys(notes))


def _rows(path: Path) -> Iterator[list[str]]:
    """Each of ours ends in the study's id. Any other is a title, a total, or was cut short."""
    raw = path.read_bytes()  # only a comment can be other than ASCII, and none is scored
    lines = raw.decode(json.detect_encoding(raw), "replace").lower().splitlines(True)
    for delimiter in ",;\t":
        header: list[str] = []
        for cells in csv.reader(lines, delimiter=delimiter):
            cells = [" ".join(cell.split()) for cell in cells]
            header = cells if set(COLUMNS) <= set(cells) else header
            row = dict(zip(header, cells, strict=False))
            if re.fullmatch(r"study-\w{8}", row.get("study", "")):
                yield [row.get(name, "") for name in COLUMNS]
