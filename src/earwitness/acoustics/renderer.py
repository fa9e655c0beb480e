"""Scenes as binaural audio."""

from functools import lru_cache
from numbers import Integral
from pathlib import Path

import numpy as np
from scipy import fft

from earwitness._io.errors import InputError, UnavailableError
from earwitness._io.files import PathLike
from earwitness._io.seeds import generator
from earwitness.acoustics import signals
from earwitness.acoustics.audio import file_version
from earwitness.acoustics.clips import Clip, load_clip
from earwitness.acoustics.head import Head
from earwitness.acoustics.mixing import mix, transform_length
from earwitness.acoustics.room import Room, diffuse_spectrum
from earwitness.acoustics.scene import LONGEST_S, Noise, Recording, Scene, Source, Tone
from earwitness.acoustics.sofa import load_head

SHORTEST_S = 0.4
_ROOM_TAIL_S = 0.25
_LEAD_S = 0.001


class Renderer:
    """Renders scenes as binaural audio, remembering the responses and recordings that it has used.

    Parameters
    ----------
    sampling_rate : int
        In Hz, from 4,000 to 192,000.
    head : str or path, default "kemar"
        A name or a SOFA file, for scenes that name none.

    Raises
    ------
    InputError
        If the rate is not a whole number in that range.

    Examples
    --------
    >>> scene = ew.Scene([ew.Source(ew.Noise(), azimuth_deg=60, duration_s=0.5)])
    >>> left, right = ew.Renderer(16_000).render(scene, 0)
    >>> len(left), bool(right.std() > left.std())
    (8000, True)
    """

    def __init__(self, sampling_rate: int, head: PathLike = "kemar") -> None:
        if not 4000 <= sampling_rate <= 192_000 or sampling_rate % 1:
            raise InputError(f"The sampling rate must be a whole number from 4,000 to 192,000 Hz, not {sampling_rate}.")
        self.sampling_rate, self.head = int(sampling_rate), head
        self._clip = lru_cache(maxsize=1024)(self._load_clip)
        self._response = lru_cache(maxsize=2048)(self._impulse_response)
        self._transfer = lru_cache(maxsize=512)(self._transfer_function)

    def render(self, scene: Scene, *seed: int) -> np.ndarray:
        """The sound at the two ears, until the last source ends and for at least 0.4 s.

        Parameters
        ----------
        scene : Scene
        *seed : int
            Whole numbers from 0, which fix its noises and its tones' phases.

        Returns
        -------
        ndarray
            Float32 `[2, samples]` in pascals, left ear first.

        Raises
        ------
        InputError
            If a file cannot be read, a source ends after 60 s or is too high for the rate, or the head was not
            measured near a source.
        """
        if not isinstance(scene, Scene) or not all(isinstance(each, Integral) and each >= 0 for each in seed):
            raise InputError("render takes a Scene and whole numbers from 0 as seeds, like render(Scene([source]), 0).")
        rate, head = self.sampling_rate, load_head(scene.head or self.head)
        waves = [self._wave(source, (*seed, index)) for index, source in enumerate(scene.sources)]
        sounding = max((len(wave) for wave in waves), default=0)
        samples = max(sounding + (round(_ROOM_TAIL_S * rate) if scene.room else 0), round(SHORTEST_S * rate))
        paths = [(head, scene.room, s.azimuth_deg, s.elevation_deg) for s in scene.sources]
        tail = max((self._response(*path).shape[-1] for path in paths), default=0)
        length = transform_length(max(samples, sounding + tail), rate)
        ears = np.zeros((2, length // 2 + 1), np.complex64)
        if waves:
            spectra = fft.rfft(np.stack([signals.fitted_to(wave, length) for wave in waves]))
            transfers = [
                self._transfer(p, s.itd_us, s.ild_db, length) for p, s in zip(paths, scene.sources, strict=True)
            ]
            mix(zip(spectra, transfers, strict=True), ears)
        audio = fft.irfft(ears, length)[:, :samples]
        if scene.diffuse_noise_db is not None:
            pink = fft.rfftfreq(length, 1 / rate).clip(50).astype(np.float32) ** -0.5
            field = diffuse_spectrum(head, length, rate, generator("diffuse", *seed)) * pink
            gain = np.float32(signals.pascals(scene.diffuse_noise_db) / np.sqrt(np.mean(pink**2)))
            audio += signals.ramped(gain * fft.irfft(field, length)[:, :samples], round(0.005 * rate))
        return audio

    def _wave(self, source: Source, seed: tuple[int, ...]) -> np.ndarray:
        rate, sound = self.sampling_rate, source.sound
        if source.duration_s is None and not isinstance(sound, Recording):
            raise InputError("A tone or a noise needs a duration_s.")
        samples = max(1, round((source.duration_s or LONGEST_S + 1) * rate))
        if isinstance(sound, Recording):
            path = Path(sound.path)
            signal = self._clip(path, path.is_file() and file_version(path)).window(samples, sound.place)
        elif (lowest := sound.frequency_hz if isinstance(sound, Tone) else sound.low_hz) >= 0.95 * rate / 2:
            raise UnavailableError(f"A sound at {lowest:g} Hz cannot be played at a sampling rate of {rate} Hz.")
        elif isinstance(sound, Noise):
            rng = generator(*seed) if sound.token is None else generator("token", *seed[:-1], sound.token)
            signal = signals.noise(
                samples, rate, rng, sound.low_hz, sound.high_hz, sound.slope_db_per_octave, sound.equalising
            )
        else:
            signal = signals.tone(sound.frequency_hz, samples, rate, generator(*seed).uniform(0, 2 * np.pi))
        if source.onset_s + len(signal) / rate > LONGEST_S:
            raise InputError(f"A source must end within {LONGEST_S:g} s; give it a shorter duration_s.")
        signal = signals.ramped(signals.at_level(signal, source.level_db), round(source.ramp_s * rate))
        return np.pad(signal, (round(source.onset_s * rate), 0)) if source.onset_s else signal

    def _load_clip(self, path: Path, _version: object) -> Clip:
        return load_clip(path, self.sampling_rate)

    def _impulse_response(self, head: Head, room: Room | None, azimuth: float | None, elevation: float) -> np.ndarray:
        rate = self.sampling_rate
        if azimuth is None:
            response = np.zeros((2, round(10 * _LEAD_S * rate)), np.float32)
            response[:, round(_LEAD_S * rate)] = 1
            return response
        if room is None:
            return head.impulse_responses(azimuth, elevation, rate)[0]
        return room.impulse_responses(head, np.array([azimuth]), elevation, rate)[0]

    def _transfer_function(self, path: tuple, itd_us: float, ild_db: float, length: int) -> np.ndarray:
        transfer = fft.rfft(self._response(*path), length)
        if not itd_us and not ild_db:
            return transfer
        # Each ear takes half. The right ear is advanced into the lead that every response starts with.
        half = np.array([[-0.5], [0.5]])
        advance = np.exp(2j * np.pi * fft.rfftfreq(length, 1 / self.sampling_rate) * half * itd_us * 1e-6)
        return (transfer * advance * 10 ** (half * ild_db / 20)).astype(np.complex64)
