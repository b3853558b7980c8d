"""The report card's tasks. Stored task files depend on them: a change needs a new version."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mlc_core import probes
from mlc_core.errors import InputError
from mlc_core.language.episode_files import format_episode
from mlc_core.language.gold import GOLD, Language
from mlc_core.language.language_files import parse_language, read_language
from mlc_core.probes import ORDERS, Case

VERSION = 1
WITH_LANGUAGE = 2  # the version of a suite in another language than the gold one
DEFAULT_SIZE = 60
MAX_SIZE = 2000
TABLE_2 = ["1 surround DAX after DAX thrice"]


@dataclass(frozen=True)
class Suite:
    seed: int = 0
    size: int | str = DEFAULT_SIZE  # label assignments for Level 1, or "full"
    version: int = VERSION
    language: str | None = None  # the text of an episode file, in place of the gold language

    @classmethod
    def of(cls, seed: int, size: int | str, language: str | Path | None = None) -> "Suite":
        """With the language in that file."""
        if language is None or (found := read_language(language)) == GOLD:
            return cls(seed, size)
        return cls(seed, size, WITH_LANGUAGE, format_episode(found.episode()))

    def __post_init__(self) -> None:
        if self.version != (VERSION if self.language is None else WITH_LANGUAGE):
            raise InputError(f"suite version {self.version!r} needs a newer mlc_core")
        if type(self.seed) is not int:
            raise InputError(f"the seed is a whole number, not {self.seed!r}")
        if self.size != "full" and not (type(self.size) is int and 2 <= self.size <= MAX_SIZE):
            raise InputError(f"the size is from 2 to {MAX_SIZE}, or full, not {self.size!r}")

    @property
    def record(self) -> dict[str, Any]:
        """What a file stores of it."""
        return {key: value for key, value in asdict(self).items() if value is not None}

    @cached_property
    def probed(self) -> Language:
        if self.language is None:
            return GOLD
        return parse_language(self.language, Path("its language"))

    @property
    def language_code(self) -> str:
        """Tells one language from another. Empty for the gold one."""
        if self.language is None:
            return ""
        text = format_episode(self.probed.episode()).lower()
        return f"{zlib.crc32(text.encode()):08x}"

    @cached_property
    def cases(self) -> dict[str, Case]:
        """By id. An id ends in a checksum, so that answers to another suite are not accepted."""
        seed, size, language = self.seed, self.size, self.probed
        labelled: Callable[..., list[Case]]
        if isinstance(size, int):
            episodes, gold, repetitions = 5 * size, size, size // 2
            labelled, for_strings, for_table = probes.gold_probe, size, size
        else:
            episodes, gold, repetitions = 1000, 200, 100
            labelled, for_strings, for_table = probes.label_pairs_probe, 3, 10
        strings = probes.level_strings(language, seed)
        static, shuffled = (labelled(strings, for_strings, seed, o, language) for o in ORDERS)
        parts = {
            "validation": probes.validation_probe(episodes, seed),
            "gold": probes.gold_probe(assignments=gold, seed=seed, language=language),
            "strings": static,
            "shuffled": shuffled[:repetitions],  # the first of `strings`, with the same labels
        }
        if language == GOLD:
            parts["table2"] = [c for o in ORDERS for c in labelled(TABLE_2, for_table, seed, o)]
        if language.repeater:
            parts["repetition"] = probes.repetition_probe(range(1, 13), repetitions, seed, language)
        check = zlib.crc32(f"{self.version} {seed} {size}{self.language_code}".encode()) % 16**4
        cases = {}
        for part, probe in parts.items():
            for number, case in enumerate(probe, 1):
                name = f"{part}-{number}-{check:04x}"
                cases[name] = replace(case, columns={"id": name, "part": part, **case.columns})
        return cases
