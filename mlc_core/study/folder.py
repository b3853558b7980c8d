"""The folder to host: what participants see and what rebuilds the design, but no answers."""

import hashlib
import json
import shutil
import subprocess
import tarfile
import zlib
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlc_core.errors import InputError
from mlc_core.files import read_text, write_new
from mlc_core.language.gold import Language
from mlc_core.old_formats import readable
from mlc_core.reporting.suite import Suite
from mlc_core.study.design import Design, find_design
from mlc_core.study.discs import STATIC, disc_files

FORMAT_VERSION = 1
LEAST_CAUGHT = 60  # percent of a participant's catch trials, under which they are excluded
JSPSYCH = "jspsych@8.3.0"
JSPSYCH_SHA256 = "cf45b01d6e821e5ec12aac714dfda0f2db9d5a49517eb90bc556edf0ffab9cd5"


def export_study(out: Path, participants: int, suite: Suite, **addresses: str | None) -> None:
    files = {path.name: read_text(path) for path in STATIC.iterdir()} | disc_files()
    files["jspsych.js"] = fetch_jspsych()
    design = find_design(suite.probed, suite.seed)
    strings = _respelt(design.strings, _numbers(design.language))
    fixed = {"seed": suite.seed, "key": suite.language_code, "least_caught": LEAST_CAUGHT}
    study = {"version": FORMAT_VERSION, "id": _id(design, fixed), **addresses, "fixed": fixed}
    files["study.json"] = json.dumps(study | {"strings": strings}, indent=1)
    files |= {f"parts/{p}.json": json.dumps(_shown(design, p)) for p in range(1, participants + 1)}
    texts = {out / name: text for name, text in files.items()}
    write_new(texts | ({key_of(out): suite.language} if suite.language else {}))


def read_study(folder: Path, key: Path | None = None) -> tuple[Design, str, int]:
    """Its design, its id, and the percentage of catch trials that a participant must get."""
    path, key = folder / "study.json", key or key_of(folder)
    text = read_text(path)
    try:
        study = readable(json.loads(text), FORMAT_VERSION, path)
        fixed = study["fixed"]
        suite = Suite.of(fixed["seed"], "full", key if fixed["key"] and key.exists() else None)
        if suite.language_code != fixed["key"]:
            raise InputError(f"{folder}: its language is not in {key}: name it with --language")
        words = {number: word for word, number in _numbers(suite.probed).items()}
        design = Design(suite.probed, suite.seed, _respelt(study["strings"], words))
        if study["id"] == _id(design, fixed):
            return design, study["id"], fixed["least_caught"]
    except (AttributeError, LookupError, TypeError, json.JSONDecodeError):
        pass
    raise InputError(f"{path}: is not as export-study wrote it")


def key_of(folder: Path) -> Path:
    return Path(f"{folder.resolve()}.key.txt")


def fetch_jspsych() -> str:
    with TemporaryDirectory() as scratch:
        if not (npm := shutil.which("npm")):
            raise InputError(f"the study needs {JSPSYCH}, and npm to fetch it: install Node.js")
        options = "--prefer-offline", "--fetch-retries=0", "--pack-destination", scratch
        subprocess.run([npm, "pack", JSPSYCH, *options], capture_output=True)
        for archive in Path(scratch).glob("*.tgz"):
            if hashlib.sha256(archive.read_bytes()).hexdigest() != JSPSYCH_SHA256:
                raise InputError(f"the {JSPSYCH} that npm fetched has the wrong checksum")
            with tarfile.open(archive) as files:
                script = files.extractfile("package/dist/index.browser.min.js")
                assert script
                return script.read().decode()
    raise InputError(f"npm could not fetch {JSPSYCH}: `npm view {JSPSYCH}` will say why")


def _shown(design: Design, participant: int) -> list[dict[str, Any]]:
    parts: dict[object, dict[str, Any]] = {}
    for case in design.questions(participant):
        task, columns = case.shown().task, case.columns
        part = parts.setdefault(columns["part"], {"study": task.study, "quiz": [], "test": []})
        asked = {"screen": columns["screen"], "input": task.queries[0]}
        part["quiz" if columns["kind"] == "quiz" else "test"].append(asked)
    return [part | {"study": list(map(asdict, part["study"]))} for part in parts.values()]


def _numbers(language: Language) -> dict[str, str]:
    """Words are stored by number, since a name such as `thrice` would give its rule away."""
    return {word: str(n) for n, word in enumerate(sorted(language.grammar.words))}


def _respelt(strings: dict[str, list[str]], new: dict[str, str]) -> dict[str, list[str]]:
    return {k: [" ".join(new[word] for word in s.split()) for s in strings[k]] for k in strings}


def _id(design: Design, fixed: dict[str, Any]) -> str:
    content = json.dumps([fixed, design.strings, _shown(design, 1)], sort_keys=True)
    return f"study-{zlib.crc32(content.encode()):08x}"
