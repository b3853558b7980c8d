"""Symbols as people type them: what is only punctuation comes off, and what is unclear is named."""

import re
import string
import unicodedata
from collections.abc import Collection

from mlc_core.errors import InputError
from mlc_core.language.grammar import COLOURS

_COMMENT = re.compile(r"^\s*(?:#|//).*|\s(?:#|//)(?:\s.*)?$")
_SEPARATORS = re.compile(r"[,;、\uff0c\uff1b]")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff\xad]")
_PAIRS = ('""', "''", "“”", "\u2018\u2019", "``", "[]", "()", "{}")
_JOINER = re.compile(r"(?<=\w)[-_](?=\w)|(?:^|(?<=\w):)#(?=[0-9a-f]{6}$)", re.I)
_OPERATOR = re.compile(r"[-+*/^&%$@~]+")
ARROW = re.compile(r"[-\u2013\u2014=]+>|[→⟶⇒]")


def clean_line(line: str) -> str:
    """Without its comment, with single spaces, and with one spelling for each accent."""
    line = unicodedata.normalize("NFC", line)
    return " ".join(_COMMENT.sub("", _INVISIBLE.sub("", line)).split())


def split_symbols(text: str) -> list[str]:
    pieces = _unwrapped(_SEPARATORS.sub(" ", text).strip()).split()
    symbols = [_unwrapped(piece) for piece in pieces]
    among_colours = any(part.upper() in COLOURS for part in re.findall(r"\w+", text))
    for symbol in symbols:
        if mark := _stray_mark(symbol, among_colours):
            raise InputError(
                f"{mark!r} can't be part of a symbol, in {symbol[:40]!r}:"
                " put spaces between symbols, and '# ' before a comment"
            )
    return symbols


def as_word(typed: str, colours: Collection[str]) -> str:
    """In lower case, but for the schema name DAX, which is its own colour and not the word dax."""
    return typed if typed == "DAX" and typed in colours else typed.lower()


def _unwrapped(text: str) -> str:
    """Without the quotes or brackets that hold all of it."""
    inner = text[1:-1]
    if text[:1] + text[-1:] in _PAIRS and inner.strip() and text[-1] not in inner:
        return _unwrapped(inner)
    return text


def _stray_mark(symbol: str, among_colours: bool) -> str | None:
    """A language may have `+`, `light-blue` or `#ff0000`, but `RED + BLUE` is no row of three."""
    if arrow := ARROW.search(symbol):
        return arrow[0]
    if _OPERATOR.fullmatch(symbol):
        return symbol if among_colours else None
    joins_colours = set(re.split("[-_]", symbol.upper())) <= set(COLOURS)
    for character in symbol if joins_colours else _JOINER.sub("", symbol):
        kind = unicodedata.category(character)
        if character in string.punctuation or kind[0] == "P" or kind == "Cc":
            return character
    return None
