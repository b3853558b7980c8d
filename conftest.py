"""Lets a bare `pytest --nbval` work on any processor, and hold every number that a page shows."""

import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

# A code span is matched only to be passed over: `2 after 3` is a string, and must be exact.
NUMBER = re.compile(r"`[^`\n]*`|(?<![\w.#])(-?\d+(?:,\d{3})*(?:\.\d+)?)(?!\w)")
SENSITIVE = 10  # points, for a cell with that tag: many gradient steps magnify rounding


def pytest_configure(config):
    # The notebooks' kernel is whichever `python` comes first.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ.pop("MLC_UPDATE_RESULTS", None)
    if not hasattr(config, "workerinput"):  # an empty cache, so that every number is computed
        cache = TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["MLC_CACHE"] = cache.name


def pytest_collection_modifyitems(items):
    # The longest files first, so that no process is left to finish alone.
    items.sort(key=lambda item: (item.path.suffix != ".ipynb", "training" not in item.path.name))


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)


def is_near(computed, stored, points):
    """A near-tie can fall the other way on another processor, so numbers may differ a little."""
    ours, theirs = (float(text.replace(",", "")) for text in (computed, stored))
    decimals = len(stored.partition(".")[2])
    if decimals > 1:  # a correlation or a p-value
        return abs(ours - theirs) <= max(0.03 if decimals == 2 else 0.001, 0.1 * abs(theirs))
    return abs(ours - theirs) <= points + 1e-9


def with_near_numbers(computed, stored, points):
    """The computed text, with the stored text's numbers wherever they are near enough."""
    theirs = (match[1] for match in NUMBER.finditer(stored) if match[1])

    def choose(match):
        other = match[1] and next(theirs, None)
        return other if other and is_near(match[1], other, points) else match[0]

    return NUMBER.sub(choose, computed)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    if not hasattr(item, "compare_outputs"):
        return
    exactly, tags = item.compare_outputs, item.cell.metadata.get("tags", [])

    def compare(computed, stored, skip_compare=None):
        prose = (
            [output["data"] for output in outputs if "text/markdown" in output.get("data", {})]
            for outputs in (computed, stored)
        )
        for ours, theirs in zip(*prose, strict=False):
            texts = ours["text/markdown"], theirs["text/markdown"]
            ours["text/markdown"] = with_near_numbers(
                *texts, SENSITIVE if "sensitive" in tags else 1
            )
        return exactly(computed, stored, skip_compare)

    item.compare_outputs = compare
