"""Prose, tables and discs, in forms that JupyterLab and the book both render."""

import html
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from inspect import cleandoc

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from mlc_core.episodes import Example

# Each disc has a letter, so that colour is not the only cue. Pink takes its last one.
DISCS = {
    "RED": ("R", "#c62828", "white"),
    "YELLOW": ("Y", "#fdd835", "black"),
    "GREEN": ("G", "#2e7d32", "white"),
    "BLUE": ("B", "#1565c0", "white"),
    "PURPLE": ("P", "#7b1fa2", "white"),
    "PINK": ("K", "#f8a5c2", "black"),
}


def say(text: str) -> None:
    display(Markdown(cleandoc(text)))


def literal(value: object) -> str:
    """Text from a user or a learner, as a code span, so that it can't become markup."""
    text = re.sub(r"[`|\s]+", " ", str(value)).strip()
    return f"`{text}`" if text else "nothing"


def interval(value: Mapping[str, float] | pd.Series, unit: str = "%") -> str:
    if pd.isna(value["estimate"]):
        return "n/a"
    # Rounded first as stored results are, or a tie could read differently in the ledger.
    estimate, low, high = (round(float(value[key]), 4) for key in ("estimate", "low", "high"))
    # Readers take 100.0 to mean no errors, so nothing is rounded up to it.
    estimate, low = (99.9 if 99.9 < number < 100 else number for number in (estimate, low))
    return f"{estimate:.1f}{unit} ({low:.1f} to {high:.1f})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    display(Markdown(markdown_table(header, rows)))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def picture(figure: Figure) -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png")
    display(Image(image.getvalue()))


def discs(examples: Iterable[Example], notes: Iterable[str] = ()) -> None:
    """Words beside their discs, in as many columns as fit. `notes` go after the words."""
    remarks, cards = iter(notes), []
    for example in examples:
        words, note = html.escape(" ".join(example.input)), html.escape(next(remarks, ""))
        drawn = disc_row(example.output) or "<b>?</b>"
        cards.append(
            '<div style="break-inside:avoid;padding:.3em 0;border-bottom:1px solid #8884">'
            f"<b>{words}</b> <small>{note}</small><br>{drawn}</div>"
        )
    display(HTML(f'<div style="columns:13em;margin:.5em 0">{"".join(cards)}</div>'))


def disc_row(colours: Iterable[str]) -> str:
    return "".join(map(_disc, colours))


def _disc(colour: str) -> str:
    letter, fill, ink = DISCS.get(colour, (colour[:1], "#616161", "white"))
    style = (
        "display:inline-block;width:1.6em;line-height:1.6em;margin:1px;border-radius:50%;"
        f"text-align:center;font-weight:600;background:{fill};color:{ink}"
    )
    name = html.escape(colour.lower())
    return f'<span role="img" aria-label="{name}" style="{style}">{html.escape(letter)}</span>'
