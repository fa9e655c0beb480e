"""A user's trials with two alternatives: left or right, yes or no, or any other pair."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from earwitness.experiments.experiment import Panel
from earwitness.tasks import measures as scoring
from earwitness.tasks.answers import LeftOrRight, YesOrNo
from earwitness.tasks.psychometric import fit_psychometric, sensitivity
from earwitness.trials.columns import column_called
from earwitness.trials.stimuli import CUES, StudyFile
from earwitness.trials.task import Task, level_contrasts, summaries_of


@dataclass(frozen=True)
class _ChoiceScale:
    """How levels are read, fixed on the people's trials so that every observer is scored alike."""

    signal: str
    has_levels: bool = False
    signed: bool = False
    falling: bool = False
    logarithmic: bool = False

    def size(self, trials: pd.DataFrame) -> pd.Series:
        return trials["level"].abs() if self.signed else trials["level"]

    def threshold(self, trials: pd.DataFrame) -> float:
        guess, correct = 0.5, trials["response_choice"] == trials["target_choice"]
        usable = trials["level"].notna() & ((self.size(trials) > 0) | (not self.logarithmic))
        if self.signal == "yes":  # the floor of a yes-or-no function is the false-alarm rate
            absent = trials["target_choice"] != "yes"
            guess, usable = min(0.6, 1 - correct[absent].mean()) if absent.any() else 0.0, usable & ~absent
        x = np.log(self.size(trials)[usable]) if self.logarithmic else self.size(trials)[usable]
        sign = -1 if self.falling else 1
        return sign * fit_psychometric(sign * x, correct[usable], guess=guess).threshold

    def measures(self, trials: pd.DataFrame) -> pd.DataFrame:
        correct, keys = trials["response_choice"] == trials["target_choice"], scoring.grouping(trials, "all")
        tables = [scoring.means(trials, "all", share_correct=correct, mistakes=~correct)]
        tables.append(scoring.tidy(sensitivity(trials, self.signal, keys).to_frame("d_prime")))
        if self.has_levels:
            size = self.size(trials)
            shown = size if size.nunique() <= 30 else size.round(1 - int(np.floor(np.log10(np.ptp(size.dropna()) * 3))))
            tables.append(scoring.means(trials, shown, correct_by_level=correct))
            fitted = trials[["level", "target_choice", "response_choice"]].groupby(keys).apply(self.threshold)
            tables.append(scoring.tidy(fitted.to_frame(self.threshold_name)))
        return pd.concat(tables)

    @property
    def threshold_name(self) -> str:
        return "log_threshold" if self.logarithmic else "threshold"


def _scale_of(trials: pd.DataFrame, signal: str) -> _ChoiceScale:
    if "level" not in trials or trials["level"].nunique() < 2:
        return _ChoiceScale(signal)
    # A level is signed if its sign tells the correct choice, as an ITD's does.
    moved = trials[trials["level"].fillna(0) != 0]
    shares_positive = set((moved["level"] > 0).groupby(moved["target_choice"]).mean())
    scale = _ChoiceScale(signal, has_levels=True, signed=signal != "yes" and shares_positive == {0, 1})
    tested = trials[trials["level"].notna() & ((trials["target_choice"] == "yes") | (signal != "yes"))]
    size, correct = scale.size(tested), tested["target_choice"] == tested["response_choice"]
    is_wide = size.min() >= 0 and size.max() >= 10 * size[size > 0].min()
    return replace(scale, falling=bool(size.rank().cov(correct.astype(float)) < 0), logarithmic=bool(is_wide))


def _obstacle(trials: pd.DataFrame, options: set[str], scale: _ChoiceScale, study: StudyFile) -> str | None:
    placed = "target_azimuth" in trials
    if options <= {"yes", "no"}:
        if not study.sets("masker"):
            return "a yes-or-no task needs a masker in the study file"
    elif options != {"left", "right"}:
        return "a model can only answer left or right, or yes or no; use --responses or --experiment for other choices"
    elif not placed and not any(map(study.sets, CUES)):
        return "the study file must say what moves the sound, such as itd_us = 'level' under [columns]"
    if not scale.has_levels or "level" in {
        column_called(trials, name) for name in [*study.columns.values(), *study.levels]
    }:
        return None
    follows_azimuth = placed and trials.groupby("target_azimuth")["level"].nunique().max() == 1
    return None if follows_azimuth else "the study file must say which setting the level is, under [columns]"


def choice_task(trials: pd.DataFrame, study: StudyFile) -> Task:
    rows = trials[(trials["target_choice"] != "") & (trials["response_choice"] != "")]
    options = {*rows["target_choice"].unique(), *rows["response_choice"].unique()}
    scale, names, assumptions = _scale_of(rows, max(options)), ["share_correct", "d_prime"], []
    panels = [Panel("share_correct", "Share correct", ""), Panel("d_prime", "d′", "")]
    if scale.has_levels:
        names.append(scale.threshold_name)
        log_x = scale.logarithmic and scale.size(rows).min() > 0
        panels.insert(0, Panel("correct_by_level", "Share correct", "Level", log_x))
        assumptions.append(
            f"A threshold is the level at 70.7% {'hits' if scale.signal == 'yes' else 'correct'}"
            f"{', as its natural logarithm' * scale.logarithmic}, held within an eighth of the levels' "
            "range beyond them."
        )
    if is_detection := options <= {"yes", "no"}:
        assumptions.append("A model says yes when its score at the target's direction passes its marking criterion.")
    return Task(
        name="your_choices",
        title="Your study: choices",
        attribute="choice",
        answer=YesOrNo() if is_detection else LeftOrRight(),
        measures=scale.measures,
        panels=tuple(panels),
        axis="level" if scale.has_levels else None,
        summaries=summaries_of(*names),
        contrasts=level_contrasts(*names),
        assumptions=tuple(assumptions),
        obstacle=_obstacle(rows, options, scale, study),
    )
