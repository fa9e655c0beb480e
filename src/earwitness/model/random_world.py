"""A world of fresh scenes: natural and synthetic sources, in rooms and noise, through several heads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import fft

from earwitness import space
from earwitness._io.seeds import generator
from earwitness.acoustics import signals
from earwitness.acoustics.clips import Clip, load_clips
from earwitness.acoustics.corpus import Corpus, sampling_weights
from earwitness.acoustics.head import Head
from earwitness.acoustics.mixing import mix
from earwitness.acoustics.room import Room, diffuse_spectrum
from earwitness.acoustics.sofa import load_head
from earwitness.model.config import Config
from earwitness.model.ear import Ear
from earwitness.model.world import Scenes

_TAIL_S = 0.25
_SHORT_S = 0.36
_SYNTHETIC_SOUNDS = 1500
_BACKGROUNDS = 8
_SPEEDS = (0.8, 0.9, 1.0, 1.125, 1.25)


@dataclass
class _Environment:
    """One head in one room: responses from some azimuths, and some background noises, by FFT length."""

    azimuths_deg: np.ndarray
    transfers: dict[int, np.ndarray]
    noises: dict[int, np.ndarray]


def _environments(config: Config, lengths: list[int]) -> list[_Environment]:
    world, rate = config.world, config.sampling_rate
    heads = [load_head(name) for name in world.heads_heard]
    rng = generator(config.seed, "environments")
    limit, environments = config.azimuth_limit_deg, []
    for index in range(world.environments):
        head = heads[index % len(heads)]
        # Directions off the output grid keep the network from learning a staircase.
        azimuths = space.steps(-limit, limit, limit / 16)
        azimuths = np.clip(azimuths + rng.uniform(-0.5, 0.5, len(azimuths)) * limit / 16, -limit, limit)
        size = 1 + rng.uniform(-1, 1) * world.head_size_range
        if index < world.room_share * world.environments:
            room = Room.random(rng, world.longest_rt60_s)
            responses = room.impulse_responses(head, azimuths, 0.0, rate, size, _TAIL_S)
        else:
            responses = head.impulse_responses(azimuths, 0.0, rate, size)
        if rng.random() < 0.5:  # real heads are lopsided; the world as a whole should not be
            azimuths, responses = -azimuths, responses[:, ::-1]
        responses = responses[..., : round(_TAIL_S * rate)]
        transfers = {length: fft.rfft(responses, length) for length in lengths}
        noises = {length: _backgrounds(head, each, rate, rng) for length, each in transfers.items()}
        environments.append(_Environment(azimuths, transfers, noises))
    return environments


def _backgrounds(head: Head, transfers: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Spectra of white noise of unit variance: two diffuse, and the rest from 6 to 16 scattered places."""
    length = 2 * (transfers.shape[-1] - 1)
    backgrounds = [diffuse_spectrum(head, length, rate, rng) for _ in range(2)]
    for count in rng.integers(6, 17, _BACKGROUNDS - 2):
        white = signals.white_spectrum((count, 1, transfers.shape[-1]), rng) * np.float32(np.sqrt(length / 2 / count))
        backgrounds.append((transfers[rng.permutation(len(transfers))[:count]] * white).sum(axis=0))
    return np.stack(backgrounds)


def _synthetic_sound(samples: int, rate: int, rng: np.random.Generator) -> Clip:
    """A tone, a band of noise, or broadband noise of some colour."""
    form, centre = rng.random(), np.exp(rng.uniform(np.log(150), np.log(0.35 * rate)))
    if form < 0.25:
        return Clip(signals.tone(centre, samples, rate, rng.uniform(0, 2 * np.pi)), rate)
    if form < 0.5:
        half = 2 ** (rng.uniform(0.2, 1.6) ** 2 / 2)
        return Clip(signals.noise(samples, rate, rng, centre / half, centre * half), rate)
    return Clip(signals.noise(samples, rate, rng, slope_db_per_octave=rng.uniform(-6, 1)), rate)


def _colourings(length: int, rate: int, rove_db: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth random filters, `[n, bins]`."""
    octaves = np.log2(fft.rfftfreq(length, 1 / rate).clip(60))
    knots = np.linspace(octaves[0], octaves[-1], 7)
    curves = [np.interp(octaves, knots, rng.normal(0, rove_db, len(knots))) for _ in range(128)]
    return (10 ** (np.array(curves) / 20)).astype(np.float32)


class RandomWorld:
    def __init__(self, config: Config, corpus: Corpus) -> None:
        self.config, rate = config, config.sampling_rate
        ear, rng = Ear(config.ear, rate), generator(config.seed, "world")
        self.clips = pd.concat([corpus.split(s, config.categories) for s in ("train", "valid")], ignore_index=True)
        self._sounds = load_clips([corpus.root / path for path in self.clips["path"]], rate)
        self._chances = {}
        for split, clips in self.clips.groupby("split"):
            self._chances[split] = (clips.index.to_numpy(), np.cumsum(sampling_weights(clips)))
        durations = (config.samples, round(_SHORT_S * rate))
        self._lengths = {n: ear.transform_length(n, round(_TAIL_S * rate)) for n in durations}
        self._environments = _environments(config, list(self._lengths.values()))
        rove_db = config.world.spectrum_rove_db
        self._colourings = {n: _colourings(n, rate, rove_db, rng) for n in self._lengths.values()}
        self._pink = {n: (fft.rfftfreq(n, 1 / rate).clip(100) / 2000).astype("f") ** -0.5 for n in self._colourings}
        longest = round(config.samples * max(_SPEEDS))
        self._synthetic = [_synthetic_sound(longest, rate, rng) for _ in range(_SYNTHETIC_SOUNDS)]

    def validation_batches(self) -> int:
        return -(-self.config.training.validation_scenes // self.config.training.batch_size)

    def scenes(self, split: str, number: int) -> Scenes:
        config, world = self.config, self.config.world
        rng, size = generator(config.seed, split, number), config.training.batch_size
        # Networks that flatten time take sounds of one length only.
        short = rng.random() < world.short_share and config.network.pooling != "flatten"
        samples = round(_SHORT_S * config.sampling_rate) if short else config.samples
        length = self._lengths[samples]
        chances = np.array(world.source_counts)
        present = np.arange(len(chances)) <= rng.choice(len(chances), (size, 1), p=chances / chances.sum())
        rows, cumulative = self._chances[split]
        clips = rows[np.searchsorted(cumulative[:-1], rng.random(present.shape))]
        # Synthetic sources keep each other company, so that most scenes can teach categories.
        synthetic = rng.random((size, 1)) < world.synthetic_share * (2 if short else 1)
        clips[~present | synthetic] = -1
        levels_db = rng.uniform(50, 75, (size, 1)) + rng.uniform(-2, 2, present.shape)
        sources = iter(
            self._source_spectra(clips[present], levels_db[present], np.nonzero(present)[1] == 0, samples, rng)
        )
        spectra = np.zeros((size, 2, length // 2 + 1), np.complex64)
        azimuths = np.full(present.shape, np.nan)
        for ears, labels, count, level_db in zip(spectra, azimuths, present.sum(axis=1), levels_db[:, 0], strict=True):
            environment = self._environments[rng.integers(len(self._environments))]
            chosen = rng.permutation(len(environment.azimuths_deg))[:count]
            labels[:count] = environment.azimuths_deg[chosen]
            mix(((next(sources), environment.transfers[length][index]) for index in chosen), ears)
            if rng.random() < world.background_share:
                # The worst noise is for lone sources: among others they could not be heard at all.
                snr_db = rng.uniform(world.lowest_snr_db + 15 * (count > 1), 15 + 20 * (count > 1))
                colouring = self._colourings[length][rng.integers(128)] * self._pink[length]
                rms = np.sqrt(np.vdot(colouring, colouring) / len(colouring))
                colouring *= signals.pascals(level_db - snr_db) / rms
                mix([(colouring, environment.noises[length][rng.integers(_BACKGROUNDS)])], ears)
        return Scenes(spectra, samples, azimuths, clips)

    def _source_spectra(
        self, clips: np.ndarray, levels_db: np.ndarray, leads: np.ndarray, samples: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        rate, length = self.config.sampling_rate, self._lengths[samples]
        short = samples < self.config.samples
        speeds = rng.choice(_SPEEDS if self.config.world.speed_rove else [1.0], len(clips))
        spectra: list[np.ndarray] = [np.empty(0)] * len(clips)
        for speed in np.unique(speeds):
            # Reading a longer or shorter FFT as one of the usual length resamples a sound for free.
            members = np.flatnonzero(speeds == speed)
            waves = np.zeros((len(members), fft.next_fast_len(round(length * speed), real=True)), np.float32)
            available = round(samples * speed)
            for wave, member, (pick, place, span, delay, ramp) in zip(
                waves, members, rng.random((len(members), 5)), strict=True
            ):
                clip = clips[member]
                sound = self._sounds[clip] if clip >= 0 else self._synthetic[int(pick * _SYNTHETIC_SOUNDS)]
                signal = sound.window(round(available * (min(1, 0.05 * 40**span) if short else 1)), place)
                # A scene's first source tends to start early, and the others at any time.
                start = int(delay ** (4 if leads[member] else 1) * (available - len(signal)))
                signal = signals.ramped(signal, round(rate * 0.001 * 100**ramp))
                wave[start : start + len(signal)] = signals.at_level(signal, levels_db[member])
            for member, spectrum in zip(members, signals.fitted_to(fft.rfft(waves), length // 2 + 1), strict=True):
                spectra[member] = spectrum * self._colourings[length][rng.integers(128)]
        return spectra
