"""Report cards: a learner's scores beside those of three reference learners."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import pandas as pd

from mlc_core.interface import Learner, prior_of
from mlc_core.language.discs import as_block, examples_html
from mlc_core.language.episodes import Example
from mlc_core.language.prior import Prior
from mlc_core.learners.cache import load_cached
from mlc_core.replies.answers import read_row
from mlc_core.reporting import remarks
from mlc_core.reporting.asking import answer_all
from mlc_core.reporting.display import Display
from mlc_core.reporting.exchange import Answers
from mlc_core.reporting.measures import MANY_LANGUAGES, Results, measure, trial_table
from mlc_core.reporting.suite import Suite

REFERENCES = ("mlc", "symbolic", "lookup")
MOSTLY = 50  # percent. A reference has no score in a row where it fails to answer this often


class Card(Display):
    """One learner's report card, as `report` returns it.

    Print it for a table in plain text. Jupyter shows the table and one wrong answer, in discs.

    Attributes
    ----------
    scores : pandas.DataFrame
        A row for each measure, labelled by its section and its name. `estimate` is a percentage,
        and `low` and `high` are the ends of its 95% interval. If there is no useful interval,
        they are NaN, and the card shows `count` and `total`, as in "7 of 10". `unread` is the
        percentage of answers that could not be judged.
    trials : pandas.DataFrame
        A row for each query, as `evaluate` gives, with the task's `id`, and the `part` of the card
        that asked it.
    warnings : list of str
        Reasons to be careful with the scores, such as that the learner is too weak to judge.
    notes : list of str
        What the rows mean, how the learner was asked, and the count of each kind of answer.

    Examples
    --------
    >>> from mlc_core import report
    >>> card = report("lookup", size=2)
    >>> card
    <Report card for lookup: 579 trials>
    >>> card.scores.loc[("Level 3", "copy, 2 to 8 repeats"), ["count", "total"]].tolist()
    [28.0, 28.0]
    >>> card.warnings[0][:17]
    'Too weak to judge'
    """

    def __init__(
        self,
        name: str,
        suite: Suite,
        answers: Answers,
        learner: Learner | None = None,  # absent if the answers came from a file
        how_asked: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.suite = suite
        self.prior = prior_of(learner) or Prior()  # its limits split Level 1's strings in two
        self.answers = answers
        self.trials = trial_table(suite, answers)
        self.results = measure(self.trials, self.prior, suite.probed)
        self.scores = self.results.scores
        self.warnings = [
            *remarks.learner_warnings(self.trials, self.results),
            *remarks.training_warnings(learner, self.prior),
            *remarks.language_warnings(suite),
        ]
        self.notes = [
            *suite.notes(),
            *remarks.notes_on_rows(self.results, self.prior),
            *how_asked,
            *remarks.notes_on_answers(self.trials, self.results),
        ]
        self._measured_references: dict[str, Results] = {}

    def reference(self, name: str) -> Results:
        """Measure a reference learner on this card's rows. It is asked only when first needed."""
        if name not in self._measured_references:
            trials = _reference_trials(name, self.suite)
            results = measure(trials, self.prior, self.suite.probed)
            answered = results.scores[results.scores["unread"] < MOSTLY]
            scores = answered.reindex(self.scores.index)
            self._measured_references[name] = replace(results, scores=scores)
        return self._measured_references[name]

    def _learners(self) -> dict[str, Results]:
        return {"this learner": self.results}

    def _references(self) -> dict[str, Results]:
        return {name: self.reference(name) for name in REFERENCES}

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self._wrong_answer_html()

    def _wrong_answer_html(self) -> str:
        """Show the shortest query that it got wrong in the language of the three levels."""
        in_language = ~self.trials["part"].isin(MANY_LANGUAGES)
        wrong = self.trials[in_language & (self.trials["status"] == "wrong")]
        if wrong.empty:
            return ""
        label = wrong["input"].str.count(" ").idxmin()
        task_id = wrong.at[label, "id"]
        position = self.trials.index[self.trials["id"] == task_id].get_loc(label)

        case = self.suite.cases[task_id]
        episode = case.shown()
        query = episode.queries[position]
        given = read_row(case, self.answers[task_id])[position].symbols
        notes = ["right answer", "its answer" if given else "it gave no discs"]
        return as_block(
            "<p>Here is the shortest query that it got wrong in the language of the levels.</p>"
            + examples_html([query, Example(query.input, given)], notes)
            + "<details><summary>The study examples that it saw</summary>"
            + examples_html(episode.study)
            + "</details>"
        )


class Comparison(Display):
    """One report card for several learners, as `compare` returns it.

    Attributes
    ----------
    cards : dict of str to Card
        Each learner's own card, by its name.
    scores : pandas.DataFrame
        As on a `Card`, with the learner's name as a first label of each row.
    trials : pandas.DataFrame
        Every learner's trials, with the column `learner`.
    warnings, notes : list of str
        Those of all the cards. If a warning or a note is about only one learner, it begins with
        that learner's name.
    """

    def __init__(self, cards: dict[str, Card]) -> None:
        self.cards = cards
        self._first = next(iter(cards.values()))
        self.name = ", ".join(cards)
        self.suite = self._first.suite
        trials = pd.concat({name: card.trials for name, card in cards.items()}, names=["learner"])
        self.trials = trials.reset_index("learner").reset_index(drop=True)
        self.scores = pd.concat({name: card.scores for name, card in cards.items()})
        self.warnings = _merged({name: card.warnings for name, card in cards.items()})
        self.notes = _merged({name: card.notes for name, card in cards.items()})

    def _learners(self) -> dict[str, Results]:
        return {name: card.results for name, card in self.cards.items()}

    def _references(self) -> dict[str, Results]:
        return {} if "symbolic" in self.cards else {"symbolic": self._first.reference("symbolic")}


def _merged(remarks_by_learner: dict[str, list[str]]) -> list[str]:
    """List what is said of every learner once, and then the rest under each learner's name."""
    first, *others = remarks_by_learner.values()
    shared = [text for text in first if all(text in texts for texts in others)]
    merged = list(shared)
    for name, texts in remarks_by_learner.items():
        merged += [f"{name}: {text}" for text in texts if text not in shared]
    return merged


@cache
def _reference_trials(name: str, suite: Suite) -> pd.DataFrame:
    return trial_table(suite, answer_all(load_cached(name), suite))
