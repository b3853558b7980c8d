"""Trials as CSV, in which a spreadsheet finds no formula."""

import json
from pathlib import Path

import pandas as pd

from mlc_core.files import write_text

TEXT = ("learner", "input", "target", "prediction")  # a user's own symbols can stand in these


def write_trials(trials: pd.DataFrame, path: Path) -> None:
    safe = trials.assign(reply=trials["reply"].map(json.dumps))
    for column in safe.columns.intersection(TEXT):
        safe[column] = safe[column].replace(r"^(?=[-+=@\t\r])", "'", regex=True)
    write_text(path, safe.to_csv(index=False))
