"""Simulated inputs for the benchmarks. Each has a name that ends in its size: 1 for the usual, 10 for ten times it."""

import numpy as np
import pandas as pd
import soundfile

from earwitness.acoustics.corpus import load_corpus
from earwitness.seld import layout
from earwitness.seld.annotations import LABEL_COLUMNS, event_rows, read_events, write_submissions

rng = np.random.default_rng(0)


def trials(path, size):
    target = rng.choice(np.arange(-90, 91, 15), 20_000 * size)
    response = (target + rng.normal(0, 3 + np.abs(target) / 10)).round(1)
    table = {"subject": rng.integers(20, size=len(target)), "target_az": target, "resp_az": response}
    pd.DataFrame(table).assign(rt=rng.random(len(target))).to_csv(path, index=False, float_format="%.4g")


def noise(path, seconds, channels, rate):
    with soundfile.SoundFile(path, "w", rate, channels) as file:
        for _ in range(seconds):
            file.write(rng.integers(-999, 999, (rate, channels), np.int16))


def corpus(folder, size):
    """A thousand clips, each a starter recording with a sample of its own so that no two files are alike."""
    starter = load_corpus("starter")
    sounds = [soundfile.read(starter.root / path, dtype="int16") for path in starter.clips["path"]]
    for number, index in enumerate(np.arange(1000 * size) % len(sounds)):
        samples, rate = sounds[index]
        (home := folder / starter.clips["category"][index]).mkdir(parents=True, exist_ok=True)
        soundfile.write(home / f"{number}.wav", np.append(samples, np.int16(number)), rate)


def labels_and_predictions(folder, size):
    """A hundred minutes with 40 events in each, about as in TAU 2019, and predictions that jitter in every frame."""
    folder.mkdir()
    for number in range(100 * size):
        starts, name = np.sort(rng.uniform(0, 59, 40)), f"split{number % 4 + 1}_ir0_ov{number % 2 + 1}_{number}.csv"
        events = [rng.choice(layout.TAU_CLASSES, 40), starts, starts + rng.uniform(0.3, 2.1, 40)]
        places = [10 * rng.integers(-4, 5, 40), 10 * rng.integers(-18, 18, 40), rng.integers(1, 3, 40)]
        pd.DataFrame(dict(zip(LABEL_COLUMNS, events + places, strict=True))).to_csv(folder / name, index=False)
        rows = event_rows(read_events(folder / name, layout.TAU_CLASSES), 3000)
        rows[:, 2] += 10 * rng.integers(-1, 2, len(rows))
        heard = {name.removesuffix(".csv"): rows[rng.random(len(rows)) < 0.9]}
        write_submissions(heard, folder.with_name(f"{folder.name}-heard"))


def study(path, size):
    """Two short runs, with ten times the steps and the trials at the larger size."""
    settings = f'seeds = [1, 2]\nexperiments = ["azimuth"]\nscale = {0.1 * size}\n'
    path.write_text(f'{settings}[set]\n"training.steps" = {20 * size}\n[factors]\nlesion = ["none", "no_itd"]\n')


MAKERS = {
    "trials{n}.csv": trials,
    "ears{n}.wav": lambda path, size: noise(path, 360 * size, 2, 16_000),
    "foa{n}.wav": lambda path, size: noise(path, 360 * size, 4, 48_000),
    "sounds{n}": corpus,
    "labels{n}": labels_and_predictions,
    "study{n}.toml": study,
}
