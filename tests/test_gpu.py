"""Whatever runs on a GPU is held against the processor."""

import pytest
import torch

from mlc_core import Prior, evaluate, load_learner, probes
from mlc_core.networks.registry import RECIPES
from mlc_core.training.run import Run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
FROM_SCRATCH = [name for name in RECIPES if name != "further"]
QUICK = {"steps": 6, "batch": 4, "curve_points": 2, "validation_episodes": 2}


@pytest.mark.parametrize("name", ["mlc", "maml", "designed", "phrases-settled", "phrases-wide"])
def test_a_shipped_network_answers_alike(name):
    probe = probes.validation_probe(20)
    here, there = (evaluate(load_learner(name, device=d), probe) for d in ("cpu", "cuda"))
    assert (here.prediction == there.prediction).mean() >= 0.99


@pytest.mark.parametrize("name", FROM_SCRATCH)
def test_training_begins_with_the_same_losses(name):
    recipe, losses = RECIPES[name](**QUICK), {}
    for device in "cpu", "cuda":
        trainer = recipe.trainer(recipe, Prior(), 0, device)
        losses[device] = [trainer.step(step) for step in range(4)]
        trainer.close()
    assert losses["cuda"] == pytest.approx(losses["cpu"], rel=0.05)  # dropout and bfloat16 differ


@pytest.mark.parametrize("name", FROM_SCRATCH)
@pytest.mark.parametrize("begun, ended", [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_either_device(name, begun, ended, tmp_path, stop_at, one_process):
    recipe = RECIPES[name](**QUICK)
    stop_at(3, Run(tmp_path, recipe, device=begun))
    record = load_learner(Run(tmp_path, recipe, device=ended).train()).record
    assert [part["from_step"] for part in record["code"]] == [0, 3]


def test_a_second_round_and_a_card(cli, tmp_path):
    short = "--device", "cuda", "--set", *(f"{key}={value}" for key, value in QUICK.items())
    assert cli("train", "--out", tmp_path / "a", *short)[0] == 0
    status, weights, _ = cli("train", "--out", tmp_path / "b", "--from", tmp_path / "a", *short)
    assert status == 0
    options = "--size", 1, "--device", "cuda", "--out", tmp_path / "card"
    status, card, _ = cli("report", "--learner", weights.strip(), *options)
    assert status == 0 and "too weak to judge" in card
