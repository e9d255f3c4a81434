"""The Tabular estimators' errors and warnings name what a Python user can set."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import percl
import pytest
from percl._library import with_parameters
from percl._stepper import option_groups

HOST = Path(__file__).resolve().parents[2] / "host"
# The code that serves the command alone.
NOT_FOR_PYTHON = ("cli", "bench", "check", "gradcheck_rows.c", "ranks.c", "table.c")
X = pd.DataFrame({"a": np.arange(40) % 7 / 2, "region": ["EU", "NA"] * 20})
y = np.arange(40) % 2


def flags_in_the_librarys_messages():
    paths = (p for p in HOST.rglob("*.[ch]") if not set(p.parts[-3:]) & set(NOT_FOR_PYTHON))
    texts = (t for p in paths for t in re.findall(r'"(?:[^"\\\n]|\\.)*"', p.read_text("utf-8")))
    return {flag for text in texts for flag in re.findall(r"--[a-z][a-z0-9-]*", text)}


@pytest.mark.parametrize("kind", [percl.TabularClassifier, percl.TabularRegressor])
def test_every_flag_becomes_something_that_the_estimator_has(kind):
    flags, estimator = flags_in_the_librarys_messages(), kind()
    assert len(flags) > 40
    allowed = {*estimator.get_params(), "y", "groups", "eval_set", "partial_fit", "the"}
    allowed |= {f'options["{name}"]' for name in option_groups()}
    with estimator._naming():
        shown = {flag: with_parameters(flag.encode()) for flag in flags}
    assert not {flag for flag, text in shown.items() if re.split("[= ]", text)[0] not in allowed}


def fit(X=X, y=y, kind=percl.TabularClassifier, **parameters):
    small = {"hidden_layer_sizes": 3, "max_iter": 1, "device": "reference"}
    return kind(**small | parameters).fit(X, y)


def regress(**parameters):
    return fit(kind=percl.TabularRegressor, **parameters)


CASES = {
    'options["l2"] cannot be "-1"': lambda: fit(options={"l2": -1}),
    'needs options["momentum"]': lambda: fit(options={"nesterov": True}),
    'options["loss"]="poisson" needs': lambda: fit(options={"loss": "poisson"}),
    'use loss="squared" or TabularClassifier': lambda: regress(loss="softmax"),
    'options["threshold"] needs': lambda: regress(options={"threshold": 0.2}),
    "or hidden_layer_sizes=() for": lambda: regress(options={"algorithm": "pocket"}),
    "as in hidden_layer_sizes=[64, 64]": lambda: fit(residual=True, hidden_layer_sizes=9),
    "hidden_layer_sizes cannot be (8, 0)": lambda: fit(hidden_layer_sizes=(8, 0)),
    "class_weight[1] cannot be -1": lambda: fit(class_weight={1: -1}),
    "class_weight cannot be 'even'": lambda: fit(class_weight="even"),
    "options='l2' is no dict": lambda: fit(options="l2"),
    "for classes, use TabularClassifier": lambda: regress(y=X["region"].to_numpy()),
    'options["not-missing"] with NA': fit,
    'disk": it looks like names or free text (text=[...]': lambda: fit(
        X.assign(**{'5" disk': [f"disk {row}" for row in range(40)]})
    ),
    "declare it with missing=[...]": lambda: fit().predict(X.assign(a="x")),
    "train without partial_fit": lambda: fit().partial_fit(X.assign(new=y), y),
    "leave hidden_layer_sizes out": lambda: (
        fit().set_params(hidden_layer_sizes=4).partial_fit(X, y)
    ),
    'options["l1"] cannot be "-1"': lambda: percl.sweep(fit(), X, y, options={"l1": [-1]}),
    "cannot vary alpha of TabularClassifier": lambda: percl.sweep(fit(), X, y, alpha=[1]),
    "a list of values for dropout": lambda: percl.sweep(fit(), X, y, dropout=0.1),
}


@pytest.mark.parametrize("words", CASES)
def test_a_message_names_parameters(words):
    messages = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            CASES[words]()
        except (TypeError, ValueError) as error:
            messages.append(str(error))
    text = "\n".join(messages + [str(warning.message) for warning in caught])
    assert words in text and "--" not in text
