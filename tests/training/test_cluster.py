"""Slurm, through stand-ins for its commands."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from mlc_core import load_learner

pytestmark = pytest.mark.slow

STAND_INS = {
    "sbatch": 'cp "$1" "$CLUSTER/job.sh"; env > "$CLUSTER/env"; echo "Submitted batch job 7"',
    "srun": 'while [ "$1" != "$PYTHON" ]; do shift; done; exec "$@"',
    "scontrol": 'echo "$@" > "$CLUSTER/scontrol.log"',
}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CLUSTER", str(tmp_path))
    monkeypatch.setenv("PYTHON", sys.executable)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "resources"),
    [
        ("--slurm", "cpus-per-task=2 mem=4GB time=360"),
        ("--slurm cpus-per-task=8 mem=9G time=1:00:00", "cpus-per-task=8 mem=9G time=1:00:00"),
        ("--slurm mem-per-cpu=1G --slurm time=5", "cpus-per-task=2 mem-per-cpu=1G time=5"),
        ("--device cuda --slurm", "cpus-per-task=2 gpus-per-node=1 mem=4GB time=360"),
        ("--device cuda --slurm gres=gpu:2", "cpus-per-task=2 gres=gpu:2 mem=4GB time=360"),
        ("--device cuda --slurm gpus=1 cpus-per-gpu=4", "cpus-per-gpu=4 gpus=1 mem=4GB time=360"),
    ],
)
def test_a_users_options_replace_our_defaults(cli, cluster, arguments, resources):
    assert cli("train", "--out", cluster / "runs", *arguments.split())[0] == 0
    script = (cluster / "job.sh").read_text()
    found = re.findall(r"#SBATCH --((?:cpus|mem|time|gpus|gres)\S*)", script)
    assert sorted(found) == resources.split()


def test_a_flag_needs_no_value_and_no_wckey_is_added(cli, cluster):
    assert cli("train", "--out", cluster / "runs", "--slurm", "exclusive", "no-kill")[0] == 0
    script = (cluster / "job.sh").read_text()
    assert {"#SBATCH --exclusive", "#SBATCH --no-kill"} < set(script.splitlines())
    assert "--wckey" not in script
    assert cli("train", "--out", cluster / "runs", "--slurm", "wckey=ours")[0] == 0
    assert "#SBATCH --wckey=ours\n" in (cluster / "job.sh").read_text()
    assert "is like partition=short" in cli("train", "--out", cluster, "--slurm", "time=")[2]


def test_a_job_inherits_nothing_from_the_allocation_that_submits_it(cli, cluster, monkeypatch):
    theirs = {"SLURM_JOB_ID", "SLURM_MEM_PER_CPU", "SRUN_CPUS_PER_TASK", "SLURMD_NODENAME"}
    needed = {"SLURM_CONF", "SBATCH_ACCOUNT"}
    for name in theirs | needed:
        monkeypatch.setenv(name, "3")
    assert cli("train", "--out", cluster / "runs", "--slurm")[0] == 0
    seen = {line.split("=")[0] for line in (cluster / "env").read_text().splitlines()}
    assert seen & (theirs | needed) == needed
    assert os.environ["SLURM_JOB_ID"] == "3"


@pytest.mark.parametrize(("given", "passed"), [({"SLURM_CPUS_PER_TASK": "8"}, "8"), ({}, "unset")])
def test_srun_is_told_the_jobs_cores(cli, cluster, given, passed):
    assert cli("train", "--out", cluster / "runs", "--slurm")[0] == 0
    (cluster / "srun").write_text('#!/bin/sh\necho "${SRUN_CPUS_PER_TASK-unset}"\n')
    job = subprocess.check_output(["bash", cluster / "job.sh"], env=os.environ | given, text=True)
    assert job.strip() == passed


def test_a_job_that_times_out_is_requeued_and_resumes(cli, cluster, monkeypatch):
    monkeypatch.setattr("mlc_core.training.cluster.MINUTES", 1)  # so any warning is a time-out
    settings = ["steps=20", "batch=4", "compile=false", "validation_episodes=1", "curve_points=20"]
    settings += ["width=16", "heads=1", "layers=1"]
    assert cli("train", "--out", cluster / "runs", "--set", *settings, "--slurm")[0] == 0
    folder = cluster / "runs" / "geometric-0"
    (cluster / "sitecustomize.py").write_text(
        "from mlc_core.training import run\nrun.SECONDS_BETWEEN_SAVES = 0\n"
    )
    script = (cluster / "job.sh").read_text().replace("\nsrun", "\nexec srun")
    slurm = {
        "SLURM_JOB_ID": "7",
        "SLURM_JOB_NODELIST": "node",
        "PYTHONPATH": os.pathsep.join([str(cluster), *sys.path]),
    }
    environment = os.environ | slurm | {"OMP_NUM_THREADS": "1"}

    with subprocess.Popen(["bash", "-c", script], env=environment) as job:
        while job.poll() is None and not (folder / "state.pt").exists():
            time.sleep(0.01)
        job.send_signal(signal.SIGUSR2)
    assert (cluster / "scontrol.log").read_text() == "requeue 7\n"
    assert not (folder / "weights.safetensors").exists()
    first_point = (folder / "curve.csv").read_text().splitlines()[1]

    subprocess.run(["bash", "-c", script], env=environment, check=True)
    assert load_learner(folder / "weights.safetensors").record["curve"][-1]["step"] == 20
    assert (folder / "curve.csv").read_text().splitlines()[1] == first_point  # with its seconds


def test_a_refusal_gets_one_line(cli, cluster):
    (cluster / "sbatch").write_text("#!/bin/sh\necho 'invalid partition' >&2; exit 1\n")
    status, _, err = cli("train", "--out", cluster / "runs", "--slurm", "partition=none")
    assert status == 1 and "invalid partition" in err.splitlines()[-1]


def test_slurm_without_a_cluster_gets_one_line(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    status, _, err = cli("train", "--out", tmp_path, "--slurm")
    assert (status, err.count("\n")) == (1, 1) and "sbatch" in err
