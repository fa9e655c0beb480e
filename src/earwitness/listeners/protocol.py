"""What a model must offer in order to sit experiments."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

CATEGORIES = ("speech", "nature", "music", "human", "urban")

#: What each source adds to the sum of direction scores, in a listener whose readout is `mass`.
MASS_OF_A_SOURCE = 1.5

Ability = Literal["azimuth", "directions", "categories", "features"]
Readout = Literal["peaks", "mass", "highest"]


@dataclass(frozen=True)
class Percept:
    """What a listener made of a batch of sounds. It fills in whatever it can.

    Attributes
    ----------
    azimuth_deg : `[batch]`, the one direction heard.
    direction_scores : `[batch, len(listener.azimuths_deg)]`, higher where a source is likelier.
    category_scores : `[batch, len(listener.categories)]`.
    features : `[batch, n]`, a representation of what the sound is, for linear readouts.
    """

    azimuth_deg: np.ndarray | None = None
    direction_scores: np.ndarray | None = None
    category_scores: np.ndarray | None = None
    features: np.ndarray | None = None

    def parts(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __getitem__(self, sounds: slice | np.ndarray) -> "Percept":
        return Percept(**{name: value[sounds] for name, value in self.parts().items()})

    @staticmethod
    def combine(percepts: Sequence["Percept"], join: Callable[[list[np.ndarray]], np.ndarray]) -> "Percept":
        names = percepts[0].parts()
        return Percept(**{name: join([getattr(each, name) for each in percepts]) for name in names})


class Listener(ABC):
    """One network, or any other procedure that hears binaural audio."""

    name: str = "model"
    sampling_rate: int = 16_000
    abilities: frozenset[Ability] = frozenset()
    azimuths_deg: np.ndarray = np.empty(0)
    categories: tuple[str, ...] = ()
    readout: Readout = "peaks"
    full_circle: bool = False
    #: The longest sound that it takes at once; longer ones are heard in windows.
    window_s: float | None = None
    #: The head that it hears through, if not the one that a probe asks for.
    head: str | None = None
    #: Whether `hear` may run on several batches at once.
    thread_safe: bool = False

    @abstractmethod
    def hear(self, audio: np.ndarray, seeds: np.ndarray) -> Percept:
        """Hear float32 `[batch, 2, samples]` in pascals, left ear first.

        `seeds` is `[batch, 2]`: a seed for the trial and the number of the sound within it. Internal
        noise drawn from them makes results repeatable, whatever the size of the batch.
        """


@dataclass(frozen=True, repr=False)
class Model:
    """One or more independently trained listeners: the sample that inference is made on.

    Attributes
    ----------
    fitted : the experiments that were consulted while its recipe was chosen.
    intact : for a lesioned model, the name of the one that it was made from.
    provenance : facts for the methods section.
    """

    name: str
    listeners: tuple[Listener, ...]
    description: str = "a model supplied by the user"
    fitted: frozenset[str] = frozenset()
    provenance: Mapping[str, str] = field(default_factory=dict)
    intact: str | None = None

    def __repr__(self) -> str:
        return f"<Model {self.name}: {len(self.listeners)} × {self.description}>"
