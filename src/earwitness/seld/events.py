"""Isolated events for a synthetic data set: its classes, and the recordings that each split may use."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import soxr

from earwitness._io.errors import InputError, listed, unknown_name
from earwitness._io.progress import note
from earwitness._io.seeds import generator
from earwitness.acoustics import signals
from earwitness.acoustics.clips import load_clips
from earwitness.acoustics.corpus import Corpus
from earwitness.seld import grid
from earwitness.seld.layout import TAU_CLASSES

#: Eleven kinds of sound of which the training corpus has at least twenty recordings.
CORPUS_CLASSES = (
    *("speech", "coughing", "dog", "rooster", "chirping_birds", "glass_breaking"),
    *("church_bells", "siren", "chainsaw", "cello", "hi_hat"),
)
_DURATION_S = (0.8, 3.5)
_SPEEDS = (0.88, 1.14)
_AUDIBLE_DB = 25
_LONGEST_PAUSE_FRAMES = 12
_SHORTEST_FRAMES = 10
_HOP = grid.SAMPLING_RATE // grid.FRAME_RATE


def choose_classes(corpus: Corpus, wanted: Sequence[str], splits: int) -> tuple[str, ...]:
    """By default the challenge's classes or our own eleven; or else the categories with a recording for each split."""
    known = {*corpus.clips["category"], *corpus.clips["kind"].str.lower()}
    for name in wanted:
        if name.lower() not in known:
            raise unknown_name("category or kind of sound", name, sorted(known))
    defaults = [each for each in (TAU_CLASSES, CORPUS_CLASSES) if {name.lower() for name in each} <= known]
    if wanted or defaults:
        return tuple(dict.fromkeys(name.lower() for name in wanted)) or defaults[0]
    counts = corpus.clips.groupby("category")["recording"].nunique()
    scarce = counts.index[(counts < splits) & (counts.max() >= splits)]
    if len(scarce):
        note(f"Left out, as '{corpus.name}' has fewer than {splits} recordings of each: {listed(scarce)}.")
    return tuple(counts.index.difference(scarce))


class EventBank:
    """Each recording is dealt to one split, so that no sound is on two sides of any fold."""

    def __init__(self, corpus: Corpus, classes: Sequence[str], splits: Sequence[int], seed: int) -> None:
        numbers = {name.lower(): number for number, name in enumerate(classes)}
        label = corpus.clips["kind"].str.lower().map(numbers).fillna(corpus.clips["category"].map(numbers))
        clips = corpus.clips.assign(label=label).dropna(subset="label").reset_index(drop=True)
        order = generator(seed, "splits").permutation(len(clips))
        recordings = clips.iloc[order].drop_duplicates("recording")
        dealt = np.take(splits, recordings.groupby("label").cumcount() % len(splits))
        clips["split"] = clips["recording"].map(pd.Series(dealt, recordings["recording"]))
        for number, name in enumerate(classes):
            if clips.loc[clips["label"] == number, "split"].nunique() < len(splits):
                raise InputError(
                    f"The class '{name}' needs at least {len(splits)} different recordings in '{corpus.name}', "
                    "one for each split."
                )
        self.table = clips[["path", "recording", "split"]].assign(event=[classes[int(n)] for n in clips["label"]])
        self._sounds = load_clips([corpus.root / path for path in clips["path"]], grid.SAMPLING_RATE)
        self._recordings = {
            key: [each.index.to_numpy() for _, each in group.groupby("recording")]
            for key, group in clips.groupby(["split", "label"])
        }

    def draw(self, split: int, label: int, rng: np.random.Generator) -> np.ndarray:
        """A stretch of a recording at a slightly changed speed, audible from end to end, with an RMS of 1."""
        recordings = self._recordings[split, label]
        sound = self._sounds[rng.choice(recordings[rng.integers(len(recordings))])]
        signal = _loudest_burst(sound.window(round(rng.uniform(*_DURATION_S) * grid.SAMPLING_RATE), rng.random()))
        signal = soxr.resample(signal, np.exp(rng.uniform(*np.log(_SPEEDS))), 1, "MQ")
        signal = signals.ramped(signal, grid.SAMPLING_RATE // 200)
        return signal / np.sqrt(np.mean(signal**2))


def _loudest_burst(signal: np.ndarray) -> np.ndarray:
    """Silence at the ends, or a long pause inside, would be labelled as an event that nobody could hear."""
    energy = np.add.reduceat(signal**2, np.arange(0, len(signal), _HOP))
    audible = np.flatnonzero(energy > energy.max() * 10 ** (-_AUDIBLE_DB / 10))
    bursts = np.split(audible, np.flatnonzero(np.diff(audible) > _LONGEST_PAUSE_FRAMES) + 1)
    burst = max(bursts, key=lambda frames: energy[frames].sum())
    return signal[burst[0] * _HOP : max(burst[-1] + 1, burst[0] + _SHORTEST_FRAMES) * _HOP]
