"""Answers kept on disk, so that nothing is asked twice of the same weights and the same code."""

import hashlib
import json
import sqlite3
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from diskcache import Cache, Timeout

from mlc_core.files import cache_folder, source_digest
from mlc_core.interface import Learner, Output, record_of
from mlc_core.language.episodes import Task
from mlc_core.learners.registry import CONTROLS, is_ours, load_learner, weights_path
from mlc_core.learners.saved import fingerprint_of

ANSWERING = ("language", "learners", "networks", "training")  # what an answer can depend on


def load_cached(name: str, device: str = "cpu", **prompting: Any) -> Learner:
    """`load_learner`. Only ours are cached: another's answers may change unseen."""
    learner = load_learner(name, device=device, **prompting)
    if device != "cpu" or not is_ours(name):
        return learner
    digest = hashlib.sha256(name.encode() if name in CONTROLS else weights_path(name).read_bytes())
    digest.update((source_digest(*ANSWERING) + metadata.version("torch")).encode())
    return Cached(learner, digest.hexdigest(), cache_folder() / "answers")


@dataclass(frozen=True)
class Cached:
    inner: Learner
    identity: str
    folder: Path

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.inner)

    @property
    def record(self) -> Mapping[str, Any]:
        return record_of(self.inner)

    def predict(self, tasks: Sequence[Task]) -> list[list[Output]]:
        keys = [hashlib.sha256(f"{self.identity} {task}".encode()).digest() for task in tasks]
        known: dict[bytes, str] = {}  # as JSON, since the cache would pickle anything but text
        with self._tolerantly(), Cache(self.folder) as cache:
            known = {key: row for key in keys if (row := cache.get(key))}
        if new := {key: task for key, task in zip(keys, tasks, strict=True) if key not in known}:
            for key, row in zip(new, self.inner.predict(list(new.values())), strict=True):
                pairs = [(a.symbols, a.failure) if type(a) is Output else (a, None) for a in row]
                known[key] = json.dumps(pairs)
            with self._tolerantly(), Cache(self.folder) as cache, cache.transact():
                for key in new:
                    cache[key] = known[key]
        return [[Output(tuple(row), why) for row, why in json.loads(known[key])] for key in keys]

    @contextmanager
    def _tolerantly(self) -> Iterator[None]:
        """A cache that can't be used costs time, and nothing else."""
        try:
            yield
        except (OSError, sqlite3.Error, Timeout) as error:
            warnings.warn(f"can't use the cache {self.folder}, delete it: {error}", stacklevel=1)
