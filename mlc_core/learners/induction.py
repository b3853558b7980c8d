"""Bayesian induction: what the study examples say about a query's answer.

Many grammars may reproduce the same study examples. `grammar_search` finds them all. Here each is
weighed by its posterior probability, and votes for the answer that it gives.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import comb, exp, log

from mlc_core.interface import Failure
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.grammar import KINDS, Grammar, Rule, Symbols
from mlc_core.language.rows import Row, as_rows
from mlc_core.learners.grammar_search import fitting_grammars, meaning

SETTLED = 0.95  # the study examples settle a query if its right answer is at least this probable
LENGTH_DECAY = 0.4  # in the prior, a rule that is one symbol longer is this much less likely
TINY = 1e-300  # the probability of a string that a grammar can interpret but would never generate
CONTENT_WORD = "content"  # a word's role. That of a function word is its kinds, such as "ux"

Ballot = dict[Symbols, float]  # each answer's probability
Posterior = list[tuple[Grammar, float]]  # each grammar's weight, relative to the likeliest one
Names = dict[str, str]  # the new name of each symbol


def possible_answers(study: Sequence[Example], queries: str | Iterable[Row]) -> list[Ballot]:
    """Find the grammars that fit the study examples, and list their answers to each query.

    Parameters
    ----------
    study : sequence of Example
        The study examples.
    queries : str or list
        One query, or several. Each is text with spaces, or a tuple or list of words.

    Returns
    -------
    list of dict
        For each query, a dict from each possible answer to its probability, given the study
        examples. The dict is empty if no grammar fits, if the search is cut off, or if the query
        has a word that was never studied.

    Examples
    --------
    These examples show that *fep* doubles, but not whether it doubles one word or a whole phrase.

    >>> study = [Example("dax", "RED"), Example("lug", "BLUE"), Example("dax fep", "RED RED")]
    >>> one_word, phrase = possible_answers(study, ["lug fep", "dax lug fep"])
    >>> one_word
    {('BLUE', 'BLUE'): 1.0}
    >>> sorted(phrase)
    [('RED', 'BLUE', 'BLUE'), ('RED', 'BLUE', 'RED', 'BLUE')]
    """
    _, ballots = poll(study, as_rows(queries))
    return ballots


def is_settled(episode: Episode) -> list[bool]:
    """Say for each query whether the study examples determine its answer.

    Parameters
    ----------
    episode : Episode
        Study examples, and queries with their right answers.

    Returns
    -------
    list of bool
        For each query, True if its right answer has a probability of at least 95%, according to
        `possible_answers`. A query that gets False is *open*: a learner that gets it wrong may have
        made a reasonable guess.

    Examples
    --------
    >>> from mlc_core import GOLD
    >>> is_settled(GOLD.episode(["DAX thrice", "DAX after 1"]))
    [True, True]
    """
    ballots = possible_answers(episode.study, episode.task.queries)
    pairs = zip(episode.queries, ballots, strict=True)
    return [ballot.get(query.output, 0) >= SETTLED for query, ballot in pairs]


def outside_family(grammar: Grammar) -> str | None:
    """Say why the search could never find this grammar, or return None if it could."""
    words_with_a_rule = set(grammar.colour_of)
    for rule in grammar.rules:
        if not _has_the_priors_form(rule) or rule.word in words_with_a_rule:
            return f"the language is outside its family, which has no rule like '{rule}'"
        words_with_a_rule.add(rule.word)
    return None


def _has_the_priors_form(rule: Rule) -> bool:
    arity = len(rule.kinds)
    suffix_or_infix = (0, rule.word, 1)[: arity + 1]
    outputs_just_its_arguments = set(rule.template) == set(range(arity))
    return rule.kinds in KINDS and rule.left == suffix_or_infix and outputs_just_its_arguments


# The posterior, and the vote


def posterior(study: Sequence[Example]) -> Posterior:
    """Weigh each fitting grammar by its prior, and by how likely it is to generate these inputs."""
    grammars = fitting_grammars(tuple(study)) or []
    log_likelihoods: dict[object, float] = {}  # grammars that differ only in templates share one
    log_weights = []
    for grammar in grammars:
        left_sides = frozenset((rule.word, rule.kinds) for rule in grammar.rules)
        key = (grammar.content, left_sides)
        if key not in log_likelihoods:
            probabilities = (input_probability(grammar, example.input) for example in study)
            log_likelihoods[key] = sum(log(probability + TINY) for probability in probabilities)
        log_weights.append(log_likelihoods[key] + sum(map(_log_prior, grammar.rules)))
    best = max(log_weights, default=0.0)
    weights = [exp(log_weight - best) for log_weight in log_weights]
    return list(zip(grammars, weights, strict=True))


def votes(weights: Posterior, query: Symbols) -> Ballot:
    """Return each answer's share of the vote. That this query was asked at all is evidence too."""
    tally: Ballot = defaultdict(float)
    for grammar, weight in weights:
        if answer := meaning(grammar.content, grammar.rules, query):
            tally[answer] += weight * input_probability(grammar, query) + TINY
    total = sum(tally.values())
    return {answer: weight / total for answer, weight in tally.items()}


def _log_prior(rule: Rule) -> float:
    """Return a rule's log probability under the geometric prior, with no cap on its length."""
    arity = len(rule.kinds)
    length = len(rule.template)
    # Each argument is of one of two kinds. The prior's shortest rule has length 2, and we make
    # length 1 as likely as length 3.
    log_probability = -arity * log(2) + abs(length - 2) * log(LENGTH_DECAY)
    if arity == 2:
        # The template has each argument once, and a coin toss for every further symbol, shuffled.
        firsts = rule.template.count(0)
        tosses = comb(length - 2, firsts - 1)
        orders = comb(length, firsts)
        log_probability += log(tosses / orders) - (length - 2) * log(2)
    return log_probability


def input_probability(grammar: Grammar, words: Symbols) -> float:
    """Return the probability that `prior.sample_examples` draws this string from the grammar."""
    role_of = {word: CONTENT_WORD for word, _ in grammar.content}
    role_of |= {rule.word: rule.kinds for rule in grammar.rules}
    if not role_of.keys() >= set(words):
        return 0.0
    roles = tuple([role_of[word] for word in words])
    productions = len(grammar.rules) + 2  # the rules, concatenation and a single word
    choices_of_content_words = len(grammar.content) ** roles.count(CONTENT_WORD)
    return _phrase_probability(roles, productions) / choices_of_content_words


@lru_cache(maxsize=2**16)
def _phrase_probability(roles: tuple[str, ...], productions: int) -> float:
    """Sum over the derivations of a phrase whose words have these roles."""

    def argument(kind: str, part: tuple[str, ...]) -> float:
        if kind == "u" or not part:
            return float(part == (CONTENT_WORD,))
        return _phrase_probability(part, productions)

    if roles[0] != CONTENT_WORD:
        return 0.0
    rest = roles[1:]
    total = argument("x", rest) if rest else 1.0  # concatenation, or a single word
    for position, role in enumerate(roles):
        if role == CONTENT_WORD:
            continue
        left = roles[:position]
        right = roles[position + 1 :]
        if len(role) == 2:  # an infix
            total += argument(role[0], left) * argument(role[1], right)
        elif not right:  # a suffix
            total += argument(role, left)
    return total / productions


# One search for all the relabellings and reorderings of a study set


def poll(
    study: Sequence[Example], queries: Iterable[Symbols] = ()
) -> tuple[Failure | None, list[Ballot]]:
    """Return the reason why no grammar can vote, if there is one, and each query's ballot."""
    word_names, colour_names = _canonical_names(study)
    renamed_study = sorted(example.relabel(word_names, colour_names) for example in study)
    electorate = _electorate(tuple(renamed_study))
    original = {name: colour for colour, name in colour_names.items()}

    def translated_back(answer: Symbols) -> Symbols:
        return tuple([original[name] for name in answer])

    ballots = []
    for query in queries:
        renamed_query = tuple([word_names.get(word, "unstudied") for word in query])
        ballot = electorate.ballot(renamed_query)
        ballots.append({translated_back(answer): share for answer, share in ballot.items()})
    return electorate.failure, ballots


class _Electorate:
    """The grammars that fit one study set, and the ballots that they have cast so far."""

    def __init__(self, study: tuple[Example, ...]) -> None:
        self.weights = posterior(study)
        self.ballots: dict[Symbols, Ballot] = {}
        self.failure: Failure | None = None
        if not self.weights:
            self.failure = "search-cut-off" if fitting_grammars(study) is None else "no-grammar"

    def ballot(self, query: Symbols) -> Ballot:
        if query not in self.ballots:
            self.ballots[query] = votes(self.weights, query)
        return self.ballots[query]


_electorate = lru_cache(maxsize=32)(_Electorate)


def _canonical_names(study: Sequence[Example]) -> tuple[Names, Names]:
    """Number the words and the colours in a way that depends on neither their names nor the order.

    The longest example that still has an unnumbered symbol goes next.
    """
    words: Names = {}
    colours: Names = {}

    def has_new_symbols(example: Example) -> bool:
        return not (words.keys() >= set(example.input) and colours.keys() >= set(example.output))

    def numbers_if_next(example: Example) -> list[str]:
        return _number(example.input, dict(words)) + _number(example.output, dict(colours))

    waiting = list(study)
    while waiting := list(filter(has_new_symbols, waiting)):
        most_words = max(len(example.input) for example in waiting)
        longest = [example for example in waiting if len(example.input) == most_words]
        chosen = max(longest, key=numbers_if_next)
        _number(chosen.input, words)
        _number(chosen.output, colours)
    return words, colours


def _number(symbols: Symbols, names: Names) -> list[str]:
    """Return the symbols' numbers. A symbol that `names` lacks is added, with the next number."""
    return [names.setdefault(symbol, str(len(names))) for symbol in symbols]
