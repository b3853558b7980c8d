"""Results on disk: a chapter's, or a benchmark's."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mlc_core.errors import InputError
from mlc_core.files import write_text

FORMAT_VERSION = 3  # 2 adds a chapter's findings, and 3 each training run's figure
RESULTS = Path(__file__).parent / "results"


def read(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored["version"] > FORMAT_VERSION:
        raise InputError(f"{path}: format {stored['version']} needs a newer mlc_core")
    return stored


def as_json(stored: Mapping[str, Any]) -> str:
    return json.dumps(stored, indent=1, default=_plain) + "\n"


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Series):
        return {str(key): round(float(number), 4) for key, number in value.dropna().items()}
    return value.item()  # a numpy scalar


def stored_measurement(name: str) -> dict[str, Any]:
    """What a benchmark last stored. The book shows these, since a build never trains."""
    return read(RESULTS / f"{name}.json")["results"]


def store_measurement(name: str, results: Mapping[str, Any]) -> None:
    write_text(RESULTS / f"{name}.json", as_json({"version": 1, "results": results}))


def differences(found: Any, expected: Any, name: str, tolerance: float) -> list[str]:
    if isinstance(found, dict) and isinstance(expected, dict):
        # By the book's keys: a notebook of an earlier edition may record more.
        tolerance = expected.get("tolerance", tolerance)
        return [
            difference
            for key, value in expected.items()
            for difference in differences(found.get(key), value, f"{name}/{key}", tolerance)
        ]
    numbers = type(found) in (int, float) and type(expected) in (int, float)
    same = abs(found - expected) <= tolerance if numbers else found == expected
    return [] if same else [f"{name} is {found}, not {expected}"]
