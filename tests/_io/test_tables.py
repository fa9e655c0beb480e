import datetime
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
from scipy.io import savemat

from earwitness import InputError
from earwitness._io import delimited, tables

TRIALS = [["s1", "-30", "-27.5"], ["s2", "60", "55"]]
NAMES = ["subject", "target", "response"]


def is_known(name):
    return delimited.name_key(name) in (*NAMES, "targetaz", "responseaz")


def read(name):
    return tables.read_tables(Path(name), is_known)


def one(name):
    return tables.read_table(Path(name), is_known)


def text(content):
    Path("a.csv").write_text(content)
    return one("a.csv")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return book


def matlab(**variables):
    savemat("a.mat", variables, do_compression=True)
    return one("a.mat")


def test_rows_keep_their_lines_past_titles_blanks_repeated_headers_and_line_breaks():
    table = text(
        'Title\n\ntarget,response,note\n1,2,"<p>a,b,c\nd,e,f</p>"\n\n,,\nTarget,Response,Note\n3 ,4\n5,6,"x\ny"'
    )
    assert table.index.tolist() == [4, 9, 10]
    assert table.to_numpy().tolist() == [["1", "2", "<p>a,b,c\nd,e,f</p>"], ["3", "4", ""], ["5", "6", "x\ny"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('target,response,note\n1,2,"a\n3,4,b"\n', "Line 2.*quote"),
        ('target,response,note\ndog,cat,"a\ncat,cat,b"\n', "Line 2.*quote"),
        ('target,response,note\n1,2,"a\n3,4\n5,6"\n', "Line 2.*quote"),
        ('target,response\n1,2\n"3,4', "Line 3.*quote"),
        ("target,response\n1,2\nsubject,target,response\ns,3,4\n", "Line 3.*second table"),
        ("target,response\n1,2\nresponse,target\n3,4\n", "Line 3.*second table"),
        ("target,response\n1,2\n\ntarget_az,response_az\n3,4\n", "Line 4.*second table"),
        ("1,2\ntarget,response\n3,4\n", "Line 1.*above the header"),
        ("subject target response\ns 1 2\ns 3\n", "Line 3.*fewer cells"),
        ("trial,target,response\n1,30,27,5\n2,-60,-55,2\n", "Line 2.*decimal commas"),
        ("trial;target;response\n1;30;27;\n2;60;55;oops\n", "Line 3.*more cells"),
        (",".join(f"c{n}" for n in range(5000)) + "\n1", "limit of 2,000"),
    ],
    ids=lambda value: value[:30],
)
def test_text_that_would_lose_or_shift_cells_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        text(content)


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("quote", ['"', ""])
def test_rs_row_names_are_dropped(separator, quote):
    rows = [[f"{quote}{name}{quote}" for name in NAMES]]
    rows += [[f"{quote}{n}{quote}", f"{quote}{row[0]}{quote}", *row[1:]] for n, row in enumerate(TRIALS, 1)]
    table = text("\n".join(separator.join(row) for row in rows))
    assert (table.columns.tolist(), table.to_numpy().tolist()) == (NAMES, TRIALS)


def test_the_cases_in_text_and_workbooks(case):
    for number in (42, 43, 51, 52):
        case(number)
    assert [len(part) for part in read("two_sheets.xlsx").parts.values()] == [240, 240]
    assert one("r_table.txt").loc[2].tolist() == ["s1", "-60", "-59.4"]
    for name, message in [("two_sheets.xlsx", "several"), ("stray_quote.csv", "Line 11"), ("far.xlsx", "Row 1048576")]:
        with pytest.raises(InputError, match=message):
            one(name)


def test_a_workbook_keeps_row_numbers_dates_and_merged_labels_and_names_unread_sheets():
    rows = [["Title"], [], NAMES, ["s1", 30.0, datetime.date(2024, 3, 1)], [None, 1.5, "#DIV/0!"]]
    book = workbook(About=[["Read me"]], Trials=rows)
    book["Trials"].merge_cells("A4:A5")
    book.save("a.xlsx")
    parts, notes = read("a.xlsx")
    assert parts["Trials"].T.to_dict("list") == {4: ["s1", "30", "2024-03-01 00:00:00"], 5: ["s1", "1.5", "#DIV/0!"]}
    assert ["'About'" in note for note in notes] == [True]


def test_a_formula_with_no_value_is_not_an_empty_cell():
    workbook(Trials=[NAMES, ["s1", 30, "=B2+1"]])
    with pytest.raises(InputError, match=r"Row 2.*formula"):
        one("a.xlsx")


@pytest.mark.parametrize("name", ["a.xlsx", "a.mat", "b.mat", "a.rds"])
def test_files_that_unpack_hugely_are_refused(monkeypatch, name):
    monkeypatch.setattr(delimited, "MAX_UNPACKED_BYTES", 10_000)
    zeros = {"target": np.zeros(2000), "response": np.zeros(2000)}
    workbook(Trials=[NAMES])
    savemat("a.mat", zeros, do_compression=True)
    rdata.write_rds("a.rds", pd.DataFrame(zeros))
    with warnings.catch_warnings(action="ignore"):
        from matio import save_to_mat
    save_to_mat("b.mat", zeros, version="v7.3")
    with pytest.raises(InputError, match="unpacks"):
        one(name)


def test_r_data_frames_have_labels_and_empty_cells():
    frame = pd.DataFrame(
        {"subject": pd.Categorical(["b", None]), "target": pd.array([None, 3], "Int32"), "response": [1.0, np.nan]}
    )
    rdata.write_rds("a.rds", frame, compression=None)
    rdata.write_rda("a.RData", {"trials": frame, "rate": 48_000}, compression=None)
    for name in ("a.rds", "a.RData"):
        # rdata writes a missing level as 0, where R writes its NA.
        written, as_r_does = (np.array([2, 1, code], ">i4").tobytes() for code in (0, -(2**31)))
        Path(name).write_bytes(Path(name).read_bytes().replace(written, as_r_does))
        assert read(name).parts[""].to_numpy().tolist() == [["b", "", "1"], ["", "3", ""]]
    assert "'rate'" in read("a.RData").notes[0]


@pytest.mark.parametrize(
    ("number", "name", "each", "error"),
    [(17, "cell_of_structs.mat", 14, 4), (17, "cells_of_vectors.mat", 14, 4), (50, "v_mat.mat", 20, None)],
)
def test_each_matlab_record_is_a_listener(case, number, name, each, error):
    case(number)
    table = one(name)
    assert table["source_record"].tolist() == list("1" * each + "2" * each + "3" * each)
    if error:
        assert (table["response_az"].astype(float) - table["target_az"].astype(float)).abs().mean() == error
    else:
        assert table.iloc[0].tolist() == ["a", "-60", "-59.4", "1"]


def test_known_fields_set_the_length(case):
    case(50)
    parts, notes = read("v_long.mat")
    assert (parts[""].shape, ["'stim'" in note for note in notes]) == ((60, 3), [True])


TARGETS = np.array([[1, 2, 3], [4, 5, 6]])
LONG = [[subject, str(target), str(-target)] for subject, row in zip("ab", TARGETS, strict=True) for target in row]


def ragged(*rows):
    array = np.empty(len(rows), object)
    for index, row in enumerate(rows):
        array[index] = row
    return array


def structs(rows, names=NAMES):
    return np.array([tuple(row) for row in rows], [(name, "O") for name in names])


@pytest.mark.parametrize(
    "variables",
    [
        {"subject": ragged("a", "b"), "target": TARGETS, "response": -TARGETS},
        {"d": {"subject": ragged("a", "b"), "target": TARGETS.T, "response": -TARGETS.T}},
        {"subject": ragged("a", "b"), "target": ragged(*TARGETS), "response": ragged(*-TARGETS)},
        {"c": np.array([NAMES, *LONG], object)},
        {"s": structs(LONG), "settings": {"rate": 1, "gains": [1, 2], "delays": [3, 4]}},
        {"s": structs(zip("ab", TARGETS, -TARGETS, strict=True))},
        {
            "c": ragged(
                *({"subject": s, "t": {"target": t, "response": -t}} for s, t in zip("ab", TARGETS, strict=True))
            )
        },
    ],
)
def test_matlab_layouts_give_the_same_rows(variables):
    assert matlab(**variables)[NAMES].to_numpy().tolist() == LONG


def test_a_character_vector_has_a_letter_for_each_trial():
    table = matlab(target=np.arange(10), response="LR" * 5, room="reflective")
    assert (table["response"].tolist(), set(table["room"])) == (list("LR" * 5), {"reflective"})


def test_a_trials_sources_stay_in_one_cell():
    table = matlab(s=structs([([-30, 30], 30), (0, [])], NAMES[1:]))
    assert table.to_numpy().tolist() == [["-30 30", "30"], ["0", ""]]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"target": TARGETS, "response": TARGETS}, "which side"),
        ({"subject": [1, 2], "target": np.eye(2), "response": np.eye(2)}, "which side"),
        ({"target": ragged(*TARGETS), "response": ragged(*TARGETS)}, "one trial's sources"),
        ({"target": [1, 2, 3], "response": [1, 2]}, "differ in length"),
    ],
)
def test_ambiguous_matlab_layouts_are_refused(variables, message):
    with pytest.raises(InputError, match=message):
        matlab(**variables)


def test_cells_of_several_items_as_text_and_in_csv():
    table = pd.DataFrame({"a": [(-30.0, 1 / 3), (), ("=x", "y"), None, (-0.0,)], "b": [1.0, 2.5, np.nan, 4, 5]})
    assert tables.as_text(table.assign(a=[[1.0, 2], np.array([[3], [4]]), (), None, "1.0"])).to_dict("list") == {
        "a": ["1 2", "3 4", "", "", "1.0"],
        "b": ["1", "2.5", "", "4", "5"],
    }
    tables.write_csv(table, Path("a.csv"))
    assert Path("a.csv").read_text() == "a,b\n-30 0.333333,1\n,2.5\n'=x y,\n,4\n0,5\n"


def test_numbers_in_any_script_never_raise():
    texts = pd.Series(["－３０．５", "+4,5°", "10²", "٣", "1e999", "", None], dtype="str")  # noqa: RUF001
    assert tables.to_numbers(texts).fillna(0).tolist() == [-30.5, 4.5, 0, 0, 0, 0, 0]
