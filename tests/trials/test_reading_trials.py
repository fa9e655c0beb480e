import json
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from lab import errors, simulated_trials
from scipy.io import savemat

import earwitness as ew
from earwitness.studies import llado2022

ANGLES = ["target_azimuth", "response_azimuth"]


def named(table, *names):
    return table.set_axis(names, axis=1)


def plain(table, path):
    table.to_csv(path / "a.csv", index=False)
    return [path / "a.csv"]


def continental(table, path):
    text = named(table, "Subject", "Stim_Angle", "Response (deg)").to_csv(sep=";", decimal=",", index=False)
    (path / "a.csv").write_bytes(("Hörversuch, März;;\r\n\r\n" + text.replace("\n", "\r\n;;\r\n", 3)).encode("cp1252"))
    return [path / "a.csv"]


def full_circle_utf16(table, path):
    named(table.assign(**table[ANGLES] % 360), "ID", "AZI_TARGET", "RESP").to_csv(
        path / "a.txt", sep="\t", index=False, encoding="utf-16"
    )
    return [path / "a.txt"]


def workbook(table, path):
    with pd.ExcelWriter(path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Localisation"]}).to_excel(book, sheet_name="Notes")
        named(table, "participant", "target_az", "resp_az").to_excel(
            book, sheet_name="Trials", startrow=3, startcol=1, index=False
        )
    return [path / "a.xlsx"]


def struct_array(table, path):
    records = np.array(
        list(table.itertuples(index=False, name=None)), [("subj", "O"), ("targetAz", "O"), ("respAz", "O")]
    )
    savemat(path / "a.mat", {"trials": records, "fs": 48_000})
    return [path / "a.mat"]


def struct_of_vectors(table, path):
    savemat(
        path / "a.mat",
        {
            "data": {
                "subject": pd.factorize(table["listener"])[0],
                "target": table[ANGLES[0]].to_numpy(),
                "response": table[ANGLES[1]].to_numpy(),
            }
        },
    )
    return [path / "a.mat"]


def matlab_table(table, path):
    with warnings.catch_warnings(action="ignore"):
        from matio import save_to_mat
    save_to_mat(str(path / "a.mat"), {"T": table.reset_index(drop=True).astype({"listener": "string"})}, version="v7")
    return [path / "a.mat"]


def psychopy(table, path):
    (path / "data").mkdir()
    for name, own in table.groupby("listener"):
        rows = named(own, "participant", "azimuth", "slider.response").assign(
            **{"trials.thisN": range(len(own)), "slider.rt": 1.2, "correct": 1}
        )
        instructions = pd.DataFrame({"participant": [name], "key_resp.keys": ["space"]})
        pd.concat([instructions, rows]).assign(**{"": ""}).to_csv(
            path / f"data/{name}.csv", index=False, encoding="utf-8-sig"
        )
    return [path / "data"]


def jspsych(table, path):
    files = []
    for name, own in table.groupby("listener"):
        rows = named(own[ANGLES], "target_angle", "response").assign(
            trial_type="audio-slider-response", stimulus="noise.wav", rt=812
        )
        welcome = pd.DataFrame(
            {"trial_type": ["html-keyboard-response"], "stimulus": ['<p class="a">Ready,\nset</p>'], "response": [" "]}
        )
        files.append(path / f"{name}.csv")
        pd.concat([welcome, rows]).to_csv(files[-1], index=False, na_rep="null", quoting=1)
    return files


def leftward_radians(table, path):
    named(table.assign(**np.radians(-table[ANGLES])), "vp", "wo", "wohin").to_csv(path / "a.csv", index=False)
    return [
        path / "a.csv",
        "--positive",
        "left",
        "--units",
        "radians",
        "--column",
        "target_azimuth=wo",
        "--column",
        "response_azimuth=wohin",
    ]


def loudspeakers(table, path):
    places = np.unique(table[ANGLES])
    labels = {place: f"LS{number}" for number, place in enumerate(places, 1)}
    pd.DataFrame({"Speaker": labels.values(), "Azimuth": places}).to_csv(path / "layout.csv", index=False)
    named(table.assign(**table[ANGLES].map(labels.get)), "listener", "source", "answer").to_csv(
        path / "a.csv", index=False
    )
    return [path / "a.csv", "--layout", path / "layout.csv"]


STYLES = [
    plain,
    continental,
    full_circle_utf16,
    workbook,
    struct_array,
    struct_of_vectors,
    matlab_table,
    psychopy,
    jspsych,
    leftward_radians,
    loudspeakers,
]


def described(cli, *arguments):
    status, out, err = cli("describe", *arguments, "--json")
    assert status == 0, err
    return json.loads(out)


@pytest.mark.parametrize("style", STYLES)
def test_every_lab_style_gives_the_same_figures(cli, tmp_path, style):
    table = simulated_trials(3, 2)
    result = described(cli, *style(table, tmp_path))
    assert (result["listeners"], result["trials"], result["factors"]) == (3, len(table), {})
    assert [result["front_error_deg"], result["side_error_deg"]] == pytest.approx(errors(table))


@pytest.mark.parametrize("style", STYLES)
def test_llados_trials_in_every_lab_style(cli, shared, tmp_path, style):
    result = described(cli, *style(llado2022.azimuth_trials(shared / "human/llado2022"), tmp_path))
    assert [result[key] for key in ("listeners", "trials", "front_error_deg", "side_error_deg")] == pytest.approx(
        [15, 585, 1 / 3, 4.5]
    )


def test_missed_responses_are_counted_and_never_read_as_zero():
    table = pd.DataFrame({"target": [60] * 6, "response": ["70", "", "NaN", "timeout", "999", "50"]})
    with pytest.raises(ew.InputError, match=r"Line 5.*--missing"):
        ew.read_trials(table)
    result = ew.describe(ew.read_trials(table, missing=[999]))
    assert (result["listeners"], result["trials"], result["missed"], result["side_error_deg"]) == (1, 2, 4, 10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(**np.radians(t[ANGLES])), "radians"),
        (lambda t: t.assign(response_azimuth=np.radians(t["response_azimuth"])), "radians"),
        (lambda t: t.assign(**(t[ANGLES] / 15 + 8).round()), "loudspeaker numbers"),
        (lambda t: t.assign(target_azimuth="B"), "--layout"),
        (lambda t: t.assign(response_azimuth=-t["response_azimuth"]), "opposite"),
        (lambda t: t.rename(columns={"response_azimuth": "correct"}), "no response_azimuth"),
        (lambda t: t.rename(columns={"response_azimuth": "resp_az"}).assign(perceived_angle=0), "could each be"),
        (lambda t: t.assign(listener=t["listener"].where(t.index % 2 == 0)), "no listener"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(change, message):
    with pytest.raises(ew.InputError, match=message):
        ew.read_trials(change(simulated_trials(2, 2)))


def test_totals_are_left_out_and_bracketed_numbers_are_not_guessed():
    table = pd.DataFrame({"subject": ["Zoé", "Zoe\u0301", "Total"], "target": [30, 60, 90], "response": [30, 50, 80]})
    assert ew.read_trials(table)["listener"].nunique() == 1
    with pytest.raises(ew.InputError, match="not an angle"):
        ew.read_trials(table.assign(response="(30)"))


@pytest.mark.parametrize(("encoding", "minus"), [("utf-8", "−"), ("utf-8-sig", "−"), ("utf-16", "−"), ("cp1252", "–")])
def test_short_files_are_decoded_as_they_were_saved(tmp_path, encoding, minus):
    (tmp_path / "a.csv").write_text(f"id,target,response\nZoé,{minus}30.5,45°\n", encoding=encoding)
    assert ew.read_trials(tmp_path / "a.csv").iloc[0, :3].tolist() == ["Zoé", -30.5, 45]


def test_files_may_name_their_columns_differently():
    first, second = (simulated_trials(2, 1, prefix=prefix) for prefix in "AB")
    result = ew.describe([first, named(second, "subject", "stim_angle", "resp")])
    assert (result["listeners"], result["trials"]) == (4, 52)


def test_pickles_and_unquoted_decimal_commas_are_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(pickle.dumps([1]))
    with pytest.raises(ew.InputError, match="to_csv"):
        ew.read_trials(tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text("target,response\n30,25\n30,27,5\n")
    with pytest.raises(ew.InputError, match="Line 3"):
        ew.read_trials(tmp_path / "b.csv")


def test_elevated_targets_are_left_out_or_scored_as_lateral_angles():
    table = pd.DataFrame(
        {"target_az": [0, 90, 90], "target_el": [0, 0, 60], "resp_az": [4, 80, 20], "resp_el": [0, 0, 0]}
    )
    horizontal, lateral = (ew.describe(ew.read_trials(table, elevation=rule)) for rule in ("horizontal", "lateral"))
    assert (horizontal["trials"], horizontal["front_error_deg"], list(horizontal["left_out"].values())) == (2, 4, [1])
    assert (lateral["trials"], lateral["front_error_deg"], lateral["side_error_deg"]) == pytest.approx((3, 7, 10))


def test_rear_targets_and_front_back_confusions_are_reported_apart():
    result = ew.describe(pd.DataFrame({"target": [30, 30, 150, 150], "response": [150, 30, 150, 140]}))
    assert [result[key] for key in ("front_error_deg", "rear_error_deg", "front_back_confusions", "rear_targets")] == [
        0,
        5,
        0.25,
        2,
    ]


def test_filters_are_parsed_and_a_misspelt_value_is_refused():
    table = simulated_trials(2, 2).assign(
        phase=lambda t: np.where(t.index < 10, "Practice", "main"), block=lambda t: t.index % 4
    )
    assert len(ew.read_trials(table, where="phase != practice and block >= 2")) == 22
    with pytest.raises(ew.InputError, match="did you mean 'Practice'"):
        ew.read_trials(table, where="phase != practise")
    with pytest.raises(ew.InputError, match="Cannot read the filter"):
        ew.read_trials(table, where="print(1)")


def test_several_sources_categories_and_choices():
    sources = pd.DataFrame({"target": ["-30 30", "[-60, 0, 60]", "0"], "response": ["30", "-60 0 45 60", "nothing"]})
    result = ew.describe(sources)
    assert (result["heard_nothing"], result["mean_hit_share"], result["mean_false_marks"]) == pytest.approx(
        (1, 0.5, 1 / 3)
    )
    names = pd.DataFrame(
        {"target": ["Dog bark", "Rain", "Rain", "dog bark"], "response": ["dog bark", "rain", "Sea waves", "Dog growl"]}
    )
    assert ew.describe(names)["accuracy"] == 0.5
    assert ew.describe(pd.DataFrame({"corrAns": list("LRLR"), "key_resp.keys": ["left", "right", "right", "None"]}))[
        "share_correct"
    ] == pytest.approx(2 / 3)


def test_reading_and_scoring_tables_imports_no_torch(tmp_path):
    plain(simulated_trials(3, 2), tmp_path)
    script = (
        "import sys, earwitness as ew; ew.describe('a.csv'); ew.compare(humans='a.csv', "
        "responses='a.csv').report('out'); print('torch' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "False\n"
    )
