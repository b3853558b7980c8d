"""A network of one's own, from the manual's example."""

import os
import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from mlc_core import InputError, load_learner
from mlc_core.networks.yours import YourRecipe
from mlc_core.training.run import Run

MANUAL = (Path(__file__).parents[2] / "book" / "your-learner.md").read_text()
CODE, COMMANDS = re.search(
    r"```python\n(# my_net.py.*?)```\s*```sh\n(.*?)```", MANUAL, re.S
).groups()
VARIANTS = """
class Tied(Net):
    config = architecture = "mlc"  # the names that ours use mean nothing here
    def __init__(self):
        super().__init__()
        self.lstm.weight_hh_l0 = self.lstm.weight_ih_l0
        self.register_buffer("mask", torch.tensor([-torch.inf]))
class Bigger(Net):
    def __init__(self):
        super().__init__()
        self.more = nn.Linear(1, 1)
class Detached(Net):
    def loss(self, episodes): return super().loss(episodes).item()
class Slip(Net):
    def loss(self, episodes): return episodes.study
class Mute(Net):
    def predict(self, tasks): return []
class Plain:
    def predict(self, tasks): return []
net = Net()
"""
QUICK = {"steps": 4, "batch": 2, "curve_points": 1, "validation_episodes": 1}


@pytest.fixture(autouse=True)
def my_net(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_net.py").write_text(CODE + VARIANTS)
    yield
    sys.modules.pop("my_net", None)


def run(folder, name="Net", **more):
    return Run(Path(folder), YourRecipe(module=f"my_net:{name}", **QUICK), **more)


@pytest.mark.slow
def test_the_manual_goes_from_a_class_to_its_card_beside_mlc(cli):
    train, report = (shlex.split(line)[1:] for line in COMMANDS.splitlines())
    status, path, _ = cli(*train)
    record = load_learner(f"my_net:Net@{path.strip()}").record
    assert status == 0 and record["curve"][-1]["loss"] < 0.95 * record["curve"][0]["loss"]
    assert "--network my_net:Net --prior geometric --seed 0 --set steps=50 v" in record["command"]
    status, card, _ = cli(*report)
    assert status == 0 and "oo weak to judge" in card and "my_net:Net" in card and "mlc" in card
    assert "--resume" in cli(*report)[2]  # its code may have changed


def test_a_run_resumes_exactly_and_seeds_differ(stop_at, one_process):
    stop_at(2, run("resumed", "Tied"))
    runs = run("whole", "Tied"), run("resumed", "Tied"), run("other", "Tied", seed=1)
    whole, resumed, other = (load_learner(f"my_net:Tied@{r.train()}").model for r in runs)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
    assert not torch.equal(other.out.weight, whole.out.weight)


@pytest.mark.slow
def test_a_run_goes_to_another_process_as_it_does_to_slurm():
    code = "import pickle, sys; pickle.load(sys.stdin.buffer).train()"
    elsewhere = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    job = [sys.executable, "-P", "-c", code]
    subprocess.run(job, input=pickle.dumps(run("job")), env=elsewhere, check=True)
    assert load_learner("my_net:Net@job/weights.safetensors").record["seed"] == 0


def test_weights_alone_import_nothing_and_must_fit_the_class():
    path = run("run").train()
    del sys.modules["my_net"]
    with pytest.raises(InputError, match="name its class, as in"):
        load_learner(path)
    assert "my_net" not in sys.modules
    with pytest.raises(InputError, match=r"don't fit their network, at more\.bias"):
        load_learner(f"my_net:Bigger@{path}")
    with pytest.raises(InputError, match="after the @ goes a file"):
        load_learner("my_net:Net@run")


def test_an_unfinished_run_outlives_a_change_of_class(stop_at):
    stop_at(2, run("run"))
    saved = Path("run/state.pt").read_bytes()
    with pytest.raises(InputError, match="module=my_net:Net, not my_net:Bigger"):
        run("run", "Bigger").train()
    sys.modules["my_net"].Net = sys.modules["my_net"].Bigger
    with pytest.raises(InputError, match="don't fit their network"):
        run("run").train()
    assert Path("run/state.pt").read_bytes() == saved


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("my_net.py", "package.module:Class"),
        ("my_net:Missing", "no attribute 'Missing'"),
        ("my_net:net", "name its class"),
        ("my_net:Plain", "not a torch.nn.Module"),
        ("my_net:Detached", "a tensor with gradient"),
        ("my_net:Slip", "(my_net.py:"),
        ("my_net:Mute", "task"),
    ],
)
def test_a_slip_is_named_before_training(cli, name, cause):
    status, _, err = cli("train", "--network", name, "--out", "runs")
    assert status == 1 and cause in err and err.count("\n") == 1 and not Path("runs").exists()
