"""A domain's fitted judges, arranged so that no run is judged by one that was trained on its label."""

from collections.abc import Mapping

from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from memories.rules.judging.opinions import Example, Fit, fit

FOLDS = 4


class Panel(BaseModel):
    whole: Fit = Fit()
    without_fold: list[Fit] = []
    fold_of: dict[str, int] = {}

    def fit_for(self, run: str) -> Fit:
        """The fit to judge a run with. A training run gets one that saw no run of its task."""
        return self.without_fold[self.fold_of[run]] if run in self.fold_of else self.whole


def fit_panel(examples: Mapping[str, Example]) -> Panel:
    """Fit a judge on all examples, and one without each fold. The keys are the run names for `fit_for`."""
    tasks = dict.fromkeys(example.task for example in examples.values())
    folds = {task: number % FOLDS for number, task in enumerate(tasks)}
    # On cores that are shared with other workers, BLAS threads mostly wait for each other.
    with threadpool_limits(1, user_api="blas"):
        return Panel(
            whole=fit(list(examples.values())),
            without_fold=[
                fit([example for example in examples.values() if folds[example.task] != fold])
                for fold in range(FOLDS)
            ],
            fold_of={run: folds[example.task] for run, example in examples.items()},
        )
