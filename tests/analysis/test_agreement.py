import numpy as np
import pandas as pd
import pytest

import earwitness as ew
from earwitness import stats


def votes(counts, sounds=400):
    table = ew.crossed(item=range(sounds), target_category=["a"], response_category=list("abc"))
    return table.assign(weight=np.tile(counts, sounds))


def answers(*networks, sounds=400):
    table = ew.crossed(listener=range(len(networks)), item=range(sounds), target_category=["a"])
    return table.assign(response_category=np.concatenate([np.resize(list(each), sounds) for each in networks]))


def test_a_listener_is_never_paired_with_themselves_whether_votes_are_counts_or_shares():
    row = stats.agreement_test(votes([6, 3, 1]), answers("ab"))
    assert (row["human_effect"], row["model_effect"]) == pytest.approx(((6 * 5 + 3 * 2) / 90, 0.45))
    pd.testing.assert_series_equal(stats.agreement_test(votes([0.6, 0.3, 0.1]), answers("ab"), raters=10), row)
    assert list(row.index) == list(stats.compare_effects([1, 2], [1, 2]).index)
    with pytest.raises(ew.InputError, match="raters"):
        stats.agreement_test(votes([0.6, 0.3, 0.1]), answers("ab"))


def test_copies_of_a_network_add_no_evidence_and_networks_that_differ_widen_the_interval():
    people = votes([60, 30, 10])
    one, copies, unlike = (stats.agreement_test(people, answers(*each)) for each in (["ab"], ["ab"] * 5, "ab"))
    assert (one["ci_low"], one["verdict"]) == (pytest.approx(copies["ci_low"]), "equivalent")
    assert (unlike["difference"], unlike["verdict"]) == (pytest.approx(one["difference"]), "inconclusive")


def test_confusions_are_judged_apart_from_accuracy():
    people = votes([80, 19, 1])
    assert stats.confusion_test(people, answers("b" * 19 + "c"))["verdict"] == "equivalent"
    elsewhere = stats.confusion_test(people, answers("aaaac"))
    assert (elsewhere["model_effect"], elsewhere["verdict"]) == (pytest.approx(1 / 20), "atypical")
    faultless = stats.confusion_test(people, answers("a"))
    assert faultless["verdict"] == "no verdict" and "over 0 sounds" in faultless["note"]


def crowd(accuracies, sounds=400):
    rng = np.random.default_rng(0)
    trials = ew.crossed(8, listener=range(len(accuracies)), target_category=["a"], weight=[1])
    right = rng.random(len(trials)) < np.asarray(accuracies)[trials["listener"]]
    return trials.assign(item=rng.integers(sounds, size=len(trials)), response_category=np.where(right, "a", "b"))


@pytest.mark.parametrize(("accuracies", "sd"), [([0.7, 0.7], 0), ([0.5, 0.9], 0.2)])
def test_the_sd_of_workers_is_that_of_their_true_accuracies(accuracies, sd):
    trials = crowd(accuracies * 1500)  # chance alone gives their scores an SD of 0.16
    row = stats.accuracy_test(trials, answers("a" * 7 + "b" * 3), stats.listener_summary(trials))
    assert row["human_sd"] == pytest.approx(sd, abs=0.035) and row["margin"] <= max(sd, 0.05)
    assert row["verdict"] == "equivalent"


def test_each_worker_is_set_against_the_model_on_the_same_clips():
    trials = crowd([0.5, 0.9] * 500)
    trials = trials[(trials["item"] % 2 == 0) | (trials["listener"] < 100)]
    summary = stats.listener_summary(trials)
    paired = (trials["item"] % 2 == 0).mean() - (trials["response_category"] == "a").mean()
    assert stats.accuracy_test(trials, answers("ab"), summary)["difference"] == pytest.approx(paired)
    verdicts = [stats.accuracy_test(trials, answers(each), summary)["verdict"] for each in ("a", "b")]
    assert verdicts == ["atypical", "different"]
