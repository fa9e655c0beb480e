"""Loading models by name."""

from dataclasses import replace
from pathlib import Path

from earwitness._io.errors import InputError, unknown_name
from earwitness._io.files import PathLike, shipped
from earwitness._io.plugins import build_from_file, is_plugin, plugin_name
from earwitness.listeners.lesions import USAGE, lesion_model
from earwitness.listeners.protocol import Listener, Model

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
        from earwitness.listeners import duplex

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
