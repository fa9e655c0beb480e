"""Telling which column of a lab's table is which."""

import re
from collections.abc import Mapping

import pandas as pd

from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, listed, unknown_name
from earwitness._io.tables import is_missing, to_numbers

ATTRIBUTES = ("azimuth", "elevation", "category", "choice")
ROLES = ("listener", *(f"{side}_{each}" for each in ATTRIBUTES for side in ("target", "response")), "level", "item")

#: Where a source really was, and where the listener pointed, once both are scored as lateral angles.
BEHIND_LATERAL = ("played_azimuth", "played_elevation", "pointed_azimuth")
_SHORT_ROLES = {"target": "target_azimuth", "response": "response_azimuth", "subject": "listener"}
_SIDES = {
    "target": "target|targ|tar|tgt|stimulus|stim|source|src|true|actual|real|presented|loudspeaker|"
    "speaker|sound|correct|corr",
    "response": "response|resp|answer|ans|perceived|reported|judged|estimated|estimate|est|pointed|"
    "predicted|pred|chosen",
}
_ATTRIBUTES = {
    "azimuth": "azimuth|azim|azi|az|angle|ang|direction|dir|location|loc|position|pos|horizontal|hor",
    "elevation": "elevation|elev|ele|el|vertical|vert|ver",
    "category": "category|cat|class",
    "choice": "choice|side|interval",
}
_UNIT = "(?:in)?(?:degrees?|degs?|radians?|rad)"
_PERSON = "listener|subject|subj|sub|participant|ppt|pp|vp"
#: Names that say a side but not what it holds, best first. PsychoPy appends `.response` or `.keys`.
_BARE = {
    "target": (
        "target|targ|tgt",
        "corrans|correctans|correctanswer|correctresponse|correctkey|truth|groundtruth",
        "source|loudspeaker|speaker",
        "stimulus|stim",
    ),
    "response": ("response|resp|answer|ans", "prediction|perceived|estimate|choice|.+response", ".+keys|keypress"),
}
_CHOICE_WORDS = {
    "left": "left l arrowleft leftarrow",
    "right": "right r arrowright rightarrow",
    "yes": "yes y true present signal",
    "no": "no n false absent noise",
}
CHOICES = {word: choice for choice, words in _CHOICE_WORDS.items() for word in words.split()}


def _claims(name: str) -> dict[str, int]:
    """The roles that a name suggests, each with its rank; lower is surer. A bare side has no attribute."""
    key = name_key(name)
    plain = re.sub(f"{_UNIT}$", "", key)
    claims = {role: 0 for role in ROLES if key == name_key(role)}
    for side, side_words in _SIDES.items():
        for attribute, words in _ATTRIBUTES.items():
            if re.fullmatch(f"(?:{side_words})(?:{words})|(?:{words})(?:{side_words})", plain):
                claims.setdefault(f"{side}_{attribute}", 1)
            elif side == "target" and attribute != "choice" and re.fullmatch(words, plain):
                claims.setdefault(f"target_{attribute}", 5)
        for rank, words in enumerate(_BARE[side], 2):
            if re.fullmatch(words, plain) and not claims:
                claims[f"{side}_azimuth" if plain != key else side] = rank * 2 - 2
    for role, rank, pattern in [
        ("listener", 1, f"(?:{_PERSON})(?:id|no|nr|num|number|code|name)?"),
        ("listener", 2, "id|pid|sid|observer|person|initials|prolificpid|workerid"),
        ("level", 1, "stimuluslevel|stimlevel|intensity"),
        ("item", 1, "wav|wavfile|soundfile|audiofile|stimfile|stimulusfile|clip"),
    ]:
        if re.fullmatch(pattern, key):
            claims.setdefault(role, rank)
    return claims


def is_known(name: str) -> bool:
    return bool(_claims(name))


def find_column(table: pd.DataFrame, name: str, what: str = "column") -> str:
    """The table's own spelling of a name."""
    matches = [name] if name in table else [each for each in table if name_key(each) == name_key(name)]
    if len(matches) != 1:
        raise unknown_name(what, name, (each for each in table if not each.startswith("_")))
    return matches[0]


def roles_of(trials: pd.DataFrame) -> list[str]:
    """The columns of read trials that play a role. One that is merely called `level` is a factor like any other."""
    reading = trials.attrs.get("reading")
    return [
        role for role in ROLES if role in trials and (not reading or role in reading.columns or "elevation" in role)
    ]


def column_called(trials: pd.DataFrame, name: str, what: str = "column") -> str:
    """A column of trials that have been read, by our name for it or by the lab's."""
    renamed = getattr(trials.attrs.get("reading"), "columns", {})
    ours = (role for role, theirs in renamed.items() if name_key(theirs) == name_key(name))
    return next(ours, None) or find_column(trials, name, what)


def assign_roles(table: pd.DataFrame, declared: Mapping[str, str], origin: str) -> dict[str, str]:
    """Each role's column. A tie between columns that differ is refused, never guessed."""
    declared = {_SHORT_ROLES.get(name_key(role), role.lower()): name for role, name in declared.items()}
    for role in set(declared) - set(ROLES):
        raise unknown_name("role for a column", role, ROLES)
    roles = {role: find_column(table, name) for role, name in declared.items()}
    candidates: dict[str, list[tuple[int, str]]] = {}
    for name in table:
        # An empty response column still tells that every trial was missed.
        for role, rank in _claims(name).items() if name not in roles.values() else ():
            if rank == 0 or not is_missing(pd.Series(table[name].unique())).all():
                candidates.setdefault(role, []).append((rank, name))
    _place_bare_names(table, roles, candidates)
    for role, ranked in candidates.items():
        best = [name for rank, name in ranked if rank == min(ranked)[0]]
        if role in ROLES and role not in roles:
            if (
                len(
                    {
                        pd.factorize(table[n])[0].tobytes() if role == "listener" else table[n].str.cat(sep="\n")
                        for n in best
                    }
                )
                > 1
            ):
                raise InputError(
                    f"In {origin}, {listed(best)} could each be the {role}; choose with --column {role}=NAME."
                )
            roles[role] = best[0]
    pairs = [each for each in ATTRIBUTES if {f"target_{each}", f"response_{each}"} <= set(roles)]
    if not set(pairs) - {"elevation"}:
        found = [role for role in roles if role.startswith(("target", "response")) and "elevation" not in role]
        side, attribute = found[0].split("_") if found else ("response", "azimuth")
        needed = f"{'response' if side == 'target' else 'target'}_{attribute}"
        raise InputError(
            f"Found no {needed} in {origin} among {listed(table.columns, 12)}; name it with --column {needed}=NAME."
        )
    # A lone target still describes the stimulus; a lone response cannot be scored.
    keep = {
        "listener",
        "target_azimuth",
        "target_elevation",
        *["level"] * ("choice" in pairs),
        *["item"] * ("category" in pairs),
    }
    return {role: roles[role] for role in ROLES if role in roles and (role in keep or role.split("_")[-1] in pairs)}


def _place_bare_names(
    table: pd.DataFrame, roles: Mapping[str, str], candidates: dict[str, list[tuple[int, str]]]
) -> None:
    """Give names like 'response' the attribute of the partner that lacks one, or else judge by their values."""
    bare = {side: candidates.get(side, []) for side in _SIDES}

    def named(side: str) -> dict[str, int]:
        ranks = {a: min(candidates.get(f"{side}_{a}", [(99, "")]))[0] for a in ATTRIBUTES if a != "elevation"}
        return {
            a: 0 if f"{side}_{a}" in roles else rank for a, rank in ranks.items() if rank < 99 or f"{side}_{a}" in roles
        }

    for side, other in [("response", "target"), ("target", "response")]:
        if not bare[side]:
            continue
        wanting = {a: rank for a, rank in named(other).items() if named(side).get(a, 99) > min(bare[side])[0]}
        if bare[other] and min(bare[other])[0] < min(wanting.values(), default=99) and not named(side):
            wanting = {_by_values(table[min(bare["target"])[1]], table[min(bare["response"])[1]]): 0}
        if len(wanting) > 1:
            guess = _by_values(table[min(bare[side])[1]])
            wanting = {guess: 0} if guess in wanting else wanting
        if wanting:
            candidates.setdefault(f"{side}_{min(wanting, key=wanting.__getitem__)}", []).extend(bare[side])


def _by_values(*columns: pd.Series) -> str:
    values = pd.Series(columns[0].unique())
    values = values[~is_missing(values)].str.lower()
    numbers = to_numbers(values.str.strip("[]").str.split().str[0].astype("str").str.rstrip(",;"))
    if values.isin(list(CHOICES)).all() or (len(values) == 2 and set(numbers) in ({0, 1}, {1, 2})):
        return "choice"
    # Short codes such as 'B' or 'LS3' are loudspeakers, which the reading of angles explains.
    is_code = values.str.fullmatch(r"[a-z]|[a-z]{1,11}[ _-]?\d+")
    return "azimuth" if numbers.notna().mean() >= 0.5 or is_code.all() else "category"
