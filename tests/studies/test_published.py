"""The readers against the figures that the studies' data are known to give."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

from earwitness import stats
from earwitness.experiments.battery import CLASSICS, load_experiment
from earwitness.studies import llado2022, natsound165, piczak2015, riedel2025, saddler2024
from earwitness.studies.published import published_responses, rebuild_human_data


def published_people(name):
    return next(published_responses(load_experiment(name)))


def means(experiment):
    return published_people(experiment).measures.groupby(["measure", "condition"], sort=False)["value"].mean()


def test_the_shipped_summaries_are_what_the_readers_compute(shared, tmp_path):
    rebuilt = rebuild_human_data(tmp_path / "rebuilt", shared)
    files = sorted(path.relative_to(rebuilt) for path in rebuilt.rglob("*.*"))
    assert files == sorted(
        p.relative_to(ROOT / "human_data") for p in (ROOT / "human_data").rglob("*.*") if p.suffix != ".md"
    )
    assert all((rebuilt / file).read_bytes() == (ROOT / "human_data" / file).read_bytes() for file in files)


def test_llado_figures():
    figures = means("azimuth")
    assert figures["error"].tolist() == pytest.approx([0, 0.17, 0.67, 2.5, 3.5, 6, 4], abs=0.005)
    assert [figures[m, "all"] for m in ("front_error", "side_error", "side_error_unmirrored")] == pytest.approx(
        [0.33, 4.5, 4.61], abs=0.005
    )
    people = published_people("azimuth").measures
    each = people.query("condition == 'all'").pivot(index="listener", columns="measure", values="value")
    assert (each["side_error"] > each["front_error"]).sum() == len(each) == 15
    assert stats.noise_ceiling(people.query("measure == 'error'"))["nrmse"].mean() == pytest.approx(0.43, abs=0.01)


def test_riedel_figures():
    figures = means("concurrency")
    assert figures["hit_share"].tolist() == pytest.approx([1, 0.845, 0.797, 0.496], abs=0.0005)
    assert figures["false_marks"].tolist() == pytest.approx([0.1, 1.52, 1.77, 0.2])


def test_identification_figures():
    assert means("categories")["overall_agreement", "all"] == pytest.approx(0.920, abs=0.0005)
    assert means("esc")["overall_accuracy", "all"] == pytest.approx(0.9497, abs=0.00005)
    assert means("esc")["category_accuracy"].tolist() == pytest.approx([0.991, 0.987], abs=0.0005)


def test_trial_counts(shared):
    human = shared / "human"
    assert (len(llado2022.read(human / "llado2022")), len(llado2022.azimuth_trials(human / "llado2022"))) == (4860, 585)
    assert len(riedel2025.concurrency_trials(human / "riedel2025")) == 240
    majorities = natsound165.items(human / "natsound165").drop_duplicates("item")["target_category"].value_counts()
    assert majorities.to_dict() == {"speech": 17, "nature": 19, "music": 35, "human": 27, "urban": 67}


def test_esc_sheets(shared):
    trials = piczak2015.read(shared / "human").assign(correct=lambda table: table["target"] == table["response"])
    whole, held_out = (
        each.groupby("set")["correct"].agg(["mean", "size"]).to_numpy()
        for each in (trials, trials.query("split == 'eval'"))
    )
    assert whole == pytest.approx(np.array([[0.9573, 4687], [0.8132, 3939]]), abs=0.00005)
    assert held_out == pytest.approx(np.array([[0.9497, 954], [0.87, 300]]), abs=0.00005)


def test_the_outside_models_curves_score_as_published(shared):
    rows = []
    for network in ("IHC1000", "IHC3000", "IHC3000_delayed_integration"):
        curves = saddler2024.peer_curves(shared / "peers", network).assign(listener=network)
        for name in CLASSICS:
            people = published_people(name).measures
            people = people[people["measure"].isin(load_experiment(name).scored_measures)]
            rows.append(
                {
                    "network": network,
                    "experiment": name,
                    **stats.profile_similarity(people, curves[curves["experiment"] == name]),
                }
            )
    scores = pd.DataFrame(rows)
    overall = scores.groupby("network")[["r", "nrmse"]].mean()
    assert overall.to_numpy()[1:] == pytest.approx(np.array([[0.740, 0.463], [0.900, 0.482]]), abs=0.0006)
    best = scores.groupby("experiment", sort=False).agg({"r": "max", "nrmse": "min"})
    assert best["r"].tolist() == pytest.approx([0.98, 0.85, 0.97, 0.74, 0.91, 0.98], abs=0.006)
    assert best["nrmse"].tolist() == pytest.approx([1.14, 0.17, 0.15, 0.38, 0.31, 0.21], abs=0.006)
