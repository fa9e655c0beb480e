"""Thresholds from choice trials. `describe`, `compare` and `stats.psychometric_fits` all fit them here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError
from earwitness.tasks.coding import Coding, refusal
from earwitness.tasks.psychometric import TWO_DOWN_ONE_UP, PsychometricFit, fit_psychometric

_CLEAR_Z = 2.5


def is_correct(trials: pd.DataFrame) -> pd.Series:
    return trials["response_choice"] == trials["target_choice"]


def _against_sign(levels: pd.Series, targets: pd.Series) -> pd.Series:
    """The trials whose level's sign does not go with their correct choice, as an ITD's would."""
    moved = levels.fillna(0) != 0
    first = targets == targets.iloc[0]
    agree = (levels > 0) == first
    return moved & (agree != (agree[moved].mean() > 0.5))


def is_signed(levels: pd.Series, targets: pd.Series) -> bool:
    two_sides = targets[levels != 0].nunique() == 2 and levels.min() < 0 < levels.max()
    return bool(two_sides) and "yes" not in set(targets.unique()) and not _against_sign(levels, targets).any()


def check_signs(cells: pd.Series, levels: pd.Series, targets: pd.Series) -> None:
    """One slip of a sign would change what every level means, so it is refused."""
    if not levels.min() < 0 < levels.max() or len(levels) < 20:
        return
    way_out = "correct it, or declare --level-scale linear if it is right"
    against = _against_sign(levels, targets)
    if targets.nunique() == 2 and "yes" not in set(targets.unique()) and 0 < against.mean() < 0.1:
        raise refusal(cells, against, f"has the other sign than the levels of its choice do elsewhere; {way_out}")
    sign = 1 if (levels > 0).mean() > 0.5 else -1
    stray, usual = sign * levels < 0, np.unique(sign * levels[sign * levels >= 0])
    # A staircase that dips below zero gets there by its usual step.
    leap = len(usual) > 1 and usual[0] - (sign * levels[stray]).max() > 1.5 * np.diff(usual[:4]).min()
    if stray.sum() <= max(1, 0.01 * len(levels)) and leap:
        raise refusal(cells, stray, f"has the other sign than all other levels; {way_out}")


@dataclass(frozen=True)
class Psychometric:
    """How levels are read and fitted. It is fixed on people's trials, so that every observer is scored alike.

    `guess` is None in a yes-or-no task, where the floor is each curve's own false-alarm rate. `trends` is the
    direction of each cell's curves, for those that are too flat to show their own.
    """

    signed: bool
    logarithmic: bool
    guess: float | None
    criterion: float = TWO_DOWN_ONE_UP
    lapse: float = 0.01
    trends: Mapping[str, float] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, trials: pd.DataFrame, coding: Coding, by: Sequence[str]) -> "Psychometric":
        options = {*trials["target_choice"].unique(), *trials["response_choice"].unique()}
        guess = None if options <= {"yes", "no"} else 1 / (coding.alternatives or max(2, len(options)))
        form = cls(is_signed(trials["level"], trials["target_choice"]), False, guess)
        sizes = form.sizes(trials)[form._tested(trials)]
        if coding.level_scale == "log" and sizes.min() < 0:
            raise InputError("--level-scale log needs levels that are not negative, or whose sign is the choice.")
        is_wide = sizes.min() >= 0 and sizes.max() >= 10 * sizes[sizes > 0].min()
        form = replace(form, logarithmic=coding.level_scale == "log" if coding.level_scale else bool(is_wide))
        curves = [(form._cell(curve), form._trend(curve)) for _, curve in trials.groupby(list(by))]
        trends = pd.DataFrame(curves).groupby(0)[1].agg(lambda each: each.sum() / len(each) ** 0.5)
        return replace(form, trends={"": trends.sum() / len(trends) ** 0.5, **trends[trends.abs() > _CLEAR_Z]})

    def sizes(self, trials: pd.DataFrame) -> pd.Series:
        return trials["level"].abs() if self.signed else trials["level"]

    @staticmethod
    def _cell(curve: pd.DataFrame) -> str:
        return curve["cell"].iloc[0] if "cell" in curve else ""

    def _tested(self, trials: pd.DataFrame) -> pd.Series:
        usable = self.sizes(trials) > (0 if self.logarithmic else -np.inf)
        return usable & (trials["target_choice"] == "yes") if self.guess is None else usable

    def _trend(self, curve: pd.DataFrame) -> float:
        """The z of a curve's rise with its level (Cochran and Armitage's test, on ranks)."""
        tested = self._tested(curve)
        ranks, correct = self.sizes(curve)[tested].rank().to_numpy(), is_correct(curve)[tested].to_numpy(float)
        varies = len(ranks) > 1 and np.ptp(ranks) and np.ptp(correct)
        return float(np.corrcoef(ranks, correct)[0, 1] * len(ranks) ** 0.5) if varies else 0.0

    def fit(self, curve: pd.DataFrame) -> PsychometricFit:
        """One listener's curve in one condition, in the units of the levels."""
        trend, tested, correct = self._trend(curve), self._tested(curve), is_correct(curve)
        # The curves of a cell are seldom opposed, so it takes more to say so.
        usual = self.trends.get(self._cell(curve), self.trends[""])
        falls = trend < 0 if abs(trend) > _CLEAR_Z + 0.5 else usual < -1
        false_alarms = 1 - correct[curve["target_choice"] != "yes"].mean()
        guess = min(self.criterion - 0.1, np.nan_to_num(false_alarms)) if self.guess is None else self.guess
        flip = (np.reciprocal if self.logarithmic else np.negative) if falls else np.positive
        options = {"criterion": self.criterion, "guess": guess, "lapse": self.lapse}
        levels = flip(self.sizes(curve)[tested].to_numpy(float))
        fit = fit_psychometric(levels, correct[tested], logarithmic=self.logarithmic, **options)
        beyond = {"below range": "above range", "above range": "below range"} if falls else {}
        low, high = sorted(flip([fit.ci_low, fit.ci_high]).tolist())
        return PsychometricFit(float(flip(fit.threshold)), low, high, fit.spread, beyond.get(fit.status, fit.status))


def rising_thresholds(trials: pd.DataFrame, levels: str, by: Sequence[str], criterion: float) -> pd.Series:
    """The smallest level that gives this share of correct choices, for each listener and combination of `by`."""
    groups = trials.assign(correct=is_correct(trials)).groupby(["listener", *by])[[levels, "correct"]]
    return groups.apply(
        lambda group: _on_the_rise(group[levels].to_numpy(float), group["correct"].to_numpy(bool), criterion)
    )


def _on_the_rise(levels: np.ndarray, correct: np.ndarray, criterion: float) -> float:
    """Large differences can be ambiguous, and then heard reversed. A rising curve is fitted only up to there."""
    steps, which = np.unique(levels, return_inverse=True)
    total, right = np.bincount(which), np.bincount(which, correct)
    shares = (right + 0.5) / (total + 1)
    variances, best = shares * (1 - shares) / total, int(shares.argmax())
    is_clearly_heard = shares[best] - 0.5 > _CLEAR_Z * np.sqrt(0.25 / total[best])
    falls = shares[best] - shares[-1] > _CLEAR_Z * np.sqrt(variances[best] + variances[-1])
    rising = levels <= steps[max(best, 1)] if is_clearly_heard and falls else levels > 0
    return fit_psychometric(levels[rising], correct[rising], criterion=criterion, logarithmic=True).threshold
