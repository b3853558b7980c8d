"""What the chapters' wrappers share: asking a learner a task under other names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mlc_core.interface import Learner, Output
from mlc_core.language.episodes import Episode, Example, Task
from mlc_core.probes import Case
from mlc_core.replies.answers import ask, read_row


def ask_renamed(
    learner: Learner, tasks: Sequence[Task], renamings: Sequence[Mapping[str, str]]
) -> list[list[Output]]:
    """Each task is asked under its renaming, and its answers are translated back."""
    cases = [
        Case(Episode(task.study, tuple(map(Example, task.queries))).relabel(names, names))
        for task, names in zip(tasks, renamings, strict=True)
    ]
    rows = ask(learner, cases, ["a renamed task"] * len(cases)) if cases else []
    backs = [{new: old for old, new in names.items()} for names in renamings]
    return [
        [replace(o, symbols=tuple(back.get(s, s) for s in o.symbols)) for o in read_row(case, row)]
        for row, case, back in zip(rows, cases, backs, strict=True)
    ]
