"""The report card's tasks. Stored answers name them, so a task's id and content never change."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mlc_core import probes
from mlc_core.errors import InputError
from mlc_core.experiments import level_1, level_3
from mlc_core.far import far_probe
from mlc_core.language.episode_files import format_episode
from mlc_core.language.gold import GOLD, NO_REPEATER, Language
from mlc_core.language.language_files import parse_language, read_language
from mlc_core.probes import ORDERS, Case

DEFAULT_SIZE = 60  # and so the book's
MAX_SIZE = 2000
TABLE_2 = ["1 surround DAX after DAX thrice"]


@dataclass(frozen=True)
class Suite:
    seed: int = 0
    size: int | str = DEFAULT_SIZE  # label assignments for Level 1, or "full"
    language: str | None = None  # the text of an episode file, in place of the gold language

    @classmethod
    def of(cls, seed: int, size: int | str, language: str | Path | None = None) -> "Suite":
        """With the language in that file."""
        if language is None or (found := read_language(language)) == GOLD:
            return cls(seed, size)
        return cls(seed, size, format_episode(found.episode()))

    def __post_init__(self) -> None:
        if type(self.seed) is not int:
            raise InputError(f"the seed is a whole number, not {self.seed!r}")
        if self.size != "full" and not (type(self.size) is int and 2 <= self.size <= MAX_SIZE):
            raise InputError(f"the size is from 2 to {MAX_SIZE}, or full, not {self.size!r}")

    @cached_property
    def probed(self) -> Language:
        if self.language is None:
            return GOLD
        return parse_language(self.language, Path("its language"))

    @property
    def language_code(self) -> str:
        """Tells one language from another. Empty for the gold one."""
        text = format_episode(self.probed.episode()).lower()
        return f"{zlib.crc32(text.encode()):08x}" if self.language else ""

    @cached_property
    def strings(self) -> list[str]:
        """Those of Levels 1 and 2, if the language has enough."""
        with suppress(InputError):
            return probes.level_strings(self.probed, self.seed)
        return []

    def notes(self) -> list[str]:
        """What each level asks in a language of the user's own, or why it doesn't apply."""
        count, word, repeater = len(self.strings), self.probed.held_out, self.probed.repeater
        sample = f"Level 1 has {count} strings of this language with the word {word!r}."
        level_3_has = f"Level 3 varies {repeater!r}." if repeater else NO_REPEATER
        return [sample if count else probes.NO_STRINGS, level_3_has] if self.language else []

    @cached_property
    def cases(self) -> dict[str, Case]:
        """By id. An id ends in a checksum, so that answers to another suite are not accepted."""
        kind = 2 if self.language else 1
        check = zlib.crc32(f"{kind} {self.seed} {self.size}{self.language_code}".encode()) % 16**4
        cases = {}
        for part, probe in self._parts().items():
            for number, case in enumerate(probe, 1):
                name = f"{part}-{number}-{check:04x}"
                cases[name] = replace(case, columns={"id": name, "part": part, **case.columns})
        return cases

    def _parts(self) -> dict[str, list[Case]]:
        seed, size, language = self.seed, self.size, self.probed
        languages, draws = (size, size // 2) if isinstance(size, int) else (200, 100)
        parts = {
            "validation": probes.validation_probe(5 * languages, seed),
            "gold": probes.gold_probe(assignments=languages, seed=seed, language=language),
        }
        if self.strings:
            static, shuffled = (
                level_1.sample(size, seed, language, order)
                if isinstance(size, int)  # or else the paper's label triples
                else probes.label_pairs_probe(self.strings, 3, seed, order, language)
                for order in ORDERS
            )
            parts |= {"strings": static, "shuffled": shuffled[:draws]}
        if language == GOLD:
            labelled = probes.label_pairs_probe if size == "full" else probes.gold_probe
            count = 10 if size == "full" else languages
            parts["table2"] = [c for o in ORDERS for c in labelled(TABLE_2, count, seed, o)]
        if language.repeater:
            parts["repetition"] = level_3.sample(draws, seed, language)
        return parts | {"far": far_probe(languages, seed)}
