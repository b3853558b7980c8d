from dataclasses import replace

import pytest
import torch

from mlc_core import Episode, Example, Task, evaluate, load_learner
from mlc_core.language.grammar import COLOURS, WORDS
from mlc_core.language.prior import validation_episodes
from mlc_core.networks.maml.learner import adapt, meta_loss
from mlc_core.networks.maml.pointer import MamlConfig, Pointer, batches
from mlc_core.networks.own_symbols import Vocabulary, encode


@pytest.fixture(scope="module")
def maml():
    return load_learner("maml")


def test_the_meta_gradient_agrees_with_finite_differences():
    torch.manual_seed(0)
    model = Pointer(MamlConfig(width=8, layers=1)).double()
    episodes = [replace(e, study=e.study[:5]) for e in validation_episodes(2)]
    meta_loss(model, episodes, 2).backward()
    for name, parameter in model.named_parameters():
        direction, start, ends = torch.randn_like(parameter), parameter.data.clone(), []
        for sign in 1, -1:
            parameter.data = start + sign * 1e-7 * direction
            ends.append(meta_loss(model, episodes, 2).item())
        parameter.data = start
        slope = (ends[0] - ends[1]) / 2e-7
        assert abs(slope) > 1e-5, name
        assert (parameter.grad * direction).sum().item() == pytest.approx(slope, rel=1e-3), name


def test_an_episode_leaves_no_trace_in_the_next(maml):
    first, second = (episode.task for episode in validation_episodes(2))
    weights = {name: tensor.clone() for name, tensor in maml.model.state_dict().items()}
    answers, embeddings = maml.predict([second]), adapt(maml.model, [second], 3)
    maml.predict([first])
    assert maml.predict([second]) == answers
    torch.testing.assert_close(adapt(maml.model, [second], 3), embeddings, atol=0, rtol=0)
    torch.testing.assert_close(maml.model.state_dict(), weights, atol=0, rtol=0)


def test_an_episode_is_learned_alike_beside_larger_ones(maml):
    large, small = (episode.task for episode in validation_episodes(2))
    small = Task(tuple(e for e in small.study if len(set(e.output)) == 1)[:2], small.queries[:1])
    alone, beside = adapt(maml.model, [small], 3), adapt(maml.model, [small, large], 3)
    _, symbols, colours = alone.meanings.shape
    assert colours < beside.meanings.shape[2]
    torch.testing.assert_close(beside.roles[:1, :symbols], alone.roles, atol=1e-3, rtol=0)


def test_the_network_cannot_see_the_colours_that_it_has_yet_to_write(maml):
    task = Task((Example(("a", "b"), ("R", "G")), Example(("a", "b"), ("R", "R"))), ())
    [(_, rows)] = batches(encode([task.study], [Vocabulary.of(task)]), torch.device("cpu"))
    one, other = maml.model(adapt(maml.model, [task], 1), rows)
    torch.testing.assert_close(one[:4], other[:4])
    assert not torch.allclose(one[4], other[4], atol=0, rtol=1e-4)


def test_it_learns_by_its_steps_and_minds_no_names(maml):
    episodes = validation_episodes(30)
    names = {symbol: f"new-{number}" for number, symbol in enumerate(WORDS + COLOURS)}
    familiar = evaluate(maml, episodes)["correct"]
    assert familiar.mean() > 0.75
    assert evaluate(maml, [e.relabel(names, names) for e in episodes])["correct"].equals(familiar)
    assert evaluate(replace(maml, steps=0, limit=10), episodes)["correct"].mean() < 0.15


@pytest.mark.parametrize("seed", [1, 2])
def test_the_other_runs_differ_from_the_first_only_in_their_seed(maml, seed):
    other = load_learner(f"maml-seed{seed}")
    assert other.record["seed"] == seed and other.record["prior"] == maml.record["prior"]
    assert other.record["recipe"].items() >= maml.record["recipe"].items()
    assert other.model.config == maml.model.config


def test_it_takes_more_symbols_than_training_had(maml):
    study = tuple(Example((f"w{n}",), (f"C{n}",)) for n in range(12))
    query = Example(("w11", "w3"), ("C11", "C3"))
    assert evaluate(maml, [Episode(study, (query,))])["correct"].all()


def test_it_has_no_checkpoint_in_the_originals_format(cli, tmp_path):
    status, _, err = cli("export-checkpoint", "--learner", "maml", "--out", tmp_path / "a.pt")
    assert (status, err.count("\n")) == (1, 1) and "maml" in err
