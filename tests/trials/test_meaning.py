"""What a table means is certain or declared. Each case in `tests/cases` stands for a kind of table."""

import hashlib
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lab import simulated_trials

import earwitness as ew
from earwitness import stats

approx = pytest.approx


def figures(described):
    found = {key.removesuffix("_deg"): value for key, value in described.items()}
    return found | ({"threshold": np.exp(found["log_threshold"])} if "log_threshold" in found else {})


SPEAKERS = dict(zip(range(1, 8), range(-90, 91, 30), strict=True))
CHOICES = {"trials": 480, "share_correct": 0.819}


@pytest.mark.parametrize(
    ("number", "file", "expected"),
    [
        (2, "words.csv", {"threshold": 36.8}),
        (3, "clean.csv", {"threshold": 68.4}),
        (15, "p1_itd.csv", {"share_correct": 0.74, "threshold": 45}),
        (16, "trials.csv", {"share_correct": 0.717, "threshold": 74.4}),
        (17, "cell_of_structs.mat", {"listeners": 3, "trials": 42, "mean_error": 4}),
        (17, "cells_of_vectors.mat", {"listeners": 3, "trials": 42, "mean_error": 4}),
        (23, "trials.csv", {"trials": 32, "mean_error": 12.5}),
        (34, "trials.csv", {"trials": 80, "mean_error": 4}),
        (35, "trials.csv", {"front_error": 6.4}),
        (42, "two_sheets.xlsx", {"trials": 480, "rows": 480}),
        (46, "choice_pm.csv", CHOICES),
        (46, "hrtf_average.csv", {"trials": 480}),
        (46, "masker_none.csv", {"trials": 480}),
        (46, "syllables.csv", {"trials": 480}),
        (47, "choice_dot.csv", CHOICES),
        (47, "choice_fj.csv", CHOICES),
        (47, "choice_updown.csv", CHOICES),
        (50, "v_mat.mat", {"listeners": 3, "trials": 60, "mean_error": 3.655}),
        (50, "v_long.mat", {"trials": 60}),
        (51, "pp_keys.csv", {"trials": 60}),
        (51, "r_table.txt", {"trials": 60}),
        (52, "level_fullwidth.csv", CHOICES),
    ],
)
def test_tables_that_need_no_option(case, number, file, expected):
    case(number)
    found = figures(ew.describe(file))
    assert {key: found[key] for key in expected} == approx(expected, rel=0.01)
    assert found["rows"] == found["trials"] + found["missed"] + sum(found["left_out"].values())
    assert ("threshold" in found) == ("level" in found["columns"])


@pytest.mark.parametrize(
    ("number", "file", "cause", "way_out", "expected"),
    [
        (2, "digits.csv", "mean yes and no", "--labels 1=yes,0=no", {"threshold": 36.8}),
        (6, "missed_response.csv", "loudspeaker numbers", {"layout": SPEAKERS, "missing": -1}, {"mean_error": 13.1}),
        (6, "missed_trial.csv", "loudspeaker numbers", {"layout": SPEAKERS, "missing": -1}, {"mean_error": 13.1}),
        (7, "trials.csv", "not among the targets", {"labels": "0=speech,1=music,2=nature"}, {"accuracy": 0.75}),
        (8, "data", "'ID' could name", "--column listener=source_file", {"listeners": 2}),
        (14, "trials.csv", "was right", "--column correct=correct", {"share_correct": 0.717, "threshold": 74.4}),
        (21, "trials.csv", "comma", "--comma list", {"mean_error": 7.5, "mean_hit_share": 0.75}),
        (31, "trials.csv", "go/no-go", "--go space", {"trials": 80, "share_correct": 0.6, "d_prime": 0.48}),
        (32, "trials.csv", "span -90 to 90", "--slider 0=-90,100=90", {"mean_error": approx(0, abs=0.5)}),
        (
            33,
            "tallies.csv",
            "counts",
            "--column count=count",
            {"trials": 1000, "share_correct": 0.692, "threshold": 49.4},
        ),
        (33, "blocks.csv", "counts", "--column correct=n_correct --column out_of=n_total", {"threshold": 49.4}),
        (48, "ids.csv", "how it is written", "--ids exact", {"listeners": 4}),
    ],
)
def test_a_refusal_gives_a_way_out_to_the_right_result(case, cli, number, file, cause, way_out, expected):
    case(number)
    status, _, message = cli("describe", file)
    assert status == 2 and cause in message
    if isinstance(way_out, str):
        assert way_out in message and cli("describe", file, *shlex.split(way_out), "--write", "study.toml")[0] == 0
    else:
        ew.describe(file, write="study.toml", **way_out)
    found = figures(ew.describe(file, study="study.toml"))
    for key, value in expected.items():
        assert found[key] == (approx(value, rel=0.02) if isinstance(value, float) else value)


@pytest.mark.parametrize(
    ("number", "file", "cause"),
    [
        (3, "stray.csv", "Line 203"),
        (3, "unsigned_stray.csv", "Line 203"),
        (36, "trials.csv", "every cell of 'response' is empty"),
        (37, "data", r"p1\.csv' and .*p1_1\.csv"),
        (43, "stray_quote.csv", "[Ll]ine 11"),
        (45, "dup", r"S00\.csv' and .*S00\.xlsx"),
    ],
)
def test_a_faulty_table_is_refused_by_its_fault(case, number, file, cause):
    case(number)
    with pytest.raises(ew.InputError, match=cause):
        ew.describe(file)


def test_each_curve_runs_its_own_way(case):
    case(1)
    thresholds = {each["condition"]: np.exp(each["log_threshold"]) for each in ew.describe("trials.csv")["conditions"]}
    assert thresholds == approx({"group=normal": 32, "group=implant": 831}, rel=0.1)
    fits = stats.psychometric_fits(ew.read_trials("trials.csv"))
    assert np.exp(np.log(fits["threshold"]).groupby("group=" + fits["group"]).mean()).to_dict() == approx(thresholds)


def test_a_listener_at_ceiling_takes_the_direction_of_the_others(case):
    case(4)
    table = pd.read_csv("falling.csv")
    perfect = table.assign(subject="p2", response=table["target"])
    fits = stats.psychometric_fits(ew.read_trials(pd.concat([table, perfect])))
    assert fits["status"].tolist() == ["fitted", "above range"] and fits["threshold"][1] > 80


@pytest.mark.parametrize(("file", "threshold"), [("signed.csv", 68.4), ("yes_no.csv", 36.8), ("falling.csv", 52.3)])
def test_describe_compare_and_stats_share_one_fit(case, file, threshold):
    case(4)
    fit = stats.psychometric_fits(ew.read_trials(file)).iloc[0]
    compared = ew.compare(humans=file).measures.query("measure.str.endswith('threshold')").iloc[0]
    assert figures(ew.describe(file))["threshold"] == approx(fit["threshold"]) == approx(threshold, abs=0.06)
    assert figures({compared["measure"]: compared["value"]})["threshold"] == approx(fit["threshold"])
    assert fit["ci_low"] < threshold < fit["ci_high"]


def test_three_intervals_have_a_guess_rate_of_a_third(case):
    case(38)
    assert figures(ew.describe("trials.csv", level_scale="log"))["threshold"] == approx(50.1, abs=0.06)
    table = pd.read_csv("trials.csv")
    right = table.assign(correct=table.pop("target_interval") == table.pop("response_interval"))
    thresholds = [ew.describe(right, columns={"correct": "correct"}, alternatives=m)["threshold"] for m in (3, 2)]
    assert ew.describe("trials.csv")["threshold"] == approx(thresholds[0]) != approx(thresholds[1], abs=1)


def test_a_layout_with_two_columns_of_labels_is_refused(case):
    case(9)
    with pytest.raises(ew.InputError, match="channel, label"):
        ew.read_trials("trials.csv", layout="layout.csv")
    pd.read_csv("layout.csv").drop(columns="channel").to_csv("layout.csv", index=False)
    assert ew.describe("trials.csv", layout="layout.csv")["mean_error_deg"] == approx(6)


def test_declared_keys_keep_a_staircases_level(case):
    case(15)
    described = ew.describe(ew.read_trials("p1_itd.csv", columns={"response_choice": "key_resp.keys"}))
    assert (described["factors"], described["columns"]["level"]) == ({}, "trials.intensity")
    right_or_wrong = ew.describe("p1_itd.csv", columns={"correct": "trials.response"})
    assert figures(right_or_wrong)["threshold"] == approx(figures(described)["threshold"])


def test_a_response_elevation_needs_its_targets():
    table = pd.DataFrame({"target_az": [0, 30], "resp_az": [4, 34], "resp_el": [0, 40], "height": [0, 45]})
    with pytest.raises(ew.InputError, match="no target_elevation"):
        ew.describe(table)
    assert ew.describe(table, columns={"target_elevation": "height"})["elevation_bias_deg"] == -2.5
    assert ew.describe(table, columns={"target_elevation": ""})["trials"] == 2


def test_a_target_overhead_is_neither_in_front_nor_behind(case):
    case(53)
    assert ew.describe(ew.read_trials("trials.csv", elevation="lateral"))["front_back_confusions"] == 0


@pytest.mark.parametrize(
    ("number", "file", "column", "levels"),
    [
        (35, "trials.csv", "front-back", ["0", "1"]),
        (46, "masker_none.csv", "masker", ["60", "70", "none"]),
        (49, "f_agent.csv", "agent", ["0.2", "1.2"]),
        (49, "f_latency_ms.csv", "latency_ms", ["0.2", "1.2"]),
        (49, "f_reverb_time.csv", "reverb_time", ["0.2", "1.2"]),
    ],
)
def test_a_column_is_pooled_and_said_to_be_until_it_is_named(case, number, file, column, levels):
    case(number)
    described = ew.describe(file)
    assert (described["factors"], described["pooled_over"]) == ({}, [column])
    assert f"({', '.join(levels)}); --by '{column}'" in described["notes"][-1]
    assert ew.describe(file, by=column)["factors"] == {column: levels}


def test_every_row_is_accounted_for_by_its_line():
    Path("a.csv").write_text(
        "Pilot\n\nsubject,phase,target,response\np1,practice,0,5\np1,main,,\np1,main,30,35\np1,main,60,\nMean,main,30,20\n"
    )
    described = ew.describe("a.csv", where="phase != practice")
    assert [described[key] for key in ("rows", "trials", "missed")] == [5, 1, 1]
    assert list(described["left_out_lines"].values()) == ["'a.csv': 4", "'a.csv': 5", "'a.csv': 8"]


def test_sheets_without_a_listener_column_must_be_told_apart():
    with pd.ExcelWriter("a.xlsx") as book:
        for seed, name in enumerate(["quiet", "noisy"]):
            simulated_trials(1, 1, seed).drop(columns="listener").to_excel(book, sheet_name=name, index=False)
    with pytest.raises(ew.InputError, match="listener=source_sheet"):
        ew.describe("a.xlsx")
    assert ew.describe("a.xlsx", columns={"listener": "source_sheet"})["listeners"] == 2
    as_conditions = ew.describe("a.xlsx", columns={"listener": "source_file"}, by="source_sheet")
    assert (as_conditions["listeners"], as_conditions["factors"]) == (1, {"source_sheet": ["noisy", "quiet"]})


def test_an_autosave_and_a_listener_pasted_twice_are_refused():
    table = simulated_trials(2, 2).assign(rt=lambda t: t.index / 100)
    with pytest.raises(ew.InputError, match="same trials"):
        ew.describe([table, table.head(15)])
    with pytest.raises(ew.InputError, match="'P1' has every row twice"):
        ew.describe(pd.concat([table, table.tail(26)]))


def test_several_keys_in_a_cell_need_a_rule():
    table = pd.DataFrame(
        {"corrAns": ["left", "right"] * 2, "resp.keys": ["['left', 'right']", "['right']", "[]", "right"]}
    )
    with pytest.raises(ew.InputError, match="--keys"):
        ew.describe(table)
    assert [ew.describe(table, keys=rule)["share_correct"] for rule in ("first", "last")] == approx([1, 2 / 3])


def test_catch_trials_show_that_two_keys_may_mean_yes_and_no(case):
    case(2)
    keys = pd.read_csv("words.csv").replace({"yes": "j", "no": "f"})
    with pytest.raises(ew.InputError, match="--labels j=yes,f=no"):
        ew.describe(keys)
    assert ew.describe(keys, labels="j=yes,f=no")["threshold"] == approx(36.8, abs=0.06)


def test_a_word_for_a_gap_is_questioned_among_labels():
    table = pd.DataFrame({"target": ["ba", "da", "ga", "ba"], "response": ["ba", "-", "ga", "NA"]})
    with pytest.raises(ew.InputError, match=r"Line 2.*--missing '-'"):
        ew.describe(table)
    assert [ew.describe(table, **way)["accuracy"] for way in ({"missing": "-"}, {"labels": "-=-"})] == approx(
        [1, 2 / 3]
    )
    with pytest.raises(ew.InputError, match="--labels NA=NA"):
        ew.describe(upper := pd.DataFrame({"target": ["BA", "NA", "NA", "GA"], "response": ["BA", "NA", "BA", "GA"]}))
    assert ew.describe(upper, labels="NA=NA")["accuracy"] == 0.75


def test_a_label_that_is_spelt_in_two_ways_is_questioned():
    table = pd.DataFrame({"target": ["dog", "rain", "sea"] * 5, "response": ["dog bark", "rain", "sea"] * 5})
    with pytest.raises(ew.InputError, match="--labels 'dog_bark=dog'"):
        ew.describe(table)
    assert ew.describe(table, labels="dog_bark=dog")["accuracy"] == 1


def test_the_written_study_repeats_the_reading_and_is_never_lost(cli):
    table = simulated_trials(3, 2).set_axis(["vp", "wo", "wohin"], axis=1).assign(room=lambda t: t.index % 2)
    table.to_csv("a.csv", index=False)
    options = [
        "--column",
        "target_azimuth=wo",
        "--column",
        "response_azimuth=wohin",
        "--positive",
        "left",
        "--by",
        "room",
    ]
    direct = cli("describe", "a.csv", *options, "--where", "wo < 90", "--write", "study.toml", "--json")
    assert direct[0] == 0 and cli("describe", "a.csv", "--study", "study.toml", "--json") == direct
    assert "different values" in cli("describe", "a.csv", "--study", "study.toml", "--column", "listener=room")[2]
    Path("study.toml").write_text(edited := Path("study.toml").read_text().replace("left", "right"))
    assert cli("describe", "a.csv", *options, "--write", "study.toml")[0] == 2
    assert Path("study.toml").read_text() == edited


def test_too_many_conditions_or_counted_trials_are_refused():
    with pytest.raises(ew.InputError, match="624 conditions"):
        ew.describe(simulated_trials().assign(condition=lambda t: t.index))
    with pytest.raises(ew.InputError, match="limit"):
        ew.describe(pd.DataFrame({"level": [1, 2], "k": 1, "n": 10**9}), columns={"correct": "k", "out_of": "n"})


def test_the_page_names_no_listener_and_records_what_made_it(case):
    case(12)
    shutil.copy("a/head.sofa", "Zelda.sofa")
    table = pd.concat(
        simulated_trials(1, 1, n).assign(listener=name) for n, name in enumerate(["Zelda", "Yorick", "Xenia"])
    )
    table.assign(initials=table["listener"] + "Q").to_csv("Zelda.csv", index=False)
    result = ew.compare("duplex", "Zelda.csv", where="listener != Xenia", probing={"head": "Zelda.sofa", "scale": 0.02})
    page = result.report("out").read_text(encoding="utf-8")
    assert not re.search("Zelda|Yorick|Xenia", page) and "Yorick" in Path("out/tables/measures.csv").read_text()
    checksums = [hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in ("Zelda.csv", "Zelda.sofa")]
    assert all(text in page for text in [*checksums, f"numpy {np.__version__}", "torch ", "threads "])
