"""Giving a listener a head to call its own."""

import copy
from dataclasses import replace

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness.acoustics.sofa import load_head
from earwitness.listeners.protocol import Listener, Model


def given_ears(listener: Listener, ears: PathLike) -> Listener:
    changed = copy.copy(listener.with_ears(load_head(ears)))
    changed.name, changed.head, changed.ears = listener.name, listener.head, str(ears)
    return changed


def model_with_ears(model: Model, ears: PathLike) -> Model:
    """Only the head's checksum is recorded: a file's name may be a listener's."""
    if not all(each.takes_ears for each in model.listeners):
        raise InputError(
            f"The model '{model.name}' cannot take other ears as its own; use head to have it hear through them, "
            "or a model that can, such as 'template'."
        )
    listeners = tuple(given_ears(each, ears) for each in model.listeners)
    return replace(model, listeners=listeners, provenance={**model.provenance, "ears": load_head(ears).sha256[:12]})


def through_any_head(model: Model) -> Model:
    """The same model, which keeps what it knows of its own ears but hears through the head that a probe asks for."""
    listeners = tuple(copy.copy(each) if each.ears else each for each in model.listeners)
    for each in listeners:
        each.ears = None
    return replace(model, listeners=listeners)
