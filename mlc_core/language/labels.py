"""Label assignments: which of the network's words and colours play a language's parts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain, count, islice
from random import Random

from mlc_core.language.episodes import Episode
from mlc_core.language.gold import Language
from mlc_core.language.grammar import COLOURS, WORDS, Grammar, Symbols

_MORE_COLOURS = ("ORANGE", "BROWN", "GREY", "BLACK", "WHITE", "CYAN", "TEAL", "OLIVE", "BEIGE")
_SYLLABLES = ("zo", "vu", "mib", "kel", "glo", "pra", "snu", "twi", "dof", "yem")


@dataclass(frozen=True)
class Labels:
    """The word, and the colour, that stands for each schema name."""

    words: dict[str, str]
    colours: dict[str, str]


def random_labels(
    rng: Random, language: Language, words: Mapping[str, str] = {}, colours: Mapping[str, str] = {}
) -> Labels:
    """Draws every label that `words` and `colours` don't fix."""
    own = language.grammar
    return Labels(_fill(rng, own.words, WORDS, words), _fill(rng, own.colours, COLOURS, colours))


def stock_labels(episode: Episode) -> Labels:
    """The same each time, for the examples' symbols. Those that MLC has keep their names."""
    examples, rng = episode.study + episode.queries, Random(0)
    words = sorted({word for example in examples for word in example.input})
    colours = sorted({colour for example in examples for colour in example.output})
    return Labels(
        _fill(rng, words, WORDS, {word: word for word in words if word in WORDS}),
        _fill(rng, colours, COLOURS, {colour: colour for colour in colours if colour in COLOURS}),
    )


def too_many(language: Grammar | Labels) -> str | None:
    words, colours = language.words, language.colours
    if len(words) <= len(WORDS) and len(colours) <= len(COLOURS):
        return None
    return f"it has {len(words)} words and {len(colours)} colours, and MLC has nine and six"


def _fill(
    rng: Random, names: Collection[str], stock: Symbols, fixed: Mapping[str, str]
) -> dict[str, str]:
    """The stock grows by as many made-up labels as it lacks."""
    made_up = ("".join(_SYLLABLES[int(digit)] for digit in str(n)) for n in count(10, 13))
    more = made_up if stock == WORDS else chain(_MORE_COLOURS, (f"{w.upper()}ISH" for w in made_up))
    labels = islice(chain(stock, more), max(len(stock), len(names)))
    spare = [label for label in labels if label not in fixed.values()]
    rng.shuffle(spare)
    return {name: fixed.get(name) or spare.pop() for name in names}
