import numpy as np
import pytest
import torch
from conftest import TINY
from scipy import signal

import earwitness as ew
from earwitness.acoustics.signals import pascals
from earwitness.model.brainstem import noise_draws
from earwitness.model.cochlea import _recent, centre_frequencies
from earwitness.model.config import EarConfig, load_config, presets
from earwitness.model.ear import Ear
from earwitness.model.muon import Muon
from earwitness.model.objective import Objective, blank_batch, direction_targets
from earwitness.model.recurrence import run_gru
from earwitness.model.spectrogram import MelScale


def test_the_fast_gru_has_the_outputs_and_gradients_of_torchs():
    torch.manual_seed(0)
    gru, sequence = torch.nn.GRU(5, 7).double(), torch.randn(9, 3, 5, dtype=torch.double, requires_grad=True)
    weights, inputs = torch.randn(9, 3, 7, dtype=torch.double), [sequence, *gru.parameters()]
    ours, theirs = run_gru(gru, sequence), gru(sequence)[0]
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad((each * weights).sum(), inputs) for each in (ours, theirs)))


def test_band_levels_match_a_gammatone_filter_in_time():
    noise = np.random.default_rng(0).normal(0, 0.02, (1, 2, 16_000)).astype(np.float32)
    power = Ear(EarConfig(), 16_000).receive(noise).power[0, 0].mean(axis=-1)
    for band in (6, 12, 18, 22):
        centre = centre_frequencies(EarConfig(), 16_000)[band]
        filtered = signal.lfilter(*signal.gammatone(centre, "fir", numtaps=1024, fs=16_000), noise[0, 0])
        assert 10 * np.log10(power[band] / np.mean(filtered**2)) == pytest.approx(0, abs=0.5)


def test_the_cochlea_keeps_a_tones_level_frequency_and_interaural_cues():
    hertz = centre_frequencies(EarConfig(), 16_000)[9]
    audio = ew.Renderer(16_000).render(ew.Scene((ew.Source(ew.Tone(hertz), None, 1.0, itd_us=250),)), 0)
    bands = Ear(EarConfig(), 16_000).receive(audio[None])
    assert bands.power[0, 0, 9, 12] == pytest.approx(pascals(65) ** 2, rel=0.02)
    assert np.angle(bands.cross[0, 9, 12]) == pytest.approx(2 * np.pi * hertz * 250e-6, abs=0.01)
    assert np.angle(bands.rotation[0, 0, 9, 12] * np.exp(-2j * np.pi * hertz / 1000)) == pytest.approx(0, abs=0.01)


def test_onsets_are_judged_against_an_exponential_average_of_the_past():
    power, kept = np.random.default_rng(0).lognormal(0, 2, (2, 3, 250)).astype(np.float32), np.exp(-0.4)
    assert _recent(power) == pytest.approx(signal.lfilter([0, 1 - kept], [1, -kept], power), rel=1e-4)


def test_spectrograms_keep_a_tones_frequency_and_interaural_cues():
    ear = Ear(load_config("resnet").ear, 16_000)
    audio = ew.Renderer(16_000).render(ew.Scene((ew.Source(ew.Tone(1000), None, 1.0, itd_us=125, ild_db=6),)), 0)
    levels, between = (each[0] for each in ear.receive(audio[None]))
    band = levels[0, 25].argmax()
    assert MelScale(16_000, 320, 48, 80, 7600).edges_hz[band + 1] == pytest.approx(1000, abs=45)
    assert between[25].reshape(3, -1)[:, band] == pytest.approx([0.6, 0.5**0.5, 0.5**0.5], abs=0.01)


def test_a_percept_depends_on_its_seeds_and_not_on_the_batch(tiny_run):
    (listener,) = ew.load_model(tiny_run).listeners
    audio = np.random.default_rng(0).normal(0, 0.02, (4, 2, 6400)).astype(np.float32)
    seeds = np.array([[5, 0], [6, 0], [7, 0], [8, 1]])
    together = listener.hear(audio, seeds).direction_scores
    assert listener.hear(audio[3:], seeds[3:]).direction_scores[0] == pytest.approx(together[3], abs=1e-5)
    assert np.abs(listener.hear(audio, seeds + 1).direction_scores - together).max() > 1e-4


def test_noise_that_training_leaves_out_is_there_at_test():
    config = load_config("quick", {"ear.noise.phase_rad": 0.3, "training.without_noise": ["phase_rad"]})
    assert (config.ear_in_training.noise.phase_rad, config.ear.noise.phase_rad) == (0, 0.3)


def test_the_two_sounds_of_a_trial_share_its_slow_noise():
    first, second = noise_draws(np.array([[5, 0], [5, 1]]), 32, 1)
    assert (first == second).all(axis=1).tolist() == [True] * 3 + [False] * 3 + [True] * 2


def test_every_source_has_the_same_target_mass():
    targets = direction_targets(np.array([[-90, np.nan], [12.3, np.nan], [-40, 40]]), np.arange(-90, 91, 5), 3.5)
    assert targets.sum(axis=1) == pytest.approx([1.5, 1.5, 3], abs=0.1)


VARIANTS = [
    {"network.convolution": [4, 4]},
    {"network.bidirectional": True},
    {"network.spiking": True},
    {"network.pathways": "shared"},
    {"azimuth_limit_deg": 180, "readout": "peaks"},
    {"ear.kind": "waveform", "network.convolution": [2]},
    {"ear.kind": "spectrogram", "network.convolution": [2]},
    {"resnet": {"stem": 4, "channels": [4], "pooling": [3], "recurrent_widths": [8]}},
]


@pytest.mark.parametrize(
    "config", [*(load_config(name) for name in presets()), *(load_config("quick", TINY | each) for each in VARIANTS)]
)
def test_every_preset_and_variant_passes_gradients_to_all_its_weights(config):
    config = config.changed({"training.batch_size": 2})
    objective = Objective(config, 1)
    batch = {name: torch.rand_like(each) for name, each in blank_batch(config, torch.float32).items()}
    objective(batch)["loss"].backward()
    assert all(weight.grad.abs().sum() > 0 for weight in objective.network.parameters())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training.setps": 5}, "did you mean 'steps'"),
        ({"training.steps": "many"}, "training.steps"),
        ({"azimuth_step_deg": 7}, "must divide"),
        ({"network.silenced": [["were", 1]]}, "did you mean 'where'"),
    ],
)
def test_a_mistake_in_a_config_is_named(changes, message):
    with pytest.raises(ew.InputError, match=message):
        load_config("quick", changes)


def test_our_muon_takes_the_steps_of_torchs():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(each) for each in torch.randn(1, 12, 8).repeat(2, 1, 1))
    optimisers = [
        Muon([ours], 0.01, 0.1, torch.float32),
        torch.optim.Muon([theirs], 0.01, 0.1, ns_steps=3, adjust_lr_fn="match_rms_adamw"),
    ]
    for gradient in torch.randn(5, 12, 8):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)
