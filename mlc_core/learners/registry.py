"""Learners by name."""

from importlib import import_module
from pathlib import Path
from typing import Any

from mlc_core.errors import InputError
from mlc_core.importing import NAME, imported
from mlc_core.interface import Learner
from mlc_core.learners.language_model import LanguageModel
from mlc_core.learners.served import ServedModel

SHIPPED = Path(__file__).parent.parent / "weights"
# Our learners that have no file of weights. Each is imported when asked for, as torch is slow to.
CONTROLS = {
    "symbolic": ("mlc_core.learners.controls", "Symbolic"),
    "lookup": ("mlc_core.learners.controls", "Lookup"),
    "parser-alone": ("mlc_core.networks.phrases.alone", "ParserAlone"),
}


def load_learner(
    name: str | Path = "mlc",
    prompt: str | None = None,
    max_new_tokens: int | None = None,
    device: str = "cpu",
    requests: int | None = None,
) -> Learner:
    """Load a learner by its name.

    Parameters
    ----------
    name : str or Path
        One of the following.

        - A learner that comes with the package, such as ``"mlc"``, ``"phrases"`` or ``"symbolic"``.
        - The path of a file of weights.
        - ``"hf:MODEL"``, for a language model from Hugging Face.
        - ``"openai:MODEL"``, for a language model on a server.
        - ``"package.module:name"``, for an object or a class of your own.
        - ``"package.module:Class@PATH"``, for a network of your own, with its weights.
    prompt : str, optional
        A language model's prompt, which must contain ``{study}`` and ``{query}``.
    max_new_tokens : int, optional
        The longest reply that a language model may give. The default is 4,096.
    device : str
        The torch device on which a network runs, such as ``"cuda"``. An ``hf:`` model doesn't take
        this option, and uses a GPU if there is one.
    requests : int, optional
        How many requests go to a server at once. The default is 8.

    Returns
    -------
    Learner
        An object whose ``predict(tasks)`` gives a list of answers for each task.

    Raises
    ------
    InputError
        If the name is unknown, the learner can't be loaded, or it doesn't take a given option.

    Examples
    --------
    >>> from mlc_core import GOLD
    >>> task = GOLD.episode(["DAX thrice"]).task
    >>> load_learner("symbolic").predict([task])
    [[('DAX', 'DAX', 'DAX')]]
    """
    name = str(name)
    options = {"prompt": prompt, "max_new_tokens": max_new_tokens, "requests": requests}
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    if device != "cpu" and not has_weights(name):
        raise InputError(f"only a network's weights take a device, and {name!r} has none")
    if given and not takes_prompt(name):
        raise InputError(f"only hf: and openai: learners take {', '.join(given)}, not {name!r}")

    if name.startswith("openai:"):
        return ServedModel(name.removeprefix("openai:"), **given)
    if name.startswith("hf:"):
        given.pop("requests", None)  # in a comparison, that is for the servers beside it
        return LanguageModel(name.removeprefix("hf:"), **given)
    if name in CONTROLS:
        module, class_name = CONTROLS[name]
        return getattr(import_module(module), class_name)()
    if _names_users_code(name):
        return _load_users_learner(name, device)
    return _load_network(weights_path(name), device)


def _load_users_learner(name: str, device: str) -> Learner:
    if "@" not in name:
        return imported(name, "learner")
    class_name, path = name.split("@", 1)
    weights = Path(path).expanduser()
    if not weights.is_file():
        raise InputError(f"{name}: after the @ goes a file of weights, and {path!r} is none")
    return _load_network(weights, device, class_name)


def _load_network(path: Path, device: str, class_name: str = "") -> Learner:
    from mlc_core.networks.registry import load_network  # late, since torch is slow to load

    return load_network(path, device, class_name)


def learner_names() -> list[str]:
    """List the shipped networks, and then the controls."""
    networks = sorted(path.stem for path in SHIPPED.glob("*.safetensors"))
    return [*networks, *CONTROLS]


def weights_path(name: str | Path) -> Path:
    """Find the file of a shipped network, or check that the name is the path of a file."""
    if name in CONTROLS:
        raise InputError(f"the learner {name!r} has no weights")
    path = SHIPPED / f"{name}.safetensors" if name in learner_names() else Path(name).expanduser()
    if not path.is_file():
        names = ", ".join([*learner_names(), "a weights file", "hf:MODEL", "openai:MODEL"])
        raise InputError(f"unknown learner {str(name)!r}: give {names} or package.module:name")
    return path


def takes_prompt(name: str) -> bool:
    """Say whether the name is that of a language model."""
    return name.startswith(("hf:", "openai:"))


def is_ours(name: str) -> bool:
    """Say whether all the code of the named learner is in this package."""
    return not (takes_prompt(name) or _names_users_code(name))


def has_weights(name: str) -> bool:
    """Say whether we load the named learner from a file of weights."""
    if takes_prompt(name) or name in CONTROLS:
        return False
    return "@" in name or not _names_users_code(name)


def _names_users_code(name: str) -> bool:
    before_weights = name.partition("@")[0]
    return bool(NAME.fullmatch(before_weights)) and not Path(name).exists()
