"""Compares percl's presets with CatBoost's and LightGBM's defaults on a folder of tables.

    python bench/trees.py build/libpercl.so FOLDER [--tables a,b] [--methods auto,catboost]

A method is a preset or a peer. "best:25" gives a preset 25 s for each fit. The peer "bagged" is the
mean of eight CatBoost models, each of which stops early on another eighth of the training rows.

A table is NAME.csv or NAME.csv.gz, with the target last. Fold k tests on the rows whose index
modulo 5 is k. The error is 1 - AUC for two classes, log loss for more, and RMSE for regression.
The time is that of fitting in this process, from rows in memory, with the kernels already built.

FOLDER/errors.tsv may give each table's "task" and number of "folds", and the errors of peers
that are not run. Without it there are five folds, and a target of over 20 numbers is regression.
"""

import argparse
import ctypes
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics, model_selection

PEERS = ("catboost", "bagged", "lightgbm")


@dataclass(frozen=True)
class Fold:
    train: pd.DataFrame  # as text
    test: pd.DataFrame
    classes: list[str]  # empty for regression


# Gives the seconds of fitting, and the test rows' values or their classes' probabilities.
Method = Callable[[Fold], tuple[float, np.ndarray]]


class Percl:
    def __init__(self, path: str, settings: list[str]) -> None:
        self.library = ctypes.CDLL(path)
        self.library.percl_data_class.restype = ctypes.c_char_p
        self.settings = dict(setting.split("=") for setting in settings)
        self.device = self.make("device_open", self.options(**self.settings))

    def call(self, name: str, *arguments: Any) -> None:
        error = ctypes.create_string_buffer(4096)
        if getattr(self.library, "percl_" + name)(*arguments, error):
            raise SystemExit(error.value.decode())

    def make(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(made))
        return made

    def options(self, **values: str) -> ctypes.c_void_p:
        options = self.make("options_create")
        for name, value in values.items():
            self.call("options_set", options, name.encode(), value.encode())
        return options

    def read(self, frame: pd.DataFrame, function: str, *arguments: Any) -> ctypes.c_void_p:
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            frame.to_csv(file.name, index=False)
            return self.make(function, file.name.encode(), *arguments)

    def method(self, name: str) -> Method:
        preset, _, limit = name.partition(":")
        settings = self.settings | ({"time-limit": limit} if limit else {})

        def run(fold: Fold) -> tuple[float, np.ndarray]:
            task = "classification" if fold.classes else "regression"
            train = self.read(fold.train, "data_read", self.options(task=task))
            options = self.options(preset=preset, **settings)
            start = time.perf_counter()
            model = self.make("train", self.device, train, options)
            seconds = time.perf_counter() - start
            test = self.read(fold.test, "data_read_for", None, model)
            result = np.zeros((len(fold.test), len(fold.classes) or 1), np.float32)
            places = (None, result.ctypes) if fold.classes else (result.ctypes, None)
            self.call("predict", self.device, model, test, *places)
            label = self.library.percl_data_class
            order = [label(train, ctypes.c_size_t(c)).decode() for c in range(len(fold.classes))]
            self.library.percl_model_free(model)
            self.library.percl_data_free(train)
            self.library.percl_data_free(test)
            return seconds, result[:, [order.index(c) for c in fold.classes] or 0]

        return run


def typed(fold: Fold) -> tuple[pd.DataFrame, pd.Series]:
    """The training rows and then the test rows, as numbers and categories."""
    frame = pd.concat([fold.train, fold.test], ignore_index=True)
    target = frame.pop(frame.columns[-1])
    frame.columns = pd.Index([f"c{i}" for i in range(frame.shape[1])])
    for name in frame:
        try:
            frame[name] = pd.to_numeric(frame[name])
        except ValueError:
            frame[name] = frame[name].fillna("").astype("category")
    return frame, target.map(fold.classes.index) if fold.classes else target.astype(float)


def make_peer(name: str, fold: Fold, features: pd.DataFrame, **settings: Any) -> Any:
    kind = "Classifier" if fold.classes else "Regressor"
    if name == "lightgbm":
        return getattr(__import__(name), "LGBM" + kind)(verbose=-1)
    categories = list(features.select_dtypes("category"))
    return getattr(__import__("catboost"), "CatBoost" + kind)(
        cat_features=categories, verbose=False, allow_writing_files=False, **settings
    )


def fit_bags(fold: Fold, features: pd.DataFrame, target: pd.Series) -> list[Any]:
    kind = model_selection.StratifiedKFold if fold.classes else model_selection.KFold
    return [
        make_peer("catboost", fold, features, iterations=10000, learning_rate=0.05).fit(
            features.iloc[rest],
            target.iloc[rest],
            eval_set=(features.iloc[bag], target.iloc[bag]),
            early_stopping_rounds=100,
        )
        for rest, bag in kind(8, shuffle=True, random_state=0).split(features, target)
    ]


def peer(name: str) -> Method:
    def run(fold: Fold) -> tuple[float, np.ndarray]:
        features, target = typed(fold)
        rows = len(fold.train)
        single = make_peer(name, fold, features)
        start = time.perf_counter()
        if name == "bagged":
            models = fit_bags(fold, features[:rows], target[:rows])
        else:
            models = [single.fit(features[:rows], target[:rows])]
        seconds = time.perf_counter() - start
        predict = "predict_proba" if fold.classes else "predict"
        return seconds, np.mean([getattr(m, predict)(features[rows:]) for m in models], axis=0)

    return run


def error_of(fold: Fold, result: np.ndarray) -> float:
    target = fold.test.iloc[:, -1]
    if not fold.classes:
        return float(metrics.root_mean_squared_error(target.astype(float), result))
    labels = target.map(fold.classes.index).to_numpy()
    if len(fold.classes) == 2:
        return 1 - float(metrics.roc_auc_score(labels, result[:, 1]))
    return float(-np.log(np.maximum(result[np.arange(len(labels)), labels], 1e-7)).mean())


def folds_of(path: Path, known: dict[str, Any]) -> list[Fold]:
    frame = pd.read_csv(path, dtype=str)
    target = frame.iloc[:, -1]
    numbers = pd.to_numeric(target, errors="coerce").notna().all() and target.nunique() > 20
    regression = known["task"] == "regression" if "task" in known else numbers
    classes = [] if regression else sorted(target.unique())
    hand = np.arange(len(frame)) % 5
    return [Fold(frame[hand != k], frame[hand == k], classes) for k in range(known.get("folds", 5))]


def summarise(errors: pd.DataFrame, seconds: pd.DataFrame, own: str, other: str) -> str:
    ratios = errors[own] / errors[other]
    line = (
        f"{own} against {other}: error {statistics.geometric_mean(ratios.clip(0.5, 2)):.3f}, "
        f"ahead on {(ratios < 1).sum()} of {len(ratios)}, "
        f"worst {ratios.max():.2f} ({ratios.idxmax()}), {seconds[own].sum():.1f} s"
    )
    if other in seconds:
        line += f", time {seconds[own].sum() / seconds[other].sum():.2f}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("library")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", help="names, separated by commas; all by default")
    parser.add_argument("--methods", default="auto,fast,catboost,lightgbm")
    parser.add_argument("--folds", type=int, help="use only the first so many of each table")
    parser.add_argument("--set", action="append", default=[], metavar="OPTION=VALUE")
    arguments = parser.parse_args()

    percl = Percl(arguments.library, arguments.set)
    methods = {m: peer(m) if m in PEERS else percl.method(m) for m in arguments.methods.split(",")}
    listing = arguments.folder / "errors.tsv"
    known = pd.read_csv(listing, sep="\t", index_col=0).to_dict("index") if listing.exists() else {}
    paths = {path.name.split(".")[0]: path for path in sorted(arguments.folder.glob("*.csv*"))}
    errors: dict[str, dict[str, float]] = {}
    seconds: dict[str, dict[str, float]] = {}
    for table in arguments.tables.split(",") if arguments.tables else paths:
        folds = folds_of(paths[table], known.get(table, {}))[: arguments.folds]
        listed = {} if arguments.folds else known.get(table, {})  # its errors are of all the folds
        errors[table] = {p: e for p, e in listed.items() if p in PEERS}
        seconds[table] = {}
        for name, method in methods.items():
            if len(errors) == 1 and name not in PEERS:
                method(folds[0])  # builds the kernels
            runs = [method(fold) for fold in folds]
            seconds[table][name] = sum(taken for taken, _ in runs)
            errors[table][name] = statistics.mean(
                error_of(fold, result) for fold, (_, result) in zip(folds, runs, strict=True)
            )
        cells = (f"{m} {errors[table][m]:<9.4g} {seconds[table][m]:6.2f} s" for m in methods)
        print(f"{table:18}", *cells, sep="  ", flush=True)
    tables = pd.DataFrame(errors).T, pd.DataFrame(seconds).T
    presets = [m for m in methods if m not in PEERS]
    for own in presets:
        for other in (p for p in (*PEERS, presets[0]) if p in tables[0] and p != own):
            print(summarise(*tables, own, other))


if __name__ == "__main__":
    main()
