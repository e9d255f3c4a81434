"""Holds each measure of `percl eval` to scikit-learn's, on the predictions of `percl predict`."""

import json
import os
import subprocess
import sys
import tempfile

try:
    import numpy as np
    from sklearn import metrics
except ImportError as missing:
    print(f"skipped: {sys.executable}: {missing}")
    sys.exit(77)

ROWS = 500
TOLERANCE = 1e-6
PERCL = os.path.abspath(sys.argv[1])


def percl(line):
    words = [PERCL, *line.split(), "--json", "--quiet", "--device", "reference"]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


def of_classes(y, called, scores, w):
    two = scores.shape[1] == 2
    each = {"average": "binary" if two else "macro", "sample_weight": w, "zero_division": 0}
    truth = y if two else np.eye(scores.shape[1])[y]
    ranked = scores[:, 1] if two else scores
    return {
        "accuracy": metrics.accuracy_score(y, called, sample_weight=w),
        "log_loss": metrics.log_loss(y, scores / scores.sum(1, keepdims=True), sample_weight=w),
        "auc": metrics.roc_auc_score(truth, ranked, sample_weight=w),
        "average_precision": metrics.average_precision_score(truth, ranked, sample_weight=w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, sample_weight=w),
        "precision": metrics.precision_score(y, called, **each),
        "recall": metrics.recall_score(y, called, **each),
        "f1": metrics.f1_score(y, called, **each),
    }


def of_labels(y, called, scores, w):
    each = [
        of_classes(y[:, j], called[:, j], np.c_[1 - scores[:, j], scores[:, j]], w)
        for j in range(y.shape[1])
    ]
    means = {key: np.mean([one[key] for one in each]) for key in each[0]}
    return means | {"accuracy": metrics.accuracy_score(y, called, sample_weight=w)}


def of_values(y, predicted, quantiles, w):
    found = {
        "rmse": metrics.mean_squared_error(y, predicted, sample_weight=w) ** 0.5,
        "r2": metrics.r2_score(y, predicted, sample_weight=w),
        "mae": metrics.mean_absolute_error(y, predicted, sample_weight=w),
    }
    if quantiles.size:
        losses = [
            metrics.mean_pinball_loss(y, column, alpha=level, sample_weight=w)
            for level, column in zip((0.2, 0.5, 0.9), quantiles.T, strict=True)
        ]
        inside = (quantiles[:, 0] <= y) & (y <= quantiles[:, -1])
        found |= {"pinball_loss": np.mean(losses), "coverage": np.average(inside, weights=w)}
    return found


def check(name, x, y, w, flags, peer):
    targets = y.reshape(ROWS, -1).shape[1]
    names = [f"y{j}" for j in range(targets)]
    header = ",".join(["a", "b", "w", *names])
    np.savetxt("t.csv", np.c_[x, w, y], "%.9g", ",", header=header, comments="")
    percl(
        f"train t.csv --target {','.join(names)} --weight-column w --preset plain --hidden 3 "
        f"--epochs 8 --lr 0.1 -o model {flags}"
    )
    proba = "" if peer is of_values else "--proba"
    rows = np.array(percl(f"predict model t.csv {proba}")["data"], float)
    measured = percl("eval model t.csv")
    rows, y, w = rows[w > 0], y[w > 0], w[w > 0]
    expected = peer(y, rows[:, :targets].reshape(y.shape).astype(y.dtype), rows[:, targets:], w)
    by_target = measured.pop("by_target") if peer is of_values and targets > 1 else []
    assert set(measured) - {"positive"} == {"rows", "loss", "constant_guess", *expected}, name
    pairs = [(key, measured[key], value) for key, value in expected.items()]
    for j, each in enumerate(by_target):
        assert each["name"] == names[j] and len(by_target) == targets
        alone = of_values(y[:, j], rows[:, j], np.empty(0), w)
        pairs += [(f"{key} of {names[j]}", each[key], value) for key, value in alone.items()]
    if peer is of_classes:
        shares = np.tile(np.bincount(y, w) / w.sum(), (len(y), 1))
        guess = of_classes(y, shares.argmax(1), shares, w)
        pairs += [(f"guess's {key}", measured["constant_guess"][key], guess[key]) for key in guess]
    if peer is of_values:
        guess = of_values(y, np.average(y, 0, w) + 0 * y, np.empty(0), w)
        pairs += [("guess's rmse", measured["constant_guess"]["rmse"], guess["rmse"])]
    for key, own, other in pairs:
        assert abs(own - other) <= TOLERANCE, f"{name}: {key} is {own}, and not {other}"
    print(f"{name}: within {max(abs(own - other) for _, own, other in pairs):.1e}")


def main():
    random = np.random.default_rng(0)
    x = random.integers(0, 4, (ROWS, 2))  # so that most scores tie
    z = x @ [1, -0.5] + random.normal(size=ROWS)
    uneven = random.integers(0, 40, ROWS) / 8
    for w in np.ones(ROWS), uneven:
        check("two classes", x, (z > 2) * 1, w, "", of_classes)
        check("many classes", x, np.digitize(z, [0, 1, 3.5]), w, "", of_classes)
    check("threshold", x, (z > 2) * 1, uneven, "--threshold 0.2 --loss logistic", of_classes)
    check("class weights", x, (z > 2) * 1, uneven, "--class-weights balanced", of_classes)
    check("labels", x, np.c_[z > 2, z < 1] * 1, uneven, "--task multilabel", of_labels)
    check("values", x, np.c_[z, z * z / 4], uneven, "--scale standard", of_values)
    check("quantiles", x, z, uneven, "--quantiles 0.2,0.5,0.9", of_values)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()
