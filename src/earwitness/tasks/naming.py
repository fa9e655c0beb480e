"""Naming: the category of each sound."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError, listed
from earwitness._io.tables import to_numbers
from earwitness.listeners.protocol import CATEGORIES, Listener
from earwitness.tasks.answer import Answer, Block, Null, ScoredAnswer, Values
from earwitness.tasks.coding import (
    Coding,
    check_not_go,
    is_no_label,
    on_distinct,
    read_labels,
    read_lists,
    refusal,
    spelling,
    spelling_of,
)
from earwitness.tasks.marking import read_scores, score_cells
from earwitness.tasks.measures import Contrast, Panel, Term, counted, level_of, means
from earwitness.tasks.trial_table import NOTHING, as_tuples, is_empty, label


@dataclass(frozen=True, kw_only=True)
class BySound(Contrast):
    """A contrast that pairs a model with people sound by sound, and so is no sum of a listener's measures.

    `set` selects the sounds, and `raters` is their number where only shares of votes are known.
    """

    test: Literal["agreement", "confusions", "accuracy"]
    attribute: str = "category"
    set: str = ""
    raters: int | None = None
    terms: tuple[Term, ...] = ()
    is_level: bool = True


SAME_MISTAKE = "the share of errors that are the same error as a listener's"


def label_overlap(trials: pd.DataFrame) -> np.ndarray:
    """The F1 of each trial's named categories; with their number given, it is the share named correctly."""
    pairs = zip(*(map(set, as_tuples(trials[f"{side}_category"])) for side in ("target", "response")), strict=True)
    return np.array([2 * len(true & named) / (len(true) + len(named)) if named else np.nan for true, named in pairs])


def accuracy_by_class(trials: pd.DataFrame, attribute: str, name: str) -> pd.DataFrame:
    """The share correct in each class, over all trials (`overall_`), and with classes equal (`balanced_`)."""
    target, response = trials[f"target_{attribute}"], trials[f"response_{attribute}"]
    correct = (response == target).mask(is_empty(response))
    by_class = means(trials, target, **{name: correct})
    balanced = means(by_class, "all", **{f"balanced_{name}": by_class["value"]})
    return pd.concat([by_class, balanced, means(trials, "all", **{f"overall_{name}": correct})])


def listener_summary(trials: pd.DataFrame, attribute: str = "category") -> pd.DataFrame:
    """How each listener did against the others on the same sounds: all that `accuracy_test` needs of single people.

    Parameters
    ----------
    trials : DataFrame
        People's trials, with `listener`, `item`, `target_<attribute>` and `response_<attribute>`.
    attribute : str
        What was named, such as 'category' or 'kind'.

    Returns
    -------
    DataFrame
        For each `listener`, the `trials` on sounds that others heard too; `excess`, the number correct less that
        expected from the others' answers; and `excess_squares`, the sum of each sound's squared part in it.

    Examples
    --------
    >>> trials = ew.crossed(listener=["a", "b"], item=[1, 2], target_kind=["dog"])
    >>> ew.stats.listener_summary(trials.assign(response_kind=["dog", "dog", "dog", "rain"]), "kind")["excess"].tolist()
    [1.0, -1.0]
    """
    own = (
        (trials[f"response_{attribute}"] == trials[f"target_{attribute}"])
        .groupby([trials["listener"], trials["item"]])
        .agg(["size", "sum"])
    )
    others = own.groupby("item").transform("sum") - own
    excess = own["sum"] - own["size"] * others["sum"] / others["size"]
    parts = pd.DataFrame({"trials": own["size"], "excess": excess, "excess_squares": excess**2})
    return parts.dropna().groupby("listener").sum().reset_index()


def read_names(cells: pd.Series) -> pd.Series:
    """Labels, or tuples of them if any cell lists several."""
    names = read_lists(cells, lambda text: text.str.fullmatch(r"[^\s,;\[]+"), lambda parts: parts)
    return names.fillna("") if names.dtype != object else names


def read_categories(target: pd.Series, response: pd.Series, coding: Coding, several_sources: bool) -> list[pd.Series]:
    """A lab's categories. Spaces separate sources only where the words are labels themselves: 'dog bark' is one."""
    columns = read_labels(target, response, coding)
    check_not_go(*columns)
    short = pd.Series([text for text in target.unique() if len(text) <= 2], dtype="str")
    if (twins := short.str.lower().duplicated(keep=False)).any():
        raise InputError(
            f"The labels {listed(short[twins])} of '{target.name}' differ only in case, as phonemes' symbols may; give "
            "each category one name that differs in its letters."
        )
    texts = {text for each in columns for text in each.unique()}
    words = {word for text in texts for word in re.findall(r"[^\s,;\[\]'\"]+", text)}
    are_lists = several_sources or (words <= {*texts, *CATEGORIES} and NOTHING not in set(columns[0].unique()))
    columns = [read_names(each) if are_lists else each.str.replace(r"\s+", "_", regex=True) for each in columns]
    targets, answers = ({name for names in as_tuples(each.drop_duplicates()) for name in names} for each in columns)
    foreign, never = pd.Series(sorted(answers - targets), dtype="str"), sorted(targets - answers)
    if answers and (not answers & targets or to_numbers(foreign).notna().any()):
        raise InputError(
            f"The responses {listed(foreign)} are not among the targets' labels ({listed(sorted(targets))}); "
            f"say what buttons or keys stand for, like --labels {foreign[0]}={min(never or targets)}."
        )
    foreign = foreign[~foreign.isin([spelling_of(code) for code, name in coding.labels.items() if code == name])]
    for name in never if len(foreign) else ():
        given = columns[1][columns[0] == name]
        if len(given) >= 5 and (usual := given.mode()[0]) in set(foreign):
            raise InputError(
                f"'{name}' is never answered, and mostly gets '{usual}', which is never a target; declare --labels "
                f"'{usual}={name}' if they are one label, or --labels '{usual}={usual}' if they are two."
                f"{' Is it misspelt under --labels?' * bool(coding.labels)}"
            )
    return columns


def _confusions(attribute: str, trials: pd.DataFrame, options: tuple[str, ...]) -> list[pd.DataFrame]:
    true, named = (as_tuples(trials[f"{side}_{attribute}"]) for side in ("target", "response"))
    if max(map(len, true), default=0) < 2:
        return [
            counted(
                attribute,
                [*map(label, true)],
                pd.Series([label(each) or None for each in named]),
                trials.get("_weight", 1),
            )
        ]
    # With several categories a trial, each has its own two-by-two matrix.
    return [
        counted(
            f"presence of {option}",
            ["present" if option in each else "absent" for each in true],
            ["named" if option in each else "not named" for each in named],
        )
        for option in options
    ]


@dataclass(frozen=True)
class Name(ScoredAnswer):
    """The answer is the likeliest category, or a tuple of as many as the trial's `target_category` has.

    Parameters
    ----------
    options : sequence of str
        The categories that may be named. A model must know them all.
    optional : bool, default False
        Whether a model that cannot give this answer still sits the experiment.

    Examples
    --------
    >>> ew.Name(["speech", "music"]).options
    ('speech', 'music')
    """

    options: tuple[str, ...]
    needs = "categories"
    attribute = "category"
    codings = ("labels", "keys")
    topic = ("your_categories", "identification")

    def __post_init__(self) -> None:
        object.__setattr__(self, "options", tuple(map(str, self.options)))

    def obstacle(self, listener: Listener) -> str | None:
        unknown = [option for option in self.options if option not in listener.categories]
        return super().obstacle(listener) or (f"it does not know the categories {listed(unknown)}" if unknown else None)

    def scores(self, block: Block) -> np.ndarray:
        columns = [block.listener.categories.index(option) for option in self.options]
        return block.percepts[0].parts()["category_scores"][:, columns]

    def _best(self, scores: np.ndarray, targets: pd.Series) -> Values:
        ranked = np.array(self.options)[np.argsort(-scores, axis=1, kind="stable")].tolist()
        if not isinstance(targets.iloc[0], tuple):
            return [row[0] for row in ranked]
        return [tuple(sorted(row[: len(set(true))])) for row, true in zip(ranked, targets, strict=True)]

    def decide(self, block: Block) -> Values:
        return self._best(self.scores(block), block.sheet["target_category"])

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        scores = rng.random((len(sheet), len(self.options)))
        return self._best(scores, sheet["target_category"]) if kind == "guesser" else None

    def instruction(self) -> str:
        return f"as many categories as the trial has, separated by spaces, out of {label(self.options)}"

    def parse(self, cells: pd.Series, coding: Coding) -> pd.Series:
        names = dict(zip(spelling(pd.Series(self.options, dtype="str")), self.options, strict=True))

        def known(parts: pd.Series) -> pd.Series:
            if (found := spelling(parts).map(names)).isna().any():
                raise refusal(parts, found.isna(), f"is not among {listed(self.options)}")
            return found.astype("str")

        cells = read_labels(pd.Series(self.options, dtype="str"), cells, coding)[1].rename(cells.name)
        found = read_lists(cells, lambda text: spelling(text).isin(list(names)), known)
        return found.fillna("") if found.dtype != object else found

    def parse_targets(self, cells: pd.Series) -> pd.Series:
        return cells if cells.isin(self.options).all() else read_names(cells)

    def confusions(self, attribute: str, trials: pd.DataFrame) -> list[pd.DataFrame]:
        return _confusions(attribute, trials, self.options)

    def measures(self, trials: pd.DataFrame) -> pd.DataFrame:
        overlap = label_overlap(trials)
        by_class = means(trials, trials["target_category"].map(label), accuracy_by_category=overlap)
        return pd.concat([by_class, means(trials, "all", accuracy=overlap, mistakes=1 - overlap)])

    def panels(self) -> tuple[Panel, ...]:
        return (Panel("accuracy_by_category", "Share correct", "Category"),)

    def summaries(self) -> tuple[Contrast, ...]:
        return (level_of("accuracy"),)


@dataclass(frozen=True)
class CategoryEvidence(Answer):
    """The scores that categories were named from."""

    names: Name

    def obstacle(self, listener: Listener) -> str | None:
        return self.names.obstacle(listener)

    def decide(self, block: Block) -> Values:
        return score_cells(self.names.scores(block))

    def instruction(self) -> str:
        return f"a probability for each of {label(self.names.options)}, separated by spaces"

    def parse(self, cells: pd.Series, coding: Coding) -> pd.Series:
        return read_scores(cells)


@dataclass(frozen=True)
class LearnedKind(Answer):
    """The sheet's `target_kind`, by a linear readout of the features that is fitted on its `practice` rows."""

    needs = "features"

    def decide(self, block: Block) -> Values:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        features, practice = block.percepts[0].parts()["features"].astype(float), block.sheet["practice"].to_numpy()
        # Stopped short of its optimum, the fit lets rounding in the features change some answers.
        linear = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cg", tol=1e-8, max_iter=500))
        return linear.fit(features[practice], block.sheet["target_kind"][practice].to_numpy(str)).predict(features)

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        kinds = sorted(set(sheet["target_kind"][sheet["practice"]]))
        return rng.choice(kinds, len(sheet)) if kind == "guesser" else None

    def instruction(self) -> str:
        return "the kind of sound, out of the values of target_kind in the practice rows"

    def parse(self, cells: pd.Series, coding: Coding) -> pd.Series:
        return on_distinct(cells, spelling).mask(is_no_label(cells), "")

    def confusions(self, attribute: str, trials: pd.DataFrame) -> list[pd.DataFrame]:
        return _confusions(attribute, trials[trials["set"] == trials["set"].min()], ())  # the one set named by kind
