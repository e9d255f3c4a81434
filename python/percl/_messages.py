"""The library's messages name the command's flags. These name Python's parameters instead."""

import os
import re
import sys
import warnings

# The parameter that stands for each of the library's options.
PARAMETERS = {
    "activation": "activation",
    "batch": "batch_size",
    "beta1": "beta_1",
    "beta2": "beta_2",
    "categorical": "categorical",
    "class-weights": "class_weight",
    "date-order": "date_order",
    "device": "device",
    "dropout": "dropout",
    "ensemble": "n_estimators",
    "epochs": "max_iter",
    "epsilon": "epsilon",
    "folds": "cv",
    "group": "groups",
    "hidden": "hidden_layer_sizes",
    "ignore": "ignore",
    "l2": "alpha",
    "loss": "loss",
    "lr": "learning_rate_init",
    "missing": "missing",
    "momentum": "momentum",
    "numeric": "numeric",
    "optimizer": "solver",
    "patience": "n_iter_no_change",
    "positive": "positive",
    "preset": "preset",
    "quantiles": "quantiles",
    "seed": "random_state",
    "threshold": "threshold",
    "time-limit": "time_limit",
    "tolerance": "tol",
    "validation": "validation_fraction",
    "weight-decay": "weight_decay",
}

_LISTS = ("categorical", "ignore", "missing", "numeric")
_QUOTED = r'"[^"]*"'
_VALUE = r"\d+|COLUMN|reference|cpu|plain|dmy|mdy|sigmoid|squared|logistic|poisson|pinball"
_FLAG = rf"(?<![^\s(])--([a-z][a-z0-9-]*)(?: ({_VALUE})\b)?"
# A remedy in brackets, or one of several that follow the cause.
_REMEDY = rf" \((?:{_QUOTED}|[^()])*\)|(?:;|, or|, as in) (?:{_QUOTED}|(?!;|, or |, as in ).)*"


class DataWarning(UserWarning):
    """percl guessed something about the data, or left a part of it out."""


def reword(message: str) -> str:
    """Leaves quoted text alone, and drops a remedy that Python has no parameter for."""

    def keep_remedy(match: re.Match[str]) -> str:
        flags = re.findall(_FLAG, re.sub(_QUOTED, "", match[0]))
        if match[0][0] == '"' or all(flag in PARAMETERS for flag, _ in flags):
            return match[0]
        return "\0" if match[0][0] == ";" else ""  # marks where the first remedy stood

    def name_parameter(match: re.Match[str]) -> str:
        option, value = match.groups()
        if not option:
            return match[0]
        if option not in PARAMETERS:
            return f'the option "{option}"' + (f" {value}" if value else "")
        if value and not value.isdigit():
            value = "..." if value == "COLUMN" else f'"{value}"'
        if not value and option in _LISTS and not match.string.startswith(' "', match.end()):
            value = "[...]"
        return PARAMETERS[option] + (f"={value}" if value else "")

    if message.startswith("the table: "):
        message = re.sub(r"\b(the|this|a) file\b", r"\1 table", message.split(": ", 1)[1])
    message = re.sub(r'^option "([a-z0-9-]+)"', r"--\1", message)
    message = re.sub(f"{_QUOTED}|{_REMEDY}", keep_remedy, message)
    message = re.sub("\0, or (?=an?(other)? )", "; use ", message)
    message = message.replace("\0, or ", "; ").replace("\0", "")
    return re.sub(f"{_QUOTED}|{_FLAG}", name_parameter, message)


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Points at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
