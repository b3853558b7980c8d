"""The rules for whether a learner is good enough for its failures to mean anything."""

from collections.abc import Mapping

PUBLISHED = 94.7  # Lake and Baroni's mean on validation queries, with an SD of 2.4 between runs
COMPETENT = 90  # two of those SDs below it: a weaker network would not pass for one of their runs
MOST_UNREAD = 5  # percent of answers, past which scores say more about format than about rules


def is_competent(validation: Mapping[str, float]) -> bool:
    return bool(validation["estimate"] >= COMPETENT)
