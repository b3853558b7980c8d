"""From a learner, or from several, to a report card."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mlc_core.errors import InputError
from mlc_core.interface import Learner
from mlc_core.language.prior_files import prior_of
from mlc_core.learners.cache import load_cached
from mlc_core.learners.registry import load_learner, takes_device, takes_prompt
from mlc_core.reporting.folder import check_card, folder_name
from mlc_core.reporting.suite import DEFAULT_SIZE, Suite

if TYPE_CHECKING:  # pandas and matplotlib are slow to import
    from mlc_core.reporting.card import Card
    from mlc_core.reporting.comparison import Comparison


def report(
    learner: str | Path | Learner = "mlc",
    *,
    seed: int = 0,
    size: int | str = DEFAULT_SIZE,
    out: str | Path | None = None,
    restart: bool = False,
    prompt: str | None = None,
    max_new_tokens: int | None = None,
    language: str | Path | None = None,
    device: str = "cpu",
) -> "Card":
    """Puts a learner through the three levels. With `out`, saves there, and resumes from there."""
    suite = Suite.of(seed, size, language)
    if isinstance(learner, str) and device == "cpu" and out is prompt is max_new_tokens is None:
        name, model = learner, load_cached(learner)  # with `out`, the folder keeps the answers
    elif isinstance(learner, str | Path):
        name, model = str(learner), load_learner(learner, prompt, max_new_tokens, device)
    elif device != "cpu":
        raise InputError("a device goes with a learner's name: move an object there yourself")
    else:
        name, model = type(learner).__name__, learner
    return _card(name, model, suite, out, restart, is_reference=isinstance(learner, str))


def compare(
    learners: Sequence[str],
    *,
    seed: int = 0,
    size: int | str = DEFAULT_SIZE,
    out: str | Path | None = None,
    restart: bool = False,
    prompt: str | None = None,
    max_new_tokens: int | None = None,
    language: str | Path | None = None,
    device: str = "cpu",
) -> "Comparison":
    """One card for several learners. Each keeps its own report in a folder under `out`."""
    from mlc_core.reporting.comparison import COLOURS, Comparison

    suite, names = Suite.of(seed, size, language), list(dict.fromkeys(map(str, learners)))
    if isinstance(learners, str) or not 1 <= len(names) <= len(COLOURS):
        raise InputError(f"a card takes a list of 1 to {len(COLOURS)} learners")
    if out is not None:
        _check_folder(Path(out), names, suite, restart)
    # If no learner takes a prompt, or a device, the first one says so.
    prompted, placed = (list(filter(t, names)) or names for t in (takes_prompt, takes_device))
    models = {
        name: load_learner(
            name,
            *((prompt, max_new_tokens) if name in prompted else (None, None)),
            device if name in placed else "cpu",
        )
        for name in names
    }
    comparison = Comparison(
        {
            name: _card(name, model, suite, out and Path(out, folder_name(name)), restart, True)
            for name, model in models.items()
        }
    )
    if out is not None:
        comparison.save(out)
    return comparison


def _check_folder(out: Path, names: list[str], suite: Suite, restart: bool) -> None:
    if len({folder_name(name).lower() for name in names}) < len(names):
        raise InputError("two learners' names differ too little to get a folder each: rename one")
    if (out / "run.json").exists() or (out / "score.json").exists():
        raise InputError(f"{out}: holds one learner's report: choose another --out")
    if not restart:
        advice = "choose another --out, or pass --restart to ask every learner again"
        check_card(out, ", ".join(names), suite, advice)


def _card(
    name: str,
    learner: Learner,
    suite: Suite,
    out: str | Path | None,
    restart: bool,
    is_reference: bool,
) -> "Card":
    from mlc_core.reporting.asking import answer_all, answer_and_save
    from mlc_core.reporting.card import Card

    if out is None:
        answers = answer_all(learner, suite)
    else:
        answers = answer_and_save(learner, name, suite, Path(out), restart)
    card = Card.of(name, suite, answers, is_reference, prior_of(learner))
    if out is not None:
        card.save(out)
    return card
