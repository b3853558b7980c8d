"""Estimates with 95% intervals, by the method of Learned-Miller and Thomas (2019).

A score is an average over a sample of episodes, so another sample would give a slightly different
score. The interval shows how far off ours might be. The answers within one episode tend to be right
or wrong together, so we count a whole episode as one observation. The functions below call an
observation a *draw*.

The method builds on the bootstrap. The bootstrap makes many new samples out of the one that we
have, and sees how much their averages vary. Each new sample is called a *resample*. We make 2,000,
and the middle 95% of their averages gives an interval. (Our version is the Bayesian bootstrap.)

But that interval can be too narrow. Suppose that a learner gets 10 episodes out of 10 right. Every
resample then scores 100%, although 10 episodes can't make us that sure. So we add one imaginary
episode to the sample, and do the bootstrap twice.

- To find the low end of the interval, we pretend that the learner failed the imaginary episode.
- To find the high end, we pretend that it passed.

For 10 out of 10, this gives an interval from 69% to 100%. Whenever each episode has just one query,
our interval is the same as the standard exact interval for a proportion (Clopper-Pearson).

Our intervals tend to be a little too wide, above all with few draws. With under 10 draws they are
too wide to be useful, and `interval_or_counts` gives counts instead.

We extend the method to episodes of unequal size. The functions `effect` and `across_strings` are
our own extensions too.

We check the method on simulated experiments of 12 to 200 episodes, where we know the true score.
About 95% of the intervals should contain the true score. Our tests require at least 93%.

The random numbers come from fixed seeds, so the same trials always give the same interval.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

RESAMPLES = 2000
TAIL = 0.025  # the probability left out on each side of a 95% interval
FEWEST_DRAWS = 10  # with fewer, an interval covers most of the scale, and counts say more
PERCENT = (0, 100)
# Each source of randomness has its own seed, so that they are independent.
_ROW_WEIGHTS, _COLUMN_WEIGHTS, _UNSEEN_ROW, _UNSEEN_COLUMN = range(4)

Statistic = Callable[[pd.DataFrame], pd.Series]  # takes a row of means for each resample
Estimate: TypeAlias = Mapping[str, float] | pd.Series


def accuracy(trials: pd.DataFrame, unit: str = "episode") -> pd.Series:
    """Estimate the percentage of trials that are correct, with its interval.

    The interval shows how much the score could change with other episodes. If every episode asks
    the same strings, it says nothing about other strings. For that, use `across_strings`.

    Parameters
    ----------
    trials : pandas.DataFrame
        The table that `evaluate` returns, or some of its rows.
    unit : str
        The name of a column. Trials with the same value in it count together, as one observation.

    Returns
    -------
    pandas.Series
        The `estimate`, and the interval's ends `low` and `high`, all in percent.

    Examples
    --------
    >>> trials = pd.DataFrame({"episode": range(10), "correct": True})
    >>> format_interval(accuracy(trials))
    '100.0% (69.2 to 100.0)'
    """
    by_draw = trials.groupby(unit)["correct"].agg(right="sum", asked="size")
    found = effect(by_draw, lambda means: 100 * means["right"] / means["asked"], PERCENT)
    return found.drop("draws")


def accuracy_by(
    trials: pd.DataFrame, columns: str | Sequence[str], unit: str = "episode"
) -> pd.DataFrame:
    """Estimate the `accuracy` of each group of trials.

    Parameters
    ----------
    trials : pandas.DataFrame
        The table that `evaluate` returns.
    columns : str or list of str
        Trials that have the same values in these columns form a group.
    unit : str
        The name of a column. Trials with the same value in it count together, as one observation.

    Returns
    -------
    pandas.DataFrame
        A row for each group, with the columns `estimate`, `low` and `high`.
    """
    keys = [columns] if isinstance(columns, str) else list(columns)
    groups = trials.groupby(keys)[[unit, "correct"]]
    return groups.apply(accuracy, unit=unit)


def effect(
    table: pd.DataFrame, statistic: Statistic, limits: tuple[float, float] = (-100, 100)
) -> pd.Series:
    """Estimate the size of an effect, such as a difference in accuracy, with its interval.

    Parameters
    ----------
    table : pandas.DataFrame
        Scores, with a row for each draw and a column for each condition. Cells may be missing.
    statistic : callable
        A Python function that computes the effect from the columns' means, by plain arithmetic.
        The example below subtracts one mean from another.
    limits : tuple of float
        The smallest and the largest that the effect could possibly be.

    Returns
    -------
    pandas.Series
        `estimate`, `low`, `high`, and the sample size `draws`. If the columns differ in size,
        `draws` is the size of the smallest.

    Examples
    --------
    >>> table = pd.DataFrame({"short": [1] * 100, "long": [1, 0] * 50})
    >>> drop = effect(table, lambda means: 100 * (means["short"] - means["long"]))
    >>> float(drop["estimate"]), bool(drop["low"] > 0)
    (50.0, True)
    """
    draws = int(table.count().min())
    scores = _reweighted_scores(table, statistic)
    found = _interval(scores, _seen_share(draws, _UNSEEN_ROW), limits)
    return pd.Series({**found, "draws": draws})


def bootstrap(table: pd.DataFrame, statistic: Statistic) -> pd.Series:
    """Estimate a statistic that has no upper or lower limit, such as a log probability.

    This works like `effect`, but it adds no imaginary episode to the sample. So with few draws, its
    interval can be too narrow.

    Parameters
    ----------
    table, statistic
        As for `effect`.

    Returns
    -------
    pandas.Series
        `estimate`, `low` and `high`.
    """
    scores = _reweighted_scores(table, statistic)
    return _interval(scores, seen_share=1.0, limits=(0, 0))  # the limits get no weight


def confirmed_gap(searched: pd.Series, fresh: pd.DataFrame) -> pd.Series:
    """Measure the gap between the best and the worst condition, on a fresh sample.

    Suppose that you score six colours, and take the best score minus the worst. That gap is
    positive even if the scores are pure noise. So this function uses a first sample only to pick
    the best and the worst condition. It measures the gap between them on a second sample.

    Parameters
    ----------
    searched : pandas.Series
        Each condition's score in the first sample.
    fresh : pandas.DataFrame
        The second sample: a row for each draw and a column for each condition, with scores from
        0 to 1.

    Returns
    -------
    pandas.Series
        The gap in percentage points, in the same form as the result of `effect`. It is negative if
        the condition that was best in the first sample loses in the second.
    """
    worst, *_, best = searched.sort_values(kind="stable").index
    return effect(fresh, lambda means: 100 * (means[best] - means[worst]))


def across_strings(table: pd.DataFrame) -> pd.Series:
    """Estimate accuracy, treating both the labels and the strings as random samples.

    Use this when you have asked several strings, each under several label assignments. The
    interval shows how much the score could change with other strings and other assignments.

    Parameters
    ----------
    table : pandas.DataFrame
        Whether each answer is right (1) or wrong (0), with a row for each label assignment and a
        column for each string. Missing cells are left out.

    Returns
    -------
    pandas.Series
        `estimate`, `low` and `high`, and `draws`, the number of rows.
    """
    table = table.dropna(how="all").dropna(how="all", axis=1)
    rows, columns = table.shape
    cells = table.to_numpy(dtype=float)
    row_weights = _weights(rows, _ROW_WEIGHTS)  # (weightings, rows)
    column_weights = _weights(columns, _COLUMN_WEIGHTS)  # (weightings, columns)

    def weight_of(chosen: np.ndarray) -> np.ndarray:
        by_column = row_weights @ chosen  # (weightings, columns)
        return (by_column * column_weights).sum(axis=1)

    with np.errstate(invalid="ignore"):  # an empty table has no score
        scores = 100 * weight_of(cells == 1) / weight_of(~np.isnan(cells))
        # A cell is seen only if both its row and its column are.
        seen_share = _seen_share(rows, _UNSEEN_ROW) * _seen_share(columns, _UNSEEN_COLUMN)
        found = _interval(scores, seen_share, PERCENT)
    return pd.Series({**found, "draws": rows})


def _weights(draws: int, seed: int) -> np.ndarray:
    """Return weights of shape (1 + RESAMPLES, draws). The first row is even, for the estimate."""
    # Once divided by their sum, exponential weights make every split of the total equally likely.
    random_weights = np.random.default_rng(seed).standard_exponential((RESAMPLES, draws))
    return np.vstack([np.ones(draws), random_weights])


def _reweighted_scores(table: pd.DataFrame, statistic: Statistic) -> np.ndarray:
    """Step 1: compute the statistic under each row of `_weights`."""
    cells = table.to_numpy(dtype=float)  # (draws, columns)
    weights = _weights(len(table), _ROW_WEIGHTS)  # (weightings, draws)
    sums = weights @ np.nan_to_num(cells)  # (weightings, columns)
    total_weights = weights @ ~np.isnan(cells)
    with np.errstate(invalid="ignore"):  # an empty column has no mean
        means = pd.DataFrame(sums / total_weights, columns=table.columns)
    return np.asarray(statistic(means), float)


def _seen_share(draws: int, seed: int) -> np.ndarray:
    """Step 2: return, for each resample, the share of the weight that the real draws keep.

    To share the weight among n + 1 draws, cut the range from 0 to 1 at n random points. The real
    draws keep all that lies below the highest cut, which is distributed as U ** (1 / n), where U
    is uniform from 0 to 1.
    """
    order = np.random.default_rng(seed).permutation(RESAMPLES)  # makes two shares independent
    uniform = (order + 0.5) / RESAMPLES  # evenly spaced values are less noisy than random ones
    return uniform ** (1 / max(draws, 1))


def _interval(
    scores: np.ndarray, seen_share: np.ndarray | float, limits: tuple[float, float]
) -> pd.Series:
    """Step 3: mix each score with the imaginary draw's, and take the percentiles."""
    estimate = scores[0]  # under even weights
    resampled = scores[1:]
    worst, best = limits
    # Each is a weighted mean: `seen_share` of the real draws' score, and the rest of a limit.
    pessimistic = worst + seen_share * (resampled - worst)
    optimistic = best + seen_share * (resampled - best)
    low = np.quantile(pessimistic, TAIL)
    high = np.quantile(optimistic, 1 - TAIL)
    return pd.Series({"estimate": estimate, "low": low, "high": high})


def interval_or_counts(
    found: Estimate, trials: pd.DataFrame, unit: str = "episode", same_problem: bool = False
) -> pd.Series:
    """Keep a percentage's interval only if it is informative, and otherwise give counts.

    You get counts in two cases:

    - If there are fewer than 10 draws, the interval would be too wide to be useful.
    - If the learner ignores labels, new labels give no new evidence. Say that it gets 7 of 10
      queries right under each of 60 label assignments. We then report just "7 of 10".

    Parameters
    ----------
    found : pandas.Series
        An estimate with its interval, as `accuracy` or `across_strings` returns it.
    trials : pandas.DataFrame
        The trials from which it was computed.
    unit : str
        The name of a column. Trials with the same value in it count together, as one observation.
    same_problem : bool
        Pass True if every episode poses the same problem under new labels.

    Returns
    -------
    pandas.Series
        `estimate`, `low`, `high`, `count` and `total`. Where the counts take the interval's
        place, `low` and `high` are NaN.

    Examples
    --------
    >>> trials = pd.DataFrame({"episode": [0, 0, 1, 1], "correct": [True, True, True, False]})
    >>> format_interval(interval_or_counts(accuracy(trials), trials))
    '75.0% (3 of 4)'
    """
    scored = trials.dropna(subset="correct")
    by_draw = scored.groupby(unit)["correct"].agg(right="sum", asked="size")
    if same_problem and len(by_draw.drop_duplicates()) == 1:
        by_draw = by_draw.head(1)
    total = by_draw["asked"].sum()
    described = {key: found[key] for key in ("estimate", "low", "high")}
    if len(by_draw) < FEWEST_DRAWS:
        described |= {"low": np.nan, "high": np.nan}
    count = np.round(found["estimate"] * total / 100)
    return pd.Series({**described, "count": count, "total": total})


def format_interval(found: Estimate, unit: str = "%") -> str:
    """Write an estimate with its interval, or with the counts that take the interval's place.

    Parameters
    ----------
    found : pandas.Series or dict
        An estimate with its interval, such as `accuracy` returns, or one row of `accuracy_by`.
    unit : str
        What follows the estimate. Give "" for percentage points.

    Returns
    -------
    str
        The text. A score below 100 is never shown as 100.0, since that would suggest no errors.

    Examples
    --------
    >>> format_interval({"estimate": 99.97, "low": 99.12, "high": 100})
    '99.9% (99.1 to 100.0)'
    >>> format_interval({"estimate": 12.5, "low": -80, "high": 90, "draws": 2}, unit="")
    '12.5 (2 draws)'
    """
    if pd.isna(found["estimate"]):
        return "n/a"
    estimate = format_number(found["estimate"]) + unit
    if pd.isna(found.get("low")):
        if pd.isna(found.get("total")):
            return estimate
        return f"{estimate} ({found['count']:,.0f} of {found['total']:,.0f})"
    draws = found.get("draws", FEWEST_DRAWS)
    if draws < FEWEST_DRAWS:
        return f"{estimate} ({draws:.0f} {'draw' if draws == 1 else 'draws'})"
    return f"{estimate} ({format_number(found['low'])} to {format_number(found['high'])})"


def format_number(number: float) -> str:
    """Write a percentage to one decimal place, without ever rounding it up to 100.0."""
    # Stored results keep four places. Round to those first, so that fresh ones print alike.
    number = round(float(number), 4)
    if 99.9 < number < 100:
        number = 99.9
    return f"{number:z.1f}"  # z writes -0.0 as 0.0


def permutation_test(trials: pd.DataFrame, column: str, permutations: int = 9999) -> float:
    """Test whether accuracy differs between the groups that a column defines.

    Parameters
    ----------
    trials : pandas.DataFrame
        One trial for each episode, so that the trials are independent.
    column : str
        The column whose values are the groups, such as "dax_colour".
    permutations : int
        How many times to shuffle the right and wrong answers among the groups.

    Returns
    -------
    float
        The p-value: the share of shuffles that make the groups differ at least as much as they
        do in the real trials.
    """
    if trials["episode"].duplicated().any():
        raise ValueError("the permutation test needs one trial for each episode")
    groups = trials.groupby(column)["correct"]
    right = groups.sum().to_numpy(dtype=int)  # (groups,)
    sizes = groups.size().to_numpy(dtype=int)
    # Dealing the right answers out at random is a hypergeometric draw.
    dealt = np.random.default_rng(0).multivariate_hypergeometric(sizes, right.sum(), permutations)
    deals = np.vstack([right, dealt])  # (1 + permutations, groups), the real one first
    spread = (deals**2 / sizes).sum(axis=1)  # the between-groups sum of squares, plus a constant
    rounding_error = 1e-9
    return float(np.mean(spread >= spread[0] - rounding_error))
