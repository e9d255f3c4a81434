"""Measures contributions against exact Shapley values and CatBoost's time, and `percl explain`.

    python bench/reasons.py build/percl [TABLE.csv:TARGET ...]      needs percl, pandas and catboost

Each table must have only numbers, in at most 10 columns beside its target.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from math import comb
from typing import Any

import catboost
import numpy as np
import pandas as pd
import percl

ROWS, BACKGROUND = 40, 200  # that exact values are found for, and against


def made_up(rows: int, columns: int, classes: bool) -> tuple[Any, Any]:
    """Correlated columns, of which some act together."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    x[:, 1::2] = 0.6 * x[:, : columns - 1 : 2] + 0.8 * x[:, 1::2]
    y = x[:, 0] * x[:, 2] + np.sin(2 * x[:, 1]) + abs(x[:, 3]) + 0.5 * x[:, 4] * (x[:, 5] > 0)
    y += 0.3 * random.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x"), (y > np.median(y)).astype(int) if classes else y


def exact(model: Any, row: Any, background: Any) -> Any:
    """Each column's Shapley value, from the mean prediction of every subset of the columns."""
    count = len(row)
    subsets = np.arange(2**count)
    members = (subsets[:, None] >> np.arange(count) & 1).astype(bool)
    mixed = np.where(members[:, None], row, background).reshape(-1, count)
    worth = model(pd.DataFrame(mixed, columns=model.feature_names_in_))
    worth = worth.reshape(len(subsets), -1).mean(1)
    values = []
    for column in range(count):
        without = subsets[~members[:, column]]
        weights = [1 / (count * comb(count - 1, size)) for size in members[without].sum(1)]
        values.append((worth[without | 1 << column] - worth[without]) @ weights)
    return values


def compare_with_exact(name: str, x: Any, y: Any) -> None:
    model = (percl.TabularClassifier if len(set(y)) == 2 else percl.TabularRegressor)().fit(x, y)
    rows, background = x.sample(ROWS, random_state=1), x.sample(BACKGROUND, random_state=2)
    found = model.contributions(rows)
    wanted = [exact(model, row, background.to_numpy()) for row in rows.to_numpy()]
    correlation = np.corrcoef(found[:, :-1].ravel(), np.ravel(wanted))[0, 1]
    gap = abs(found.sum(1) - model(rows)).max()
    print(f"{name}: correlation {correlation:.4f}; the sums are off by at most {gap:.1e}")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare_times(classes: bool) -> None:
    x, y = made_up(10_000, 10, classes)
    ours = (percl.TabularClassifier if classes else percl.TabularRegressor)().fit(x, y)
    kind = catboost.CatBoostClassifier if classes else catboost.CatBoostRegressor
    theirs = kind(verbose=False, allow_writing_files=False).fit(x, y)
    rows = x[:2500]
    times = [
        (
            seconds(lambda: ours.contributions(rows)),
            seconds(lambda: theirs.get_feature_importance(catboost.Pool(rows), "ShapValues")),
        )
        for _ in range(5)
    ]
    own, peer = np.median(times, axis=0)
    task = "classes" if classes else "regression"
    print(f"2,500 rows, {task}: {own:.2f} s against CatBoost's {peer:.2f} s, {own / peer:.2f}")


def time_explain(command: str, columns: int, folder: str) -> None:
    x, y = made_up(2000, columns, True)
    table, model = f"{folder}/table.csv", f"{folder}/{columns}.safetensors"
    x.assign(y=y).to_csv(table, index=False)

    def run(*words: str) -> None:
        subprocess.run([command, *words, "--quiet"], check=True, stdout=subprocess.DEVNULL)

    run("train", table, "-o", model)
    taken = np.median([seconds(lambda: run("explain", model, table)) for _ in range(3)])
    print(f"explain, 2,000 rows of {columns} columns: {taken:.2f} s")


def main() -> None:
    for classes in False, True:
        compare_with_exact("made up", *made_up(4000, 8, classes))
    for path, target in (argument.rsplit(":", 1) for argument in sys.argv[2:]):
        x = pd.read_csv(path).dropna()
        compare_with_exact(path, x.drop(columns=target), x[target])
    for classes in False, True:
        compare_times(classes)
    with tempfile.TemporaryDirectory() as folder:
        for columns in 25, 250:
            time_explain(sys.argv[1], columns, folder)


if __name__ == "__main__":
    main()
