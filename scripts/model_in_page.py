"""A Sphinx extension that gives the interactive pages their scripts, their data and the weights."""

import base64
import json
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from presets import NAMES, Setting, presets
from sphinx.application import Sphinx

from mlc_core import load_learner
from mlc_core.book.people import people_trials
from mlc_core.files import write_text
from mlc_core.language.gold import CONTENT, GOLD, QUERIES, STUDY
from mlc_core.language.grammar import WORDS
from mlc_core.learners.registry import weights_path
from mlc_core.networks.own_symbols import Vocabulary
from mlc_core.networks.phrases.network import ExactSheet, Phrases
from mlc_core.networks.phrases.trees import likeliest_words
from mlc_core.networks.registry import load_network
from mlc_core.study.discs import disc_files
from mlc_core.training.weights import save_weights

REPEATS = range(1, 13)
PAGES = {
    "book/take-the-test": ("take-the-test",),
    "book/break-the-model": ("phrases", "tree", "steps", "relabellings", "break-the-model"),
}


def add_scripts(app: Sphinx, page: str, *_: object) -> None:
    if page in PAGES:
        app.add_css_file("play/discs.css")
        app.add_css_file("play/play.css")
        for name in ("data", "discs", "network", "language", "view", *PAGES[page]):
            app.add_js_file(f"play/{name}.js")


@torch.no_grad()
def reading(network: Phrases, n: int) -> dict[str, Any]:
    """Of the study examples with n repeats, under any labels and order. In float64, as `parse`."""
    task = GOLD.repeating(n).episode().task
    known, exact = Vocabulary.of(task), deepcopy(network).double()
    read = exact.read(ExactSheet.of([task.study], [known], True, exact.gaps.device))
    likeliest = likeliest_words(read, 0, known)

    def word(name: str) -> dict[str, Any]:
        colour = next(iter(likeliest[name].discs), None)
        return {
            "colour": CONTENT.index(colour) if colour else None,
            "chance": likeliest[name].alone,
            "pattern": likeliest[name].pattern,
            "heads": read.heads[0, known.words[name]].tolist(),
        }

    return {"words": list(map(word, NAMES)), "gaps": read.gaps.tolist(), "again": read.again.item()}


def write_data(app: Sphinx) -> None:
    phrases = load_network(weights_path("phrases")).model
    data = {
        "words": WORDS,
        "names": NAMES,
        "study": STUDY,
        "queries": QUERIES,
        "people": {
            query: [int(right.sum()), len(right)]
            for query, right in people_trials().groupby("input")["correct"]
        },
        "defaults": asdict(Setting()) | {"n": [Setting.n]},
        "repeats": list(REPEATS),
        "readings": {n: reading(phrases, n) for n in REPEATS},
        "presets": presets(load_learner("mlc")),
    }
    folder = Path(app.outdir, "_static", "play")
    for name, text in (disc_files() | {"data.js": f"const BOOK = {json.dumps(data)};\n"}).items():
        write_text(folder / name, text)
    with TemporaryDirectory() as scratch:  # in float32, since older browsers have no float16
        save_weights(load_network(weights_path("mlc")).model, {}, path := Path(scratch, "weights"))
        weights = base64.b64encode(path.read_bytes()).decode()
    write_text(folder / "weights.js", f'const WEIGHTS = "{weights}";\n')


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_data)
    app.connect("html-page-context", add_scripts)
    return {"parallel_read_safe": True}
