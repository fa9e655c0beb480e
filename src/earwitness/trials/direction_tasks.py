"""A user's trials in which one or several directions are answered."""

from functools import partial

import numpy as np
import pandas as pd

from earwitness import space
from earwitness.experiments import azimuth, concurrency
from earwitness.experiments.experiment import Panel
from earwitness.tasks import measures as scoring
from earwitness.tasks.answers import Answer, Mark, Point, PointToEach
from earwitness.tasks.trial_table import MISSED, cell_numbers, source_counts, to_cell
from earwitness.trials.design import Design
from earwitness.trials.stimuli import StudyFile
from earwitness.trials.task import MOST_OPTIONS, Task, level_contrasts, summaries_of


def direction_task(trials: pd.DataFrame, design: Design, study: StudyFile) -> Task:
    options, assumption = _response_options(trials, study)
    if all(trials[f"{side}_azimuth"].dtype.kind == "f" for side in ("target", "response")):
        return _one_source(design, options, assumption)
    return _several_sources(trials, options, assumption)


def _response_options(trials: pd.DataFrame, study: StudyFile) -> tuple[tuple[float, ...] | None, str]:
    if study.answers.options_deg:
        return tuple(np.unique(space.wrap(study.answers.options_deg))), "The study file gives the response options."
    responses, targets = (cell_numbers(trials[f"{side}_azimuth"]) for side in ("response", "target"))
    responses = responses[np.isfinite(responses)]
    options = np.union1d(responses, targets[np.isfinite(targets)])
    if len(options) <= min(MOST_OPTIONS, len(responses) / 2) and np.isin(responses, targets).mean() > 0.3:
        return tuple(options), f"The response options are the directions that occur in the table: {to_cell(options)}."
    return None, "Responses are free angles, since people's do not fall on a few directions."


def _one_source(design: Design, options: tuple[float, ...] | None, assumption: str) -> Task:
    (near, front), (side, far) = design.front_deg, design.side_deg
    regions = summaries_of("mean_error", "front_error", "side_error", "rear_error", "front_back_confusions")
    return Task(
        name="your_azimuth",
        title="Your study: localisation",
        attribute="azimuth",
        answer=Point(options),
        measures=partial(scoring.localisation_measures, front_deg=design.front_deg, side_deg=design.side_deg),
        panels=azimuth.PANELS,
        axis="eccentricity",
        summaries=regions | {"side_minus_front": azimuth.SIDE_MINUS_FRONT.terms},
        contrasts=(azimuth.SIDE_MINUS_FRONT, azimuth.FRONT_ERROR),
        error_measure="mean_error",
        assumptions=(
            assumption,
            f"The front is {near:g}° to {front:g}° from straight ahead, and the sides are {side:g}° to {far:g}°.",
            "Errors are taken after mirroring rear directions to the front. Rear targets and front-back "
            "confusions are reported apart.",
        ),
    )


def _source_measures(trials: pd.DataFrame) -> pd.DataFrame:
    targets, responses = trials["target_azimuth"], trials["response_azimuth"]
    hits, false = scoring.mark_scores(targets, responses)
    error = scoring.row_means(np.abs(scoring.lateral_error(*scoring.matched_responses(targets, responses))))
    values = {"error": error, "hit_share": hits, "false_marks": false}
    overall = {f"mean_{name}": each for name, each in values.items()} | {"mistakes": 1 - hits + false}
    by_count = scoring.means(trials, source_counts(targets), **values, reported_number=source_counts(responses))
    return pd.concat([by_count, scoring.means(trials, "all", **overall)])


def _several_sources(trials: pd.DataFrame, options: tuple[float, ...] | None, assumption: str) -> Task:
    answered = trials[trials["response_status"] != MISSED]
    counts = source_counts(answered["response_azimuth"])
    told = np.mean(source_counts(answered["target_azimuth"]) == counts) > 0.98
    error = Panel("error", "Mean absolute error (°)", "Sources")
    answer: Answer
    if told:
        answer, main, panels = PointToEach(options), ["mean_error"], [error]
    elif options:
        answer, main = Mark(options), ["mean_hit_share", "mean_false_marks"]
        panels = [*concurrency.MARK_PANELS, error]
    else:
        answer, main = PointToEach(at_most=int(counts.max())), ["mean_error"]
        panels = [error, Panel("reported_number", "Directions reported", "Sources")]
    return Task(
        name="your_sources",
        title="Your study: several sources",
        attribute="azimuth",
        answer=answer,
        measures=_source_measures,
        panels=tuple(panels),
        axis="sources",
        summaries=summaries_of(*main, "mean_error", "mean_hit_share", "mean_false_marks"),
        contrasts=level_contrasts(*main),
        assumptions=(
            assumption,
            f"Like people, to judge by their answers, the model is {'' if told else 'not '}told the number of sources.",
        ),
    )
