"""A network as a learner, and its file: safetensors, with a header of ours as metadata."""

import hashlib
import json
import pickle
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_type_hints

import torch
from pydantic import BaseModel, TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from mlc_core.errors import InputError
from mlc_core.files import replacing
from mlc_core.interface import Output
from mlc_core.language.episodes import Task
from mlc_core.old_formats import current_header, readable

FORMAT_VERSION = 4
LIMIT = 40  # symbols in an answer, its end included: five times the longest training output


@dataclass(frozen=True)
class Network:
    model: Any  # a torch module
    record: dict[str, Any] = field(default_factory=dict)  # how the weights were made, if known

    @property
    def fingerprint(self) -> str:
        arrays = (tensor.cpu().numpy().tobytes() for tensor in self.model.state_dict().values())
        return hashlib.sha256(b"".join(arrays)).hexdigest()

    @torch.no_grad()
    def predict(self, tasks: Sequence[Task]) -> list[list[Output]]:
        return self.model.predict(tasks)


class Header(BaseModel):
    version: int = FORMAT_VERSION
    architecture: str
    config: dict[str, Any] = {}
    record: dict[str, Any] = {}
    sha256: str | None = None


def save_weights(model: Any, record: dict[str, Any], path: Path) -> None:
    # Copies, since safetensors refuses tied weights.
    tensors = {name: t.cpu().contiguous().clone() for name, t in model.state_dict().items()}
    header = Header(architecture=f"{type(model).__module__}:{type(model).__name__}", record=record)
    if header.architecture.startswith("mlc_core."):  # ours are built again from the file alone
        header.architecture, header.config = model.architecture, asdict(model.config)
    header.sha256 = _checksum(header.config, tensors)
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {"mlc_core": json.dumps(header.model_dump())}))


def read_weights(path: Path) -> tuple[Header, dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            metadata, tensors = file.metadata(), file.get_tensors()
        stored = readable(json.loads(metadata["mlc_core"]), FORMAT_VERSION, path)
        header = Header(**current_header(stored))
    except SafetensorError as error:
        raise InputError(f"{path}: cut short, or not a file of weights ({error})") from error
    except (AttributeError, KeyError, TypeError, json.JSONDecodeError, ValidationError) as error:
        raise InputError(f"{path}: holds no mlc_core configuration") from error
    if header.sha256 not in (None, _checksum(stored.get("config"), tensors)):
        raise InputError(f"{path}: damaged: its checksum is wrong. Copy or download it again")
    return header, tensors


def read_pickled(path: Path) -> Any:
    """A file of torch's own. Only tensors and plain data can be unpickled."""
    try:
        with zipfile.ZipFile(path) if zipfile.is_zipfile(path) else nullcontext() as archive:
            damaged = archive and archive.testzip()  # torch doesn't look at the checksums
        with warnings.catch_warnings(action="ignore"):  # about pickle protocols
            stored = damaged or torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(f"{path}: damaged, or holds objects that could run code") from error
    except Exception as error:  # torch has a different exception for each place of damage
        raise InputError(f"{path}: cut short, damaged, or not a checkpoint") from error
    if damaged:
        raise InputError(f"{path}: damaged: the checksum of {damaged} is wrong")
    return stored


def load_tensors(model: torch.nn.Module, tensors: Mapping[str, Tensor]) -> None:
    expected, found = ({(n, t.shape) for n, t in s.items()} for s in (model.state_dict(), tensors))
    if misfits := expected ^ found:
        raise InputError(f"the weights don't fit their network, at {min(misfits)[0]}")
    model.load_state_dict(tensors)


def build(network: Any, fields: Mapping[str, Any]) -> Any:
    """A module of that class, with those of the fields that its configuration has."""
    kind = get_type_hints(network.__init__)["config"]
    try:
        return network(TypeAdapter(kind).validate_python(fields))
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(": ".join([*map(str, first["loc"]), cause])) from None


def _checksum(config: object, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
