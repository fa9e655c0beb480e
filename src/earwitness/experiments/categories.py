"""Are everyday sounds from another collection put in the categories that people choose?"""

from typing import Any

import numpy as np
import pandas as pd

from earwitness._io.files import shipped
from earwitness.acoustics.scene import Recording, Scene, Source
from earwitness.experiments.experiment import Context, Experiment, Panel
from earwitness.listeners.protocol import CATEGORIES
from earwitness.studies.catalogue import fetched_folder
from earwitness.tasks.answers import Name
from earwitness.tasks.measures import accuracy_by_class


def design(context: Context, rng: np.random.Generator) -> pd.DataFrame:
    fetched_folder("natsound165")
    return pd.read_csv(shipped("human_data", "categories", "items.csv"))[["item", "target_category"]].drop_duplicates()


def stimulus(trial: Any, context: Context) -> Scene:
    return Scene((Source(Recording(fetched_folder("natsound165") / "wav" / f"{trial.item}.wav"), None),))


def measures(trials: pd.DataFrame) -> pd.DataFrame:
    return accuracy_by_class(trials, "category", "agreement")


EXPERIMENT = Experiment(
    name="categories",
    title="Categories of everyday sounds",
    citation="Norman-Haignere, Kanwisher & McDermott (2015). Neuron 88, 1281.",
    protocol="165 sounds of 2 s were played to both ears alike, and the listener chose one category. People's votes "
    "among eleven categories are pooled into five. The measure is agreement with the human majority, not accuracy.",
    assumptions=(
        "Only the shares of people's votes are known, not single listeners' answers.",
        "People call church bells music and pouring water urban, where the training corpus does not.",
    ),
    design=design,
    stimulus=stimulus,
    answers={"response_category": Name(CATEGORIES)},
    measures=measures,
    panels=(Panel("agreement", "Agreement with the human majority", "Category"),),
    confusions=("category",),
    highest_hz=16_000,
)
