"""Patching, against the unpatched learner and against donors that are run whole."""

from dataclasses import replace

import pytest
import torch

from mlc_core import evaluate
from mlc_core.book.attention import attention_html
from mlc_core.experiments.patching import ENCODER, Patcher, copy_from, recoloured, shift_positions
from mlc_core.language.prior import validation_episodes
from mlc_core.networks.mlc.transformer import sinusoids
from mlc_core.probes import gold_probe


def test_with_no_patch_it_answers_as_the_learner_does(mlc):
    episodes = [replace(e, queries=e.queries[:1]) for e in validation_episodes(10)]
    episodes += [case.shown() for case in gold_probe("1 thrice after 2 thrice after 3 thrice", 2)]
    trials = evaluate(mlc, episodes)
    patcher = Patcher(mlc.model, episodes)
    assert list(patcher.trials({})["correct"]) == list(trials["correct"])
    assert set(trials["correct"]) == {True, False}
    assert [" ".join(answer) for answer in patcher.answers({})] == list(trials["prediction"])


@pytest.mark.parametrize("layer", ["input_embedding", f"{ENCODER}.layers.1", ENCODER])
def test_copying_a_whole_layer_gives_the_donors_answer_and_leaves_no_trace(mlc, layer):
    cases = gold_probe("1 surround DAX", 2, order="static")
    original, donor = (Patcher(mlc.model, [case.shown()]) for case in cases)
    own = original.answers({})
    output = donor.output(layer)
    whole = copy_from(output, range(output.shape[1]))
    assert original.answers({layer: whole}) == donor.answers({}) != own
    assert original.answers({layer: copy_from(output, [])}) == original.answers({}) == own


def test_only_the_given_positions_are_copied():
    patch = copy_from(torch.ones(1, 3, 2), [1])
    assert patch(torch.zeros(1, 3, 2)).tolist() == [[[0, 0], [1, 1], [0, 0]]]


@pytest.mark.parametrize(("by", "told"), [(1, [0, 2, 3, 4]), (-1, [0, 1, 1, 2])])
def test_a_shift_gives_other_positions_and_its_control_is_as_large(by, told):
    vectors = sinusoids(5, 16)
    [shift] = shift_positions(by)["output_embedding"](torch.zeros(1, 4, 16))
    [control] = shift_positions(by, control_seed=0)["output_embedding"](torch.zeros(1, 4, 16))
    torch.testing.assert_close(vectors[:4] + shift, vectors[told])
    torch.testing.assert_close(control.norm(dim=1), shift.norm(dim=1))
    assert not torch.allclose(control, shift)


def test_a_recoloured_donor_differs_in_one_study_example():
    [case] = gold_probe("DAX thrice", 1)
    pairs = zip(case.shown().study, recoloured(case, "DAX").shown().study, strict=True)
    [(old, new)] = [(old, new) for old, new in pairs if old != new]
    assert old.input == new.input == case.shown().queries[0].input[:1]


def test_attention_is_drawn_in_black_on_its_own_ground_over_words_that_stay_text():
    html = attention_html(["<i>", "SOS", "dax", "IO", "RED"], [0, 0, 0.2, 0, 0.8])
    assert "&lt;i&gt;" in html and 'title="80%"' in html and "/0.25)" in html
    assert "background:#fff;color:#000" in html
