"""What earlier releases stored, in today's form. No other module knows an old format."""

from typing import Any

from mlc_core.errors import InputError

Stored = dict[str, Any]
# The size of a run's network where it recorded none.
SIZES = {
    "maml": {"width": 64, "heads": 4, "layers": 3},
    "designed": {"width": 64, "layers": 3},
    "further": {},  # it keeps that of the round before
}
MLC_SIZE = {"width": 128, "heads": 8, "layers": 3}


def readable(stored: Stored, newest: int, place: object) -> Stored:
    """The same, unless a later release wrote it."""
    if stored["version"] > newest:
        raise InputError(f"{place}: format {stored['version']} needs a newer mlc_core")
    return stored


def current_header(header: Stored) -> Stored:
    """Of weights. Format 1 left out the 8 heads of an MLC network."""
    if header["version"] >= 4:
        return header
    heads = {"heads": 8} if header["architecture"] == "mlc" else {}
    return header | {"config": heads | header["config"], "record": _record(header["record"])}


def current_state(run: Stored) -> Stored:
    """Of an unfinished run. In format 1, each recipe laid out its trainer's state differently."""
    if run["version"] >= 2:
        return run
    old = run["trainer"]
    trainer = {name: old[name]["state"] for name in ("adam", "muon") if name in old}
    trainer["weights"] = old.get("weights") or {f"model.{k}": v for k, v in old["model"].items()}
    trainer["growth"] = old.get("growth", {})
    if "soap" in old:
        trainer["soap"] = {0: old["soap"] | {"step": run["step"]}}
    return _record(run) | {"trainer": trainer}


def prior_to_resume(asked: Any, stored: Stored) -> Any:
    """A run begun when few-four meant a tenth is in that name's folder, and goes on as it was."""
    begun = stored.get("prior")
    return begun if (asked, begun) == ("few-four", "few-four-tenth") else asked


def _record(old: Stored) -> Stored:
    record = dict(old)
    if record.get("prior") == "few-four" and "rule_lengths" not in record:
        record["prior"] = "few-four-tenth"
    if "recipe" in record:  # the network's size was not among its settings
        usual = SIZES.get(record["recipe"]["name"], MLC_SIZE)
        network = record.pop("network", {})
        given = {key.removeprefix("encoder_"): value for key, value in network.items()}
        record["recipe"] = record["recipe"] | {key: given.get(key, usual[key]) for key in usual}
    if "before" in record:
        record["before"] = _record(record["before"])
    return record


def suite(stored: Stored) -> Stored:
    """Up to format 2, each line of a task file held its language."""
    return {"seed": stored["seed"], "size": stored["size"], "language": stored.get("language")}


def report_record(stored: Stored) -> Stored:
    """A run.json or a score.json. In format 1, the controls had no fingerprint."""
    if stored["version"] > 1:
        return stored
    record: Stored = stored | {"settings": {}, "asked": [], "suite": suite(stored["suite"])}
    # In other languages, `symbolic` left blank what it now explains.
    if stored.get("learner") in ("symbolic", "lookup") and not record["suite"]["language"]:
        record["fingerprint"] = stored["learner"]
    return record


# Chapter results 1 kept a claim's effect among the results. By chapter: key, wording and figure.
_CLAIMS: dict[str, dict[str, tuple[str, str]]] = {
    "level-1": {
        "errors": ("Many gold strings fail (% wrong)", "34.3"),
        "errors within": ("Strings of a familiar length fail too (% wrong)", "21.8"),
        "never right": ("Some strings are never right (of 100)", "25.0"),
        "pair gap": ("One changed word breaks Table 2's string (drop)", "53.9"),
        "order gap": ("The order of study examples matters on it (gap)", "18.3"),
    },
    "level-2": {
        "changes": ("Relabelling changes answers (% changed)", "at least 3.1"),
        "colour gap": ("The held-out colour matters on Table 2's string (gap)", "46.0"),
        "yellow gap": ("Yellow does worst on that string (gap)", "36.0"),
    },
    "level-3": {
        "once": ("Repeating once is not learned (drop)", "a plot"),
        "over eight": ("Repeating over 8 times is not learned (drop)", "a plot"),
        "decline": ("Accuracy falls from 2 to 8 repeats (drop)", "a plot"),
        "copy once": ("Even copying fails for one repeat (drop)", "a plot"),
        "copy over eight": ("Even copying fails for over 8 repeats (drop)", "a plot"),
        "no-four": ("A rule length left out of training is not learned (drop)", "a plot"),
        "uniform": ("A uniform prior harms even short rules (drop)", "a plot"),
    },
    "maml": {
        "new symbols": ("MLC can't take new symbols (drop)", "argued"),
        "maml's lead": ("MAML can (its lead over MLC)", "argued"),
    },
}


def findings(chapter: str, stored: Stored) -> list[Stored]:
    """A chapter's judged claims. Format 1 stored none, so its own rule judges them."""
    if "findings" in stored:
        return stored["findings"]
    results = stored["results"]
    found = [{"wording": wording, **row} for wording, row in results.get("claims", {}).items()]
    for key, (wording, theirs) in _CLAIMS.get(chapter, {}).items():
        on_other_string = key in ("colour gap", "yellow gap") and not results["paper's string"]
        ours, verdict = None if on_other_string else results.get(key), "not tested"
        if ours:
            size = 50 if theirs in ("a plot", "argued") else float(theirs.split()[-1])
            low = ours["low"] if key != "colour gap" or results["colour matters"] else 0
            verdict = "replicated" if low >= size / 2 else "partly" if low > 1 else "not replicated"
        network = f"its {key} network" if ours and key in ("no-four", "uniform") else ""
        row = {"theirs": theirs, "ours": ours, "verdict": verdict, "network": network}
        found.append({"wording": wording, **row})
    return found
