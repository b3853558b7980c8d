"""Reading text as people save it, and writing files whole or not at all."""

import json
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path

from platformdirs import user_cache_path

from mlc_core.errors import InputError


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 or UTF-16 file, with "\\n" for any line ending."""
    try:
        with path.open("rb") as raw, TextIOWrapper(raw, json.detect_encoding(raw.peek())) as text:
            yield from text
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text: save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    return "".join(read_lines(path))


def cache_folder() -> Path:
    return Path(os.environ.get("MLC_CACHE") or user_cache_path("mlc_core"))


def check_archive(path: Path) -> None:
    """torch's files are zip archives, whose checksums torch itself does not look at."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if member := archive.testzip():
                raise InputError(f"{path}: damaged: the checksum of {member} is wrong")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        raise InputError(f"{path}: is a folder, where a file's name is needed")
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_new(texts: dict[Path, str]) -> None:
    """Writes none of the files if one of them holds something else."""
    for file, text in texts.items():
        if file.is_file() and file.read_bytes() != text.encode():
            raise InputError(f"{file}: exists, with other contents: choose another --out")
    for file, text in texts.items():
        write_text(file, text)
