"""The ledger's bookkeeping: other chapters' findings, and which run each comes from."""

from dataclasses import replace

from mlc_core.book import stored
from mlc_core.book.chapter import Chapter
from mlc_core.book.show import literal
from mlc_core.intervals import format_number
from mlc_core.verdicts import NOT_TESTED, TOO_LITTLE, Finding

CHAPTERS = ("level-1", "level-2", "level-3", "maml", "people")  # those that judge claims


def of_book(name: str) -> list[Finding]:
    """Return the findings of the book's own run of a chapter, with links to their sections."""
    findings = [Finding(**found) for found in stored.of_book(name)["findings"]]
    return [_linked(finding, name) for finding in findings]


def collect(ledger: Chapter, name: str, is_competent: bool) -> list[Finding]:
    """Return a chapter's findings for the ledger's learner, each with its link and its source.

    A learner that is not competent gets no verdicts. A chapter that has not been run with it gives
    the book's claims, untested.
    """
    run = ledger.run_of(name)
    if run is None:
        return [_untested(finding, name) for finding in of_book(name)]

    findings = []
    for finding in run.findings:
        is_about_learner = finding.ours and not finding.network
        if is_about_learner and not is_competent:
            runs = {key: {**effect, "verdict": TOO_LITTLE} for key, effect in finding.runs.items()}
            finding = replace(finding, verdict=TOO_LITTLE, runs=runs)
        whose = literal(finding.network or ledger.parameters["learner"])
        findings.append(replace(_linked(finding, name), source=f"{whose}, {origin(run)}"))
    return findings


def origin(run: stored.Run) -> str:
    """Say whether a run is the book's or a rerun, and in which parameters a rerun differs."""
    if run.changes is None:
        return "the book's run"
    kind = "**a smaller rerun**" if run.is_smaller else "**a rerun**"
    changes = ", ".join(literal(f"{key}={value}") for key, value in run.changes.items())
    return f"{kind} with {changes}" if changes else kind


def in_a_sentence(finding: Finding) -> str:
    """Give a finding's verdict as a link, and then each run's size beside the paper's."""
    sizes = ", ".join(format_number(effect["estimate"]) for effect in finding.runs.values())
    verdict = f"[{finding.verdict.capitalize()}]({finding.figure})"
    return f"{verdict}. Our effect ({finding.measure}): {sizes}. The paper's: {finding.theirs}."


def _linked(finding: Finding, chapter: str) -> Finding:
    return replace(finding, figure=f"../notebooks/{chapter}.ipynb{finding.figure}")


def _untested(finding: Finding, chapter: str) -> Finding:
    advice = f"run {chapter} with this learner and seed"
    untested = replace(finding, verdict=NOT_TESTED, why_untested=advice, source="no run")
    return replace(untested, ours=None, runs={}, network="", figure="")
