"""How relevant a memory is to a query."""

import math

DEFAULT_FLOOR = 0.45
TASK_WEIGHT = 0.5
WORDS_SHARE = 0.2
OTHER_DOMAIN = 0.95
# Once one memory has passed the model's floor, the query is on topic. Others that are about as relevant may
# then lie under the floor, by this share of its distance from 1.
FLOOR_SLACK = 0.3
# A rare name that is much of the query, or a rare code, makes a memory at least this relevant.
NAMED = 0.6
# A query this like an error's lesson is asking about that error, whatever its trigger says.
QUOTED = 0.7
# Where the model cannot read the query's script, a memory must have this share of the query's text.
FOREIGN_FLOOR = 0.2
SAME_TASK = 0.95

# An error's lesson is served for a task when this share of the runs on similar tasks met the error.
LIKELY_SHARE = 0.3
# Runs that are assumed not to have met it, so that one distant task cannot decide alone.
PRIOR_RUNS = 0.5


def in_context(lesson: float, task: float, between: float) -> float:
    """The query's cosine with a lesson's vector plus some of its task's, from the cosines among the three.

    Unlike their mean, it rises when the two match different parts of the query.
    """
    length = math.sqrt(1 + TASK_WEIGHT**2 + 2 * TASK_WEIGHT * between)
    return min(1.0, (lesson + TASK_WEIGHT * task) / length)


def blend(cosine: float, words: float) -> float:
    return max(0.0, (1 - WORDS_SHARE) * cosine + WORDS_SHARE * words)
