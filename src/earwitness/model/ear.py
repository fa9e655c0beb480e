"""The front end: a cochlea and brainstem, or the raw waveform cut into frames."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from earwitness.acoustics import signals
from earwitness.acoustics.mixing import transform_length
from earwitness.model import brainstem, cochlea
from earwitness.model.brainstem import Features
from earwitness.model.config import EarConfig

Periphery = cochlea.Bands | np.ndarray


@dataclass(frozen=True)
class Ear:
    """Hearing has two steps: `receive` is deterministic, and `encode` adds the internal noise."""

    config: EarConfig
    sampling_rate: int

    @property
    def sizes(self) -> tuple[int, int]:
        """The number of features in a frame, for one ear and for the brainstem."""
        if self.config.kind == "waveform":
            return self._frame_samples, 0
        return (self.config.bands * brainstem.MONAURAL_FEATURES, self.config.bands * brainstem.BINAURAL_FEATURES)

    @property
    def _frame_samples(self) -> int:
        return self.config.frame_ms * self.sampling_rate // 1000

    def frames(self, samples: int) -> int:
        return cochlea.frame_count(self.config, self.sampling_rate, samples)

    def transform_length(self, samples: int, tail_samples: int = 0) -> int:
        """A length at which neither a room's tail nor the filters' ringing wraps onto the onset."""
        ringing = round(cochlea.RINGING_S * self.sampling_rate)
        whole_frames = self.frames(samples) * self._frame_samples
        return transform_length(whole_frames + max(tail_samples, ringing), self.sampling_rate)

    def receive(self, audio: np.ndarray) -> Periphery:
        if self.config.kind == "waveform":
            return audio
        samples = audio.shape[-1]
        return self.receive_spectra(fft.rfft(audio, self.transform_length(samples)), samples)

    def receive_spectra(self, spectra: np.ndarray, samples: int) -> Periphery:
        if self.config.kind == "waveform":
            return fft.irfft(spectra)[..., :samples]
        return cochlea.analyse(spectra, samples, self.config, self.sampling_rate)

    def encode(self, periphery: Periphery, seeds: np.ndarray, identity: int) -> Features:
        if isinstance(periphery, cochlea.Bands):
            draws = brainstem.noise_draws(seeds, self.config.bands, identity)
            return brainstem.encode(periphery, draws, self.config, self.sampling_rate)
        frames = self.frames(periphery.shape[-1])
        waveform = signals.fitted_to(periphery, frames * self._frame_samples)
        # A fixed gain brings ordinary levels near 1; nothing is normalised by trial.
        waveform = waveform * np.float32(0.5 / signals.pascals(signals.DEFAULT_LEVEL_DB))
        return Features(waveform.reshape(len(waveform), 2, frames, -1), np.zeros((len(waveform), frames, 0), "f"))
