"""The experiments on the sphere, sat by listeners whose answers are known, and by `template`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import earwitness as ew
from earwitness.experiments import head_movement, new_ears
from earwitness.experiments.battery import SPHERE, load_experiment
from earwitness.experiments.experiment import Context
from earwitness.probing.runner import make_sheet, prepare
from earwitness.tasks.answer import Block
from earwitness.tasks.measures import by_listener
from earwitness.trials.responses import answered

RECORDED = ["head_movement", "new_ears"]


class Oracle(ew.Listener):
    """It is told each scene in place of hearing it."""

    abilities = frozenset({"azimuth", "elevation"})

    def hear(self, audio, seeds):
        raise NotImplementedError


@pytest.fixture
def told(monkeypatch):
    """The measures of one who answers `rule(scene, azimuth, elevation)`. No head is heard, so none is needed."""
    for module in (head_movement, new_ears):
        monkeypatch.setattr(module, "require", lambda *heads: None)
    monkeypatch.setattr("earwitness.experiments.own_ears.are_fetched", lambda *heads: True)

    def sit(name, rule):
        experiment = load_experiment(name)
        session = prepare(experiment, Context(scale=0.01))
        heard = [rule(each, each.sources[0].azimuth_deg, each.sources[0].elevation_deg) for each in session.scenes]
        azimuth, elevation = np.array(heard, float).T
        block = Block(Oracle(), session.sheet, [ew.Percept(azimuth, elevation_deg=elevation)], float, None)
        answers = {"response_azimuth": experiment.answers["response_azimuth"].decide(block)}
        measures = by_listener(experiment.measure(answered(experiment, session.sheet, answers, "oracle"))).iloc[0]
        contrasts = {
            each.name: sum(term.weight * measures[term.measure, term.cell, term.condition] for term in each.terms)
            for each in experiment.contrasts
        }
        return measures.sort_index(), contrasts

    return sit


@pytest.mark.parametrize("name", SPHERE)
def test_a_faultless_listener_makes_no_errors(told, name):
    measures, contrasts = told(name, lambda scene, *direction: direction)
    assert measures[list(load_experiment(name).error_measures)].abs().max() < 1e-3
    assert list(contrasts.values()) == pytest.approx([0] * len(contrasts), abs=1e-3)


def test_own_ears_averages_over_the_heads(told):
    def rule(scene, azimuth, elevation):
        """Through one head of the twelve, every sound is turned half round the axis through the ears."""
        return (180 - azimuth, -elevation) if scene.heard_through == "sonicom_P0003" else (azimuth, elevation)

    assert told("own_ears", rule)[1] == pytest.approx({"lateral_rms": 0, "polar_rms": 0, "quadrant_errors": 1 / 12})


def test_the_median_plane_is_scored_as_its_authors_do(told):
    # From overhead, 4 of the 11 scored targets lie beyond 90°, and the others at 0° and twice at 30°, 60° and 90°.
    measures, contrasts = told("median_plane", lambda *_: (0, 90))
    assert contrasts == pytest.approx({"quadrant_errors": 4 / 11, "polar_rms": 60})
    assert len(measures["error"]) == 14 and measures["error", "", "-15"] == pytest.approx(105)
    floor = told("median_plane", lambda scene, azimuth, elevation: (azimuth, max(elevation, -40)))[1]["polar_rms"]
    assert f"{floor:.1f}°" in load_experiment("median_plane").assumptions[1]


def test_head_movement_sets_each_contrast_on_its_own_conditions(told):
    def rule(scene, azimuth, elevation):
        is_lost = scene.heard_through != scene.ears and not scene.head_turn_deg
        return (180 - azimuth, elevation) if is_lost else (azimuth, elevation)

    measures, contrasts = told("head_movement", rule)
    errors = measures["error_by_condition", ""]
    assert contrasts["movement_benefit"] == 1 and contrasts["foreign_ears_cost"] == errors["still, KU100"] > 60
    assert errors.drop("still, KU100").tolist() == pytest.approx([0, 0, 0], abs=1e-6)


def test_new_ears_finds_a_known_gain_and_shift_whether_heard_in_front_or_behind(told):
    def rule(scene, azimuth, elevation):
        return (azimuth, elevation) if scene.heard_through == scene.ears else (180 - (azimuth + 10), elevation / 2)

    measures, contrasts = told("new_ears", rule)
    assert contrasts == pytest.approx({"moulds_gain_loss": 0.5, "moulds_azimuth_cost": 10}, abs=0.01)
    first_column = [measures["elevation_error", "moulds", place] for place in "0123"]
    assert first_column == pytest.approx([10, 3.33, 3.33, 10], abs=0.02)


def test_new_ears_scores_the_mean_answer_as_peoples_data_do():
    trials = ew.crossed(listener=["a"], cell=["moulds"], target_azimuth=[20], target_elevation=[20], miss=[-9, 11])
    trials = trials.assign(response_azimuth=20 + trials["miss"], response_elevation=20)
    assert new_ears.EXPERIMENT.measure(trials).set_index("measure")["value"]["mean_azimuth_error"] == 1


def test_spectral_bands_finds_the_band_that_a_listener_needs(told):
    def rule(scene, *direction):
        return direction if scene.sources[0].sound.low_hz < 9000 < scene.sources[0].sound.high_hz else (0, 0)

    share = told("spectral_bands", rule)[0]["percent_correct"]
    assert share[share == 100].index.tolist() == [
        *(("high-pass", khz) for khz in ("3.8", "5.8", "7.5")),
        *(("low-pass", khz) for khz in ("10.3", "12", "14.5", "16")),
    ]
    assert share[share < 100].tolist() == pytest.approx([100 / 9] * 6)


def test_spectral_smoothing_keeps_the_error_and_its_shape(told):
    measures, _ = told("spectral_smoothing", lambda scene, azimuth, _: (azimuth, 256 / int(scene.head.split("=")[1])))
    kept = ["8", "16", "256"]
    assert measures["localisation_error", ""][kept].tolist() == pytest.approx([32, 16, 1])
    assert measures["relative_effect", ""][kept].tolist() == pytest.approx([1, 15 / 31, 0])


def test_different_tasks_are_compared_by_r_alone():
    result = ew.compare(["template", "template+no_ild"], experiments="spectral_smoothing", probing={"scale": 0.03})
    scores = result.scorecard.set_index("model")
    assert scores.loc[["template", "phaselocknet"], "r"].notna().all() and scores["nrmse"].isna().all()
    assert "nrmse" not in set(result.lesion_effects["measure"]) and result.conditions.empty
    drawn = result.curves.groupby("measure")["observer"].agg(set)
    assert drawn["percent_discriminated"] == {"human"} and "human" not in drawn["localisation_error"]


def test_the_room_is_as_clear_as_the_studys():
    energy = (head_movement.ROOM.impulse_responses(ew.load_head(), np.array([0, 90, 180]), 0, 16_000) ** 2).sum((0, 1))
    assert 10 * np.log10(energy[:816].sum() / energy[816:].sum()) == pytest.approx(20, abs=2)


def test_without_the_heads_each_model_is_told_what_it_sat():
    template = ew.load_model("template")
    another = replace(template, name="another", description="a user's function")
    heard = ew.probe([template, another, "duplex"], ["own_ears", *RECORDED], scale=0.03)
    said = {(each.name, each.experiment.name): each.skipped or " ".join(each.caveats) for each in heard.responses}
    assert "one head stood for" in said["template", "own_ears"] and "lateral angle" in said["duplex", "own_ears"]
    for name, command in zip(RECORDED, ["data fetch sonicom fhk_ku100`", "data fetch sonicom`"], strict=True):
        assert "recorded" in said["template", name] and "recorded" not in said["another", name]
        assert command in said["template", name] and command in said["another", name]
        assert said["duplex", name] == "it reports no elevation"


def test_template_gains_from_its_own_ears_and_from_a_turn():
    effects = ew.compare("template", experiments=RECORDED).contrasts.query("model == 'template'").set_index("contrast")
    assert (effects.loc[["foreign_ears_cost", "movement_benefit", "moulds_gain_loss"], "model_ci_low"] > 0).all()


@pytest.mark.parametrize("name", RECORDED)
def test_the_recorded_trials_are_what_template_answers(all_fetched, name, monkeypatch):
    """A few trials of every condition are played again."""
    experiment = load_experiment(name)
    recorded = ew.load_probe(ROOT / "model_runs/template/recorded").only(name).responses[0].trials
    sheet = make_sheet(experiment, Context())
    pd.testing.assert_frame_equal(recorded[sheet.columns], sheet, check_dtype=False)
    session = prepare(experiment, Context())
    some = sheet.index[sheet["ears"] == sheet["ears"][0]][::11]
    few = replace(session, sheet=sheet.loc[some], scenes=[session.scenes[n] for n in some], seeds=session.seeds[some])
    monkeypatch.setattr("earwitness.probing.runner.prepare", lambda *_: few)
    answers = ["response_azimuth", "response_elevation"]
    fresh = ew.probe("template", name).responses[0].trials[answers].to_numpy()
    # Another processor rounds differently, which can tip an answer that was all but tied.
    assert np.isclose(fresh, recorded.loc[some, answers]).all(axis=1).mean() > 0.93
