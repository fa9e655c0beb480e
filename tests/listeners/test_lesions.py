import numpy as np
import pytest

import earwitness as ew
from earwitness.acoustics.impairments import impair
from earwitness.acoustics.signals import REFERENCE_PA
from earwitness.model.units import decoding_scores, tuning_shapes

SEEDS = np.array([[1, 0]])


def tone(hertz=500, **options):
    return ew.Renderer(16_000).render(ew.Scene((ew.Source(ew.Tone(hertz), None, 1.0, **options),)), 0)[None]


def cues(audio):
    left, right = np.fft.rfft(audio[0])[:, 500]
    return np.angle(right / left) / (2 * np.pi * 500) * 1e6, 20 * np.log10(abs(right / left))


def level_db(audio):
    return 20 * np.log10(audio[..., 2000:-2000].std() / REFERENCE_PA)


@pytest.mark.parametrize(
    ("lesions", "expected"),
    [
        (["no_itd"], (0, 8)),
        (["no_ild"], (300, 0)),
        (["plug:right=20"], (300, -12)),
        (["no_ild", "plug:left=5"], (300, 5)),
    ],
)
def test_a_lesion_removes_its_cue_and_leaves_the_other(lesions, expected):
    itd, ild = cues(impair(lesions, tone(itd_us=300, ild_db=8), 16_000, SEEDS))
    assert (itd, ild) == (pytest.approx(expected[0], abs=3), pytest.approx(expected[1], abs=0.2))


def test_hearing_loss_follows_the_audiogram_with_recruitment():
    def heard(hertz, level):
        return level_db(impair(["hearing_loss:500=0,2000=50"], tone(hertz, level_db=level), 16_000, SEEDS))

    assert [heard(250, 50), heard(4000, 50), heard(4000, 100)] == pytest.approx([50, 0, 100], abs=1)


def test_a_vocoder_keeps_levels_and_loses_interaural_timing():
    audio = ew.Renderer(16_000).render(ew.Scene((ew.Source(ew.Noise(300, 6000), None, 1.0, ild_db=10),)), 0)[None]
    left, right = impair(["vocoder:8"], audio, 16_000, SEEDS)[0]
    assert [level_db(left), level_db(right)] == pytest.approx([60, 70], abs=0.5) and abs(
        np.corrcoef(left, right)[0, 1]
    ) < 0.1


def test_sound_lesions_work_on_anyones_model_and_inner_ones_say_that_they_do_not(duplex):
    result = ew.compare(ew.probe(duplex, "azimuth", lesions=["no_itd+no_ild"], scale=0.1))
    effect = result.lesion_effects.set_index("measure").loc["side_error"]
    assert effect["model"] == "duplex+no_itd+no_ild" and effect["ci_low"] > 50 and effect["intact_mean"] == 0
    with pytest.raises(ew.InputError, match="inside our own networks"):
        ew.lesion(duplex, "silence:where")


def test_another_head_changes_what_is_heard_and_the_provenance(duplex, case):
    case(25)
    model = ew.lesion(duplex, "head:sphere.sofa")
    assert model.provenance["head"] == ew.load_head("sphere.sofa").sha256[:12]
    errors = ew.probe([duplex, model], "azimuth", scale=0.02).profiles.query("measure == 'mean_error'")
    assert errors["value"].iloc[0] == 0 < errors["value"].iloc[1]


def test_silencing_a_share_of_a_layer_leaves_the_other_branch_alone(tiny_run):
    intact, lesioned = (ew.activations(model, tone()) for model in (tiny_run, f"{tiny_run}+silence:what=0.5"))
    assert (lesioned["what"] == 0).all(["network", "sound", "time_s"]).sum() == 4
    assert lesioned["where2"].equals(intact["where2"]) and intact["shared"].shape == (1, 1, 25, 16)


@pytest.mark.parametrize("lesion", ["phase_locking:200", "broad_filters:3", "no_internal_noise"])
def test_lesions_of_the_ear_reach_the_brainstem(tiny_run, lesion):
    intact, lesioned = (
        ew.activations(model, tone(itd_us=300), "brainstem") for model in (tiny_run, ew.lesion(tiny_run, lesion))
    )
    assert abs(intact["brainstem"] - lesioned["brainstem"]).max() > 1e-3


@pytest.mark.parametrize(
    ("lesion", "message"),
    [
        ("no_idt", "did you mean 'no_itd'"),
        ("plug:both", "plug:left=20"),
        ("silence:wat", "did you mean 'what'"),
        ("broad_filters:2+broad_filters:3", "twice"),
    ],
)
def test_a_mistaken_lesion_is_explained(tiny_run, lesion, message):
    with pytest.raises(ew.InputError, match=message):
        ew.lesion(tiny_run, lesion)


def test_tuning_shapes_are_told_apart():
    azimuths = np.arange(-90, 91, 10.0)
    curves = np.stack([np.tanh(azimuths / 20), np.exp(-(((azimuths - 30) / 15) ** 2)), 0 * azimuths], axis=1)
    table = tuning_shapes(curves[:, None] + np.random.default_rng(0).normal(0, 0.05, (19, 10, 3)), azimuths)
    assert table["shape"].tolist() == ["hemifield", "place", "untuned"] and table["best_azimuth_deg"][1] == 30


def test_decoding_cannot_profit_from_knowing_the_recording():
    rng = np.random.default_rng(0)
    recordings, azimuths = np.repeat(np.arange(60), 10), rng.uniform(-90, 90, 600)
    scores = decoding_scores(
        np.column_stack([np.eye(60)[recordings], azimuths]), azimuths, np.array(list("ab"))[recordings % 2], recordings
    )
    assert scores["azimuth_error_deg"] < 1 and scores["category_accuracy"] < 0.62


def test_a_trained_networks_branches_part(one_network):
    decoded = ew.decode(one_network, scenes=300).set_index("layer")
    assert decoded.loc["where3", "azimuth_error_deg"] < decoded.loc["what", "azimuth_error_deg"]
    assert (ew.tuning(one_network, repeats=4).query("layer == 'where3'")["shape"] != "untuned").mean() > 0.5


@pytest.mark.parametrize("size", [0, 1, 30.5, "30", 10**9])
def test_looking_inside_has_limits_of_size(size):
    with pytest.raises(ew.InputError, match="repeats must be a whole number from 2 to 500"):
        ew.tuning("reference", repeats=size)
    with pytest.raises(ew.InputError, match="scenes must be a whole number from 20 to 10,000"):
        ew.decode("reference", scenes=size)


def test_decoding_needs_a_recording_for_each_fold():
    recordings = np.arange(40) % 4
    with pytest.raises(ew.InputError, match="needs 5 recordings or more, but played 4"):
        decoding_scores(np.eye(40), np.arange(40.0), recordings % 2, recordings)
