"""Loading and training models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from earwitness.core.errors import InputError, unknown_name
from earwitness.core.files import PathLike, shipped
from earwitness.core.listener import Listener, Model
from earwitness.core.plugins import build_from_file, is_plugin, plugin_name
from earwitness.core.trials import HUMAN
from earwitness.experiments.answers import NULL_LISTENERS
from earwitness.humans.published import PEER
from earwitness.model.config import Config, load_config
from earwitness.probing.lesions import USAGE, lesion_changes, lesion_model

ModelLike = Model | Listener | PathLike


def shipped_models() -> list[str]:
    folders = (path.name for path in shipped("model_runs").iterdir() if path.is_dir())
    return sorted({"duplex", *folders} - {"seld"})  # those systems hear four channels


def load_model(model: ModelLike) -> Model:
    """A shipped model by name, a run folder, a folder of runs, or `my_model.py:build`.

    Lesions may follow a name, as in `reference+no_itd`.
    """
    if isinstance(model, Model):
        return model
    if isinstance(model, Listener):
        return Model(model.name, (model,))
    if not isinstance(model, str | Path):
        raise InputError(f"A {type(model).__name__} is not a model yet; wrap it with earwitness.make_model.")
    name = str(model)
    if name == "duplex":
        from earwitness.api import duplex

        return duplex.build()
    if name in shipped_models() or Path(name).is_dir():
        from earwitness.model.listener import load_runs

        folder = shipped("model_runs", name) if name in shipped_models() else Path(name)
        return load_runs(folder, name if name in shipped_models() else folder.resolve().name)
    if is_plugin(name):
        built = build_from_file(name)
        if not isinstance(built, Model | Listener):
            raise InputError(f"'{name}' must return earwitness.make_model(...), but returned {type(built).__name__}.")
        loaded = load_model(built)
        return replace(loaded, name=plugin_name(name)) if loaded.name == "model" else loaded
    base, _, lesions = name.rpartition("+")
    if base and lesions.partition(":")[0] in USAGE:
        return lesion(base, lesions)
    raise unknown_name("model", name, [*shipped_models(), "a run folder", "my_model.py:build"])


def lesion(model: ModelLike, *lesions: str) -> Model:
    """The model with lesions at test, such as `no_itd` or `plug:left=20`, applied in order."""
    return lesion_model(load_model(model), "+".join(lesions))


def load_models(models: ModelLike | Sequence[ModelLike], lesions: Sequence[str] = ()) -> list[Model]:
    """Each lesion adds a lesioned copy of each model."""
    given = [models] if isinstance(models, str) or not isinstance(models, Sequence) else models
    intact = [load_model(model) for model in given]
    loaded = intact + [
        lesion(model, each) for model in intact for each in ([lesions] if isinstance(lesions, str) else lesions)
    ]
    for name, count in Counter([HUMAN, PEER, *NULL_LISTENERS, *(model.name for model in loaded)]).items():
        if count > 1:
            raise InputError(f"Two observers would be called '{name}'; give each model a name of its own.")
    return loaded


def training_config(
    config: PathLike | Config, changes: Mapping[str, Any] | None = None, lesions: Sequence[str] = ()
) -> Config:
    loaded = config.changed(changes or {}) if isinstance(config, Config) else load_config(config, changes)
    if not lesions:
        return loaded
    from_birth = lesion_changes(lesions if isinstance(lesions, str) else "+".join(lesions))
    return loaded.lesioned(from_birth | ({"world.heads": [from_birth["head"]]} if "head" in from_birth else {}))


def train(
    config: PathLike | Config,
    out: PathLike,
    *,
    sounds: PathLike | None = None,
    changes: Mapping[str, Any] | None = None,
    lesions: Sequence[str] = (),
    device: str = "auto",
) -> Path:
    """Train one network into the run folder `out`, or resume an unfinished run there.

    Parameters
    ----------
    config : a preset's name or a TOML file.
    sounds : a corpus folder; by default the full corpus if it has been fetched, or else the starter set.
    changes : settings to override, like `{"seed": 2, "training.steps": 1000}`.
    lesions : lesions that it has from birth.
    """
    from earwitness.acoustics.corpus import load_corpus

    settings, corpus = training_config(config, changes, lesions), load_corpus(sounds)
    from earwitness.model.training import train_run

    return train_run(settings, corpus, Path(out), device)
