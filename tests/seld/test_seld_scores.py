import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from scipy.optimize import linear_sum_assignment

import earwitness as ew
from earwitness.seld import grid, layout, metrics
from earwitness.seld.annotations import event_rows, read_events, write_submissions

CASES = sorted(path for path in (ROOT / "tests/seld/scorer_cases").iterdir() if path.is_dir())
HEADER = "sound_event_recording,start_time,end_time,ele,azi,dist\n"
LABELS = HEADER + "speech,1.5,3.25,10,-30,1\nkeysDrop,2.5,4.0,-20,90,2\n"


def folders(labels, predictions):
    for folder, files in (("labels", labels), ("predictions", predictions)):
        Path(folder).mkdir(exist_ok=True)
        for stem, content in files.items():
            Path(folder, f"{stem}.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return "labels", "predictions"


def rows(kind, azimuth, elevation=0, frames=range(50, 90)):
    return np.array([(frame, kind, azimuth, elevation) for frame in frames], float)


def scored(reference, prediction):
    return metrics.scores(metrics.count([np.vstack(reference)], [np.vstack(prediction)], 3000, 11))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_official_scores_are_matched(case, cli):
    official = json.loads((case / "official.json").read_text())["overall"]
    del official["counts"]
    status, out, _ = cli("seld", "score", case / "metadata_dev", case / "prediction", "--json")
    assert status == 0 and {key: json.loads(out)[key] for key in official} == pytest.approx(official, abs=1e-6)


def test_all_real_label_files_score_perfectly_against_themselves(shared):
    labels = shared / "seld" / "tau2019" / "metadata_dev"
    for path in labels.iterdir():
        write_submissions({path.stem: event_rows(read_events(path, layout.TAU_CLASSES), 3000)}, Path("same"))
    scores = ew.seld.score(labels, "same")
    assert (scores["recordings"], list(scores["by_fold"]), list(scores["by_overlap"])) == (400, [1, 2, 3, 4], [1, 2])
    assert [scores[key] for key in ("seld_score", "error_rate_20", "f_score_20")] == [0, 0, 1]


def test_class_aware_scores_see_through_swapped_directions_and_false_alarms():
    swapped = scored([rows(0, -60), rows(1, 60)], [rows(0, 60), rows(1, -60)])
    assert (swapped["seld_score"], swapped["f_score_20"], swapped["error_rate_20"]) == (0, 0, 1)
    assert swapped["localisation_error_deg"] == pytest.approx(120)
    honest = scored([rows(0, 0)], [rows(0, 10)])
    sprayed = scored([rows(0, 0)], [rows(0, azimuth) for azimuth in range(10, 100, 10)])
    assert sprayed["doa_error_deg"] == pytest.approx(honest["doa_error_deg"] / 9)
    assert (honest["f_score_20"], sprayed["f_score_20"], sprayed["error_rate_20"]) == (1, 0.2, 8)
    assert [scored([rows(0, 0)], [rows(0, azimuth)])["f_score_20"] for azimuth in (20, 21, 340)] == [1, 0, 1]


@pytest.mark.parametrize("sizes", [(1, 3), (2, 2), (3, 2), (8, 9), (9, 3)])
def test_directions_are_matched_as_by_the_hungarian_method(sizes):
    rng, total, sides = np.random.default_rng(0), 0, ([], [])
    for frame in range(20):
        cells = [rng.choice(grid.CELLS, size, replace=False) for size in sizes]
        costs = grid.DISTANCES_DEG[np.ix_(*cells)]
        total += costs[linear_sum_assignment(costs)].sum()
        for side, chosen in zip(sides, cells, strict=True):
            side += [(frame, rng.integers(11), grid.FILE_AZIMUTH_DEG[c], grid.ELEVATION_DEG[c]) for c in chosen]
    scores = scored(*sides)
    assert scores["doa_error_deg"] == pytest.approx(total / (20 * sizes[1]))
    assert scored(sides[0], rng.permutation(sides[1] * 2)) == pytest.approx(scores)


def test_folds_and_overlaps_are_scored_apart_and_counts_are_pooled():
    one, heard = HEADER + "cough,1.0,1.5,0,0,1\n", "".join(f"{frame},8,0,0\n" for frame in range(50, 76))
    given = folders({"split1_ir0_ov1_1": one, "split0_7": LABELS}, {"split1_ir0_ov1_1": heard, "split0_7": ""})
    scores = ew.seld.score(*given)
    assert scores["by_fold"][1] == scores["by_overlap"][1] and scores["by_fold"][0] == scores["by_overlap"][2]
    assert [each["error_rate"] for each in (scores["by_fold"][1], scores["by_fold"][0], scores)] == [0, 1, 6 / 7]
    Path("predictions/split0_7.csv").unlink()
    assert ew.seld.score(*given, folds=[1])["seld_score"] == 0


@pytest.mark.parametrize(
    "labels, predicted",
    [
        (LABELS.replace(",", ";").replace(".", ","), "80;5;-30;10\r\n;;;\r\n"),
        ("Room 3\n\n" + LABELS.upper().replace(",", "\t") + "\n\t\t\n", "\n80.0\t5\t-30\t10"),
        (LABELS.encode("utf-16"), '"80","5","-30","10"'.encode("utf-8-sig")),
        (
            "azi,ele,End Time,Start Time,sound_event_recording\n-30,10,3.25,1.5,speech\n90,-20,4,2.5,keysdrop",
            "80 5 -30 10",
        ),
    ],
)
def test_files_as_people_save_them_score_the_same(labels, predicted):
    clean = ew.seld.score(*folders({"a": LABELS}, {"a": "80,5,-30,10\n"}))
    assert clean["doa_error_deg"] == 0 and ew.seld.score(*folders({"a": labels}, {"a": predicted})) == clean


@pytest.mark.parametrize(
    "labels, predictions, words",
    [
        ({"a": LABELS, "b": LABELS}, {"a": ""}, "lacks b.csv"),
        ({"a": LABELS}, {"a": "", "c": ""}, "holds c.csv"),
        ({"a": LABELS}, {"a": "1,2,0,0\n2,2,0\n"}, "Line 2 of 'predictions/a.csv'"),
        ({"a": LABELS}, {"a": "1,2,0,0\n\n2,11,0,0\n"}, "Line 3 of 'predictions/a.csv'"),
        ({"a": LABELS}, {"a": "-1,2,0,0\n"}, "Line 1"),
        ({"a": LABELS}, {"a": "1,2,nan,0\n"}, "Line 1"),
        ({"a": LABELS}, {"a": "frame,class,azi,ele\n"}, "no header"),
        ({"a": LABELS.replace("speech", "speach")}, {"a": ""}, "did you mean 'speech'"),
        ({"a": LABELS.replace("1.5", "1,5")}, {"a": ""}, "Line 2 of 'labels/a.csv'"),
        ({"a": LABELS.replace("3.25", "1.0")}, {"a": ""}, "start_time <= end_time"),
        ({"a": "80,5,-30,10\n"}, {"a": ""}, "needs the columns"),
        ({}, {}, "no label files"),
    ],
)
def test_a_missing_extra_or_malformed_file_is_named(labels, predictions, words, cli):
    status, out, err = cli("seld", "score", *folders(labels, predictions))
    assert (status, out) == (2, "") and words in err


def test_what_lies_beyond_the_scored_minute_counts_or_is_refused(case, cli):
    case(44)
    command = ["seld", "score", "ref", "pred", "--class", "speech", "--class", "cough", "--json"]
    status, _, err = cli(*command)
    assert status == 2 and "runs to 110 s" in err and "--frames" in err
    assert json.loads(cli(*command, "--frames", 6000)[1])["f_score"] == pytest.approx(2 * 2 / (2 + 41 + 2))
    assert "1 labelled events from frame 3,000" in cli(*command, "--frames", 3000)[2]
    for labels, predicted in [("cough,50,110,0,0,1", ""), ("cough,60.5,61,0,0,1", ""), ("", "4000,0,0,0")]:
        with pytest.raises(ew.InputError, match="only 60 s"):
            ew.seld.score(*folders({"a": LABELS + labels}, {"a": predicted}))
    assert ew.seld.score(*folders({"a": HEADER + "cough,59,62.3,0,0,1"}, {"a": "2960,8,0,0"}))["f_score"] == 1


def test_one_class_or_fold_needs_no_list_and_a_repeated_class_is_refused():
    given = folders({"split1_a": HEADER + "dog,0,0.5,0,0,1"}, {"split1_a": "3,0,0,0"})
    assert ew.seld.score(*given, classes="dog", folds=1)["f_score"] == 1
    with pytest.raises(ew.InputError, match="must all differ"):
        ew.seld.score(*given, classes=["dog", "Dog"])


def test_scoring_imports_neither_torch_nor_pandas():
    command = [
        "-X",
        "importtime",
        "-m",
        "earwitness",
        "seld",
        "score",
        CASES[0] / "metadata_dev",
        CASES[0] / "prediction",
    ]
    done = subprocess.run([sys.executable, *command], check=True, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not {"torch", "pandas"} & imported
