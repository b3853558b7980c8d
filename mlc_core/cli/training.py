"""The commands that make and convert weights. They import torch late, since it is slow to load."""

import argparse
import filecmp
from dataclasses import replace
from itertools import product
from pathlib import Path

from mlc_core.errors import InputError
from mlc_core.files import replacing
from mlc_core.language.prior import Prior
from mlc_core.language.prior_files import find_prior
from mlc_core.learners.registry import weights_path


def train(args: argparse.Namespace) -> int:
    priors: dict[str, Prior | str] = {}
    for name in args.prior:
        prior = find_prior(name)
        if priors.setdefault(Path(name).stem, prior) != prior:
            raise InputError(f"two priors are called {Path(name).stem}, and would share a folder")
    from mlc_core.networks.registry import RECIPES, load_network
    from mlc_core.networks.yours import YourRecipe
    from mlc_core.training.run import WEIGHTS, Run

    chosen = args.recipe or ("further" if args.earlier else "answers")
    if chosen not in RECIPES:
        raise InputError(f"unknown recipe {chosen!r}: choose from {', '.join(RECIPES)}")
    kind, own = (YourRecipe, [f"module={args.network}"]) if args.network else (RECIPES[chosen], [])
    recipe, runs = kind.changed(args.set + own), []
    for name, seed in product(priors, dict.fromkeys(args.seed)):
        run = Run(args.out / f"{name}-{seed}", recipe, priors[name], seed, args.device)
        if args.earlier:
            if not (start := args.earlier / run.folder.name / WEIGHTS).is_file():
                raise InputError(f"{start}: not found: --from names the --out of a finished run")
            run.start = load_network(start)
        run.check()  # each of them, before any begins
        runs.append(run)
    if args.slurm is None:
        for run in runs:
            print(run.train(), flush=True)
        return 0
    from mlc_core.training.cluster import submit

    anywhere = [replace(run, folder=run.folder.resolve()) for run in runs]
    for run, job in zip(runs, submit(anywhere, args.out / "slurm", args.slurm), strict=True):
        print(f"{run.folder}: job {job.job_id}")
    return 0


def export_checkpoint(args: argparse.Namespace) -> int:
    path = weights_path(args.learner)
    if args.out.exists() and args.out.samefile(path):
        raise InputError(f"{args.out}: is the file being exported: choose another --out")
    from mlc_core.networks.mlc.original_format import save_original
    from mlc_core.networks.registry import load_network

    with replacing(args.out) as scratch:
        save_original(load_network(path).model, scratch)
        if args.out.exists() and not (args.force or filecmp.cmp(scratch, args.out, shallow=False)):
            raise InputError(
                f"{args.out}: exists, with other contents: choose another --out, or pass --force"
            )
    print(args.out)
    return 0
