"""The readers of the studies on the sphere, against the figures that their data are known to give."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import earwitness as ew
from earwitness import stats
from earwitness.acoustics.public_heads import HUTUBS, PUBLIC_HEADS, SONICOM
from earwitness.experiments.battery import SPHERE, load_experiment
from earwitness.studies import axd, riedel2025_sphere, saddler2024
from earwitness.studies.catalogue import find_datasets
from earwitness.studies.published import published_responses, rebuild_human_data

OVERALL = ["great_circle_error", "lateral_rms", "polar_rms", "quadrant_errors", "front_back_confusions"]
PERCENT = {"quadrant_errors": 100, "front_back_confusions": 100}


def published(name):
    return list(published_responses(load_experiment(name)))


def assert_figures(name, listeners, measures, known, cell=""):
    """Each measure's mean and SD, which are known to one decimal (the gain to two), rounded from one more."""
    wide = published(name)[0].wide
    for measure, figures in zip(measures, known, strict=True):
        values = wide[measure, cell, "all"].dropna() * PERCENT.get(measure, 1)
        assert len(values) == listeners
        assert (values.mean(), values.std()) == pytest.approx(figures, abs=0.0055 if "gain" in measure else 0.055)


@pytest.mark.parametrize(
    ("cell", "known"),
    [
        ("still, open ears", [(6.6, 4.1), (2.7, 2.0), (13.5, 6.9), (0.3, 1.3), (3.3, 4.3), (0.92, 0.12)]),
        ("still, own BRIRs", [(19.5, 13.0), (5.8, 2.1), (21.9, 7.0), (7.8, 11.6), (12.9, 12.3), (0.69, 0.23)]),
        ("still, KU100", [(26.4, 8.9), (7.3, 2.3), (27.6, 6.3), (10.0, 6.7), (16.9, 7.2), (0.56, 0.21)]),
        ("moving, open ears", [(3.7, 1.9), (2.6, 1.6), (4.3, 2.3), (0, 0), (0, 0), (0.99, 0.05)]),
        ("moving, KU100", [(11.2, 4.1), (6.4, 2.9), (16.6, 4.0), (0, 0), (0.2, 0.7), (0.72, 0.12)]),
    ],
)
def test_riedel_figures_on_the_sphere(cell, known):
    assert_figures("head_movement", 16, [*OVERALL, "elevation_gain"], known, cell)


def test_a_pointer_held_aside_is_followed_to_the_loudspeaker_that_it_aims_at():
    place, loudspeaker = np.array([0.4, 0.2, 1.0]), np.array([0, 1.75, 2.22])  # to the left, and above
    x, y, z, w = Rotation.align_vectors([loudspeaker - place], [[1, 0, 0]])[0].as_quat()
    answer = riedel2025_sphere.pointed_at(np.array([[0, 0, 0, 0, *place, y, z, x, w]]))
    assert (answer.azimuth_deg[0], answer.elevation_deg[0]) == pytest.approx((-90, 30.2), abs=0.05)


def test_axd_figures():
    known = [(29.7, 6.1), (9.4, 2.5), (33.3, 6.0), (11.0, 7.0), (0.46, 0.16)]
    assert_figures("own_ears", 12, [*OVERALL[:4], "elevation_gain"], known)
    (people,) = published("own_ears")
    assert {f"sonicom_{each}" for each in people.wide.index} == set(SONICOM)
    assert "fetch" not in people.origin and "a model transcribed" in people.origin["note"]


def test_axd_trials_are_the_experiments_and_must_give_the_authors_figures(shared, tmp_path):
    folder = shutil.copytree(shared / "human/axd", tmp_path / "axd", copy_function=shutil.copyfile)
    table = axd.reported(folder) * [1, 1, 100]
    assert (len(table), *table.agg(["mean", "std"]).round(1).T.to_numpy().tolist()) == (
        (33, [12.7, 5.2], [33.8, 6.2], [15.1, 10.6])
    )
    trials = axd.own_ears_trials(folder)
    targets = set(zip(trials["target_azimuth"], trials["target_elevation"], strict=True))
    assert len(trials) == 2178 and targets == set(axd.own_ears.TARGETS) and len(targets) == 33
    file = folder / "own_heads_trials_transcribed.csv"
    pd.read_csv(file).drop(index=range(5)).to_csv(file, index=False)
    with pytest.raises(ew.InputError, match="do not give the figures"):
        axd.own_ears_trials(folder)


def test_llado_figures_in_the_median_plane():
    assert_figures("median_plane", 15, ["quadrant_errors", "polar_rms"], [(4.7, 10.6), (28.1, 4.6)])


def test_hofman_figures():
    measures = ["elevation_gain", "mean_azimuth_error"]
    assert_figures("new_ears", 4, measures, [(1.04, 0.09), (3.7, 2.1)], "own ears")
    assert_figures("new_ears", 4, measures, [(0.12, 0.05), (5.4, 2.1)], "moulds")


def test_elevation_in_noise():
    assert published("noise")[0].wide["elevation_error"].mean().round(1).tolist() == [15.1, 13.8, 12.0, 10.7, 9.3]


def test_the_outside_models_curves_lie_at_peoples_conditions(shared):
    """Its file repeats people's means, so ours must be the same under the names that we give its curves."""
    table = pd.read_csv(shared / "peers/phaselocknet_elevation_curves.csv").query("measure != 'deg_err'")
    table = table[table["model"] == saddler2024.BEST_PEER]
    for name in ("new_ears", "spectral_bands", "spectral_smoothing", "noise"):
        people, peer = published(name)
        theirs = table[table["experiment"] == name.replace("spectral_bands", "median_plane_bands")]
        ours = peer.measures[~peer.measures["measure"].isin(["error", "relative_effect"])]
        keys = ours.replace({"localisation_error": "percent_discriminated"})[["measure", "cell", "condition"]]
        repeated = [people.wide[key].mean() for key in keys.itertuples(index=False, name=None)]
        assert repeated == pytest.approx(theirs["human"].tolist(), abs=0.001)
        assert ours["value"].tolist() == pytest.approx(theirs["model_value"].tolist(), abs=0.001)


@pytest.mark.parametrize(
    ("name", "measures", "best"),
    [
        ("spectral_bands", ["percent_correct"], [0.92, 0.38]),
        ("new_ears", ["azimuth_error", "elevation_error"], [0.76, 0.19]),
        ("noise", ["elevation_error"], [0.99, 0.13]),
        ("spectral_smoothing", ["relative_effect"], [0.99]),
    ],
)
def test_the_outside_models_score_on_elevation_as_published(shared, name, measures, best):
    people = published(name)[0].measures.query("measure in @measures")
    scores = pd.DataFrame(
        stats.profile_similarity(people, curves[curves["experiment"] == name].assign(listener="peer"))
        for network in ("IHC1000", "IHC3000", saddler2024.BEST_PEER)
        for curves in [saddler2024.peer_curves(shared / "peers", network)]
    )
    assert scores.loc[scores["nrmse"].idxmin(), ["r", "nrmse"]].tolist()[: len(best)] == pytest.approx(best, abs=0.006)


@pytest.mark.parametrize("name", ["minimum_audible_angle", "itd_threshold"])
def test_the_outside_models_criterion_is_said(name):
    assert "70.7%" in published(name)[1].caveats[0]


def test_fetching_heads_gives_every_head_that_has_a_name():
    files = set(pd.concat(each.files for each in find_datasets("heads"))["path"])
    assert {path for path in files if path.endswith(".sofa")} == {
        "heads/" + file.removesuffix(":mirrored") for file in PUBLIC_HEADS.values()
    }
    assert (len(HUTUBS), len(SONICOM)) == (24, 12)


def test_summaries_are_rebuilt_without_the_study_that_cannot_be_fetched(shared, tmp_path, monkeypatch):
    monkeypatch.setattr("earwitness.studies.published.all_studies", lambda: [axd.STUDY, saddler2024.STUDY])
    ew.fetch_data("saddler2024", shared / "human/saddler2024")
    rebuilt = {path.name for path in rebuild_human_data(tmp_path / "out").iterdir()}
    assert rebuilt & set(SPHERE) == {"new_ears", "spectral_bands", "spectral_smoothing"}
