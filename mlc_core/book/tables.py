"""A chapter's tables: as Markdown for the page, and as numbers for a spreadsheet."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from mlc_core.book.show import literal
from mlc_core.intervals import Estimate, format_interval
from mlc_core.verdicts import Finding

Columns: TypeAlias = pd.DataFrame | Mapping[str, Any]
BOUNDS = ["estimate", "low", "high"]
# Columns of trials that can hold a user's or a learner's text, and their headings on the page.
QUOTED: dict[object, str] = {"learner": "Learner", "input": "String", "prediction": "Answer"}


class Table(NamedTuple):
    """One table in two forms. An estimate is one column of `text`, and three of `numbers`."""

    text: pd.DataFrame
    numbers: pd.DataFrame


def tabulate(columns: Columns, unit: str = "%", rows: str = "") -> Table:
    """Put columns side by side.

    Parameters
    ----------
    columns
        A DataFrame, or columns by heading. A column is a Series or a dict, of plain values or of
        estimates, or a DataFrame of estimates such as `accuracy_by` returns.
    unit
        What follows each estimate. Give "" for a difference in points.
    rows
        The heading of the rows' labels, if the columns' index doesn't name them.
    """
    if isinstance(columns, pd.DataFrame):
        table = Table(columns, columns)
    else:
        each = [_column(heading, column, unit) for heading, column in columns.items()]
        text = pd.concat([column.text for column in each], axis=1, sort=False)
        numbers = pd.concat([column.numbers for column in each], axis=1, sort=False)
        table = Table(text, numbers)
    if rows:
        return Table(table.text.rename_axis(rows), table.numbers.rename_axis(rows))
    return table


def _column(heading: str, column: Any, unit: str) -> Table:
    values = column.values() if isinstance(column, Mapping) else ()
    if any(isinstance(value, pd.Series | dict) for value in values):  # a dict of estimates
        column = pd.DataFrame(column).T
    if not isinstance(column, pd.DataFrame):
        plain = pd.Series(column).to_frame(heading)
        return Table(plain, plain)
    text = pd.Series([_estimate(row, unit) for _, row in column.iterrows()], column.index)
    numbers = column[BOUNDS].set_axis([heading, f"{heading}, low", f"{heading}, high"], axis=1)
    return Table(text.to_frame(heading), numbers)


def _estimate(found: Estimate, unit: str) -> str:
    """Write an estimate so that a narrow cell breaks it before its bracket, and not inside."""
    number, bracket, interval = format_interval(found, unit).partition(" (")
    return number + bracket + interval.replace(" ", "\N{NO-BREAK SPACE}")


def markdown(table: pd.DataFrame) -> str:
    """Write a table as Markdown. Whatever stands under a heading in QUOTED stays text."""
    are_headings_quoted = table.columns.name in QUOTED
    headings = [literal(name) if are_headings_quoted else _heading(name) for name in table.columns]
    sides = list(table.index.names) if _has_labels(table) else []
    lines = []
    for labels, values in zip(table.index, table.itertuples(index=False), strict=True):
        labels = labels if len(sides) > 1 else [labels][: len(sides)]
        cells = zip([*sides, *table.columns], [*labels, *values], strict=True)
        lines.append([_cell(heading, value) for heading, value in cells])
    return _grid([*map(_heading, sides), *headings], lines)


def _has_labels(table: pd.DataFrame) -> bool:
    is_numbered = isinstance(table.index, pd.RangeIndex)
    return not is_numbered or table.index.name is not None


def _heading(name: object) -> str:
    if name in QUOTED:
        return QUOTED[name]
    text = "" if name is None else str(name)
    return text[0].upper() + text[1:] if len(text) > 1 else text  # a variable, such as n, stays


def _cell(heading: object, value: object) -> str:
    if pd.isna(value):
        return ""
    if heading in QUOTED:
        return literal(value)
    return f"{value:.1f}" if isinstance(value, float) else str(value)


def _grid(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def as_csv(table: pd.DataFrame) -> str:
    """Write a table as CSV. A user's symbols can stand in it, so no text begins like a formula."""

    def as_text(value: object) -> object:
        is_risky = isinstance(value, str) and value.startswith(tuple("-+=@\t\r"))
        return f"'{value}" if is_risky else value

    if _has_labels(table):
        table = table.reset_index(allow_duplicates=True)
    return table.map(as_text).rename(columns=as_text).to_csv(index=False, float_format="%.6g")


def verdict_markdown(findings: Sequence[Finding], with_sources: bool = False) -> str:
    """Write findings as a Markdown table: each verdict, then our size beside the paper's."""
    headings = ["Claim", "Verdict", "Effect in our runs", "Effect in the paper"]
    rows = [_verdict_row(finding) for finding in findings]
    if with_sources:
        headings.append("From")
        rows = [[*row, finding.source] for row, finding in zip(rows, findings, strict=True)]
    return _grid(headings, rows)


def _verdict_row(finding: Finding) -> list[str]:
    claim = f"**{finding.wording}**" if finding.main else f"↳ {finding.wording}"
    if finding.measure:
        claim += f"<br><small>Effect: {finding.measure}</small>"
    verdict = f"**{finding.verdict}**" if finding.main else finding.verdict
    if ".ipynb" in finding.figure:  # the evidence is on another page
        verdict = f"[{verdict}]({finding.figure})"

    sizes = []
    for name, effect in _effects(finding).items():
        size = format_interval(effect, "").replace(" ", "\N{NO-BREAK SPACE}")
        sizes.append(f"{literal(name)} {size}" if name else size)
    return [claim, verdict, "<br>".join(sizes) or finding.why_untested, finding.theirs]


def verdict_numbers(findings: Sequence[Finding]) -> pd.DataFrame:
    """Return a row for each run of each finding."""
    rows = []
    for finding in findings:
        for name, effect in (_effects(finding) or {"": {}}).items():
            row = {
                "claim": finding.wording,
                "measure": finding.measure,
                "verdict": finding.verdict,
                "run": name,
                "verdict of the run": effect.get("verdict"),
                **{key: effect.get(key) for key in BOUNDS},
                "paper": finding.theirs,
            }
            rows.append(row)
    return pd.DataFrame(rows)


def _effects(finding: Finding) -> Mapping[str, Mapping[str, Any]]:
    if finding.ours and not finding.runs:  # stored without the name of its run
        return {"": finding.ours}
    return finding.runs
