"""Puts a suite to a learner, saving each answer as it comes so that a slow run can resume."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from mlc_core.errors import InputError
from mlc_core.files import working_in
from mlc_core.interface import Learner, Prompted
from mlc_core.learners.saved import set_aside
from mlc_core.replies.answers import ask
from mlc_core.reporting.exchange import Answers, answer_line, read_answers
from mlc_core.reporting.folder import RESULTS, obstacle, run_record, stored_record, write_record
from mlc_core.reporting.suite import Suite


def answer_all(learner: Learner, suite: Suite) -> Answers:
    return {name: row for batch in _batches(learner, suite, {}) for name, row in batch.items()}


def how_asked(learner: Learner) -> list[str]:
    return [learner.how_asked()] if isinstance(learner, Prompted) else []


def answer_and_save(
    learner: Learner, name: str, suite: Suite, out: Path, resume: bool, restart: bool
) -> tuple[Answers, list[str]]:
    """The answers, and how they were asked for, over all the sittings that it took."""
    run, journal = run_record(name, learner, suite), out / "answers.jsonl"
    with working_in(out):
        if restart:
            set_aside(out / file for file in RESULTS)
        elif cause := obstacle(out, run, resume):
            raise InputError(f"{out}: {cause}")
        answers = _saved_answers(journal, suite)
        asked = stored_record(out / "run.json")["asked"] if answers else []
        write_record(out / "run.json", run | {"asked": asked})
        with journal.open("a", encoding="utf-8") as file:
            for batch in _batches(learner, suite, answers):
                file.write("".join(answer_line(*item) for item in batch.items()))
                file.flush()
                answers |= batch
                if new := [way for way in how_asked(learner) if way not in asked]:
                    write_record(out / "run.json", run | {"asked": (asked := asked + new)})
    return answers, asked


def _saved_answers(journal: Path, suite: Suite) -> Answers:
    with journal.open("a+b") as file:  # without a last line that a crash has torn
        file.seek(0)
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
    if answers := read_answers(journal, suite, complete=False):
        print(f"reusing {len(answers)} tasks' answers from {journal}", file=sys.stderr)
    return answers


def _batches(learner: Learner, suite: Suite, done: Answers) -> Iterator[Answers]:
    """Calls grow while they are quick, so a slow learner gets one task at a time."""
    waiting, size, largest = [name for name in suite.cases if name not in done], 1, 128
    if waiting and isinstance(learner, Prompted):
        count = sum(len(suite.cases[name].episode.queries) for name in waiting)
        print(f"this will take up to {count:,} requests, one a query", file=sys.stderr)
    quiet = "ipykernel" in sys.modules  # a bar would be stored in the notebook
    with tqdm(
        total=len(suite.cases), initial=len(done), unit="task", delay=2, disable=quiet
    ) as bar:
        while waiting:
            names, start = waiting[:size], time.monotonic()
            try:
                rows = ask(learner, [suite.cases[name] for name in names], names)
            except InputError:
                if len(names) == 1:
                    raise
                size = largest = 1  # to find the task at fault, and to keep those before it
                continue
            yield dict(zip(names, rows, strict=True))
            bar.update(len(names))
            del waiting[: len(names)]
            size = min(largest, 2 * size) if time.monotonic() - start < 1 else max(1, size // 2)
