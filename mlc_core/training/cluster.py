"""Sends training runs to a Slurm cluster, one job each, through submitit."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlc_core.errors import InputError
from mlc_core.training.run import train

Run = tuple[Any, ...]  # the arguments of `train`
MINUTES = 6 * 60
MAX_TIMEOUTS = 200  # the original recipe takes weeks on a processor


class Resumable:
    """submitit requeues a job that times out only if it has `checkpoint`. A run saves itself."""

    def __call__(self, *run: Any) -> Path:
        return train(*run)

    def checkpoint(self, *run: Any) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *run)


def submit(
    runs: Sequence[Run], logs: Path, options: Sequence[str] = (), cluster: str = "slurm"
) -> list[Any]:
    """Returns the jobs without waiting. `options` are sbatch's, such as "partition=short"."""
    try:
        import submitit
    except ImportError as error:
        raise InputError("--slurm needs submitit: run pip install submitit") from error
    for program in "sbatch", "srun":
        if cluster == "slurm" and not shutil.which(program):
            raise InputError(f"--slurm needs a Slurm cluster, and there is no {program} here")
    if malformed := [option for option in options if "=" not in option]:
        raise InputError(f"a Slurm option looks like partition=short, not {malformed[0]!r}")
    # With underscores, as submitit spells its own, so that the user's value takes their place.
    pairs = (option.split("=", 1) for option in options)
    chosen = {key.lstrip("-").replace("-", "_"): value for key, value in pairs}
    executor = submitit.AutoExecutor(logs, cluster=cluster, slurm_max_num_timeout=MAX_TIMEOUTS)
    executor.update_parameters(
        timeout_min=MINUTES, slurm_additional_parameters=chosen, **_resources(runs[0], chosen)
    )
    try:
        return [executor.submit(Resumable(), folder.resolve(), *rest) for folder, *rest in runs]
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from error


def _resources(run: Run, chosen: dict[str, str]) -> dict[str, int]:
    """Our defaults, but for any resource that the user has asked for in some other way."""
    _, recipe, _, _, device, *_ = run
    defaults = {}
    if not chosen.keys() & {"cpus_per_task", "cpus_per_gpu"}:
        defaults["cpus_per_task"] = 2
    if not chosen.keys() & {"mem", "mem_per_cpu", "mem_per_gpu"}:
        defaults["mem_gb"] = 16 if recipe.name == "original" else 4
    names_gpus = "gpu" in chosen.get("gres", "") or any(key.startswith("gpus") for key in chosen)
    if device.startswith("cuda") and not names_gpus:
        defaults["gpus_per_node"] = 1
    return defaults
