"""How a colour is drawn, in the book and in the study."""

import json
from pathlib import Path

STATIC = Path(__file__).parent / "static"
# Each disc has a letter, so that colour is not the only cue. Pink takes its last one.
DISCS = {
    "RED": ("R", "#c62828", "white"),
    "YELLOW": ("Y", "#fdd835", "black"),
    "GREEN": ("G", "#2e7d32", "white"),
    "BLUE": ("B", "#1565c0", "white"),
    "PURPLE": ("P", "#7b1fa2", "white"),
    "PINK": ("K", "#f8a5c2", "black"),
}


def disc_files() -> dict[str, str]:
    files = {path.name: path.read_text("utf-8") for path in STATIC.glob("discs.*")}
    return files | {"discs.js": f"const DISCS = {json.dumps(DISCS)};\n{files['discs.js']}"}
