"""A learner and a probe in, one table of trials out."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from mlc_core.episodes import Episode, Example
from mlc_core.errors import InputError
from mlc_core.free_text import read_colours
from mlc_core.grammar import COLOURS, WORDS, Symbols
from mlc_core.learners import FAILURES, Answer, Learner, Output, describe
from mlc_core.probes import Case

if TYPE_CHECKING:
    import pandas as pd

QUERIES_PER_CALL = 4000  # keeps memory flat, however large the probe


def evaluate(learner: Learner, probe: Iterable[Case | Episode]) -> "pd.DataFrame":
    """One row a query: its episode, the probe's columns, and how the answer was judged."""
    import pandas as pd  # slow to import, and `predict` does without it

    return pd.DataFrame(trials(learner, probe))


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


def ask(learner: Learner, cases: Sequence[Case], names: Sequence[str]) -> list[list[Output | str]]:
    """The learner's answers, checked for shape. `names` are the cases' names in a message."""
    which = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
    tasks = [case.shown().task for case in cases]
    try:
        rows = [row if isinstance(row, str) else list(row) for row in learner.predict(tasks)]
    except Exception as error:
        raise InputError(f"{which}: the learner raised {describe(error)}") from error
    if len(rows) != len(cases):
        raise InputError(f"{which}: the learner gave {len(rows)} lists for {len(cases)} tasks")
    return [checked(*each) for each in zip(rows, cases, names, strict=True)]


def checked(row: Sequence[Answer], case: Case, name: str) -> list[Output | str]:
    wanted = len(case.episode.queries)
    if not isinstance(row, list | tuple):
        raise InputError(f"{name}: the outputs must be a list, with one for each query")
    if len(row) != wanted:
        raise InputError(f"{name}: {len(row)} outputs for {wanted} queries")
    answers: list[Output | str] = []
    for answer in row:
        answer = Output((), "unparseable") if answer is None else answer
        symbols = answer.symbols if isinstance(answer, Output) else answer
        failure = answer.failure if isinstance(answer, Output) else None
        if not isinstance(symbols, Sequence) or not all(isinstance(s, str) for s in symbols):
            raise InputError(f"{name}: an output is text or a list of colours, not {answer!r:.60}")
        if failure not in (None, *FAILURES):
            raise InputError(f"{name}: a failure is one of {', '.join(FAILURES)}, not {failure!r}")
        text = symbols if isinstance(symbols, str) else " ".join(symbols)
        answers.append(Output((text,) if text else (), failure) if failure else text)
    return answers


def score(number: int, case: Case, answers: Sequence[Output | str]) -> Iterator[dict[str, object]]:
    colours, outputs = _colours(case), read_row(case, answers)
    names = {colour: name for name, colour in case.labels.colours.items()} if case.labels else {}
    for query, answer, output in zip(case.episode.queries, answers, outputs, strict=True):
        reply = answer if isinstance(answer, str) else " ".join(answer.symbols)
        judged = _judge(query, output, colours, names)
        yield {"episode": number, **case.columns, **judged, "reply": reply}


def _colours(case: Case) -> set[str]:
    examples = case.episode.study + case.episode.queries
    return {*COLOURS, *(() if case.labels else (c for e in examples for c in e.output))}


def read_row(case: Case, answers: Sequence[Output | str]) -> list[Output]:
    """The answers to a case's queries as symbols, under the labels that the learner saw."""
    episode, colours, labels = (
        case.episode,
        _colours(case),
        case.labels.words if case.labels else {},
    )
    inputs = [tuple(labels.get(w, w) for w in e.input) for e in episode.queries + episode.study]
    words = set(WORDS).union(*inputs)
    return [
        read_answer(a, colours, query, words) for a, query in zip(answers, inputs, strict=False)
    ]


def read_answer(
    answer: Output | str, colours: set[str], query: Symbols = (), words: Collection[str] = WORDS
) -> Output:
    if isinstance(answer, Output):
        return Output(tuple(" ".join(answer.symbols).split()), answer.failure)
    pieces = tuple(answer.split())
    if colours.issuperset(pieces) and "\n" not in answer.strip():
        return Output(pieces)
    symbols = read_colours(answer, colours, query, words)
    return Output(pieces, "unparseable") if symbols is None else Output(symbols)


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
