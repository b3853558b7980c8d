"""Label assignments: which of the network's words and colours play a language's parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from random import Random

from mlc_core.errors import InputError
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.grammar import COLOURS, WORDS


@dataclass(frozen=True)
class Labels:
    """The word, and the colour, that stands for each schema name."""

    words: dict[str, str]
    colours: dict[str, str]


def random_labels(rng: Random, language: Language = GOLD) -> Labels:
    return _complete(rng, language, {}, {})


def all_label_pairs(rng: Random, draws: int, language: Language = GOLD) -> list[Labels]:
    """The paper's 432 choices of a word for thrice, a word for DAX and a colour for DAX.

    Each comes `draws` times, with the other labels drawn afresh.
    """
    varied = language.varied_word, language.held_out
    return [
        _complete(
            rng, language, dict(zip(varied, pair, strict=True)), {language.held_out_colour: colour}
        )
        for _, pair, colour in product(range(draws), permutations(WORDS, 2), COLOURS)
    ]


def _complete(
    rng: Random, language: Language, words: dict[str, str], colours: dict[str, str]
) -> Labels:
    def fill(fixed: dict[str, str], names: Iterable[str], stock: Sequence[str]) -> dict[str, str]:
        if len(names := list(dict.fromkeys(names))) > len(stock):
            raise InputError(
                f"there are {len(stock)} labels for these {len(names)}: {' '.join(names)}"
            )
        spare = [symbol for symbol in stock if symbol not in fixed.values()]
        rng.shuffle(spare)
        return {name: fixed.get(name) or spare.pop() for name in names}

    content, functions = dict(language.grammar.content), [r.word for r in language.grammar.rules]
    return Labels(
        fill(words, [*content, *functions], WORDS), fill(colours, content.values(), COLOURS)
    )
