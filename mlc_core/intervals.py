"""Estimates with 95% intervals. An episode's queries are not independent, so episodes are drawn."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

__all__ = ["accuracy", "accuracy_by", "across_strings", "bootstrap", "effect", "permutation_test"]

RESAMPLES = 2000
Statistic = Callable[[pd.DataFrame], pd.Series]


def accuracy(trials: pd.DataFrame, unit: str = "episode") -> pd.Series:
    """Percent correct as `estimate`, with `low` and `high` from a bootstrap over `unit`."""
    units = trials.groupby(unit)["correct"].agg(["sum", "size"])
    result = bootstrap(units, lambda means: 100 * means["sum"] / means["size"])
    if _too_few_differ(units["sum"] / units["size"]):
        return _allow_for_unseen(result, len(units), (0, 100))
    return result


def accuracy_by(
    trials: pd.DataFrame, columns: str | Sequence[str], unit: str = "episode"
) -> pd.DataFrame:
    """`accuracy` for each value of the columns."""
    keys = [columns] if isinstance(columns, str) else list(columns)
    return trials.groupby(keys)[[unit, "correct"]].apply(accuracy, unit=unit)


def bootstrap(table: pd.DataFrame, statistic: Statistic) -> pd.Series:
    """A statistic of the columns' means, with a percentile interval from resampling the rows.

    `statistic` gets one row of means for each resample. Missing cells are left out of a mean.
    """
    values, weights = table.to_numpy(dtype=float), _resamples(len(table), seed=0)
    with np.errstate(invalid="ignore"):
        means = (weights @ np.nan_to_num(values)) / (weights @ ~np.isnan(values))
    return _percentiles(np.asarray(statistic(pd.DataFrame(means, columns=table.columns)), float))


def effect(
    table: pd.DataFrame, statistic: Statistic, limits: tuple[float, float] = (-100, 100)
) -> pd.Series:
    """`bootstrap` for a statistic that lies within `limits`, with an interval that holds at them.

    `draws` is the number of rows in the shortest column.
    """
    draws = int(table.count().min())
    found = _allow_for_unseen(bootstrap(table, statistic), draws, limits)
    return pd.Series({**found, "draws": draws})


def across_strings(table: pd.DataFrame) -> pd.Series:
    """The percentage of true cells, resampling both the rows (draws) and the columns (strings)."""
    (draws, strings), values = table.shape, table.to_numpy(dtype=float)
    totals = (_resamples(draws, seed=0) @ values * _resamples(strings, seed=1)).sum(1)
    found = _percentiles(100 * totals / table.size)
    for means in filter(_too_few_differ, (table.mean(axis=1), table.mean())):
        found = _allow_for_unseen(found, len(means), (0, 100))
    return pd.Series({**found, "draws": draws})


def _resamples(size: int, seed: int) -> np.ndarray:
    """How often each item is drawn, in a row for each resample. The first row is the sample."""
    drawn = np.random.default_rng(seed).multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return np.vstack([np.ones(size), drawn])


def _percentiles(results: np.ndarray) -> pd.Series:
    low, high = np.nanquantile(results[1:], (0.025, 0.975))
    return pd.Series({"estimate": results[0], "low": low, "high": high})


def _too_few_differ(values: pd.Series) -> bool:
    """With five that differ, resampling right and wrong is already as wide as the bound below."""
    differing = len(values) - values.value_counts().max()
    return len(values) < 5 or differing < min(5, len(values) / 2)


def _allow_for_unseen(found: pd.Series, draws: int, limits: tuple[float, float]) -> pd.Series:
    """A bootstrap finds no spread where every draw is alike. But a kind of draw too rare to have
    come up could lie at either limit, so the interval is at least wide enough for that."""
    estimate, share = found["estimate"], _unseen_share(max(draws, 1))
    low, high = (estimate + share * (limit - estimate) for limit in limits)
    return pd.Series(
        {"estimate": estimate, "low": min(found["low"], low), "high": max(found["high"], high)}
    )


@cache
def _unseen_share(draws: int) -> float:
    """Clopper and Pearson's bound on the chance of what never came up in so many draws."""
    return float(stats.binomtest(0, draws).proportion_ci(method="exact").high)


def permutation_test(trials: pd.DataFrame, column: str, permutations: int = 9999) -> float:
    """The p-value for "`column` has no bearing on `correct`", given one trial an episode."""
    if trials["episode"].duplicated().any():
        raise ValueError("the permutation test needs one trial an episode")
    right, sizes = trials.groupby(column)["correct"].agg(["sum", "size"]).to_numpy(dtype=int).T
    # Dealing the right answers out among the groups at random is a hypergeometric draw.
    dealt = np.random.default_rng(0).multivariate_hypergeometric(sizes, right.sum(), permutations)
    spread = (np.vstack([right, dealt]) ** 2 / sizes).sum(1)  # grows with the groups' variance
    return float(np.mean(spread >= spread[0] - 1e-9))
