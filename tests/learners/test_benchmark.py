import runpy
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks/learners.py"


def test_the_benchmark_times_each_way_of_asking(monkeypatch, capsys):
    monkeypatch.setenv("MLC_CACHE", "")  # so that it is put back after the script has set it
    options = ["--learners", "lookup", "--workloads", "1 query", "140 examples", "579 queries"]
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), *options])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [row[1] for row in rows] == ["evaluate", "predict"] * 2 + ["report"]
    assert all(float(row[-1]) > 0 for row in rows)


def test_the_episode_benchmark_prints_a_rate_for_each_learner(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["episode_speed.py", "--episodes", "2"])
    runpy.run_path(str(SCRIPT.with_name("episode_speed.py")), run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert {"maml:", "phrases:", "parser-alone:"} <= {name for name, _, _ in rows}
    assert all(float(rate) > 0 for _, rate, _ in rows)
