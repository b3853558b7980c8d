"""From a learner to its report card."""

from pathlib import Path
from typing import TYPE_CHECKING

from mlc_core.interface import Learner
from mlc_core.learners.registry import load_learner
from mlc_core.reporting.suite import DEFAULT_SIZE, Suite

if TYPE_CHECKING:
    from mlc_core.reporting.card import Card


def report(
    learner: str | Path | Learner = "mlc",
    *,
    seed: int = 0,
    size: int | str = DEFAULT_SIZE,
    out: str | Path | None = None,
    restart: bool = False,
    prompt: str | None = None,
    max_new_tokens: int | None = None,
) -> "Card":
    """Puts a learner through the three levels. With `out`, saves there, and resumes from there."""
    from mlc_core.reporting.asking import answer_all, answer_and_save
    from mlc_core.reporting.card import Card  # pandas and matplotlib are slow to import

    suite = Suite(seed, size)
    if isinstance(learner, str | Path):
        name, model = str(learner), load_learner(learner, prompt, max_new_tokens)
    else:
        name, model = type(learner).__name__, learner
    if out is None:
        answers = answer_all(model, suite)
    else:
        answers = answer_and_save(model, name, suite, Path(out), restart)
    card = Card.of(name, suite, answers, is_reference=isinstance(learner, str))
    if out is not None:
        card.save(out)
    return card
