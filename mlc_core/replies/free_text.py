"""Reads the row of colours that a reply gives as its answer, or refuses to.

A reply is cut into sentences. A sentence *claims* a row if all of it has a known form. The last
claim is the answer, provided that nothing else in the reply contests it.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from mlc_core.language.grammar import WORDS, Symbols
from mlc_core.replies.plain_text import without_markup, without_reasoning

MAX_CHARACTERS = 20_000  # after the reasoning
PLAIN, ASKED_FOR, FINAL = range(3)  # a claim overrules earlier ones of a lower rank

# The patterns are for text in lower case, in which a colour is one private-use character, a word of
# the language is W, and the whole query is Q.
_FIRST_COLOUR = 0xE000
_COLOUR = "[\ue000-\uf8ff]"
_ROW = rf"{_COLOUR}(?:(?:-|,? ?(?:and )?(?:then )?){_COLOUR})*+"
_NOUN = r"(?:answer|output|out|result|translation|(?:colou?r )?(?:sequence|row)(?: of colou?rs)?)"
_IS = r"(?:is|are|(?:would|should|will|must) be|becomes|means|gives(?: us)?|(?:translates|maps) to)"
_LINK = rf"(?:{_IS}(?: ?:)?|:|=|->)"
_OPENER = (
    r"(?:(?:so|thus|therefore|hence|sure|ok|okay|no|wait|actually|finally),? |"
    r"(?:since|because|as|applying|based on|following|using|combining|putting|given)\b[^:]*?, )*+"
)
_LEAD = (
    rf"(?:heres |here is )?(?:the |my )?(?:(?:final|correct|resulting) )*{_NOUN}(?: (?:for|of) Q)?"
    rf" ?{_LINK}|we (?:get|have)(?: ?:)?|(?:this|that) gives(?: us)?(?: ?:)?|Q ?{_LINK}"
)
_CLAIM = re.compile(
    rf"(?P<opener>{_OPENER})(?P<lead>(?:(?:{_LEAD}) ?){{0,3}})(?:\( ?)?(?P<row>{_ROW})(?: ?\))?"
    rf"(?: is the (?:answer|output))?"
)
# What other words mean, as in a study example. Such a row is never the answer.
_GLOSS = re.compile(
    r"(^|[.,;:(] ?|\b(?:since|because|as|and|that|note|word|so) )(?:in(?:put)? ?: ?)?"
    rf"W(?: W)*+\s?(?:{_LINK}|,?\s?out(?:put)? ?:)"
    rf"\s?(?:answer ?: ?)?{_ROW}",
    re.M,
)
_REASON = r"\b(?:because|since|explanation|reason(?:ing)?)\b"
_REMARK = re.compile(rf"[WQG]|{_REASON}|\b(?:word|rule|example|pattern)s?\b")
_COURTESY = re.compile(r"^(?:let me know|(?:i )?hope|feel free|thank|sure|ok|okay|certainly)\b")
_DOUBT = re.compile(
    r"\?|^(?:then|next|now|finally|and)\b|\bexample ?[:,]|\b(?:wait|hmm+|oops|sorry|no|not|never|"
    r"cannot|(?:ca|do|does|is|would|should)nt|but|however|actually|instead|rather|or|if|unless|"
    r"otherwise|alternativ\w+|maybe|perhaps|wrong|incorrect|mistake|correction|ignore|unsure)\b"
)


@dataclass(frozen=True)
class _Claim:
    row: str
    rank: int
    bare: bool  # nothing but the row


def read_colours(
    text: str, colours: Collection[str], query: Symbols = (), words: Collection[str] = WORDS
) -> Symbols | None:
    """None unless the reply clearly gives one row. `query` tells its answer from other rows."""
    answer = without_reasoning(text)
    if answer is None or len(answer) > MAX_CHARACTERS or re.search(_COLOUR, answer):
        return None
    names = sorted(colours, key=len, reverse=True)
    row = _uncontested(_sentences(_encode(answer, names, query, words)))
    return tuple(names[ord(code) - _FIRST_COLOUR] for code in row) if row else None


def _encode(text: str, colours: list[str], query: Symbols, words: Collection[str]) -> str:
    def whole(symbols: Collection[str]) -> str:
        spellings = (re.escape(s.lower()) for s in sorted(symbols, key=len, reverse=True))
        return rf"(?<![^\W_])(?:{'|'.join(spellings)})(?![^\W_])"

    text = without_markup(text).lower()
    codes = {colour.lower(): chr(_FIRST_COLOUR + at) for at, colour in enumerate(colours)}
    text = re.sub(whole(colours), lambda match: codes[match[0]], text)
    text = re.sub(rf"(?<={_COLOUR}) (?:disc|disk|circle)s?\b", "", text)
    word, asked = whole({*words, *query}), " ".join(query).lower()
    if not query and re.fullmatch(rf"{word}(?: {word})+ -> {_ROW}\.?", text.strip()):
        asked = text.strip().partition(" ->")[0]
    return re.sub(
        rf"{word}(?: {word})*",
        lambda match: "Q" if match[0] == asked else " ".join("W" * len(match[0].split())),
        text,
    )


def _sentences(text: str) -> list[str]:
    """With each gloss as G, and a row that is spread over lines in one piece."""
    listed = rf"^{_COLOUR}(?: ?,)?(?: and)?(?:\n{_COLOUR}(?: ?,)?(?: and)?)+ ?\.?$"
    text = re.sub(listed, lambda match: match[0].replace("\n", " "), text, flags=re.M)
    text = _GLOSS.sub(r"\1G", text.replace(" ,", ","))
    text = re.sub(rf"(:|->|\bis|\bget)\n+(?={_COLOUR}|answer:)", r"\1 ", text)
    text = re.sub(rf"(?<={_COLOUR}),? \(?(?={_REASON})", "\n", text)
    pieces = re.split(r"\n|(?<!\.)[.!](?: |$)", text, flags=re.M)
    return [sentence for piece in pieces if (sentence := piece.strip(" ,"))]


def _claim(sentence: str) -> _Claim | None:
    match = _CLAIM.fullmatch(sentence)
    if not match:
        return None
    opener, lead = match["opener"], match["lead"]
    if re.search(_COLOUR, opener) or _DOUBT.search(
        re.sub("no,|wait,|actually,|finally,", "", opener)
    ):
        return None
    rank = ASKED_FOR if re.search("answer ?:", lead) else PLAIN
    rank = FINAL if "final answer" in lead else rank
    return _Claim(_codes(match["row"]), rank, bare=not lead)


def _uncontested(sentences: list[str]) -> str | None:
    claims = {at: claim for at, sentence in enumerate(sentences) if (claim := _claim(sentence))}
    if not claims:
        return None
    last, answer = claims.popitem()
    if any(claim.row != answer.row and claim.rank >= answer.rank for claim in claims.values()):
        return None
    before = [sentence for at, sentence in enumerate(sentences[:last]) if at not in claims]
    if answer.rank == PLAIN and any(row not in answer.row for row in _rows(before)):
        return None
    if last and not _introduces(sentences[last - 1], last - 1 in claims, answer):
        return None
    return answer.row if all(_harmless(s, answer.row) for s in sentences[last + 1 :]) else None


def _introduces(previous: str, is_claim: bool, answer: _Claim) -> bool:
    """Whether the sentence before the answer leaves it whole, and the reply's own."""
    quoting = answer.rank == PLAIN and "example" in previous
    if previous.endswith(":") and (quoting or _DOUBT.search(previous)):
        return False
    if not answer.bare:
        return answer.rank == FINAL or not re.search(r"\bW(?: W)* ?(?:->|:)?$", previous)
    # A bare row may be the end of a longer one, or of a sentence.
    return not is_claim and _harmless(previous, answer.row)


def _harmless(sentence: str, row: str) -> bool:
    """A courtesy, or a remark on the language that neither doubts the row nor offers another."""
    if _COURTESY.match(sentence) and not _codes(sentence):
        return not _DOUBT.search(sentence.replace(" if ", " ").replace(" or ", " "))
    if _DOUBT.search(sentence) or not _REMARK.search(sentence):
        return False
    if re.match(_REASON, sentence) and not re.search(rf"Q|\bso\b|\b{_NOUN}\b", sentence):
        return all(other in row for other in _rows([sentence]))
    offered = re.findall(rf"(?:Q|{_NOUN}|\bit|\bget)\b[^G]*?({_ROW})", sentence)
    return {*_rows([sentence]), *map(_codes, offered)} <= {row}


def _rows(sentences: list[str]) -> list[str]:
    """Every run of two colours or more."""
    rows = (_codes(row) for sentence in sentences for row in re.findall(_ROW, sentence))
    return [row for row in rows if len(row) > 1]


def _codes(text: str) -> str:
    return "".join(re.findall(_COLOUR, text))
