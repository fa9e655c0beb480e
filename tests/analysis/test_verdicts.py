import runpy

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from conftest import ROOT

import earwitness as ew
from earwitness import stats
from earwitness._io.files import shipped
from earwitness.analysis.inference import Sample

CALIBRATION = runpy.run_path(str(ROOT / "analyses/calibration.py"))
as_table = CALIBRATION["as_table"]


def sample(mean, sd, n):
    return Sample(mean, sd**2, sd**2 / n, n - 1, n)


def test_atypical_is_an_effect_size_whose_interval_lies_beyond_one():
    people, model = sample(0, 2, 12), sample(np.linspace(-9, 9, 181), 0.3, 5)
    _, low, high = stats.effect_size(people, model)
    assert (stats.atypical_test(people, model).atypical == ((low > 1) | (high < -1))).all()
    exact = stats.atypical_test(people, Sample.of(4, 0))
    assert exact.p == pytest.approx(2 * scipy.stats.nct.sf(2 * 12**0.5, 11, 12**0.5))


def test_a_floor_must_be_cleared_too_and_a_given_margin_decides_alone():
    people, model = sample(0, 2, 30), sample(3.6, 0.3, 5)
    assert stats.compare_effects(people, model)["verdict"] == "atypical"
    assert stats.compare_effects(people, model, margin_floor=3)["verdict"] == "inconclusive"
    assert stats.compare_effects(people, model, margin=3)["verdict"] == "inconclusive"
    assert stats.compare_effects(people, sample(1.5, 0.3, 5), margin=0.5)["verdict"] == "atypical"
    assert stats.compare_effects(people, [3.6])["verdict"] == "inconclusive"


def test_a_different_model_stays_atypical_if_a_correction_undoes_that():
    row = stats.compare_effects(sample(0, 4.8, 11), sample(13.9, 2.6, 5), margin_floor=2)
    assert (row["verdict"], stats.verdict(10 * row["p"], False, row["atypical"])) == ("different", "atypical")


def test_an_effect_between_independent_groups_can_be_atypical():
    people = Sample.combine([1, -1], [sample(5, 0.8, 30), sample(2, 0.6, 40)])
    verdicts = [stats.compare_effects(people, sample(mean, 0.1, 5))["verdict"] for mean in (3, 4, 4.8, 9)]
    assert verdicts == ["equivalent", "inconclusive", "atypical", "different"]


def test_where_people_do_not_vary_the_floor_decides():
    models = [[0, 0.01, 0], Sample.of(0.03, 0.0003, 10), [1, 1, 1]]
    rows = [stats.compare_effects([0] * 8, each, margin_floor=0.05) for each in models]
    assert [(row["verdict"], row["atypical"]) for row in rows] == [
        ("equivalent", False),
        ("inconclusive", False),
        ("different", True),
    ]


def test_the_misses_of_the_reference_with_concurrent_sources_are_named():
    people = pd.read_csv(shipped("human_data", "concurrency", "measures.csv"), dtype={"condition": str})
    people = people.query("measure in ['hit_share', 'false_mark_share']")
    means, sds = {"1": 1, "2": 0.985, "3": 0.771, "13": 0.3535}, {"1": 0, "2": 0.012, "3": 0.046, "13": 0.043}
    hits = ew.crossed(listener=range(-2, 3), measure=["hit_share"], cell=[""], condition=list(means))
    hits["value"] = hits["condition"].map(means) + hits["condition"].map(sds) * hits["listener"] / 2.5**0.5
    tests = stats.condition_tests(people, hits).set_index("condition")
    assert tests.index[tests["miss"]].tolist() == ["2"] and tests.index[tests["possible_miss"]].tolist() == ["13"]


def test_a_miss_is_welchs_test_with_holms_correction_on_the_listeners_that_each_condition_has():
    rng = np.random.default_rng(0)
    people, model = rng.normal(0, [3, 1, 1], (12, 3)), rng.normal([6, 0, 0], 0.3, (5, 3))
    tests = stats.condition_tests(as_table(people)[3:].drop(index=4), as_table(model))
    assert tests["miss_p"][0] == pytest.approx(
        3 * scipy.stats.ttest_ind(people[1:, 0], model[:, 0], equal_var=False)[1]
    )
    assert tests["miss"].tolist() == [True, False, False]


def test_a_negligible_difference_is_no_miss_however_many_listen():
    people = as_table(np.random.default_rng(0).normal(size=(2000, 3)))
    model = as_table(np.array([[0.3, 0.0, 0.8]]))
    tests = stats.condition_tests(people, model, [0, 0, 0])
    assert tests["miss_p"][0] < 1e-9 and tests["miss"].tolist() == [False, False, True]
    assert not stats.condition_tests(people, model, [0, 0, 0], margin_floor=1)["miss"].any()
    assert not stats.condition_tests(people, model, [0, 0, 1])["miss"].any()
    assert not stats.condition_tests(people, model)["miss"].any()
    with pytest.raises(ew.InputError, match="one for each row"):
        stats.condition_tests(people, model, [0])


def test_people_who_never_vary_need_a_floor_to_be_missed():
    people, model = as_table(np.ones((3, 2))), as_table(np.array([[0.99, 0.5]] * 2))
    assert not stats.condition_tests(people, model)["miss"].any()
    assert stats.condition_tests(people, model, margin_floor={"": 0.05})["miss"].tolist() == [False, True]


def test_a_model_with_peoples_mean_rarely_misses_at_ceiling():
    assert CALIBRATION["misses"]("up to ceiling", 8, 5, 200, np.random.default_rng(0))["false_miss"] <= 0.05


def test_the_band_is_narrow_where_most_listeners_are_at_ceiling(case):
    case(5)
    band = stats.difference_band(pd.read_csv("people.csv"), pd.read_csv("model.csv"))
    assert (band["band_high"] - band["difference"]).between(0.01, 0.1).all()


def test_networks_that_tie_where_people_are_at_ceiling_leave_the_rest_of_the_band_alone():
    people = np.c_[np.ones(8), np.linspace(0.6, 0.8, 8)]
    band = stats.difference_band(as_table(people), as_table(np.array([[1, 0.7], [1, 0.71], [0.99, 0.69]])))
    assert np.isnan(band["band_high"][0]) and band["band_high"][1] < 0.1


def test_intervals_of_thresholds_cover_on_staircases(case, capsys):
    case(18)
    runpy.run_path("coverage.py")
    assert 0.93 <= float(capsys.readouterr().out) <= 0.97


def test_an_interval_reaches_past_the_levels_tried_where_the_data_set_no_bound():
    fit = stats.fit_psychometric(np.repeat([1, 2, 3], 10), np.ones(30))
    assert fit.ci_low < fit.threshold == 0.75 and fit.ci_high < 1.5


def jackknifed(values):
    return Sample.jackknifed(values.mean(), (values.sum() - values) / (len(values) - 1))


def test_the_jackknife_of_one_listeners_mean_is_students_test():
    errors = np.random.default_rng(0).normal(1, 2, 11)
    ours, theirs = stats.within_listener_test(jackknifed(errors)), scipy.stats.ttest_1samp(errors, 0)
    assert (ours.p, ours.ci_low, ours.ci_high) == pytest.approx((theirs.pvalue, *theirs.confidence_interval()))


def test_a_listener_with_no_errors_is_not_taken_as_exact():
    assert np.isnan(stats.within_listener_test(jackknifed(np.ones(11))).p)
    assert stats.within_listener_test(jackknifed(np.ones(11)), 1 / 30).ci_low == pytest.approx(
        0.025 ** (1 / 30), abs=0.01
    )


def test_a_model_gets_a_verdict_against_one_listener_only_with_a_margin():
    errors = np.random.default_rng(0).normal(5, 1, 11)

    def row(mean, margin):
        return stats.compare_with_listener(jackknifed(errors), mean + np.array([-0.1, 0, 0.1]), margin)

    verdicts = [row(*each)["verdict"] for each in [(5, 2), (7, 2), (50, 2), (50, None)]]
    assert verdicts == ["equivalent", "inconclusive", "atypical", "no verdict"]
    welch = scipy.stats.ttest_ind([6.9, 7, 7.1], errors, equal_var=False)
    assert row(7, None)[["ci_low", "ci_high"]].tolist() == pytest.approx(welch.confidence_interval())
    assert list(row(7, 2).index) == list(stats.compare_effects([1, 2], [1, 2]).index)


def test_an_interaction_is_a_difference_of_differences_paired_by_seed():
    table = ew.crossed(a=["x", "y"], b=["p", "q", "r"], c=[0, 1], seed=range(4), experiment=["e"], measure=["m"])
    table["value"] = np.random.default_rng(0).normal(0, 0.1, 48) + 3 * ((table["a"] == "y") & (table["b"] == "r"))
    effects = stats.factor_effects(table, ["a", "b", "c"])
    assert effects["factor"].tolist() == ["a", "b", "b", "c", "a × b", "a × b", "a × c", "b × c", "b × c"]
    assert effects["difference"][4:].tolist() == pytest.approx([0, 3, 0, 0, 0], abs=0.2)
    means, row = table.pivot_table("value", "seed", ["a", "b"]), effects.iloc[5]
    paired = scipy.stats.ttest_rel(means["y", "r"] - means["x", "r"], means["y", "p"] - means["x", "p"])
    assert (row["level"], row["baseline"], row["p_unadjusted"]) == ("y × r", "x × p", pytest.approx(paired.pvalue))
    assert (row["baseline_mean"], row["level_mean"]) == pytest.approx((0, 3), abs=0.2)
