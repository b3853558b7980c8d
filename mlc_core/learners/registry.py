"""Learners by name."""

from pathlib import Path
from typing import Any

from mlc_core.errors import InputError
from mlc_core.importing import NAME, imported
from mlc_core.interface import Learner
from mlc_core.learners.controls import Lookup, Symbolic
from mlc_core.learners.language_model import LanguageModel
from mlc_core.learners.served import ServedModel

SHIPPED = Path(__file__).parent.parent / "weights"
CONTROLS: dict[str, type[Symbolic | Lookup]] = {"symbolic": Symbolic, "lookup": Lookup}


def load_learner(
    name: str | Path = "mlc",
    prompt: str | None = None,
    max_new_tokens: int | None = None,
    device: str = "cpu",
    requests: int | None = None,
) -> Learner:
    """A control, a shipped model, a weights file, hf:MODEL, openai:MODEL or module:name[@PATH]."""
    name = str(name)
    options = {"prompt": prompt, "max_new_tokens": max_new_tokens, "requests": requests}
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    if device != "cpu" and not takes_device(name):
        raise InputError(f"only a network's weights take a device, and {name!r} has none")
    if given and not takes_prompt(name):
        raise InputError(f"only hf: and openai: learners take {', '.join(given)}, not {name!r}")
    if name.startswith("openai:"):
        return ServedModel(name.removeprefix("openai:"), **given)
    if name.startswith("hf:"):
        given.pop("requests", None)  # in a comparison, that is for the servers beside it
        return LanguageModel(name.removeprefix("hf:"), **given)
    if name in CONTROLS:
        return CONTROLS[name]()
    if not _is_import(name):
        return _network(weights_path(name), device)
    own, at, path = name.partition("@")
    if not at:
        return imported(own, "learner")
    if not (file := Path(path).expanduser()).is_file():
        raise InputError(f"{name}: after the @ goes a file of weights, and {path!r} is none")
    return _network(file, device, own)


def _network(path: Path, device: str, yours: str = "") -> Learner:
    from mlc_core.networks.registry import load_network  # late, since torch is slow to load

    return load_network(path, device, yours)


def takes_prompt(name: str) -> bool:
    return name.startswith(("hf:", "openai:"))


def is_ours(name: str) -> bool:
    """A control, or a network whose weights we read."""
    return not (takes_prompt(name) or _is_import(name))


def takes_device(name: str) -> bool:
    has_weights = "@" in name if _is_import(name) else name not in CONTROLS
    return has_weights and not takes_prompt(name)


def _is_import(name: str) -> bool:
    return bool(NAME.fullmatch(name.partition("@")[0])) and not Path(name).exists()


def learner_names() -> list[str]:
    """The shipped models, then the controls."""
    return [*sorted(path.stem for path in SHIPPED.glob("*.safetensors")), *CONTROLS]


def weights_path(name: str | Path) -> Path:
    if name in CONTROLS:
        raise InputError(f"the learner {name!r} has no weights")
    path = SHIPPED / f"{name}.safetensors" if name in learner_names() else Path(name).expanduser()
    if not path.is_file():
        names = ", ".join([*learner_names(), "a weights file", "hf:MODEL", "openai:MODEL"])
        raise InputError(f"unknown learner {str(name)!r}: give {names} or package.module:name")
    return path
