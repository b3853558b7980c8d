"""Where a chapter's results go: checked against the book's, or kept apart as a rerun's."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from mlc_core import old_formats
from mlc_core.book import plots, stored
from mlc_core.book.chapter import Chapter
from mlc_core.book.claims import TOLERANCE, Finding
from mlc_core.book.log import Log
from mlc_core.book.reruns import Rerun
from mlc_core.book.show import literal, say
from mlc_core.files import write_text


@dataclass(frozen=True)
class Run:
    """What a chapter left behind."""

    results: dict[str, Any]
    findings: list[Finding]
    changes: dict[str, Any] | None  # a rerun's parameters, where they differ from the book's
    is_smaller: bool  # than the book's run


class Archive:
    def __init__(self, chapter: Chapter, log: Log) -> None:
        """For a rerun, this stops if the learner may not be the one whose results are saved."""
        self.chapter, self.log, self.book = chapter, log, stored.of_book(chapter.name)
        self.updating = os.environ.get("MLC_UPDATE_RESULTS") == "1"
        is_book = self.updating or self.book.get("parameters") == chapter.parameters
        self.rerun = None if is_book else Rerun(chapter, log.load(chapter.parameters["learner"]))
        plots.SHOWN.clear()

    def remark(self, text: str) -> None:
        """Prose that is true only of the book's own run, and so is left out of a rerun."""
        if not self.rerun:
            say(text)

    def record(self, results: Mapping[str, Any], findings: Sequence[Finding] = ()) -> None:
        """With the book's parameters, fails unless the results are the book's. Else saves them."""
        name, found = self.chapter.name, {f.wording: asdict(f) for f in findings}
        run: dict[str, Any] = {"parameters": self.chapter.parameters, "results": results}
        run["findings"] = list(found.values())
        if self.rerun:
            folder = self.rerun.save(run, self.log.trials, plots.SHOWN)
            say(f"This rerun's trials and figures are in {literal(folder)}.")
        elif self.updating:
            write_text(stored.RESULTS / f"{name}.json", stored.as_json(run))
        else:
            ours = json.loads(stored.as_json({**results, **found}))
            books = self.book["results"] | {f["wording"]: f for f in self.book["findings"]}
            books["version"] = ours["version"]
            if differences := stored.differences(ours, books, name, TOLERANCE):
                raise AssertionError(
                    f"{len(differences)} results differ from the book's:"
                    f" {'; '.join(differences[:5])}. If the weights or the code were meant to"
                    " change, run `make results` in a clone. A downloaded notebook needs the"
                    " mlc_core of its own edition."
                )

    def run_of(self, name: str) -> Run | None:
        """Another chapter's run with this learner, seed and language: a rerun if there is one."""
        book = stored.of_book(name)
        rerun = stored.read(self.rerun.folder / f"{name}.json") if self.rerun else {}
        run = rerun or book
        theirs, ours = run.get("parameters", {}), self.chapter.parameters
        subject = {"learner": None, "seed": None, "language": "gold"}
        if any(theirs.get(key, unset) != ours.get(key, unset) for key, unset in subject.items()):
            return None
        usual = book["parameters"]
        changes = {key: value for key, value in theirs.items() if value != usual.get(key)}
        counts = [key for key in changes if key.endswith(("draws", "size"))]
        is_smaller = theirs.get("quick") or any(theirs[key] < usual.get(key, 0) for key in counts)
        findings = [Finding(**finding) for finding in old_formats.findings(name, run)]
        return Run(run["results"], findings, changes if rerun else None, bool(is_smaller))
