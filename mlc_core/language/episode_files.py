"""Episode files in Lake and Baroni's format: *SUPPORT*, *QUERY* and *GRAMMAR* sections."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mlc_core.errors import InputError, at
from mlc_core.files import read_text, write_text
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.grammar import CONCATENATION, MAX_WORDS, Grammar
from mlc_core.language.grammar_text import grammar_of
from mlc_core.language.symbols import as_word, clean_line, split_symbols

MAX_STUDY_SYMBOLS = 4000
_SECTIONS = ("SUPPORT", "QUERY", "GRAMMAR")
_HEADING = re.compile(r"\* ?(\w+) ?\*")
_EXAMPLE = re.compile(r"\b(IN|OUT) ?:|(?i:^\W*in ?:|\bin ?:.*\bout ?:)")  # not a title or a note
_NO_ANSWER = re.compile(r"[?_. \u2013\u2014…-]*")

_Lines = list[tuple[str, str]]  # file:line, and the text


def format_episode(episode: Episode) -> str:
    def line(example: Example) -> str:
        output = ["OUT:", *example.output] if example.output else []
        return " ".join(["IN:", *example.input, *output])

    lines = ["*SUPPORT*", *map(line, episode.study), "", "*QUERY*", *map(line, episode.queries)]
    if episode.grammar:
        lines += ["", "*GRAMMAR*", str(episode.grammar)]
    return "\n".join(lines) + "\n"


def write_episode(episode: Episode, path: str | Path) -> None:
    write_text(Path(path), format_episode(episode))


def read_episode(path: str | Path) -> Episode:
    """A *GRAMMAR* section that holds no grammar is left out; `check_episode` says why."""
    episode, sections = _read(read_text(Path(path)), Path(path))
    with suppress(InputError):
        return replace(episode, grammar=_parse_grammar(Path(path), sections, episode))
    return episode


def check_episode(path: str | Path) -> list[str]:
    """A message, with file and line, for each example that the file's grammar doesn't yield."""
    return parse_and_check(read_text(Path(path)), Path(path))[1]


def parse_and_check(text: str, path: Path) -> tuple[Episode, list[str]]:
    """The episode with its grammar, and `check_episode`'s messages. `path` is for those."""
    episode, sections = _read(text, path)
    grammar = _parse_grammar(path, sections, episode)
    lines = sections["SUPPORT"] + sections["QUERY"]
    problems = []
    for (place, _), example in zip(lines, episode.study + episode.queries, strict=True):
        try:
            meaning = grammar.interpret(example.input)
            if example.output and example.output != meaning:
                words, given, right = map(" ".join, (example.input, example.output, meaning))
                problems.append(f"{place}: the grammar reads {words!r} as {right}, not {given}")
        except InputError as error:
            joined = replace(grammar, concatenates=True).meaning(example.input)
            advice = f": end it with '{CONCATENATION}', which joins words" if joined else ""
            problems.append(f"{place}: {error}{advice}")
    return replace(episode, grammar=grammar), problems


def _read(text: str, path: Path) -> tuple[Episode, dict[str, _Lines]]:
    """The examples, without the grammar."""
    sections = _split(text, path)
    if "SUPPORT" not in sections:
        raise InputError(f"{path}: no examples under a *SUPPORT* heading")
    if not sections.get("QUERY"):
        raise InputError(f"{path}: no examples under a *QUERY* heading")
    typed = []
    for name in "SUPPORT", "QUERY":
        for place, line in sections[name]:
            with at(place):
                typed.append(_parse_example(line, needs_output=name == "SUPPORT"))
    colours = {colour for example in typed for colour in example.output}
    examples = tuple(replace(e, input=tuple(as_word(w, colours) for w in e.input)) for e in typed)
    study, queries = examples[: len(sections["SUPPORT"])], examples[len(sections["SUPPORT"]) :]
    if sum(len(example.input + example.output) for example in study) > MAX_STUDY_SYMBOLS:
        raise InputError(f"{path}: the study examples hold more than {MAX_STUDY_SYMBOLS} symbols")
    return Episode(study, queries), sections


def _split(text: str, path: Path) -> dict[str, _Lines]:
    sections: dict[str, _Lines] = {}
    current = None
    for number, line in enumerate(map(clean_line, text.splitlines()), 1):
        place, heading = f"{path}:{number}", _HEADING.fullmatch(line)
        name = heading[1].upper() if heading else ""
        if name in sections:
            raise InputError(f"{place}: a second *{name}* section: a file is one episode")
        if name in _SECTIONS:
            current, sections[name] = name, []
        elif current in (None, "GRAMMAR") and _EXAMPLE.search(line):
            raise InputError(f"{place}: an example must stand under *SUPPORT* or *QUERY*")
        elif current and line:  # above the first heading, it is a title
            sections[current].append((place, line))
    return sections


def _parse_example(line: str, needs_output: bool) -> Example:
    before, *parts = re.split(r"\b(in|out) ?:", line, flags=re.IGNORECASE)
    if before or [marker.upper() for marker in parts[::2]] not in (["IN"], ["IN", "OUT"]):
        raise InputError(f"expected 'IN: words OUT: colours', found {line[:60]!r}")
    answer = "".join(parts[3:])
    words = split_symbols(parts[1])
    colours = [] if _NO_ANSWER.fullmatch(answer.rstrip(",;")) else split_symbols(answer.upper())
    if not words:
        raise InputError("no words after IN:")
    if needs_output and not colours:
        raise InputError("a study example needs OUT: and its colours")
    if len(words) > MAX_WORDS:
        raise InputError(f"{len(words)} words, and the limit is {MAX_WORDS}")
    return Example(tuple(words), tuple(colours))


def _parse_grammar(path: Path, sections: dict[str, _Lines], episode: Episode) -> Grammar:
    if not sections.get("GRAMMAR"):
        raise InputError(f"{path}: no *GRAMMAR* section to check the examples against")
    colours = {colour for e in episode.study + episode.queries for colour in e.output}
    return grammar_of(sections["GRAMMAR"], colours)
