"""A learner and a probe in, one table of trials out."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from mlc_core.interface import Learner, Output
from mlc_core.language.episodes import Episode, Example
from mlc_core.probes import Case
from mlc_core.replies.answers import ask, colours_of, read_row

if TYPE_CHECKING:
    import pandas as pd

QUERIES_PER_CALL = 4000  # keeps memory flat, however large the probe


def evaluate(learner: Learner, probe: Iterable[Case | Episode]) -> "pd.DataFrame":
    """One row a query: its episode, the probe's columns, and how the answer was judged."""
    import pandas as pd  # slow to import, and `predict` does without it

    return pd.DataFrame(trials(learner, probe))


def evaluate_each(
    learners: Mapping[str, Learner], probe: Sequence[Case | Episode]
) -> "pd.DataFrame":
    """Several learners' trials in one table, with their names in the column `learner`."""
    import pandas as pd

    return pd.DataFrame(
        {"learner": name, **trial}
        for name, learner in learners.items()
        for trial in trials(learner, probe)
    )


def trials(learner: Learner, probe: Iterable[Case | Episode]) -> Iterator[dict[str, object]]:
    for cases in _chunks(probe):
        names = [str(case.columns.get("file", f"episode {n}")) for n, case in cases.items()]
        answers = ask(learner, list(cases.values()), names)
        for (number, case), row in zip(cases.items(), answers, strict=True):
            yield from score(number, case, row)


def _chunks(probe: Iterable[Case | Episode]) -> Iterator[dict[int, Case]]:
    waiting: dict[int, Case] = {}
    queries = 0
    for number, item in enumerate(probe):
        case = waiting[number] = item if isinstance(item, Case) else Case(item)
        queries += len(case.episode.queries)
        if queries >= QUERIES_PER_CALL:
            yield waiting
            waiting, queries = {}, 0
    if waiting:
        yield waiting


def score(number: int, case: Case, answers: Sequence[Output | str]) -> Iterator[dict[str, object]]:
    colours, outputs = colours_of(case), read_row(case, answers)
    names = {colour: name for name, colour in case.labels.colours.items()} if case.labels else {}
    for query, answer, output in zip(case.episode.queries, answers, outputs, strict=True):
        reply = answer if isinstance(answer, str) else " ".join(answer.symbols)
        judged = _judge(query, output, colours, names)
        yield {"episode": number, **case.columns, **judged, "reply": reply}


def _judge(
    query: Example, output: Output, colours: set[str], names: dict[str, str]
) -> dict[str, object]:
    if colours.issuperset(output.symbols):
        prediction = " ".join(names.get(symbol, symbol) for symbol in output.symbols)
    else:  # quoted, so that it is not taken for colours, or by a spreadsheet for a formula
        prediction = json.dumps(" ".join(output.symbols)[:300])
    target = " ".join(query.output) or None
    status = output.failure or (
        "correct" if prediction == target else "wrong" if target else "unscored"
    )
    return {
        "input": " ".join(query.input),
        "target": target,
        "prediction": prediction,
        "status": status,
        "correct": status == "correct",
    }
