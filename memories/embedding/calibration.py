"""Calibrating a model on first use. Models differ in the cosine similarity they give to unrelated texts."""

from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from memories.embedding.embedders import Embedder, unit_vectors

# For the default model, this gives a floor of 0.45.
FLOOR_SHARE = 0.42
PROBE = "Restart the server after changing its settings."
UNRELATED = (
    PROBE,
    "The customer would like a window seat on the evening flight.",
    "Sort the spreadsheet by the date of each invoice.",
    "Whisk the eggs with sugar until they are pale.",
    "Find three recent papers about coral reefs.",
    "My dog has not eaten since yesterday.",
)
PROBE_IN_CHINESE, UNRELATED_IN_CHINESE = "更改设置后请重新启动服务器。", "我的狗从昨天起就没有吃东西。"


class Calibration(NamedTuple):
    probe: list[float]
    floor: float
    multilingual: bool


def calibrate(embedder: Embedder) -> Calibration:
    """Measure a model. Its floor is FLOOR_SHARE of the way from unrelated texts' mean cosine to 1."""
    translated, foreign, *english = unit_vectors(
        embedder, [PROBE_IN_CHINESE, UNRELATED_IN_CHINESE, *UNRELATED]
    )
    noise = max(0, fmean(float(a @ b) for a, b in combinations(english, 2)))
    floor = noise + (1 - noise) * FLOOR_SHARE
    multilingual = float(translated @ english[0]) > max(floor, float(translated @ foreign))
    return Calibration(english[0].tolist(), round(floor, 2), multilingual)
