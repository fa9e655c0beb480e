"""Ordinary tables that could be misread: each gives the right figure, or a refusal whose way out does."""

import numpy as np
import pandas as pd
import pytest

import earwitness as ew

RNG = np.random.default_rng(0)
TARGETS = np.concatenate([RNG.permutation(list(range(-90, 91, 30)) * 3) for _ in range(3)])
POINTED = pd.DataFrame(
    {"subject": np.repeat(["p1", "p2", "p3"], 21), "target": TARGETS, "response": TARGETS + RNG.choice([-4, 4], 63)}
)
SIDES = pd.DataFrame(
    [
        ("p1", level, side, side if trial < right else other)
        for level, right in zip([10, 20, 40, 80, 160], [15, 17, 21, 28, 30], strict=True)
        for side, other in [("left", "right"), ("right", "left")]
        for trial in range(30)
    ],
    columns=["subject", "level", "target", "response"],
)
GO = pd.DataFrame({"target": ["go"] * 50 + ["nogo"] * 50, "response": ["go"] * 40 + [""] * 50 + ["go"] * 10})
SLID = POINTED.assign(response=(TARGETS + 90) / 1.8)
ERROR, THRESHOLD, HELD = {"mean_error_deg": 4}, {"log_threshold": np.log(40.7)}, {"trials": 100, "share_correct": 0.8}


def coded(**codes):
    return SIDES.assign(target=SIDES["target"].map(codes), response=SIDES["response"].map(codes))


def workbook(folder, **sheets):
    with pd.ExcelWriter(folder / "trials.xlsx") as writer:
        for name, sheet in sheets.items():
            sheet.to_excel(writer, sheet_name=name, index=False)
    return folder / "trials.xlsx"


def check(source, right, **options):
    described = ew.describe(source, **options)
    assert {name: described[name] for name in right} == pytest.approx(right, abs=0.003)


@pytest.mark.parametrize(
    ("table", "options", "right"),
    [
        (POINTED.assign(position=[0, 45, 90] * 21), {}, ERROR),
        (POINTED.assign(location="booth"), {}, ERROR),
        (POINTED.assign(trial=range(63), frequency=[500, 1000, 2000] * 21), {}, ERROR),
        (POINTED.assign(target=np.where(POINTED.index < 7, -99, TARGETS)), {"missing": [-99]}, ERROR | {"trials": 56}),
        (pd.concat([pd.DataFrame({"plane": ["lateral"] * 54 + ["median"] * 9}), POINTED], axis=1), {}, {"trials": 63}),
        (pd.concat([POINTED, pd.DataFrame({"subject": ["Mean", "SD"], "target": 6, "response": 1})]), {}, ERROR),
        (SIDES.assign(target=SIDES["target"].mask(SIDES.index % 2 == 0, SIDES["target"].str[0])), {}, THRESHOLD),
        (pd.concat([SIDES, SIDES[::4].assign(level=999)]), {"missing": [999]}, THRESHOLD),
        (SIDES.rename(columns={"level": "Level (dB)"}), {}, THRESHOLD),
        (coded(left=-1, right=1), {}, THRESHOLD),
        (coded(left=37, right=39), {}, THRESHOLD),
        (
            pd.DataFrame({"target": [1, 2] * 9, "response": [1, 1] * 9}),
            {"layout": "1=-30,2=30"},
            {"mean_error_deg": 30},
        ),
        (pd.DataFrame({"target": ["nothing", "rain"] * 9, "response": "nothing"}), {}, {"trials": 18, "accuracy": 0.5}),
    ],
)
def test_read_as_meant(table, options, right):
    check(table, right, **options)


@pytest.mark.parametrize(
    ("table", "cause", "way_out", "right"),
    [
        (POINTED.assign(azimuth=[0, 45, 90] * 21), "could each be", {"columns": {"target": "target"}}, ERROR),
        (GO, "--go go", {"go": "go"}, HELD),
        (GO.replace({"go": "1", "nogo": "0"}), "--go 1", {"go": "1"}, HELD),
        (GO.replace({"response": {"go": "space"}}), "go or nogo", {"go": "go"}, HELD),
        (coded(left=1, right=2).eval("response = response - 1"), "--labels", {"labels": "0=1,1=2"}, THRESHOLD),
        (pd.concat([SIDES, SIDES[:30].assign(level=0, target="none")]), "never", {"missing": ["none"]}, THRESHOLD),
        (SLID.assign(target=TARGETS * 2 / 9), "slider", {"slider": "0=-20,100=20"}, {"mean_error_deg": 0}),
        (SLID.eval("response = response * 2"), "slider", {"slider": "0=-90,200=90"}, {"mean_error_deg": 0}),
        (SIDES.value_counts().rename("trials").reset_index(), "counts", {"columns": {"count": "trials"}}, THRESHOLD),
        (
            pd.DataFrame({"target": np.repeat(range(-90, 61, 30), 2), "count": [18, 2] * 6}).eval(
                "response = target + 30 * (count == 2)"
            ),
            "counts",
            {"columns": {"count": "count"}},
            {"trials": 120, "mean_error_deg": 3},
        ),
    ],
)
def test_refused_with_a_way_out(table, cause, way_out, right):
    with pytest.raises(ew.InputError, match=cause):
        ew.describe(table)
    check(table, right, **way_out)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (POINTED.assign(target=TARGETS // 15 + 7, response=TARGETS // 15 + 7), {}, "loudspeaker numbers"),
        (pd.DataFrame({"target": list("sSzZ") * 5, "response": list("sszz") * 5}), {}, "only in case"),
        (pd.DataFrame({"target": ["dog", "cat"] * 9, "response": [0, 1] * 9}), {"labels": "0=dog,1=kat"}, "misspelt"),
    ],
)
def test_refused(table, options, cause):
    with pytest.raises(ew.InputError, match=cause):
        ew.describe(table, **options)


def test_a_signed_level_with_no_sides_is_declared():
    correct = (SIDES["target"] == SIDES["response"]) * 1
    table = pd.DataFrame({"level": SIDES["level"] * np.where(SIDES["target"] == "left", -1, 1), "correct": correct})
    with pytest.raises(ew.InputError, match="--level-scale log"):
        ew.describe(table, columns={"correct": "correct"})
    check(table, THRESHOLD, columns={"correct": "correct"}, level_scale="log")
    snr = pd.DataFrame({"level": 20 * np.log10(SIDES["level"] / 40), "correct": correct})
    assert ew.describe(snr, columns={"correct": "correct"})["threshold"] == pytest.approx(0.15, abs=0.1)


@pytest.mark.parametrize(
    "other",
    [
        POINTED.groupby(["subject", "target"], as_index=False)["response"].mean(),
        POINTED.drop(index=[0, 1, 40]),
        POINTED[POINTED["subject"] == "p2"],
    ],
)
def test_a_sheet_that_repeats_another_is_refused(tmp_path, other):
    path = workbook(tmp_path, raw=POINTED, other=other)
    with pytest.raises(ew.InputError, match="source_sheet"):
        ew.describe(path)
    check(path, ERROR | {"trials": 63}, where="source_sheet == raw")


def test_sheets_that_list_people_or_loudspeakers_are_reported_and_not_read(tmp_path):
    people = pd.DataFrame({"subject": ["p1", "p2"], "initials": ["AB", "CD"]})
    rig = pd.DataFrame({"speaker": range(7), "azimuth": range(-90, 91, 30)})
    described = ew.describe(workbook(tmp_path, raw=POINTED, people=people, rig=rig))
    assert described["trials"] == 63
    assert sum("holds no responses" in note for note in described["notes"]) == 2


def test_a_second_table_on_peoples_slider_is_read_like_theirs():
    for responses in (SLID, SLID.assign(response=TARGETS)):
        result = ew.compare(humans=SLID, responses=responses, slider="0=-90,100=90", where="subject != p1")
        assert result.contrasts.query("contrast == 'front_error'")["model_effect"].iloc[0] == pytest.approx(0)


def test_a_written_study_keeps_a_declared_column(tmp_path):
    tables = [SIDES, SIDES.assign(subject="p2", level=SIDES["level"] * 4).rename(columns={"level": "itd"})]
    first = ew.describe(tables, columns={"level": "itd"}, write=tmp_path / "study.toml")
    assert ew.describe(tables, study=tmp_path / "study.toml")["log_threshold"] == first["log_threshold"]


@pytest.mark.parametrize(
    ("ids", "people"), [(["1", "2", "3"], 6), (["P0003", "P0017", "P0120"], 3), (["AB", "CD", "EF"], 3)]
)
def test_ids_that_recur_across_experiments(ids, people):
    table = pd.concat(POINTED.assign(subject=np.repeat(ids, 21), experiment=each) for each in "ab")
    described = ew.describe(table)
    assert described["listeners"] == people and any("recur" in note for note in described["notes"])
    assert [ew.describe(table, **{how: "experiment"})["listeners"] for how in ("within", "between")] == [3, 6]
