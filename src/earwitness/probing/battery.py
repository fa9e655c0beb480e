"""Running several experiments on several models."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from earwitness._io.errors import UnavailableError
from earwitness._io.files import shipped
from earwitness._io.progress import progress
from earwitness.experiments.experiment import Context, Experiment
from earwitness.listeners.protocol import Model
from earwitness.probing import outcome as stored
from earwitness.probing.outcome import Outcome
from earwitness.probing.runner import Runner, caveats, null_trials, obstacle, prepare


def run_battery(models: Sequence[Model], experiments: Sequence[Experiment], context: Context) -> list[Outcome]:
    runner, outcomes = Runner(models, context), []
    with progress("Probing", len(experiments)) as advance:
        for experiment in experiments:
            outcomes.append(_run(runner, experiment, partial(advance, status=experiment.name)))
    return outcomes


def _run(runner: Runner, experiment: Experiment, advance: Callable[[float], None]) -> Outcome:
    skipped = {m.name: reason for m in runner.models if (reason := obstacle(experiment, m.listeners[0]))}
    able = [model for model in runner.models if model.name not in skipped]
    try:
        session = prepare(experiment, runner.context) if able else None
    except UnavailableError as error:
        advance(1)
        return _recorded(experiment, able, skipped, str(error))
    if session:
        skipped |= {m.name: reason for m in able if (reason := runner.unplayable(session, m.listeners[0]))}
        able = [model for model in able if model.name not in skipped]
    if not session or not able:
        advance(1)
        return Outcome(experiment, pd.DataFrame(), skipped)
    tables = runner.run(session, able, lambda scenes: advance(scenes / session.seeds[..., 0].size))
    tables += null_trials(experiment, session.sheet, runner.context.seed)
    notes = {model.name: caveats(session, model.listeners[0]) for model in able}
    sounds = runner.context.corpus.name if experiment.uses_corpus else None
    return Outcome(experiment, pd.concat(tables, ignore_index=True), skipped, notes, sounds)


def _recorded(experiment: Experiment, models: Sequence[Model], skipped: dict[str, str], reason: str) -> Outcome:
    """Where the audio has not been fetched, a shipped network's recorded trials stand in for fresh ones."""
    tables: list[pd.DataFrame] = []
    notes: dict[str, list[str]] = {}
    command = reason.rpartition("; ")[2].rstrip(".")
    for folder in sorted(shipped("model_runs").glob("*/recorded")):
        index = stored.read_index(folder)
        (facts,) = index["models"]
        matching = [model for model in models if model.provenance == facts["provenance"]]
        for model in matching if experiment.name in index["experiments"] else ():
            recorded = stored.load_outcome(folder, experiment)
            sheet = recorded.by_observer[facts["name"]]
            tables.insert(0, sheet.assign(observer=model.name))
            tables += (
                [] if notes else [trials for name, trials in recorded.by_observer.items() if name != facts["name"]]
            )
            notes[model.name] = [
                f"its trials are recorded ones (seed {index['seed']}), since fresh ones need the audio ({command})",
                *recorded.caveats[facts["name"]],
            ]
    skipped |= {model.name: reason for model in models if model.name not in notes}
    return Outcome(experiment, pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(), skipped, notes)
