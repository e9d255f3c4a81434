"""A model file keeps class labels as text. These functions give them their type back."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import MULTILABEL, call
from ._objects import Model

_TRUTHS = (["False", "True"], ["false", "true"], ["FALSE", "TRUE"])


def _guess(names: NDArray[Any]) -> NDArray[Any]:
    """Text becomes truth values or numbers only if that loses nothing."""
    if sorted(names) in _TRUTHS:
        return np.asarray(np.char.lower(names) == "true")
    for kind in (np.int64, np.float64):
        with suppress(ValueError, OverflowError):
            if np.array_equal(names.astype(kind).astype(str), names):
                return names.astype(kind)
    return names


def classes_of(model: Model) -> NDArray[Any]:
    if model.info.task == MULTILABEL:
        return np.arange(model.info.targets)
    names = np.array(model.names("class", model.info.classes))
    kind = model.info.label_type.decode()
    if kind == "bool":
        return np.asarray(names == "True")
    # Another language's program may have noted a type that NumPy does not know.
    with suppress(TypeError, ValueError, OverflowError, SyntaxError):
        if kind and np.dtype(kind).kind in "iufmM":
            return names.astype(kind)
    return names if kind == "str" else _guess(names)


def note_label_type(model: Model, classes: NDArray[Any]) -> None:
    """Only where the text would not tell, so that most files are just as the command's."""
    if model.info.task == MULTILABEL:
        return
    labels = np.array(classes.tolist()) if classes.dtype == object else classes
    guessed = _guess(np.array(model.names("class", model.info.classes))).dtype
    kind = labels.dtype.name if labels.dtype.kind in "biufM" else "str"
    plain = kind == ("str" if guessed.kind == "U" else guessed.name)
    call("model_set_label_type", model, b"" if plain else kind.encode())
