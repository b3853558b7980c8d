"""The scripts behind the chapters' stored results still run, at the smallest size."""

import importlib.util
from pathlib import Path

import pandas as pd
import pytest

from mlc_core import load_learner
from mlc_core.book.stored import stored_measurement
from mlc_core.experiments import level_1

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_process")]
TINY = {"steps": 2, "batch": 4, "curve_points": 1, "validation_episodes": 1}


def script(name):
    path = Path(__file__).parents[1] / "benchmarks" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_ablation_measures_what_the_book_has_stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ablation, stored = script("built_ins"), stored_measurement("built-ins")
    ablation.SIZE = 1
    assert list(ablation.RECIPES) == list(stored)
    for name, recipe in ablation.RECIPES.items():
        ablation.RECIPES[name] = type(recipe)(**TINY)
        assert ablation.measure(name, 0).keys() == stored[name][0].keys()


def test_the_curve_of_practice_has_a_point_for_each_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    practice = script("practice")
    practice.FIRST_ROUND = practice.CheckpointingRecipe(**TINY, compile=False)
    practice.SECOND_ROUND = practice.WiderRecipe(**TINY, compile=False)
    practice.CHECKPOINTS = (1,)
    practice.SIZE = 2
    points = practice.curve("mlc-wider", "cpu")
    assert [point["episodes"] for point in points] == [0, 4, 8, 16]
    assert (
        points[0]["scores"].keys()
        == stored_measurement("practice")["mlc-wider"][0]["scores"].keys()
    )


def test_the_scan_benchmark_measures_what_the_book_has_stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scan = script("scan")
    stored = stored_measurement("scan")["settled"]["phrases-wide"]["simple"]
    learner = load_learner("phrases-wide-settled")
    found = scan.measure(learner, "simple", 0)
    assert (found["right"], found["fit"]) == (stored["right"][0], stored["fit"][0])
    assert len(stored["right"]) == scan.SETS

    monkeypatch.setattr(type(learner), "explain", None)  # a second run asks nothing again
    assert scan.measure(learner, "simple", 0) == found


def test_a_slice_of_figure_2_agrees_with_what_the_book_has_stored(monkeypatch):
    figure_2, measured = script("figure_2"), {}
    every_hundredth = level_1.paper_sample()[::100]
    monkeypatch.setattr(level_1, "paper_sample", lambda: every_hundredth)
    figure_2.store_measurement = measured.__setitem__
    figure_2.main()

    ours, stored = measured["figure-2"]["mlc"], pd.Series(stored_measurement("figure-2")["mlc"])
    is_certain = stored.isin([0, 100])
    assert is_certain.sum() > 40
    assert ours[is_certain].to_dict() == stored[is_certain].to_dict()
    assert (ours - stored).abs().mean() < 5
