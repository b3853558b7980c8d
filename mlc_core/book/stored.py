"""Results on disk: a chapter's, or a benchmark's."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mlc_core.files import read_text, write_text
from mlc_core.old_formats import readable

FORMAT_VERSION = 4
RESULTS = Path(__file__).parent / "results"


def read(path: Path) -> dict[str, Any]:
    return readable(json.loads(read_text(path)), FORMAT_VERSION, path) if path.exists() else {}


def of_book(name: str) -> dict[str, Any]:
    return read(RESULTS / f"{name}.json")


def as_json(stored: Mapping[str, Any]) -> str:
    return json.dumps({"version": FORMAT_VERSION, **stored}, indent=1, default=_plain) + "\n"


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Series):
        return {str(key): round(float(number), 4) for key, number in value.dropna().items()}
    return value.item()  # a numpy scalar


def stored_measurement(name: str) -> dict[str, Any]:
    """What a benchmark last stored. The book shows these, since a build never trains."""
    return of_book(name)["results"]


def store_measurement(name: str, results: Mapping[str, Any]) -> None:
    write_text(RESULTS / f"{name}.json", as_json({"results": results}))


def differences(found: Any, expected: Any, name: str, tolerance: float) -> list[str]:
    if isinstance(found, dict) and isinstance(expected, dict):
        tolerance = expected.get("tolerance", tolerance)
        pairs = ((found.get(key), expected.get(key), f"{name}/{key}") for key in found | expected)
        return [difference for pair in pairs for difference in differences(*pair, tolerance)]
    numbers = type(found) in (int, float) and type(expected) in (int, float)
    same = abs(found - expected) <= tolerance if numbers else found == expected
    return [] if same else [f"{name} is {found}, not {expected}"]
