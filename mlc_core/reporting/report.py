"""From a learner, or from several, to a report card."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mlc_core.errors import InputError
from mlc_core.files import working_in
from mlc_core.interface import Learner
from mlc_core.learners.cache import load_cached
from mlc_core.learners.registry import has_weights, takes_prompt
from mlc_core.learners.saved import check_choice, set_aside
from mlc_core.reporting import asking, folder
from mlc_core.reporting.card import Card, Comparison
from mlc_core.reporting.exchange import suite_answered
from mlc_core.reporting.suite import DEFAULT_SIZE, Suite

MOST_LEARNERS = 8  # on one card, whose picture has a colour for each


def report(
    learner: str | Path | Learner = "mlc",
    *,
    seed: int = 0,
    size: int | str = DEFAULT_SIZE,
    language: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    restart: bool = False,
    **loading: Any,
) -> Card:
    """Put a learner through the three levels, and return its report card.

    Parameters
    ----------
    learner : str, Path or Learner
        A name that `load_learner` takes, or an object with a `predict` method.
    seed : int
        Chooses the episodes, their labels and their order.
    size : int or "full"
        The number of label assignments on Level 1, from 2 to 2,000. The other parts grow with it.
        Size 2 asks 579 queries, and size 60 asks 17,258. "full" is the paper's protocol.
    language : str or Path, optional
        An episode file with a grammar, to use in place of the gold language.
    out : str or Path, optional
        A folder in which to save the card, and each answer as it comes. A later call with the
        same folder asks only what is left.
    resume : bool
        Reuse the saved answers, even if we can't check that the learner is unchanged. Use this only
        if you know that it is.
    restart : bool
        Move the folder's earlier results into a subfolder, and ask everything again.
    **loading
        `prompt`, `max_new_tokens`, `requests` and `device`, which go to `load_learner`.

    Returns
    -------
    Card
        The scores, the trials behind them, and any warnings.

    Raises
    ------
    InputError
        If the learner raises an exception or gives malformed answers, or if `out` holds other
        results.

    Examples
    --------
    >>> card = report("symbolic", size=2)
    >>> card.scores.loc["Level 1", "estimate"].to_dict()
    {'strings of training length': 100.0, 'longer strings': 100.0, "Table 2's string": 100.0}
    """
    check_choice(resume, restart)
    suite = Suite.of(seed, size, language)
    if isinstance(learner, str | Path):
        name = str(learner)
        learner = load_cached(name, **loading)
    else:
        name = type(learner).__name__
        for option, value in loading.items():
            if value not in (None, "cpu"):
                raise InputError(f"{option} goes with a learner's name: set up an object yourself")
    if out is None:
        return _unsaved_card(name, learner, suite)
    if not restart:
        suite = suite_answered(Path(out, folder.ANSWERS), suite)
    return _saved_card(name, learner, suite, Path(out), resume, restart)


def compare(
    learners: Sequence[str],
    *,
    seed: int = 0,
    size: int | str = DEFAULT_SIZE,
    language: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    restart: bool = False,
    device: str = "cpu",
    **prompting: Any,
) -> Comparison:
    """Put several learners through the same tasks, and return one card for them all.

    Parameters
    ----------
    learners : list of str
        From one to eight names that `load_learner` takes.
    seed, size, language, resume
        As for `report`.
    out : str or Path, optional
        A folder for the shared card. Each learner keeps its own report in a folder inside it.
    restart : bool
        Move aside the results of the learners that may have changed, and ask those again.
    device : str
        The torch device for the networks among the learners.
    **prompting
        `prompt`, `max_new_tokens` and `requests`, for the language models among them.

    Returns
    -------
    Comparison
        The shared card. Its attribute `cards` holds a separate card for each learner.

    Examples
    --------
    >>> both = compare(["symbolic", "lookup"], size=2)
    >>> both.scores.xs("1 repeat", level=2).xs("Level 3", level=1)["estimate"].to_dict()
    {'symbolic': 100.0, 'lookup': 0.0}
    """
    check_choice(resume, restart)
    suite = Suite.of(seed, size, language)
    names = list(dict.fromkeys(map(str, learners)))
    if isinstance(learners, str) or not 1 <= len(names) <= MOST_LEARNERS:
        raise InputError(f"a card takes a list of 1 to {MOST_LEARNERS} learners")
    if out is None:
        loaded = _load_all(names, device, prompting)
        return Comparison({name: _unsaved_card(name, loaded[name], suite) for name in names})

    folders = _folders_for(names, Path(out))
    loaded = _load_all(names, device, prompting)
    for own_folder in folders.values():
        suite = suite_answered(own_folder / folder.ANSWERS, suite)
    with working_in(Path(out)):
        changed = _changed_learners(loaded, folders, suite, resume, restart)
        cards = {
            name: _saved_card(name, loaded[name], suite, folders[name], resume, name in changed)
            for name in names
        }
        comparison = Comparison(cards)
        _save_comparison(comparison, Path(out))
    return comparison


def _unsaved_card(name: str, learner: Learner, suite: Suite) -> Card:
    answers = asking.answer_all(learner, suite)
    return Card(name, suite, answers, learner, asking.how_asked(learner))


def _saved_card(
    name: str, learner: Learner, suite: Suite, out: Path, resume: bool, restart: bool
) -> Card:
    with working_in(out):
        answers, ways_asked = asking.answer_and_save(learner, name, suite, out, resume, restart)
        card = Card(name, suite, answers, learner, ways_asked)
        card.save(out)
    return card


def _folders_for(names: list[str], out: Path) -> dict[str, Path]:
    if (out / folder.RUN_RECORD).exists() or (out / folder.SCORE_RECORD).exists():
        raise InputError(f"{out}: holds one learner's report: choose another --out")
    folders = {name: out / folder.folder_name(name) for name in names}
    distinct = {path.name.lower() for path in folders.values()}  # some file systems ignore case
    if len(distinct) < len(names):
        raise InputError("two learners' names differ too little to get a folder each: rename one")
    return folders


def _load_all(names: list[str], device: str, prompting: dict[str, Any]) -> dict[str, Learner]:
    """Load every learner before any is asked, giving each only the options that it takes."""

    def those_that(take_it: Callable[[str], bool]) -> list[str]:
        return list(filter(take_it, names)) or names  # if none does, the first will say so

    get_prompting = those_that(takes_prompt)
    get_device = those_that(has_weights)
    loaded = {}
    for name in names:
        options = prompting if name in get_prompting else {}
        loaded[name] = load_cached(name, device if name in get_device else "cpu", **options)
    return loaded


def _changed_learners(
    learners: dict[str, Learner],
    folders: dict[str, Path],
    suite: Suite,
    resume: bool,
    restart: bool,
) -> set[str]:
    """Find the learners that can't go on from their folders. Without `restart`, none may be."""
    changed = set()
    for name, learner in learners.items():
        run = folder.run_record(name, learner, suite)
        if cause := folder.obstacle(folders[name], run, suite, resume):
            if not restart:
                raise InputError(f"{folders[name]}: {cause}")
            changed.add(name)
    return changed


def _save_comparison(comparison: Comparison, out: Path) -> None:
    text_file = out / "card.txt"
    is_same_card = text_file.exists() and text_file.read_bytes() == f"{comparison}\n".encode()
    if not is_same_card:
        set_aside(out / file for file in folder.CARD_FILES)
    comparison.save(out)
