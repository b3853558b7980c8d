"""Measures how many episodes a second MAML and the parser's learners learn and answer."""

import argparse
import time

import torch

from mlc_core import evaluate, load_learner
from mlc_core.book.stored import store_measurement
from mlc_core.language.prior import validation_episodes
from mlc_core.training.hardware import processor_name

LEARNERS = ("maml", "phrases", "phrases-settled", "parser-alone")


def episodes_per_second(name: str, count: int) -> float:
    """Time `evaluate` on that many validation episodes."""
    learner = load_learner(name)
    episodes = validation_episodes(count)
    evaluate(learner, episodes[:1])  # the first call imports a good deal
    start = time.perf_counter()
    evaluate(learner, episodes)
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200, help="how many to time")
    parser.add_argument("--save", action="store_true", help="store the result, for the book")
    options = parser.parse_args()

    rates = {}
    for name in LEARNERS:
        rates[name] = episodes_per_second(name, options.episodes)
        print(f"{name}: {rates[name]:.1f} episodes/s")
    if options.save:
        machine = {"processor": processor_name(), "threads": torch.get_num_threads()}
        store_measurement("episode-speed", {**machine, "rates": rates})


if __name__ == "__main__":
    main()
