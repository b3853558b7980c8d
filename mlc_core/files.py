"""Reading text as people save it, and writing files whole or not at all."""

import json
import os
import re
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path

from mlc_core.errors import InputError

MAX_CHARACTERS = 50_000_000


def read_lines(path: Path, longest: int | None = MAX_CHARACTERS) -> Iterator[str]:
    """The lines of a UTF-8 or UTF-16 file of any size, with "\\n" for any line ending."""
    number, advice = 0, "not UTF-8 or UTF-16 text: save it as UTF-8"
    try:
        with path.open("rb") as file:
            text = TextIOWrapper(file, json.detect_encoding(file.peek(4)), "surrogateescape")
            while line := text.readline(longest + 1 if longest else -1):
                number += 1
                if longest and len(line) > longest:
                    raise InputError(f"{path}:{number}: a line has over {longest:,} characters")
                if re.search("[\udc80-\udcff]", line):
                    raise InputError(f"{path}:{number}: {advice}")
                yield line
    except UnicodeError as error:
        raise InputError(f"{path}: {advice}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    lines, size = [], 0
    for line in read_lines(path):
        lines.append(line)
        if (size := size + len(line)) > MAX_CHARACTERS:
            raise InputError(f"{path}: has over {MAX_CHARACTERS:,} characters")
    return "".join(lines)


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
