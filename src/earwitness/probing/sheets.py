"""Experiments for listeners outside Python: WAVs with a trial sheet out, and the filled sheet back."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.errors import InputError, listed
from earwitness._io.files import check_format, write_text
from earwitness._io.progress import progress
from earwitness._io.tables import is_missing, to_numbers, unguarded, write_csv
from earwitness.acoustics.audio import write_audio
from earwitness.acoustics.renderer import Renderer
from earwitness.experiments.experiment import Context, Experiment
from earwitness.probing.outcome import Outcome
from earwitness.probing.runner import Session, make_sheet, null_trials, with_responses
from earwitness.tasks.answers import Answer, LeftOrRight, Mark, Name
from earwitness.tasks.trial_table import FORMAT_VERSION, NOTHING, to_cell

SHEET = "trials.csv"
BOOKKEEPING = ("format_version", "experiment", "seed", "scale", "trial", "listener")


def write_stimuli(session: Session, context: Context, sampling_rate: int, folder: Path) -> None:
    """32-bit float WAVs whose samples are pascals, the sheet to fill in, and how to do so."""
    experiment, renderer = session.experiment, Renderer(sampling_rate, context.head)
    (folder / "wav").mkdir()
    sounds = session.seeds.shape[1]
    files = {
        "file" if sound == 0 else f"file_{sound + 1}": [
            f"wav/{trial:05d}{'abcdefgh'[sound] * (sounds > 1)}.wav" for trial in session.sheet["trial"]
        ]
        for sound in range(sounds)
    }
    with progress("Writing stimuli", len(session.sheet)) as advance:
        for scenes, seeds, *names in zip(session.scenes, session.seeds, *files.values(), strict=True):
            for scene, seed, name in zip(scenes, seeds, names, strict=True):
                write_audio(folder / name, renderer.render(scene, *seed), sampling_rate, "FLOAT")
            advance()
    front = {
        "format_version": FORMAT_VERSION,
        "experiment": experiment.name,
        "seed": context.seed,
        "scale": context.scale,
        "listener": "",
        **files,
    }
    sheet = session.sheet.assign(**front, **dict.fromkeys(experiment.answers, ""))
    write_csv(sheet[[*front, *session.sheet.columns, *experiment.answers]], folder / SHEET)
    lines = [
        f"  {column}{' (optional)' * answer.optional}: {answer.instruction()}"
        for column, answer in experiment.answers.items()
    ]
    write_text(
        folder / "README.txt",
        f"{experiment.title or experiment.name}\n\n{experiment.protocol}\n\n"
        f"The WAVs are {sampling_rate} Hz, left ear first, and their samples are pascals; do not "
        "normalise them one by one.\n"
        f"For each row of {SHEET}, play its file{'s in order' * (sounds > 1)} and fill in:\n"
        + "\n".join(lines)
        + "\n\n"
        "An empty answer is a missed trial. For several networks or people, repeat the rows and name "
        "each under 'listener'.\n"
        "The rows are in order of condition: shuffle them for people. Keep the other columns, then run:\n"
        f"  earwitness compare --responses {SHEET} --out report\n",
    )


def read_responses(
    table: pd.DataFrame, experiment: Experiment, observer: str, where: Callable[[pd.Series], str]
) -> Outcome:
    """One experiment's rows of a filled sheet, as text, turned into trials.

    The design's columns are taken from the sheet, so it is scored as it was heard, whatever corpus is here.
    """
    for version in table["format_version"].unique():
        check_format(version, FORMAT_VERSION, "The sheet")
    responses = {}
    for column, answer in experiment.answers.items():
        filled = column in table and not is_missing(table[column]).all()
        if filled:
            responses[column] = _answers(table[column].mask(is_missing(table[column]), ""), answer, where)
        elif not answer.optional:
            raise InputError(f"The sheet for '{experiment.name}' has no answers under '{column}'.")
    own = [name for name in table if name not in (*BOOKKEEPING, *experiment.answers) and not name.startswith("file")]
    sheet = pd.DataFrame({name: _typed(table[name]) for name in ["trial", *own]})
    for name in ("target_azimuth", "places"):
        if name in sheet and next(iter(experiment.answers.values())).form == "angles":
            sheet[name] = table[name]
    try:
        missing = set(make_sheet(experiment, Context(scale=0.01)).columns) - set(sheet)
    except InputError:  # its audio is not here, which scoring does not need
        missing = set()
    if missing:
        raise InputError(f"The sheet for '{experiment.name}' has lost the columns {listed(sorted(missing))}.")
    first = next(iter(experiment.answers))
    trials = with_responses(experiment, sheet, responses, observer, observer)
    trials["listener"] = table["listener"].mask(table["listener"] == "", observer) if "listener" in table else observer
    if isinstance(experiment.answers[first], Mark):
        trials.loc[is_missing(table[first]).loc[trials.index], "response_status"] = "missed"
    if (again := trials.duplicated(["listener", "trial"])).any():
        raise InputError(f"{where(again)} repeats a trial of the same listener; name each network under 'listener'.")
    trials = trials.sort_values(["listener", "trial"], ignore_index=True)
    nulls = null_trials(experiment, sheet.drop_duplicates("trial").sort_values("trial", ignore_index=True), 0)
    missed = int((trials["response_status"] == "missed").sum())
    caveats = {observer: [f"{missed} of its {len(trials)} trials have no answer, and are left out"] if missed else []}
    return Outcome(experiment, pd.concat([trials, *nulls], ignore_index=True), caveats=caveats)


def _typed(cells: pd.Series) -> pd.Series:
    if cells.str.lower().isin(["true", "false"]).all():
        return cells.str.lower() == "true"
    numbers = to_numbers(cells)
    return numbers if numbers.notna().all() else unguarded(cells)


def _answers(cells: pd.Series, answer: Answer, where: Callable[[pd.Series], str]) -> pd.Series:
    def refuse(bad: pd.Series) -> InputError:
        return InputError(
            f"{where(bad)} has '{cells[bad].iloc[0]}' under '{cells.name}', which takes {answer.instruction()}."
        )

    words = (
        cells.str.lower()
        .replace(NOTHING, "")
        .str.replace(r"[\[\];]|,\s", " ", regex=True)
        .str.split()
        .explode()
        .dropna()
        .astype("str")
    )
    if answer.form == "labels":
        allowed = (
            answer.options
            if isinstance(answer, Name)
            else ("left", "right")
            if isinstance(answer, LeftOrRight)
            else None
        )
        bad, values = ~words.isin(allowed or words.unique()), words
    else:
        values = to_numbers(words).mask(words == "-inf", -np.inf)
        bad = values.isna() | ((values.abs() > 360) & answer.form.startswith("angle"))
        if answer.form.startswith("angle"):
            # An answer between the options goes to the closest, as a listener's would have had to.
            options = getattr(answer, "options_deg", None)
            values[:] = space.chosen_option(values, options) if options else space.wrap(values)
    single = answer.form in ("angle", "number")
    bad |= values.index.duplicated() & single
    if bad.any():
        raise refuse(bad.groupby(level=list(range(bad.index.nlevels))).any().reindex(cells.index, fill_value=False))
    if single:
        return values.reindex(cells.index)
    joined = values.groupby(level=list(range(values.index.nlevels))).agg(to_cell)
    return joined.reindex(cells.index, fill_value="").astype("str")
