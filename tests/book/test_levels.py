from collections import Counter

import pytest

from mlc_core import GOLD
from mlc_core.probes import level_strings


@pytest.fixture(scope="module")
def swaps(defined_in):
    chapter = defined_in("level-1", probed=GOLD)
    return lambda string: {" ".join(words) for words in chapter.swaps(tuple(string.split()))}


@pytest.mark.parametrize(
    ("string", "expected"),
    [
        ("1 surround DAX", {"DAX surround 1"}),
        ("1 2 DAX thrice", set()),
        ("1 2 after DAX thrice", {"DAX thrice after 1 2"}),
        ("3 after 1 surround DAX", {"1 surround DAX after 3", "3 after DAX surround 1"}),
        # "3 after 1 after 2" would cut the argument "1 after 2" in two.
        ("1 after 2 after 3", {"2 after 1 after 3"}),
    ],
)
def test_a_swap_exchanges_two_whole_arguments(swaps, string, expected):
    assert swaps(string) == expected


def test_a_swap_keeps_the_words_and_can_be_undone(swaps):
    pairs = [(string, twin) for string in level_strings() for twin in swaps(string)]
    assert len(pairs) > 100
    for string, twin in pairs:
        assert Counter(string.split()) == Counter(twin.split()) and string in swaps(twin)
