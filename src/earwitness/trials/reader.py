"""A lab's trial table, read into ours."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, refuse_given
from earwitness._io.files import PathLike, check_format
from earwitness._io.tables import to_numbers, unguarded
from earwitness.space import Directions
from earwitness.tasks import azimuths, choosing, naming, thresholds
from earwitness.tasks.coding import (
    has_code,
    is_coded_gap,
    is_no_label,
    is_no_number,
    on_distinct,
    read_numbers,
    refusal,
)
from earwitness.tasks.pointing import BEHIND_LATERAL
from earwitness.tasks.sphere import HORIZONTAL_WITHIN_DEG
from earwitness.tasks.trial_table import ANSWERED, FORMAT_VERSION, MISSED, NOTHING, is_empty, padded
from earwitness.trials import filters
from earwitness.trials.copies import check_copies
from earwitness.trials.listeners import read_listeners
from earwitness.trials.roles import ANSWERS, PAIRS, assign_roles, is_lateral, is_polar, named_roles
from earwitness.trials.rows import FILE, MAX_TRIALS, SHEET, Reading, Source, load_parts
from earwitness.trials.study_file import ReadingOptions, declared, load_study

_TOTAL = r"((grand|sub) ?)?(totals?|sum|mean|average|median|stdev)[:.]?"
#: These may be a listener's initials too.
_OTHER_SUMMARY = "sd|std|sem?|avg|overall|all"
#: A lab's column of one of these names that fills no role is kept with a _ after it.
_OURS = ("listener", *PAIRS, "observer", "cell", "_weight")


def read_trials(
    source: Source,
    *,
    study: PathLike | Mapping | None = None,
    columns: Mapping[str, str] | None = None,
    positive: Literal["right", "left"] | None = None,
    units: Literal["degrees", "radians"] | None = None,
    layout: PathLike | Mapping | None = None,
    slider: Mapping[float, float] | str | None = None,
    comma: Literal["decimal", "list"] | None = None,
    coordinates: Literal["azimuth-elevation", "lateral-polar"] | None = None,
    elevation: Literal["sphere", "horizontal", "lateral"] | None = None,
    where: str | Sequence[str] = (),
    missing: Sequence[str | float] = (),
    labels: Mapping[str | int, str] | str | None = None,
    keys: Literal["first", "last"] | None = None,
    go: str | None = None,
    alternatives: int | None = None,
    level_scale: Literal["linear", "log"] | None = None,
    ids: Literal["exact", "any-case"] | None = None,
) -> pd.DataFrame:
    """Read a lab's trials into earwitness's columns and conventions.

    Parameters
    ----------
    source : path, DataFrame, or a list of them
        Text, Excel, MATLAB or R files, or a folder. Without a listener column, each file is one listener.
    study : path or mapping, optional
        A study file, whose ``[reading]`` holds any of the options below.
    columns : mapping, optional
        The table's name for a role, like ``{"target_azimuth": "pos"}``; "" says that no column has the role.
    positive : {"right", "left"}, default "right"
        The side on which the table's azimuths are positive.
    units : {"degrees", "radians"}, optional
        Needed for radians, and for degrees that look like something else.
    layout : path or mapping, optional
        Each loudspeaker label's azimuth, or azimuth and elevation, in degrees.
    slider : mapping, optional
        The azimuths in degrees of a slider's two ends, like ``{0: -90, 100: 90}``.
    comma : {"decimal", "list"}, optional
        Whether "-30,30" is one direction or two.
    coordinates : {"azimuth-elevation", "lateral-polar"}, optional
        What the two angles of a direction are; by default the first, unless the columns are named polar.
    elevation : {"sphere", "horizontal", "lateral"}, default "sphere"
        Keep all trials and score them on the sphere; keep only the horizontal targets; or keep all and score the
        angle from the median plane, which is all that responses with no elevation allow.
    where : str or sequence of str, optional
        Filters on the table's own columns, like ``"phase != practice"``.
    missing : sequence, optional
        The lab's own codes for no answer, like 999.
    labels : mapping, optional
        What buttons, keys or digits stand for, like ``{0: "speech", 1: "music"}``.
    keys : {"first", "last"}, optional
        Which key counts where a cell lists several.
    go : str, optional
        The key of a go/no-go task. Holding back is then the answer "no".
    alternatives : int, optional
        The number of intervals or options of a forced choice; by default, the number of different targets, or 2.
    level_scale : {"linear", "log"}, optional
        The scale that thresholds are fitted on; by default "log" if the levels span a factor of ten.
    ids : {"exact", "any-case"}, optional
        Whether listeners' ids that differ only in how they are written are different people.

    Returns
    -------
    pandas.DataFrame
        One row a trial, with `listener`, the targets and responses, and `response_status`. Several sources are a
        tuple. Other columns are kept as text.

    Raises
    ------
    InputError
        If the table's meaning is neither certain nor declared, or an option does not apply to it.

    Examples
    --------
    >>> table = pd.DataFrame({"Subject": "p1", "pos": [30, -60], "Response (deg)": ["35,5", "timeout"]})
    >>> trials = ew.read_trials(table, columns={"target_azimuth": "pos"}, positive="left")
    >>> trials[["target_azimuth", "response_azimuth", "response_status"]].to_numpy().tolist()
    [[-30.0, -35.5, 'answered'], [60.0, nan, 'missed']]
    """
    options = {name: value for name, value in locals().items() if name in ReadingOptions.model_fields}
    return read(source, load_study(study, **options).reading)


def read(source: Source, options: ReadingOptions, borrowed: bool = False) -> pd.DataFrame:
    """With `borrowed`, the options were given for people's table, and count here only where they apply."""
    if isinstance(source, pd.DataFrame) and "reading" in source.attrs:
        return _already_read(source, options, borrowed)
    reading = Reading(options)
    parts = load_parts(source, options.columns.values(), reading)
    if any("format_version" in part for part in parts) and borrowed:  # a sheet of ours is in our conventions
        for version in {version for part in parts for version in part.get("format_version", [None])}:
            check_format(version, FORMAT_VERSION, reading.origin)
        parts, reading.options = [part.apply(unguarded) for part in parts], ReadingOptions(units="degrees")
    everything = table = _with_roles(parts, reading, borrowed)
    for condition in reading.options.where:
        if not borrowed or filters.columns_of(condition) <= set(map(name_key, [*table, *reading.columns.values()])):
            table = reading.leave_out(table, *filters.mismatches(table, condition, reading, borrowed))
    table = _without_totals(reading.leave_out(table, _has_no_target(table, reading), "with no target"), reading)
    check_copies(table, [role for role in reading.columns if role != "listener"])
    table = table.assign(listener=read_listeners(table, everything, reading))
    if borrowed and not _is_on_slider(table, reading.options):
        reading.options = reading.options.model_copy(update={"slider": None})
    trials = _converted(_counted_out(table, reading), reading, borrowed)
    trials = _by_elevation(trials, reading, borrowed)
    alone = [
        name
        for name in (FILE, SHEET)
        if name in trials and trials[name].groupby(trials["listener"]).nunique().max() == 1
    ]
    first = [name for name in ("listener", *PAIRS) if name in trials]
    trials = trials[[*first, *trials.columns.drop([*first, *alone])]].reset_index(drop=True)
    reading.trials, trials.attrs["reading"] = len(trials), reading
    return trials


def _is_on_slider(table: pd.DataFrame, options: ReadingOptions) -> bool:
    """A model answers in degrees, unless all its answers lie on people's slider and the targets do not."""
    if not options.slider or "response_azimuth" not in table:
        return False
    targets, responses = (on_distinct(table[name], to_numbers).dropna() for name in PAIRS[:2])
    return responses.between(*sorted(options.slider)).all() and not targets.between(*sorted(options.slider)).all()


def _already_read(trials: pd.DataFrame, options: ReadingOptions, borrowed: bool) -> pd.DataFrame:
    reading: Reading = trials.attrs["reading"]
    if not borrowed:
        new = {name: value for name, value in declared(options).items() if declared(reading.options).get(name) != value}
        refuse_given("these trials have been read already, so pass it to read_trials", **new)
    if len(trials) != reading.trials:
        note = f"After reading, the {reading.trials:,} trials were changed to {len(trials):,}."
        reading = replace(reading, notes=[*reading.notes, note], trials=len(trials))
    trials = trials.reset_index(drop=True)
    trials.attrs["reading"] = reading
    return trials


def _with_roles(parts: list[pd.DataFrame], reading: Reading, borrowed: bool) -> pd.DataFrame:
    """All rows, with each role's column under the role's name. Files may name their columns differently."""
    wanted, alike, tables = named_roles(reading.options.columns), {}, []  # type: ignore[var-annotated]
    for part in parts:
        alike.setdefault(frozenset(part.columns), []).append(part)
    anywhere = {name_key(name) for names in alike for name in names}
    for table in map(pd.concat, alike.values()):
        here = {"", *map(name_key, table.columns)}
        declared_ = {
            r: n for r, n in wanted.items() if name_key(n) in here or not (borrowed or name_key(n) in anywhere)
        }
        roles = assign_roles(
            table, declared_, reading.options, reading.origin if len(alike) == 1 else table.index[0][0]
        )
        reading.columns = roles | reading.columns
        is_sheet, has_choices = "format_version" in table, bool({"response_choice", "correct"} & set(roles))
        ours = {*roles, *_OURS, *["level"] * has_choices} - ({"cell"} if is_sheet else set())
        others = table.drop(columns=set(roles.values()) - {FILE, SHEET}).rename(
            columns={name: f"{name}_" for name in ours}
        )
        tables.append(pd.concat([table[list(roles.values())].set_axis(list(roles), axis=1), others], axis=1))
        if table.columns[0] in tables[-1]:  # the first column stays first, as totals are labelled there
            tables[-1] = tables[-1][[table.columns[0], *tables[-1].columns.drop(table.columns[0])]]
    return pd.concat(tables).fillna("")


def _cells(table: pd.DataFrame, role: str, reading: Reading) -> pd.Series:
    return table[role].rename(reading.columns[role])


def _has_no_target(table: pd.DataFrame, reading: Reading) -> pd.Series:
    options, blank = reading.options, []
    if "correct" in reading.columns:
        blank.append(is_no_label(table["correct"]) & is_no_number(table.get("level", table["correct"])))
    for attribute in (each for each in ANSWERS if f"response_{each}" in reading.columns):
        target, response = (_cells(table, f"{side}_{attribute}", reading) for side in ("target", "response"))
        if attribute == "azimuth":
            coded = has_code if azimuths.uses_layout(target, options) else is_coded_gap
            blank.append(is_no_number(target) | coded(target, options))
        elif options.go:  # where holding back is written out, a row with nothing in it is no trial
            written = [(is_no_label(each) & (each != "")).any() for each in (target, response)]
            blank.append((target == "") & (written[0] | (written[1] & (response == ""))))
        else:
            gap = is_no_label(target) & ~target.isin(list(options.labels))
            real = target[~gap].unique()
            # A word such as NA is a label if it is answered as labels are.
            doubtful = gap & (target != "") & ~has_code(target, options) & response.isin(real)
            if doubtful.any():
                word = target[doubtful].iloc[0]
                way_out = f"--labels {word}={word} if it is a label, or --missing {word} if it marks no trial"
                way_out = f"--go {real[0]} for a go/no-go task" if len(real) == 1 else way_out
                raise refusal(target, doubtful, f"is how software writes a gap, but it was answered; add {way_out}")
            blank.append(gap | has_code(target, options))
    return pd.concat(blank, axis=1).all(axis=1)


def _without_totals(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A spreadsheet's totals are labelled as the listener, or in the first column, where no level is as rare."""
    for name in dict.fromkeys(["listener" if "listener" in table else FILE, table.columns[0]]):
        counts = table[name].value_counts()
        words, parts = counts.index.str.fullmatch(_TOTAL, case=False), len(table.index.levels[0])
        words |= counts.index.str.fullmatch(_OTHER_SUMMARY, case=False) & (counts <= min(parts, counts.max() / 5))
        if not words.any() or words.all() or name == FILE:
            continue
        numbered = to_numbers(counts.index.to_series()[~words]).notna().all()
        most = table["listener"].nunique() if "listener" in table and name != "listener" else 0
        most = counts[~words].median() / 4 if name == "listener" else min(most, counts[~words].median() / 4)
        rare = counts[words].max() <= max(parts, most)
        if rare or (numbered and name != "listener" and counts[words].max() <= len(table) / 10):
            theirs = reading.columns.get(name, name)
            table = reading.leave_out(
                table, table[name].isin(counts.index[words]), f"labelled as totals or means in '{theirs}'"
            )
        elif name == "listener" and not reading.options.ids:
            way_out = "leave it out with --where, or declare --ids exact if it is a listener"
            raise refusal(
                _cells(table, name, reading), table[name].isin(counts.index[words]), f"may sum up the others; {way_out}"
            )
    return table


def _counted_out(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Rows that are counts, as single trials."""

    def counts(role: str) -> np.ndarray:
        numbers = read_numbers(cells := _cells(table, role, reading))
        if (bad := ~((numbers >= 0) & (numbers % 1 == 0))).any():
            raise refusal(cells, bad, "is not a whole number of trials")
        if numbers.sum() > MAX_TRIALS:
            raise InputError(f"The rows count {numbers.sum():,.0f} trials, more than the limit of {MAX_TRIALS:,}.")
        return numbers.to_numpy(int)

    for role in (role for role in ("count", "out_of") if role in reading.columns):
        table = reading.leave_out(table, counts(role) == 0, "that count no trials")
        totals, rows = counts(role), len(table)
        right = counts("correct") if role == "out_of" else totals
        if (right > totals).any():
            raise refusal(_cells(table, "correct", reading), right > totals, "is more than the row's total")
        table = table.iloc[np.repeat(np.arange(rows), totals)].drop(columns=role)
        if role == "out_of":
            table["correct"] = np.repeat(np.tile(["1", "0"], rows), np.column_stack([right, totals - right]).ravel())
        reading.notes.append(f"The rows are counts: {rows:,} of them stand for {len(table):,} trials.")
    return table


def _converted(table: pd.DataFrame, reading: Reading, borrowed: bool) -> pd.DataFrame:
    options, roles = reading.options, reading.columns
    cells = {role: _cells(table, role, reading) for role in roles if role in table}
    found = _directions(cells, reading) if "target_azimuth" in cells else {}
    if "response_category" in cells:
        several = "target_azimuth" in found and found["target_azimuth"].dtype == object
        pair = naming.read_categories(cells["target_category"], cells["response_category"], options, several)
        found["target_category"], found["response_category"] = pair
    for role in (role for role in ("level", "response_time") if role in cells):
        found[role] = read_numbers(cells[role].mask(is_coded_gap(cells[role], options), ""))
    if "response_choice" in cells:
        pair = choosing.read_choices(cells["target_choice"], cells["response_choice"], options, found.get("level"))
        found["target_choice"], found["response_choice"] = pair
    elif "correct" in cells:
        found["target_choice"], found["response_choice"] = choosing.read_correct(
            cells["correct"].mask(has_code(cells["correct"], options), "")
        )
    if "level" in cells and not options.level_scale:
        thresholds.check_signs(cells["level"], found["level"], found["target_choice"])
    if not borrowed:
        _refuse_unused(reading, cells)
    nothing = on_distinct(
        cells.get("response_azimuth", table["listener"].str[:0]), lambda each: each.str.lower() == NOTHING
    )
    nothing |= table.get("response_status", "") == NOTHING
    answers = [found[name] for each in ANSWERS if (name := f"response_{each}") in found]
    missed = np.all([is_empty(each) for each in answers], axis=0) & ~nothing
    for place in (place for place, every in missed.groupby(level=0).all().items() if every):
        raise InputError(f"Every response in {place} is empty; fill them in, or leave the file out.")
    found["response_status"] = pd.Series(np.select([nothing, missed], [NOTHING, MISSED], ANSWERED), table.index, "str")
    found |= {name: to_numbers(table[name]) for name in BEHIND_LATERAL if name in table}
    return table.drop(columns=["correct"] * ("correct" in roles)).assign(**{k: v.array for k, v in found.items()})


def _directions(cells: Mapping[str, pd.Series], reading: Reading) -> dict[str, pd.Series]:
    polar = [is_polar(str(each.name)) for role, each in cells.items() if role.endswith("elevation")]
    if any(polar) and not reading.options.coordinates:
        if not all(polar):
            raise InputError("Only one of the targets and the responses is named polar; give both in the same angles.")
        reading.options = reading.options.model_copy(update={"coordinates": "lateral-polar"})
    lateral = [each.name for role, each in cells.items() if role.endswith("azimuth") and is_lateral(str(each.name))]
    if lateral and polar and not reading.options.coordinates:
        raise InputError(
            f"'{lateral[0]}' is named lateral, but stands beside an elevation; declare --coordinates lateral-polar, or "
            "--coordinates azimuth-elevation. Lateral angles with elevations must be turned into one of those first."
        )
    options, found = reading.options, {}
    raised = any(elevation for _, elevation in options.layout.values())
    for side in (side for side in ("target", "response") if f"{side}_azimuth" in cells):
        azimuth = cells[f"{side}_azimuth"]
        found[f"{side}_azimuth"] = azimuths.read_angles(azimuth, options, side == "target")
        heights = azimuth if raised and azimuths.uses_layout(azimuth, options) else cells.get(f"{side}_elevation")
        if heights is not None:
            coding = options if heights is azimuth else options.model_copy(update={"layout": {}})
            found[f"{side}_elevation"] = azimuths.read_angles(heights, coding, side == "target", elevation=True)
            if options.coordinates == "lateral-polar" and heights is not azimuth:
                if side == "target" and (blank := is_empty(found["target_elevation"])).any():
                    raise refusal(heights, blank, "is no polar angle; fill it in, or leave the row out with --where")
                found |= _from_lateral_polar(found[f"{side}_azimuth"], found[f"{side}_elevation"], side)
    if "response_azimuth" in found:
        azimuths.check_scales(found["target_azimuth"], found["response_azimuth"], options)
    if "target_elevation" in found and (gaps := int(is_empty(found["target_elevation"]).sum())):
        reading.notes.append(f"{gaps:,} targets have no elevation, and are taken to be horizontal.")
    if "response_elevation" in found and (
        gaps := int((is_empty(found["response_elevation"]) > is_empty(found["response_azimuth"])).sum())
    ):
        reading.notes.append(f"{gaps:,} responses have no elevation, and count only in the lateral measures.")
        if all(each.dtype != object for each in found.values()):  # the lateral angle is that at the target's height
            heard = Directions(found["response_azimuth"], found.get("target_elevation", pd.Series(0.0)).fillna(0))
            found["response_azimuth"] = found["response_azimuth"].mask(
                found["response_elevation"].isna(), heard.in_plane_deg
            )
    given: str = "loudspeaker labels" if options.layout else options.units or "degrees"
    given += " of lateral and polar angle" * (options.coordinates == "lateral-polar")
    reading.notes.append(f"Directions are read as {given}, with 0 ahead and positive to the {options.positive}.")
    return found


def _from_lateral_polar(lateral: pd.Series, polar: pd.Series, side: str) -> dict[str, pd.Series]:
    if object in (lateral.dtype, polar.dtype):
        raise InputError("Lateral and polar angles need one source and one response a trial.")
    across, around = np.radians(lateral), np.radians(polar)
    vectors = np.column_stack([np.cos(across) * np.cos(around), np.sin(across), np.cos(across) * np.sin(around)])
    return {
        f"{side}_{name.removesuffix('_deg')}": pd.Series(angles.round(6) + 0.0, lateral.index)
        for name, angles in vars(Directions.from_vectors(vectors.round(12))).items()
    }


def _refuse_unused(reading: Reading, cells: Mapping[str, pd.Series]) -> None:
    options, has_choices = reading.options, bool({"response_choice", "correct"} & set(cells))
    in_layout = any(azimuths.uses_layout(each, options) for role, each in cells.items() if role.endswith("azimuth"))
    for applies, lacking, names in [
        ("target_azimuth" in cells, "directions", "positive units comma elevation"),
        ("target_elevation" in cells, "second angle", "coordinates"),
        (in_layout, "column that holds the layout's labels", "layout"),
        ("response_azimuth" in cells, "directions as answers", "slider"),
        ({"response_category", "response_choice"} & set(cells), "labels as answers", "labels keys"),
        ("response_choice" in cells, "choices", "go"),
        (not options.go, "options but the go key and holding back", "alternatives"),
        (has_choices and "level" in cells, "choices with a level", "level_scale alternatives"),
    ]:
        if not applies:
            refuse_given(f"{reading.origin} has no {lacking}", **{n: declared(options).get(n) for n in names.split()})


def _by_elevation(trials: pd.DataFrame, reading: Reading, borrowed: bool) -> pd.DataFrame:
    raised = (np.abs(padded(trials.get("target_elevation", pd.Series(0.0, trials.index)))) > HORIZONTAL_WITHIN_DEG).any(
        axis=1
    )
    if reading.options.elevation == "horizontal":
        trials = reading.leave_out(trials, raised, "with a target off the horizontal plane")
        return trials.drop(columns="response_elevation", errors="ignore")
    if reading.options.elevation == "sphere" and raised.any() and "response_azimuth" in trials and not borrowed:
        if object in (trials["target_azimuth"].dtype, trials["response_azimuth"].dtype):
            reading.notes.append("Several sources are played at their elevations, and scored by their azimuths.")
        elif "response_elevation" not in trials:
            reading.options = reading.options.model_copy(update={"elevation": "lateral"})
    return _as_lateral(trials, reading) if reading.options.elevation == "lateral" else trials


def _as_lateral(trials: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Score the angle from the median plane, and keep where each source really was for rendering."""
    if any(trials[name].dtype == object for name in PAIRS if name in trials and "category" not in name):
        raise InputError("--elevation lateral needs one source and one response a trial.")
    height = trials.get("target_elevation", pd.Series(0.0, trials.index)).fillna(0).to_numpy()
    if "response_azimuth" in trials and "response_elevation" not in trials:
        reading.notes.append("Responses have no elevation, so each is taken to be at its target's.")
    for side, true in [("target", "played"), ("response", "pointed")]:
        if f"{side}_azimuth" in trials:
            given = np.asarray(trials.get(f"{side}_elevation", height))
            place = Directions(trials[f"{side}_azimuth"], np.where(np.isnan(given), height, given))
            columns = {f"{true}_azimuth": place.azimuth_deg, f"{true}_elevation": place.elevation_deg}
            trials = trials.assign(**columns, **{f"{side}_azimuth": place.lateral_deg.round(4)})
    reading.notes.append("Directions are scored as lateral angles.")
    return trials.drop(columns=["target_elevation", "response_elevation"], errors="ignore")
