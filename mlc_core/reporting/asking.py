"""Puts a suite to a learner, saving each answer as it comes so that a slow run can resume."""

import hashlib
import inspect
import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from mlc_core.errors import InputError
from mlc_core.files import write_text
from mlc_core.interface import Learner
from mlc_core.replies.answers import ask
from mlc_core.reporting.exchange import Answers, answer_line, read_answers
from mlc_core.reporting.folder import CARD_FILES, FORMAT_VERSION, check_card, stored_record
from mlc_core.reporting.suite import Suite


def answer_all(learner: Learner, suite: Suite) -> Answers:
    return {name: row for batch in _batches(learner, suite, {}) for name, row in batch.items()}


def answer_and_save(learner: Learner, name: str, suite: Suite, out: Path, restart: bool) -> Answers:
    out.mkdir(parents=True, exist_ok=True)
    journal = out / "answers.jsonl"
    try:
        with FileLock(out / ".lock", blocking=False):
            answers = _resume(learner, name, suite, out, restart)
            with journal.open("a", encoding="utf-8") as file:
                for batch in _batches(learner, suite, answers, progress=True):
                    file.write("".join(answer_line(*item) for item in batch.items()))
                    file.flush()
                    answers |= batch
    except Timeout as error:
        raise InputError(f"{out}: another process is writing a report there") from error
    return answers


def _resume(learner: Learner, name: str, suite: Suite, out: Path, restart: bool) -> Answers:
    journal, header = out / "answers.jsonl", out / "run.json"
    own = getattr(learner, "fingerprint", "")
    run = {"version": FORMAT_VERSION, "learner": name, "suite": suite.record, "fingerprint": own}
    code, answers = _source_digest(learner), {}
    advice, stored = (
        "choose another --out, or pass --restart to replace them",
        stored_record(header),
    )
    answered = journal.exists() and journal.stat().st_size > 0
    if not restart:
        if (answered or header.exists()) and not stored:
            raise InputError(f"{out}: holds results of unknown origin: {advice}")
        if answered and (other := [key for key in run if stored.get(key) != run[key]]):
            raise InputError(f"{out}: holds answers with another {other[0]}: {advice}")
        if (out / "score.json").exists():
            raise InputError(f"{out}: holds the results of `score`: {advice}")
        if not answered:
            check_card(out, name, suite, advice)
    if answered and not restart:
        _drop_torn_line(journal)
        answers = read_answers(journal, suite, complete=False, longest=None)
        # An unfinished run may have been stopped by a bug, so there the code is free to change.
        if len(answers) == len(suite.cases) and stored.get("code") != code:
            raise InputError(f"{out}: holds answers from before the learner was edited: {advice}")
        print(f"reusing {len(answers)} tasks' answers from {journal}", file=sys.stderr)
    else:
        for stale in (*CARD_FILES, "score.json") if restart else ():
            (out / stale).unlink(missing_ok=True)
        write_text(journal, "")
    write_text(header, json.dumps(run | {"code": code}, indent=1) + "\n")
    return answers


def _drop_torn_line(journal: Path) -> None:
    with journal.open("r+b") as file:
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))


def _source_digest(learner: Learner) -> str:
    """Of the file that defines a user's learner, where there is one."""
    if not type(learner).__module__.startswith("mlc_core."):
        with suppress(OSError, TypeError):
            return hashlib.sha256(Path(inspect.getfile(learner.predict)).read_bytes()).hexdigest()
    return ""


def _batches(
    learner: Learner, suite: Suite, done: Answers, progress: bool = False
) -> Iterator[Answers]:
    """Calls grow while they are quick, so a slow learner gets one task at a time."""
    waiting, size, largest = [name for name in suite.cases if name not in done], 1, 128
    if waiting and getattr(learner, "sends_requests", False):
        count = sum(len(suite.cases[name].episode.queries) for name in waiting)
        print(f"this will take up to {count:,} requests, one a query", file=sys.stderr)
    quiet = "ipykernel" in sys.modules and not progress  # a bar would be stored in the notebook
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
