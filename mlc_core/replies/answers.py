"""Asking a learner, checking the shape of its answers, and reading them as symbols."""

from collections.abc import Collection, Sequence

from mlc_core.errors import InputError, describe
from mlc_core.interface import FAILURES, Answer, Learner, Output
from mlc_core.language.grammar import COLOURS, WORDS, Symbols
from mlc_core.probes import Case
from mlc_core.replies.free_text import read_colours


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


def colours_of(case: Case) -> set[str]:
    examples = case.episode.study + case.episode.queries
    own = (colour for example in examples for colour in example.output)
    return {*COLOURS, *(case.labels.colours.values() if case.labels else own)}


def read_row(case: Case, answers: Sequence[Output | str]) -> list[Output]:
    """The answers to a case's queries as symbols, under the labels that the learner saw."""
    colours, task = colours_of(case), case.shown().task
    words = set(WORDS).union(*task.queries, *(example.input for example in task.study))
    return [read_answer(a, colours, q, words) for a, q in zip(answers, task.queries, strict=True)]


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
