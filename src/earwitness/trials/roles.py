"""Which column of a lab's table is which. A role is filled by a whole name on a list, or by the user."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, partial

import pandas as pd

from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, listed, unknown_name
from earwitness._io.tables import to_numbers
from earwitness.tasks.choosing import in_our_words
from earwitness.tasks.coding import Coding, is_no_label, spelling
from earwitness.tasks.trial_table import NOTHING

ANSWERS = ("azimuth", "category", "choice")
PAIRS = tuple(f"{side}_{each}" for each in (*ANSWERS, "elevation") for side in ("target", "response"))
#: Roles that only the user can give a column.
_DECLARED_ONLY = ("correct", "out_of", "count", "response_time")
ROLES = ("listener", *PAIRS, "level", "item", *_DECLARED_ONLY)

_SHORT_ROLES = {
    "target": "target_azimuth",
    "response": "response_azimuth",
    "subject": "listener",
    "rt": "response_time",
}
_SIDES = {
    "target": "target|targ|tar|tgt|stimulus|stim|source|src|true|actual|real|presented|loudspeaker|speaker|sound|"
    "correct|corr",
    "response": "response|resp|answer|ans|perceived|reported|judged|estimated|estimate|est|pointed|"
    "predicted|pred|chosen",
}
_ATTRIBUTES = {
    "azimuth": "azimuth(angle)?|azim|azi|az|angle|ang|direction|dir|location|loc|position|pos|horizontal|hor|"
    "lateral(angle)?|lat",
    "elevation": "elevation(angle)?|elev|ele|el|vertical|vert|ver|polar(angle)?|pol",
    "category": "category|cat|class",
    "choice": "choice|side|interval",
}
_UNIT = "((in)?(degrees?|degs?|radians?|rad))"
#: Each role's names, in tiers: a later tier counts only where no column has a name of an earlier one. `target`,
#: `key` (the correct one) and `response` say a side, but not what it holds.
_NAMES = {
    **{
        f"{side}_{attribute}": [f"{side}{attribute}", f"(({sides})({words})|({words})({sides})){_UNIT}?"]
        for side, sides in _SIDES.items()
        for attribute, words in _ATTRIBUTES.items()
    },
    "target": ["target|targ|tgt|truth|groundtruth", "source|loudspeaker|speaker", "stimulus|stim"],
    "key": ["corrans|correct(ans|answer|response|key)"],
    "response": [
        "response|resp|answer|ans",
        "prediction|perceived|estimate|choice|keypress|keyrespkeys|sliderresponse",
    ],
    "listener": [
        "listener",
        "(listener|subject|subj|sub|participant|ppt|pp|vp)(id|no|nr|num|number|code|name)?",
        "id|pid|sid|observer|person|initials|prolificpid|workerid",
        "sourcerecord",
    ],
    "level": ["(level|stimuluslevel|stimlevel|intensity)((in)?(db|dbspl|dba|us|μs|ms|hz))?"],
    "item": ["item", "wav|wavfile|soundfile|audiofile|stimfile|stimulusfile|clip"],
}
for _side in _SIDES:
    _NAMES[f"{_side}_azimuth"].append(f"({'|'.join(_NAMES[_side])}){_UNIT}")
for _attribute in ("azimuth", "elevation", "category"):
    _NAMES[f"target_{_attribute}"].append(f"({_ATTRIBUTES[_attribute]}){_UNIT}?")
_PSYCHOPY = {"keys": ("response", 1), "response": ("response", 1), "intensity": ("level", 0)}
_COUNTS = "counts?|n|num|(n|num)?trials|nresponses|ntotal|total|tally|freq(uency)?"
_OUTCOMES = r"(is|n|num)?correct|acc|accuracy|\w+corr"


@cache
def _claim(name: str) -> tuple[str, int] | None:
    """The role that a name is on the list for, and its tier. PsychoPy names a column COMPONENT.FIELD."""
    for role, tiers in _NAMES.items():
        for tier, names in enumerate(tiers):
            if re.fullmatch(names, name_key(name)):
                return role, tier
    return _PSYCHOPY.get(name.rpartition(".")[2].strip().lower()) if "." in name else None


def is_known(name: str) -> bool:
    return _claim(name) is not None


def is_response(name: str) -> bool:
    return (_claim(name) or [""])[0].startswith("response")


def is_doubtful_listener(name: str) -> bool:
    return _claim(name) == ("listener", 2)


def _names_angle(words: str, name: str) -> bool:
    side = f"({'|'.join(_SIDES.values())})?"
    return bool(re.fullmatch(f"{side}({words}){side}{_UNIT}?", name_key(name)))


is_polar, is_lateral = (partial(_names_angle, words) for words in ("polar(angle)?|pol", "lateral(angle)?|lat"))


def find_column(names: Iterable[str], name: str, what: str = "column") -> str:
    """The table's own spelling of a name."""
    names = [each for each in names if not each.startswith("_")]
    matches = [name] if name in names else [each for each in names if name_key(each) == name_key(name)]
    if len(matches) != 1:
        raise unknown_name(what, name, names)
    return matches[0]


def named_roles(columns: Mapping[str, str]) -> dict[str, str]:
    roles = {_SHORT_ROLES.get(name_key(role), role.lower()): name for role, name in columns.items()}
    for role in set(roles) - set(ROLES):
        raise unknown_name("role for a column", role, ROLES)
    return roles


def assign_roles(table: pd.DataFrame, declared: Mapping[str, str], coding: Coding, origin: str) -> dict[str, str]:
    """Each role's column. A role that is declared with no name has none."""
    roles = {role: name and find_column(table, name) for role, name in declared.items()}
    # Beside a PsychoPy staircase's LOOP.intensity, LOOP.response says whether the answer was right.
    outcomes = {name_key(name).removesuffix("intensity") + "response" for name in table if "." in name}
    tiers: dict[str, list[list[str]]] = {role: [[] for _ in names] for role, names in _NAMES.items()}
    for name in table:
        claim = _claim(name) if name not in roles.values() and name_key(name) not in outcomes else None
        if claim and (claim[1] == 0 or not is_no_label(table[name]).all()):
            tiers[claim[0]][claim[1]].append(name)

    def choose(role: str, names: list[str]) -> None:
        kinds = {(pd.factorize(table[n])[0] if role == "listener" else table[n].to_numpy(str)).tobytes() for n in names}
        if len(kinds) > 1:
            raise InputError(
                f"In {origin}, {listed(names)} could each be the {role}; choose with --column {role}=NAME."
            )
        roles[role] = names[0]

    best = {role: next(filter(None, names), []) for role, names in tiers.items()}
    plain = [name for name in tiers["target"][0] if _holds_angles(table[name], coding)]
    if plain and best["target_azimuth"] is tiers["target_azimuth"][-1]:
        # Beside `target`, a `position` may be anything's, and an `azimuth` is as likely to be the target's.
        rivals = [name for name in best["target_azimuth"] if name_key(name).startswith("az")]
        best["target_azimuth"] = rivals and rivals + plain
    for role in (role for role in PAIRS if role not in roles and best[role]):
        choose(role, best[role])
    for role, names in {} if roles.get("correct") else _bare_pair(table, roles, tiers, coding).items():
        choose(role, names)
    answers = [each for each in ANSWERS if roles.get(f"target_{each}") and roles.get(f"response_{each}")]
    for role, applies in [
        ("listener", True),
        ("level", "choice" in answers or "correct" in roles),
        ("item", "category" in answers),
    ]:
        if applies and role not in roles and best[role]:
            choose(role, best[role])
        elif not applies and roles.get(role):
            raise InputError(
                f"The role '{role}' goes with {'choices' if role == 'level' else 'categories'}; for a factor, use --by."
            )
    _check(table, roles, answers, declared, origin)
    scored = [*answers, *["elevation"] * ("azimuth" in answers)]
    return {r: roles[r] for r in ROLES if roles.get(r) and (r not in PAIRS[1::2] or r.split("_")[1] in scored)}


def _values(cells: pd.Series) -> pd.Series:
    distinct = cells.drop_duplicates()
    return spelling(distinct[~is_no_label(distinct)].str.strip("[]()'\"")).drop_duplicates()


def _holds_angles(cells: pd.Series, coding: Coding) -> bool:
    """Numbers, or the labels of loudspeakers, which are in a layout or like 'LS3'. The rest are words."""
    first = cells.drop_duplicates()
    first = first[~is_no_label(first) & (first.str.lower() != NOTHING)].str.extract(r"([^\s\[\]('\",;]+)")[0].fillna("")
    numbers, labelled = to_numbers(first).notna(), spelling(first).isin(list(coding.layout))
    named = _values(cells).isin([*coding.labels, *map(str.lower, coding.labels.values())]).any()
    return not named and (numbers | labelled | first.str.fullmatch(r"(?i)(ls|spk?|speaker) ?\d+")).mean() >= 0.5


def _bare_pair(
    table: pd.DataFrame, roles: Mapping[str, str], tiers: Mapping[str, list[list[str]]], coding: Coding
) -> dict[str, list[str]]:
    """Pair names that say only a side. Numbers go with numbers and words with words, on the same rows."""

    def lacking(side: str, other: str) -> list[tuple[str, list[str]]]:
        wanting = (a for a in ANSWERS if roles.get(f"{side}_{a}") and f"{other}_{a}" not in roles)
        return [(attribute, [roles[f"{side}_{attribute}"]]) for attribute in wanting]

    paired = any(roles.get(f"target_{each}") and roles.get(f"response_{each}") for each in ANSWERS)
    bare = {side: [("", names) for names in tiers[side] if names] for side in ("key", "target", "response")}
    targets = [*bare["key"], *lacking("target", "response"), *([] if paired else bare["target"])]
    candidates = [
        (theirs or ours, target, filled)
        for theirs, names in [*lacking("response", "target"), *bare["response"]]
        for ours, target in ([*bare["key"], *bare["target"]] if theirs else targets)
        for on_trials in [table.loc[~is_no_label(table[target[0]]), names]]
        if (filled := [name for name in names if not is_no_label(on_trials[name]).all()])
    ]

    def alike(target: str, response: str) -> bool:
        cells = table.loc[~is_no_label(table[target]), [target, response]]
        return _holds_angles(cells[target], coding) == _holds_angles(cells[response], coding)

    matching = [(a, t, same) for a, t, names in candidates if (same := [n for n in names if alike(t[0], n)])]
    for attribute, target, response in (matching or ([] if paired else candidates))[:1]:
        labels, has_level = set(_values(table[target[0]])), bool(roles.get("level", tiers["level"][0]))
        is_key, is_index = target in tiers["key"], labels <= set("0123456789")
        answers = set(_values(table[response[0]]))
        if not attribute and _holds_angles(table[target[0]], coding):
            numbers = to_numbers(pd.Series(list(labels), dtype="str"))
            are_codes = len(labels) == 2 and answers <= labels and numbers.max() - numbers.min() <= 2
            is_choice = labels in ({"0", "1"}, {"1", "2"}) or are_codes or (is_key and is_index)
            attribute = "choice" if is_choice and not coding.layout else "azimuth"
        elif not attribute:
            two = len(labels & answers if len(answers) == 2 and answers <= labels else labels) <= 2
            is_choice = (has_level and (two or is_key)) or (is_key and len(labels) <= 2) or bool(in_our_words(labels))
            attribute = "choice" if is_choice or coding.go or coding.alternatives else "category"
        pair = {f"target_{attribute}": target, f"response_{attribute}": response}
        if all(roles.get(role, names[0]) == names[0] for role, names in pair.items()):
            return pair
    return {}


def _check(table: pd.DataFrame, roles: Mapping[str, str], answers: list[str], declared: Mapping, origin: str) -> None:
    def called(pattern: str) -> list[str]:
        return [name for name in table if re.fullmatch(pattern, name_key(name)) and name not in roles.values()]

    if roles.get("correct") and "choice" in answers:
        raise InputError("Declare either `correct`, or target_choice and response_choice, but not both.")
    if roles.get("out_of") and not roles.get("correct"):
        raise InputError("`out_of` is the total for a number correct; name that with --column correct=NAME.")
    for role in (role for role in declared if roles[role] and role in PAIRS[1:6:2]):
        if role.split("_")[1] not in answers:
            needed = role.replace("response", "target")
            raise InputError(f"Found no {needed} in {origin}; name it with --column {needed}=NAME.")
    if "azimuth" in answers and roles.get("response_elevation") and "target_elevation" not in roles:
        raise InputError(
            f"{origin} has '{roles['response_elevation']}' but no target_elevation; name it with --column "
            "target_elevation=NAME, or say that all targets were horizontal with --column target_elevation=."
        )
    if not answers and not roles.get("correct"):
        for name in (n for n in table if is_response(n) and is_no_label(table[n]).all()):
            raise InputError(f"In {origin}, every cell of '{name}' is empty, so there are no responses to score.")
        if outcome := called(_OUTCOMES):
            total = [f" --column out_of={name}" for name in called(_COUNTS)] if name_key(outcome[0])[0] == "n" else []
            what = (
                "the rows are counts of correct trials"
                if total
                else f"'{outcome[0]}' says whether each trial was right"
            )
            advice = f"; or, if {what}, declare --column correct={outcome[0]}{''.join(total[:1])}"
        found = [role for role in PAIRS[:6] if roles.get(role)] or [
            "target_azimuth" if called("target") else "response_azimuth"
        ]
        needed = PAIRS[PAIRS.index(found[0]) ^ 1]
        raise InputError(
            f"Found no {needed} in {origin} among {listed(table.columns, 12)}; name it with --column {needed}=NAME"
            f"{advice if outcome else ''}."
        )
    for name in called(_COUNTS) if not {"count", "out_of"} & set(roles) else ():
        counts, others = to_numbers(table[name]), table.drop(columns=name)
        others = others.loc[:, others.nunique() <= max(2, 0.75 * len(table))]  # counters and times tell all rows apart
        is_counter = (counts.diff() == 1).mean() > 0.5
        few_answers = "azimuth" not in answers or table[roles["response_azimuth"]].nunique() < 0.75 * len(table)
        if (
            (counts % 1 == 0).mean() > 0.9
            and counts.max() > 1
            and few_answers
            and not (is_counter or others.duplicated().any())
        ):
            raise InputError(
                f"In {origin}, the rows look like counts of trials; declare --column count={name}, or that each row "
                "is one trial with --column count=."
            )
