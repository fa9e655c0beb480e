"""A sweep's study file, checked in full and turned into jobs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness._io.settings import Settings, read_toml, with_changes
from earwitness.acoustics.corpus import load_corpus
from earwitness.acoustics.sofa import load_head
from earwitness.experiments.battery import load_experiments
from earwitness.listeners.lesions import lesion_changes
from earwitness.model.config import Config, presets
from earwitness.model.recipe import training_config
from earwitness.tasks.trial_table import label

MAX_RUNS = 10_000
NONE = "none"
_RESERVED = ("seed", "experiment", "measure", "value")


class SweepFile(Settings):
    format_version: Literal[1] = 1
    #: A preset or a config file.
    base: str = "quick"
    seeds: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1)] = (1, 2, 3)
    experiments: Annotated[tuple[str, ...], Field(min_length=1)] = ("azimuth", "concurrency")
    sounds: str | None = None
    scale: float = Field(default=1.0, gt=0, le=100)
    #: Cores for each run. It is fixed here, since sums over other numbers of threads round differently.
    cores: int = Field(default=2, ge=1, le=64)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    #: Settings that all runs share.
    set: dict[str, Any] = Field(default_factory=dict)
    #: A config field, `lesion` or `birth_lesion` with a list of levels; or any name with a table of named levels.
    factors: dict[str, list[Any] | dict[str, Any]] = Field(default_factory=dict)


class Job(Settings):
    """Train one network, then probe it with each lesion. It is all that a worker is sent."""

    config: Config
    sounds: str
    run: Path
    probe: Path
    lesions: tuple[str, ...]
    experiments: tuple[str, ...]
    scale: float
    cores: int
    device: str


@dataclass(frozen=True)
class Plan:
    """`jobs` pairs each job with its levels of the factors that need training."""

    factors: list[str]
    jobs: list[tuple[dict[str, str], Job]]


def _fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def _factors(given: Mapping[str, Any], prefix: str = "") -> dict[str, dict[str, dict[str, Any]]]:
    """Each factor's levels, with the settings that each one changes. TOML nests an unquoted dotted name."""
    found = {}
    for key, levels in given.items():
        name = prefix + key
        if isinstance(levels, list):
            found[name] = {label(each): {name: each} for each in levels}
            if len(found[name]) != len(levels) or len(levels) < 2:
                raise InputError(f"The factor '{name}' needs two or more levels, all different.")
        elif not isinstance(levels, Mapping):
            raise InputError(f"The factor '{name}' needs a list of levels; a single value belongs under [set].")
        elif name.split(".")[0] in Config.model_fields:
            found |= _factors(levels, f"{name}.")
        elif (
            len(levels) > 1
            and all(isinstance(each, Mapping) for each in levels.values())
            and name not in ("lesion", "birth_lesion")
        ):
            found[name] = dict(levels)
        else:
            raise InputError(f"The factor '{name}' needs two or more levels, each a table of settings.")
    for name in set(found) & set(_RESERVED):
        raise InputError(f"A factor cannot be called '{name}'{'; list them under seeds' if name == 'seed' else ''}.")
    return found


def plan_sweep(study: PathLike | Mapping[str, Any], out: Path, sounds: PathLike | None) -> Plan:
    """Check every combination, so that a mistake is found before anything is trained."""
    folder = Path() if isinstance(study, Mapping) else Path(study).parent
    file = (
        SweepFile.checked(study, "the sweep")
        if isinstance(study, Mapping)
        else SweepFile.checked(read_toml(Path(study)), f"'{study}'")
    )
    factors = _factors(file.factors)
    if not factors or len(set(file.seeds)) < len(file.seeds):
        raise InputError("A sweep needs at least one entry under [factors], and seeds that all differ.")
    lesions = tuple(factors.get("lesion", [NONE]))
    trained = {name: levels for name, levels in factors.items() if name != "lesion"}
    if (runs := prod(map(len, trained.values())) * len(file.seeds)) > MAX_RUNS:
        raise InputError(f"The sweep has {runs:,} runs, more than the limit of {MAX_RUNS:,}.")
    experiments = tuple(str((folder / name).resolve()) if ".py" in name else name for name in file.experiments)
    load_experiments(experiments)
    beside = file.sounds and (folder / file.sounds).is_dir()
    corpus = load_corpus(sounds or (folder / str(file.sounds) if beside else file.sounds))
    source = (
        str(corpus.root.resolve())
        if corpus.name not in ("starter", "corpus") or beside or Path(str(sounds)).is_dir()
        else corpus.name
    )
    jobs = []
    for combination in product(*trained.values()):
        levels, changes = dict(zip(trained, combination, strict=True)), dict(file.set)
        for name, level in levels.items():
            changes = with_changes(changes, trained[name][level])
        born_with = changes.pop("birth_lesion", NONE)
        base = file.base if file.base in presets() else folder / file.base
        config = training_config(base, changes, () if born_with == NONE else [born_with])
        _check(config, lesions)
        for split in ("train", "valid"):
            corpus.split(split, config.categories)
        for seed in file.seeds:
            # Folders are named by content, so an edited study reuses the runs that it shares and no others.
            run = f"{_fingerprint(config.model_dump(mode='json', exclude={'seed', 'fitted'}), corpus.hash)}-seed{seed}"
            probe = f"{run}-{_fingerprint(lesions, experiments, file.scale)}"
            job = Job(
                config=config.model_copy(update={"seed": seed}),
                sounds=source,
                run=out.resolve() / "runs" / run,
                probe=out.resolve() / "probes" / probe,
                lesions=lesions,
                experiments=experiments,
                scale=file.scale,
                cores=file.cores,
                device=file.device,
            )
            jobs.append((levels, job))
    return Plan(list(factors), jobs)


def _check(config: Config, lesions: tuple[str, ...]) -> None:
    for head in config.world.heads:
        load_head(head)
    for lesion in (each for each in lesions if each != NONE):
        config.lesioned(lesion_changes(lesion))
