"""The cases in `tests/cases` that are about the way from responses to a result."""

import json
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

import earwitness as ew


def test_stored_trials_record_their_heads_checksum(case):
    case(12)
    a, b = (ew.probe("duplex", "azimuth", head=f"{h}/head.sofa", scale=0.01).save(f"out_{h}") for h in "ab")
    records = [json.loads((each / "probe.json").read_text()) for each in (a, b)]
    assert records[0]["heads_sha256"] != records[1]["heads_sha256"]
    assert {"numpy", "torch", "threads"} <= set(records[0]["environment"])


def test_edited_trials_are_not_trusted(duplex):
    path = ew.probe(duplex, "azimuth", scale=0.01).save("probed") / "trials/azimuth.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert len(ew.load_probe("probed").trials) == 26
    path.write_text(path.read_text().replace("-90,-90", "-90,-75", 1))
    with pytest.raises(ew.InputError, match="edited"):
        ew.load_probe("probed")


def test_an_experiment_of_ones_own_refuses_a_design_and_names_what_it_pools(case):
    case(20)
    given = {"humans": "trials.csv", "experiments": "task.py:build"}
    with pytest.raises(ew.InputError, match=r"no_such\.toml"):
        ew.compare(**given, study="no_such.toml")
    with pytest.raises(ew.InputError, match="by, contrasts"):
        ew.compare(**given, by="device", contrasts="device: muffs - open")
    assert "pooled over device" in ew.compare(**given).findings[-2]
    assert ew.compare(**given, where="device == open").contrasts["human_effect"].tolist() == [4.5]


def test_an_experiment_cannot_borrow_published_listeners_by_its_name(case):
    case(24)
    with pytest.raises(ew.InputError, match="unlike ours"):
        ew.compare("duplex", experiments=runpy.run_path("task.py")["build"]("noise"))


def test_a_head_is_set_in_one_place(case):
    case(25)
    for probing in ({"lesions": ["head:sphere.sofa"]}, {"head": "sphere.sofa"}):
        with pytest.raises(ew.InputError, match="head"):
            ew.compare("duplex", humans="trials.csv", study="study.toml", probing=probing | {"scale": 0.05})


def test_options_may_be_an_array_and_a_blank_count_is_no_answer(case):
    case(28)
    assert set(ew.probe("duplex", "task.py:build").trials["response_azimuth"]) == {-60, -15, 15, 60}
    counts = ew.compare(humans="counts.csv", experiments="numerosity").measures.query("measure == 'reported_number'")
    assert counts.groupby("condition")["value"].agg(list).to_dict() == {"1": [1, 1], "2": [2, 2], "3": [3]}


@pytest.mark.parametrize(
    ("file", "option"),
    [("sheet_ok.csv", {}), ("sheet_left.csv", {"positive": "left"}), ("sheet_rad.csv", {"units": "radians"})],
)
def test_a_sheets_answers_are_read_as_declared(case, file, option):
    case(40)
    assert ew.compare(responses=file, **option).scorecard["verdict"][0] == "at floor"
    if option:
        with pytest.raises(ew.InputError, match=r"opposite|radians"):
            ew.compare(responses=file)


def test_a_misspelt_level_is_refused_though_rows_were_left_out(case):
    case(41)
    with pytest.raises(ew.InputError, match="noisey"):
        ew.compare("duplex", "with_break.csv", study="typo.toml")
    Path("right.toml").write_text(Path("typo.toml").read_text().replace("noisey", "noisy"))
    assert ew.describe("with_break.csv", study="right.toml", where="condition == quiet")["listeners"] > 1


def test_a_table_named_like_a_null_listener_stays_apart_from_it(case):
    case(48)
    errors = ew.compare(humans="human.csv", responses="guesser.csv").measures.query("measure == 'mean_error'")
    means = errors.groupby("observer")["value"].mean()
    assert means["responses"] == pytest.approx(means["human"]) and means["guesser"] > 4 * means["human"]


def test_what_was_heard_can_be_narrowed_to_some_of_its_experiments(duplex):
    heard = ew.probe(duplex, ["azimuth", "bandwidth"], scale=0.01)
    assert set(ew.compare(heard, experiments="bandwidth").scorecard["experiment"]) == {"bandwidth"}
    with pytest.raises(ew.InputError, match="'noise' is not among"):
        ew.compare(heard, experiments="noise")


def test_no_command_replaces_its_input_or_anothers_output(cli, case, duplex):
    case(20)
    ew.compare(ew.probe(duplex, ["bandwidth", "precedence"], scale=0.01)).report("report")
    ew.stimuli("azimuth", "sheet", sampling_rate=8000, scale=0.01)
    shutil.copytree(".", before := Path("../before") / Path.cwd().name)
    for command in [
        "report --from report --experiment bandwidth",
        "compare --human trials.csv --no-model",
        "probe duplex --experiment azimuth --out sheet",
        "describe trials.csv --write task.py",
    ]:
        assert cli(*command.split())[0] == 2, command
    with pytest.raises(ew.InputError, match="reads"):
        ew.compare(ew.load_probe("report")).report("report")
    files = [{p.relative_to(top): p.read_bytes() for p in top.rglob("*") if p.is_file()} for top in (Path(), before)]
    assert files[0] == files[1]


def test_several_sources_are_tuples_in_memory_and_text_in_files(duplex):
    heard = ew.probe(duplex, "concurrency", scale=0.02)
    assert heard.trials["target_azimuth"][1] == (-15, 15)
    assert pd.read_csv(heard.save("out") / "trials/concurrency.csv")["target_azimuth"][1] == "-15 15"
    pd.testing.assert_frame_equal(ew.load_probe("out").trials, heard.trials)
