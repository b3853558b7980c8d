"""What a reader of a report card needs to know before trusting its scores."""

import json
from collections.abc import Iterator

import pandas as pd

from mlc_core.experiments.competence import COMPETENT, MOST_UNREAD, is_competent, is_unread
from mlc_core.interface import record_of
from mlc_core.intervals import format_number
from mlc_core.language.labels import too_many
from mlc_core.language.prior import Prior
from mlc_core.learners.induction import is_settled, outside_family, poll
from mlc_core.networks.mlc.wider import LONGEST_QUERY, LONGEST_RULE
from mlc_core.reporting.measures import COMPETENCE, Results
from mlc_core.reporting.suite import Suite

NO_CEILING = {
    "no-grammar": "no grammar of its family fits the study examples",
    "search-cut-off": "its search for grammars was cut off",
}
QUOTED_REPLIES = 3  # the commonest ones of each kind that could not be judged
QUOTED_START = 50  # characters of a long reply
QUOTED_END = 70
ELLIPSIS = " [...] "


def learner_warnings(trials: pd.DataFrame, results: Results) -> Iterator[str]:
    """Warn of whatever makes this learner's scores say less about systematicity."""
    failures = trials.loc[is_unread(trials), "status"]
    if results.refuses_language:  # as `language_warnings` says
        failures = failures[failures != "unknown-symbol"]
    percent = 100 * failures.value_counts() / len(trials)
    if percent.sum() > MOST_UNREAD:
        warning = (
            f"{percent.sum():.0f}% of the answers could not be judged, and count as not correct."
            " That is no failure of systematicity."
        )
        if failures.isin(["unparseable", "truncated"]).mean() > 0.5:
            warning += " Fix the prompt or the format first."
        yield warning
    if percent.get("truncated", 0) > MOST_UNREAD:
        yield "Many replies were cut off. A language model may need more new tokens."

    validation = results.scores.loc[COMPETENCE]
    if not is_competent(validation):
        yield (
            f"Too weak to judge: with {format_number(validation['estimate'])}% of validation"
            f" queries right, this learner is under the {COMPETENT}% that we require. Its failures"
            " on the three levels say nothing about systematicity."
        )


def training_warnings(learner: object, prior: Prior) -> Iterator[str]:
    """Warn if a network's training went beyond Lake and Baroni's, for which the rows are named."""
    if not _has_usual_limits(prior):
        yield (
            f'On Level 1, "training length" means up to {prior.longest_input} words and'
            f" {prior.longest_output} discs, as in this network's own prior. The validation queries"
            " still come from Lake and Baroni's."
        )
    if record_of(learner).get("recipe", {}).get("name") == "wider":
        yield (
            f"This network was also trained on queries of up to {LONGEST_QUERY} words, and on rules"
            f" of 1 to {LONGEST_RULE} symbols. So Level 1's longer strings are not longer than its"
            " training, and it has practised every number of repeats on this card."
        )


def _has_usual_limits(prior: Prior) -> bool:
    limits = (prior.longest_input, prior.longest_output)
    return limits == (Prior.longest_input, Prior.longest_output)


def language_warnings(suite: Suite) -> Iterator[str]:
    """Warn of what a language of the user's own does to every learner's scores."""
    language = suite.probed
    if cause := too_many(language.grammar):
        yield f"An MLC network can't take this language: {cause}."
    if cause := outside_family(language.grammar):
        yield (
            "`symbolic` can't show the best possible score, nor tell which answers the study"
            f" examples leave open: {cause}."
        )
        studied_words = " ".join(language.study).split()
        asked_words = " ".join(language.queries).split()
        if unseen := set(asked_words) - set(studied_words):
            yield f"No study example shows {min(unseen)!r}, which the language's queries use."
        return
    failure, _ = poll(language.episode().study)
    if failure:
        yield f"`symbolic` can't show the best possible score here: {NO_CEILING[failure]}."
        return
    asked = {"its own queries": language.queries, "Level 1's strings": suite.strings}
    for title, strings in asked.items():
        settled = is_settled(language.episode(strings))
        left_open = [
            string for string, is_clear in zip(strings, settled, strict=True) if not is_clear
        ]
        if left_open:
            shortest = min(left_open, key=lambda string: len(string.split()))
            yield (
                f"The study examples leave the answer open for {len(left_open)} of {title}, such as"
                f" {shortest!r}. A wrong answer there is no failure of systematicity: add examples"
                " that rule out the other answers."
            )


def notes_on_rows(results: Results, prior: Prior) -> Iterator[str]:
    """Say what the rows' names and their intervals mean, where that isn't plain."""
    if _has_usual_limits(prior):
        yield (
            f'On Level 1, "training length" means up to {prior.longest_input} words and'
            f" {prior.longest_output} discs, as in Lake and Baroni's training."
        )
    if results.scores["low"].notna().any():
        yield (
            "An interval shows how much a score could change with other episodes. The language's"
            " own test queries, Table 2's string and Level 3 are set strings, so their intervals"
            " hold the strings fixed. The other intervals allow for other strings too."
        )


def notes_on_answers(trials: pd.DataFrame, results: Results) -> Iterator[str]:
    """Count each kind of answer, and quote the commonest replies that could not be judged."""
    if results.never_changes:
        yield (
            "No labelling and no order of the study examples changed any answer, so the counts for"
            " this language are those of one labelling."
        )
    if not (trials["part"] == "far").any():
        yield "These answers leave out the far test."
    is_blank = (trials["status"] == "wrong") & (trials["prediction"] == "")
    counts = trials["status"].mask(is_blank, "blank").value_counts()
    yield "Answers: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items())

    unread = trials[is_unread(trials)]
    for failure, replies in unread.groupby("status")["reply"]:
        commonest = replies.value_counts().index[:QUOTED_REPLIES]
        for reply in filter(None, commonest):
            yield f"  {failure}: {json.dumps(_shortened(reply))}"


def _shortened(reply: str) -> str:
    if len(reply) <= QUOTED_START + len(ELLIPSIS) + QUOTED_END:
        return reply
    return reply[:QUOTED_START] + ELLIPSIS + reply[-QUOTED_END:]
