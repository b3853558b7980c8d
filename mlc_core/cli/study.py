"""The commands of a study with people."""

import argparse

from mlc_core.errors import InputError
from mlc_core.reporting.suite import Suite
from mlc_core.study.folder import export_study, key_of
from mlc_core.study.scores import score_study


def export(args: argparse.Namespace) -> int:
    if args.completion_url and not args.completion_url.startswith(("https://", "http://")):
        raise InputError(f"--completion-url must begin with https://, not {args.completion_url!r}")
    suite = Suite.of(args.seed, "full", args.language)
    addresses = {"data_url": args.data_url, "completion_url": args.completion_url}
    export_study(args.out, args.participants, suite, **addresses)
    print(f"wrote {args.out}, whose links end in /?participant=1 to {args.participants}")
    print(f"it won't start until you put your consent text in {args.out / 'consent.txt'}")
    if suite.language:
        print(f"{key_of(args.out)} has the grammar, for `score-study`: keep it, and don't host it")
    return 0


def score(args: argparse.Namespace) -> int:
    print(score_study(args.folder, args.files, args.out, args.language))
    return 0
