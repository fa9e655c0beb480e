import numpy as np
import pandas as pd
import pytest
import scipy.stats
import soundfile
from lab import errors, simulated_trials

import earwitness as ew

QUICK = {"scale": 0.1}


def two_conditions(name="condition", levels=("open", "covered")):
    return pd.concat(
        [simulated_trials(seed=n, blur=1 + n).assign(**{name: level}) for n, level in enumerate(levels)],
        ignore_index=True,
    )


def contrast(result, name, model=""):
    return result.contrasts.set_index(["contrast", "model"]).loc[name, model]


def mean_errors(table, factor):
    response = 90 - (90 - table["response_azimuth"].abs()).abs()
    error = (response * np.sign(table["response_azimuth"]) - table["target_azimuth"]).abs()
    return error.groupby([table["listener"], table[factor]]).mean().unstack()


def test_a_column_called_condition_is_split_and_others_are_named():
    table = two_conditions().assign(block=lambda t: t.index % 3, hemifield=lambda t: np.sign(t["target_azimuth"]))
    result = ew.describe(table)
    assert (result["factors"], result["pooled_over"]) == ({"condition": ["covered", "open"]}, ["block", "hemifield"])
    assert result["conditions"][1]["side_error_deg"] == pytest.approx(errors(table.query("condition == 'open'"))[1])
    assert ew.describe(table, pool="condition", by="block")["factors"] == {"block": ["0", "1", "2"]}


def test_a_contrast_is_paired_where_listeners_repeat():
    table = two_conditions()
    row, each = (
        contrast(ew.compare(humans=table, contrasts="cost = mean_error of condition: covered - open"), "cost"),
        mean_errors(table, "condition"),
    )
    expected = scipy.stats.ttest_rel(each["covered"], each["open"])
    assert (row["t"], row["p_unadjusted"], row["verdict"]) == (
        pytest.approx(expected.statistic),
        pytest.approx(expected.pvalue),
        "different",
    )


def test_ids_that_recur_between_groups_are_different_people():
    table = two_conditions("group", ("young", "old"))
    row, each = (
        contrast(ew.compare(humans=table, contrasts="age = mean_error of group: old - young"), "age"),
        mean_errors(table, "group"),
    )
    assert ew.describe(table)["listeners"] == 16 and ew.describe(table, within="group")["listeners"] == 8
    assert row["p_unadjusted"] == pytest.approx(
        scipy.stats.ttest_ind(each["old"], each["young"], equal_var=False).pvalue
    )


def test_a_sound_level_or_a_sound_file_is_a_factor_like_any_other():
    table = two_conditions("level", (40, 70))
    assert ew.describe(table, by="level")["factors"] == {"level": ["40", "70"]}
    assert contrast(ew.compare(humans=table, contrasts="slope level"), "slope level")["human_effect"] > 0
    assert list(ew.describe(two_conditions("wav", ("a.wav", "b.wav")), by="wav")["factors"]) == ["wav"]


def test_slopes_and_negative_levels():
    table = two_conditions("snr", (0, -6, -12))
    result, each = (
        ew.compare(
            humans=table,
            contrasts=["a = mean_error of slope snr", "b = mean_error of snr: -12 - -6", "slope eccentricity"],
        ),
        mean_errors(table, "snr"),
    )
    assert contrast(result, "a")["human_effect"] == pytest.approx(np.polyfit(each.columns, each.mean(), 1)[0])
    assert contrast(result, "b")["human_effect"] == pytest.approx((each[-12] - each[-6]).mean())
    assert contrast(result, "slope eccentricity [snr=0]")["human_effect"] > 0


def test_responses_like_peoples_are_equivalent_and_worse_ones_different():
    people = simulated_trials(30)
    verdicts = [
        ew.compare(humans=people, responses=simulated_trials(10, 40, seed=1, blur=blur)).scorecard.set_index("model")[
            "verdict"
        ]
        for blur in (1, 4)
    ]
    assert [each["responses"] for each in verdicts] == ["equivalent", "different"]
    assert verdicts[0]["always_ahead"] == "different"


def test_the_order_of_rows_and_the_mirror_image_change_nothing():
    people, model = simulated_trials(), simulated_trials(1, 30, seed=1)
    changed = [
        each.sample(frac=1, random_state=0).assign(**-each[["target_azimuth", "response_azimuth"]])
        for each in (people, model)
    ]
    first, second = (
        ew.compare(humans=h, responses=m).contrasts.query("model == 'responses'") for h, m in [(people, model), changed]
    )
    pd.testing.assert_frame_equal(
        first[["human_effect", "model_effect", "p"]], second[["human_effect", "model_effect", "p"]]
    )
    assert first["ci_low"].tolist() == pytest.approx(second["ci_low"].tolist(), abs=0.3)


def test_conditions_with_the_same_audio_are_not_simulated(duplex):
    result = ew.compare(duplex, two_conditions(), probing=QUICK)
    assert set(result.contrasts.query("model == 'duplex'")["verdict"]) == {"not simulated"}
    assert result.scorecard.set_index("model").loc["duplex", "verdict"] == "not simulated"


def test_a_study_file_makes_conditions_differ(duplex, tmp_path):
    (tmp_path / "study.toml").write_text(
        '[stimulus]\nduration_s = 0.1\n[levels.condition.covered]\nmasker = "diffuse"\nsnr_db = -20\n'
    )
    result = ew.compare(
        duplex,
        two_conditions(),
        study=tmp_path / "study.toml",
        contrasts="cost = condition: covered - open",
        probing=QUICK,
    )
    assert contrast(result, "cost", "duplex")["model_effect"] > 10
    assert "not simulated" not in set(result.contrasts["verdict"])


def test_the_model_gets_the_same_targets_proportions_and_options(duplex):
    people = pd.DataFrame(
        {
            "listener": list("ab") * 12,
            "target": [-40, -40, 10, 10, 10, 10] * 4,
            "response": [-40, 10, 10, 10, 10, 70] * 4,
        }
    )
    trials = ew.compare(duplex, people, probing=QUICK).heard.trials
    assert trials["target_azimuth"].value_counts(normalize=True).to_dict() == pytest.approx({10: 2 / 3, -40: 1 / 3})
    assert (trials["response_azimuth"] == trials["target_azimuth"]).all()


def test_lateral_scoring_renders_targets_where_they_were(duplex):
    people = pd.DataFrame(
        {"target_az": [90, -90] * 3, "target_el": 60, "resp_az": [33.1, -28.2, 30.3, -31.4, 25.5, -36.6], "resp_el": 0}
    )
    trials = ew.compare(duplex, ew.read_trials(people, elevation="lateral"), probing=QUICK).heard.trials
    assert (
        trials["played_azimuth"].abs().eq(90).all()
        and (trials["response_azimuth"] - trials["target_azimuth"]).abs().max() < 8
    )


def choice_trials(choices, levels, spread):
    rng = np.random.default_rng(0)
    table = ew.crossed(60, listener=list("abcd"), level=levels, target_choice=choices)
    correct = rng.random(len(table)) < scipy.stats.norm.cdf(table["level"] / spread)
    return table.assign(response_choice=np.where(correct == (table["target_choice"] == choices[0]), *choices))


def test_a_model_sits_a_left_or_right_task_once_the_level_is_mapped(duplex):
    people = choice_trials(["left", "right"], [5, 10, 20, 40, 80], 40)
    assert np.exp(ew.describe(people)["log_threshold"]) == pytest.approx(40 * 0.545, rel=0.2)
    assert "study file" in ew.compare(duplex, people).scorecard["note"][0]
    result = ew.compare(
        duplex, people, study={"stimulus": {"high_hz": 1200}, "columns": {"itd_us": "level"}}, probing=QUICK
    )
    assert contrast(result, "share_correct", "duplex")[["model_effect", "verdict"]].tolist() == [1, "at floor"]


def test_a_model_sits_a_yes_or_no_task(duplex):
    study = {"stimulus": {"masker": "diffuse", "azimuth_deg": 40}, "columns": {"snr_db": "level"}}
    result = ew.compare(duplex, choice_trials(["yes", "no"], [5, 20], 10), study=study, probing=QUICK)
    assert contrast(result, "d_prime", "duplex")["model_effect"] > 2


def test_a_model_names_the_studys_own_sounds(tmp_path):
    for name, hertz in [("low", 200), ("high", 3000)]:
        soundfile.write(tmp_path / f"{name}.wav", np.sin(np.arange(4000) * hertz * 2 * np.pi / 8000) / 2, 8000)
    people = ew.crossed(6, listener=list("abc"), target_category=["low", "high"]).assign(
        wav=lambda t: t["target_category"] + ".wav"
    )
    people["response_category"] = people["target_category"].where(people.index % 5 > 0, "low")
    model = ew.make_model(
        lambda audio: np.abs(np.fft.rfft(audio[:, 0], 8000))[:, [200, 3000]], 8000, categories=["low", "high"]
    )
    result = ew.compare(model, people, study={"columns": {"sound": "wav"}}, probing=QUICK)
    assert (
        contrast(result, "accuracy", "model")["model_effect"] == 1
        and "always right" in result.identification["note"][0]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"contrasts": "condition: open - coverd"}, "subtract one level"),
        ({"contrasts": "slope condition"}, "numeric"),
        ({"by": "conditon"}, "did you mean 'condition'"),
        ({"study": {"stimulus": {"levl_db": 60}}}, "did you mean 'level_db'"),
        ({"study": {"levels": {"condition": {"shut": {}}}}}, "shut"),
        ({"study": {"stimulus": {"snr_db": 0}}}, "no masker"),
        ({"margins": {"front": 1}}, "front_error"),
    ],
)
def test_mistakes_in_a_design_are_named(options, message):
    with pytest.raises(ew.InputError, match=message):
        ew.compare(humans=two_conditions(), **options)


def test_responses_are_held_to_peoples_targets():
    people, model = simulated_trials(), simulated_trials(1, 10, seed=1)
    with pytest.raises(ew.InputError, match=r"lack targets that people had \(75, 90\)"):
        ew.compare(humans=people, responses=model.query("target_azimuth < 70"))
    trials = ew.compare(humans=people.query("target_azimuth < 70"), responses=model).heard.trials
    assert trials["target_azimuth"].max() == 60


def test_a_sheet_keeps_its_conditions_and_is_not_made_lateral_twice(tmp_path):
    people = two_conditions("experiment", ("one", "two")).assign(target_el=lambda t: 30 * (t.index % 2), resp_el=0)
    people, study = ew.read_trials(people, elevation="lateral"), {"levels": {"experiment": {"two": {"level_db": 50}}}}
    sheet = pd.read_csv(ew.stimuli(None, tmp_path / "out", humans=people, study=study, sampling_rate=8000, scale=0.05))
    answers = ew.read_trials(sheet.assign(response_azimuth=sheet["target_azimuth"] + 1), elevation="lateral")
    effects = ew.compare(humans=people, responses=answers, study=study).contrasts.query("model == 'responses'")
    assert effects.set_index("contrast").at["front_error [experiment=two]", "model_effect"] == pytest.approx(1)
