"""A user's trials in which categories are answered."""

import pandas as pd

from earwitness.experiments.experiment import Panel
from earwitness.tasks import measures as scoring
from earwitness.tasks.answers import Name
from earwitness.tasks.trial_table import cell_labels
from earwitness.trials.task import Task, level_contrasts, summaries_of


def _measures(trials: pd.DataFrame) -> pd.DataFrame:
    overlap = scoring.label_overlap(trials["target_category"], trials["response_category"])
    by_class = scoring.means(trials, trials["target_category"], accuracy_by_category=overlap)
    return pd.concat([by_class, scoring.means(trials, "all", accuracy=overlap, mistakes=1 - overlap)])


def category_task(trials: pd.DataFrame) -> Task:
    cells = pd.concat([trials["target_category"], trials["response_category"]]).drop_duplicates()
    return Task(
        name="your_categories",
        title="Your study: identification",
        attribute="category",
        answer=Name(tuple(sorted({name for names in cell_labels(cells) for name in names}))),
        measures=_measures,
        panels=(Panel("accuracy_by_category", "Share correct", "Category"),),
        summaries=summaries_of("accuracy"),
        contrasts=level_contrasts("accuracy"),
    )
