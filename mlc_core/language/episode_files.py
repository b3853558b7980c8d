"""Episode files, in Lake and Baroni's format.

    *SUPPORT*
    IN: dax OUT: RED

    *QUERY*
    IN: dax dax OUT: RED RED

    *GRAMMAR*
    dax -> RED
    u1 x1 -> [u1] [x1]

"Support" is their word for the study examples. The grammar may be left out.
"""

import re
from dataclasses import replace
from pathlib import Path

from mlc_core.errors import InputError, at
from mlc_core.files import read_text, write_text
from mlc_core.language.episodes import Episode, Example
from mlc_core.language.grammar import CONCATENATION, MAX_WORDS, Grammar
from mlc_core.language.grammar_text import Line, grammar_of
from mlc_core.language.symbols import as_word, clean_line, split_colours, split_words

MAX_STUDY_SYMBOLS = 20_000  # words and discs together. SCAN's smallest training file has 4,296
_SECTIONS = ("SUPPORT", "QUERY", "GRAMMAR")
_HEADING = re.compile(r"\* ?(\w+) ?\*")
_MARKER = re.compile(r"\b(in|out) ?:", re.IGNORECASE)
# Stricter than _MARKER, since a title may well say "written in: May".
_LOOKS_LIKE_EXAMPLE = re.compile(r"\b(IN|OUT) ?:|(?i:^\W*in ?:|\bin ?:.*\bout ?:)")
_NO_ANSWER = re.compile(r"[?_. \u2013\u2014…-]*")

_Sections = dict[str, list[Line]]


def read_episode(path: str | Path) -> Episode:
    """Read an episode file.

    Parameters
    ----------
    path : str or pathlib.Path
        The file.

    Returns
    -------
    Episode
        The episode. If the file has no grammar that can be read, the episode's grammar is None, and
        the command `mlc-core check` says why.

    Raises
    ------
    InputError
        If the examples can't be read. The message names the line.
    """
    path = Path(path).expanduser()
    sections = _split_sections(read_text(path), path)
    episode = _parse_examples(sections, path)
    try:
        return replace(episode, grammar=_parse_grammar(sections, episode, path))
    except InputError:
        return episode


def write_episode(episode: Episode, path: str | Path) -> None:
    """Write an episode file, which `read_episode` and Lake and Baroni's code can read.

    Parameters
    ----------
    episode : Episode
        The episode. Its grammar is written too, if it has one.
    path : str or pathlib.Path
        The file to write or replace.
    """
    write_text(Path(path).expanduser(), format_episode(episode))


def format_episode(episode: Episode) -> str:
    """Return the text of an episode's file."""
    lines = ["*SUPPORT*", *map(_format_example, episode.study)]
    lines += ["", "*QUERY*", *map(_format_example, episode.queries)]
    if episode.grammar:
        lines += ["", "*GRAMMAR*", str(episode.grammar)]
    return "\n".join(lines) + "\n"


def _format_example(example: Example) -> str:
    output = ["OUT:", *example.output] if example.output else []
    return " ".join(["IN:", *example.input, *output])


def check_episode(path: str | Path) -> list[str]:
    """Return a message, with its line, for each example that the file's grammar contradicts."""
    path = Path(path).expanduser()
    _, problems = parse_and_check(read_text(path), path)
    return problems


def parse_and_check(text: str, path: Path) -> tuple[Episode, list[str]]:
    """Return the episode with its grammar, and `check_episode`'s messages, which name `path`."""
    sections = _split_sections(text, path)
    episode = _parse_examples(sections, path)
    grammar = _parse_grammar(sections, episode, path)
    lines = sections["SUPPORT"] + sections["QUERY"]
    problems = []
    for line, example in zip(lines, episode.study + episode.queries, strict=True):
        if problem := _disagreement(grammar, example):
            problems.append(f"{line.place}: {problem}")
    return replace(episode, grammar=grammar), problems


def _disagreement(grammar: Grammar, example: Example) -> str | None:
    try:
        meaning = grammar.interpret(example.input)
    except InputError as error:
        if replace(grammar, concatenates=True).meaning(example.input):
            return f"{error}: end it with '{CONCATENATION}', which joins words"
        return str(error)
    if not example.output or example.output == meaning:
        return None
    words, given, right = map(" ".join, (example.input, example.output, meaning))
    return f"the grammar reads {words!r} as {right}, not {given}"


def _split_sections(text: str, path: Path) -> _Sections:
    """Sort the lines under their headings. Text above the first heading is a title."""
    sections: _Sections = {}
    current = None
    for number, line in enumerate(map(clean_line, text.splitlines()), start=1):
        place = f"{path}:{number}"
        heading = _HEADING.fullmatch(line)
        name = heading[1].upper() if heading else ""
        if name in sections:
            raise InputError(f"{place}: a second *{name}* section: a file is one episode")
        if name in _SECTIONS:
            current = name
            sections[name] = []
        elif current in (None, "GRAMMAR") and _LOOKS_LIKE_EXAMPLE.search(line):
            raise InputError(f"{place}: an example must stand under *SUPPORT* or *QUERY*")
        elif current and line:
            sections[current].append(Line(place, line))
    if "SUPPORT" not in sections:
        raise InputError(f"{path}: no examples under a *SUPPORT* heading")
    if not sections.get("QUERY"):
        raise InputError(f"{path}: no examples under a *QUERY* heading")
    return sections


def _parse_examples(sections: _Sections, path: Path) -> Episode:
    """Return the episode without its grammar."""
    study = [_parse_example(line, needs_output=True) for line in sections["SUPPORT"]]
    queries = [_parse_example(line, needs_output=False) for line in sections["QUERY"]]
    symbols = sum(len(example.input + example.output) for example in study)
    if symbols > MAX_STUDY_SYMBOLS:
        raise InputError(
            f"{path}: the study examples hold {symbols:,} symbols,"
            f" and the limit is {MAX_STUDY_SYMBOLS:,}"
        )
    colours = {colour for example in study + queries for colour in example.output}

    def in_lower_case(example: Example) -> Example:
        return Example([as_word(word, colours) for word in example.input], example.output)

    return Episode(map(in_lower_case, study), map(in_lower_case, queries))


def _parse_example(line: Line, needs_output: bool) -> Example:
    with at(line.place):
        before, *parts = _MARKER.split(line.text)  # "IN", the words, "OUT", the colours
        markers = [marker.upper() for marker in parts[::2]]
        if before or markers not in (["IN"], ["IN", "OUT"]):
            raise InputError(f"expected 'IN: words OUT: colours', found {line.text[:60]!r}")
        words = split_words(parts[1])
        answer = parts[3] if "OUT" in markers else ""
        is_blank = _NO_ANSWER.fullmatch(answer.rstrip(",;"))
        colours = [] if is_blank else split_colours(answer.upper())
        if not words:
            raise InputError("no words after IN:")
        if needs_output and not colours:
            raise InputError("a study example needs OUT: and its colours")
        if len(words) > MAX_WORDS:
            raise InputError(f"{len(words)} words, and the limit is {MAX_WORDS}")
    return Example(words, colours)


def _parse_grammar(sections: _Sections, episode: Episode, path: Path) -> Grammar:
    if not sections.get("GRAMMAR"):
        raise InputError(f"{path}: no *GRAMMAR* section to check the examples against")
    colours = {colour for example in episode.study + episode.queries for colour in example.output}
    return grammar_of(sections["GRAMMAR"], colours)
