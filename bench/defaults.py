"""Compares the test error and training time of percl's defaults with scikit-learn's MLP.

    python bench/defaults.py build/percl FOLDER [--sets a,b] [--no-peer] [-- PERCL FLAGS]

FOLDER holds the public tables named below. Fold k tests on the rows whose index modulo 5 is k.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn import compose, datasets, impute, metrics, neural_network, pipeline, preprocessing


@dataclass(frozen=True)
class Table:
    file: str  # or the name of one of scikit-learn's bundled sets
    target: int  # from 0, or back from the end
    regression: bool = False
    folds: int = 5
    test: str | None = None
    header: bool = True
    separator: str = ","
    unused: tuple[str, ...] = ()


MAIN = {
    "adult": Table("adult-train.csv", -1, test="adult-test.csv", header=False),
    "optdigits": Table("optdigits.tra", -1, test="optdigits.tes", header=False),
    "letterdata": Table("letterdata.csv", 0, folds=1),
    "titanic": Table("titanic.csv", 0, unused=("PassengerId", "Name", "Ticket", "Cabin")),
    "california": Table("california-housing.csv", 8, regression=True, folds=1),
    "concrete": Table("concrete.csv", -1, regression=True),
    "winequality": Table("winequality-red.csv", -1, regression=True, separator=";"),
}
SMALL = {
    "iris": Table("iris.csv", -1, header=False),
    "sonar": Table("sonar.csv", -1, header=False),
    "penguins": Table("penguins.csv", 0),
    "diabetes": Table("load_diabetes", -1, regression=True),
    "breast-cancer": Table("load_breast_cancer", -1),
    "wine": Table("load_wine", -1),
}


def read(folder: Path, file: str, table: Table) -> pd.DataFrame:
    if file.startswith("load_"):
        frame = getattr(datasets, file)(as_frame=True).frame
    else:
        frame = pd.read_csv(
            folder / file,
            header=0 if table.header else None,
            sep=table.separator,
            skipinitialspace=True,
            na_values="?",
        ).drop(columns=list(table.unused))
    target = frame.pop(frame.columns[table.target])
    frame.columns = [f"x{index}" for index in range(frame.shape[1])]
    return frame.assign(y=target if table.regression else target.astype(str).str.rstrip("."))


def splits(folder: Path, table: Table) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    frame = read(folder, table.file, table)
    if table.test:
        yield frame, read(folder, table.test, table)
        return
    for fold in range(table.folds):
        yield frame[frame.index % 5 != fold], frame[frame.index % 5 == fold]


def run_percl(
    command: list[str], train: pd.DataFrame, test: pd.DataFrame, regression: bool
) -> tuple[float, float]:
    task = "regression" if regression else "classification"
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(f"{folder}/train.csv", index=False)
        test.to_csv(f"{folder}/test.csv", index=False)
        files = [f"{folder}/train.csv", "--test", f"{folder}/test.csv", "-o", f"{folder}/model"]
        output = subprocess.check_output([*command, *files, "--task", task, "--json", "--quiet"])
    result = json.loads(output)
    error = result["test"]["rmse"] if regression else 1 - result["test"]["accuracy"]
    return error, result["seconds"]["train"]


def run_peer(
    seed: int, train: pd.DataFrame, test: pd.DataFrame, regression: bool
) -> tuple[float, float]:
    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()
    )
    columns = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")),
        remainder=preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    inputs = columns.fit_transform(train.drop(columns="y"))
    if regression:
        network = compose.TransformedTargetRegressor(
            neural_network.MLPRegressor(random_state=seed),
            transformer=preprocessing.StandardScaler(),
        )
    else:
        network = neural_network.MLPClassifier(random_state=seed)
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):  # it often stops at its epoch limit
        network.fit(inputs, train["y"])
    seconds = time.perf_counter() - start
    measure = metrics.root_mean_squared_error if regression else metrics.zero_one_loss
    return measure(test["y"], network.predict(columns.transform(test.drop(columns="y")))), seconds


def summarise(runs: list[tuple[float, float]], seeds: int) -> tuple[float, float]:
    return statistics.mean(run[0] for run in runs), sum(run[1] for run in runs) / seeds


def main() -> None:
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("percl")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", default=",".join(MAIN), help="also " + ",".join(SMALL))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args(sys.argv[1:own])
    command = [options.percl, "train", *sys.argv[own + 1 :], "--seed"]
    ratios, seconds, peer_seconds = [], 0.0, 0.0
    for name in options.sets.split(","):
        table = (MAIN | SMALL)[name]
        ours, theirs = [], []
        for train, test in splits(options.folder, table):
            for seed in range(options.seeds):
                ours.append(run_percl([*command, str(seed)], train, test, table.regression))
                if not options.no_peer:
                    theirs.append(run_peer(seed, train, test, table.regression))
        error, spent = summarise(ours, options.seeds)
        seconds += spent
        line = f"{name:14} percl {error:9.5g} in {spent:5.1f} s"
        if theirs:
            peer_error, peer_spent = summarise(theirs, options.seeds)
            peer_seconds += peer_spent
            ratios.append(error / peer_error if peer_error else math.nan)
            line += f"   MLP {peer_error:9.5g} in {peer_spent:5.1f} s   ratio {ratios[-1]:.3f}"
        print(line, flush=True)
    if ratios:
        print(f"geometric mean {math.prod(ratios) ** (1 / len(ratios)):.3f}, ", end="")
        print(f"worst {max(ratios):.3f}, time {seconds / peer_seconds:.2f} of the MLP's")


if __name__ == "__main__":
    main()
