"""Records the files that a release writes and what they give, for later versions to be held to.

Usage: record.py SOURCE BUILD

SOURCE is a checkout of the release and BUILD a build of it. Run this with a Python that has pandas
and that release's package. The record goes to a folder beside this file that is named after the
version. The cases here cover what the latest release added, and older records stay as they are.
"""

import copy
import json
import lzma
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import percl
from replay import run
from tables import frame, write_tables

HERE = Path(__file__).resolve().parent

# The table recipe's layers, in a network that takes little room.
SMALL = "--hidden 6 --embedding periodic --scale rank --epochs 12 --lr 0.02"
SALES = "--ignore customer,weight"

# A case is a data file, then flags.
MODELS = {
    "embedding": f"classes.csv {SMALL}",
    "ranks": "mixed.csv --hidden 4 --scale rank",
    "bins": "value.csv --hidden 4 --scale rank --bins 5 --epochs 5",
    "ensemble": f"mixed.csv {SMALL} --ensemble 3",
    "lookups": f"sales.csv {SMALL} {SALES}",
    "only-lookups": f"sales.csv {SMALL} --ignore colour,sold,weight",
    "row-weights": f"sales.csv {SMALL} --weight-column weight --bins 3",
    "dates": f"dates.csv {SMALL}",
    "units": f"amounts.csv {SMALL} --missing -999 --missing unknown --not-missing NA",
    "commas": f"commas.csv {SMALL}",
    "large-numbers": f"stamps.csv {SMALL}",
    "spellings": f"spellings.csv {SMALL}",
    "spellings-apart": "spellings.csv --hidden 4 --categorical town,member",
    "threshold": "sign.csv --hidden 4 --threshold 0.9",
    "threshold-one-output": "sign.csv --hidden 4 --loss logistic --threshold 0.1",
    "rare-first": "fraud.csv --hidden 4 --threshold 0.97",
    "rare-first-tuned": "fraud.csv --hidden 4 --threshold balanced_accuracy --folds 3 --epochs 3",
    "quantiles": "value.csv --hidden 4 --quantiles 0.1,0.5,0.9 --epochs 5 --ensemble 2",
    "absolute": "value.csv --hidden 4 --loss absolute --activation gelu --epochs 5",
    "huber": "value.csv --hidden 4 --loss huber --activation silu --epochs 5",
    "poisson": "counts.csv --hidden 4 --loss poisson --activation mish",
    "multilabel": f"labels.csv {SMALL} --target a,b,c",
    "sparse": "sparse.svm --hidden 2",
}

# Trained, and then trained on from the bytes that hold the optimiser's state.
BYTES = {"embedding": "classes.csv", "lookups": f"sales.csv {SALES}"}

# The table recipe's own networks are large. These flags take most weights and moments to exactly 0,
# which compresses, and stay in the same branch of the preset.
ZEROS = "--l1 0.003 --beta1 0.5 --beta2 0.5"

# The share of the epochs after which a run is interrupted, and its case. Costly runs stop late.
CHECKPOINTS = {
    "default": (0.9, f"sales.csv {SALES} {ZEROS} --ensemble 2 --epochs 60"),
    "fast": (0.9, f"spellings.csv --preset fast {ZEROS}"),
    "dates": (0.5, f"dates.csv {SMALL} --preset fast"),
    "bins": (0.5, "mixed.csv --hidden 4 --scale rank --bins 4"),
    "units": (0.5, f"amounts.csv {SMALL} --missing -999 --missing unknown --not-missing NA"),
    "large-numbers": (0.5, f"stamps.csv {SMALL}"),
    "groups": (0.5, f"sales.csv {SMALL} --ignore weight --group customer --validation 0.3"),
    "time": (0.5, f"sales.csv {SMALL} {SALES} --time sold --validation 0.3"),
    "row-weights": (0.5, f"sales.csv {SMALL} --ignore shop,customer --weight-column weight"),
    "folds": (0.5, f"fraud.csv {SMALL} --folds 3 --class-weights balanced"),
    "threshold": (0.5, f"fraud.csv {SMALL} --threshold 0.97"),
    "guessed": (0.5, f"guessed.csv {SMALL}"),
    "quantiles": (0.5, f"value.csv {SMALL} --quantiles 0.1,0.5,0.9"),
    "sparse": (0.5, "sparse.svm --hidden 2"),
    "sweep": (0.5, f"mixed.csv {SMALL} --hidden 3 --lr 0.1 --validation 0.25"),
    "init": (0.5, f"later-sales.csv {SALES} --init lookups.model --epochs 12"),
    "init-fast": (0.9, f"later-sales.csv {SALES} --init lookups.model --preset fast"),
}

# Models that are also asked about categories and dates that they never saw.
OTHER_ROWS = {"sales.csv": "later-sales-new.csv", "later-sales.csv": "sales-new.csv"}
NUMBER_TARGETS = ("value", "counts", "dates", "commas", "stamps", "sales", "later-sales")


class Recorder:
    def __init__(self, programs):
        self.programs = programs
        self.groups = {}

    def add(self, group, line, keep_output=True):
        printed = run(self.programs, line)
        entry = {"run": line} | ({"prints": json.loads(printed)} if keep_output else {})
        self.groups.setdefault(group, []).append(entry)

    def predict(self, group, model, case):
        data = Path(case.split()[0])
        proba = "" if data.stem in NUMBER_TARGETS else " --proba"
        for rows in filter(None, [f"{data.stem}-new{data.suffix}", OTHER_ROWS.get(data.name)]):
            self.add(group, f"percl predict {model} {rows} --device reference --json{proba}")

    def train_models(self):
        for name, case in MODELS.items():
            run(self.programs, f"percl train {case} --device reference -o {name}.model")
            self.predict("models", f"{name}.model", case)
        for name, table in (("embedding", "classes"), ("lookups", "sales"), ("ensemble", "mixed")):
            self.add(
                "models", f"percl embed {name}.model {table}-new.csv --device reference --json"
            )

    def train_on_from_bytes(self):
        for name, case in BYTES.items():
            flags = f"{case} --device reference"
            run(self.programs, f"calls train {name}.bytes {flags} {SMALL}")
            self.add("models", f"calls more {name}.bytes {name}.out {flags} --epochs 3", False)
            self.predict("models", f"{name}.out", case)

    def interrupt_and_resume(self):
        for name, (share, case) in CHECKPOINTS.items():
            flags = f"{case} --device reference --checkpoint {name}.checkpoint"
            run(self.programs, f"calls interrupt {share} kept {flags}")
            shutil.copy("kept", f"{name}.checkpoint")
            command = "sweep" if name == "sweep" else "train"
            self.add("checkpoints", f"percl {command} {flags} --resume -o {name}.out", False)
            self.predict("checkpoints", f"{name}.out", case)
            os.rename("kept", f"{name}.checkpoint")


def answers(model, X):
    """What each of its methods gives, where the method applies to this model."""
    methods = ["predict"]
    if getattr(model, "classes_", getattr(model, "classes", None)) is not None:
        methods += ["predict_proba" if hasattr(model, "predict_proba") else "decision_function"]
    if getattr(model, "quantiles", None):
        methods += ["predict_quantiles"]
    return {method: getattr(model, method)(X).tolist() for method in methods}


def pickle_estimators():
    """test_release.py makes the same rows again, since a pickled frame needs the same pandas."""
    (table, x), (new_table, new_x) = frame(120, seed=1), frame(12, seed=2)
    total, names = x.sum(axis=1), np.array(["a", "b", "c"])[x[:, :3].argmax(axis=1)]
    small = {"hidden_layer_sizes": 6, "max_iter": 15, "learning_rate_init": 0.02}
    small |= {"options": {"embedding": "periodic", "scale": "rank"}, "device": "reference"}
    common = {"device": "reference", "random_state": 0}
    fraud = np.where(total > 1, "fraud", "legit")
    on_tables = {
        "tabular-classifier": (percl.TabularClassifier(**small), names),
        "tabular-threshold": (percl.TabularClassifier(threshold=0.97, **small), fraud),
        "tabular-regressor": (percl.TabularRegressor(n_estimators=2, **small), total),
        "tabular-quantiles": (percl.TabularRegressor(quantiles=[0.1, 0.5, 0.9], **small), total),
    }
    on_arrays = {
        "classifier": (percl.MLPClassifier((4,), learning_rate_init=0.05, **common), names),
        "classifier-auto": (percl.MLPClassifier((4,), preset="auto", **common), fraud),
        "multilabel": (percl.MLPClassifier((4,), solver="sgd", **common), (x > 0).astype(int)),
        "regressor": (percl.MLPRegressor((4,), learning_rate_init=0.05, **common), x[:, :2] ** 2),
        "poisson": (percl.MLPRegressor((4,), loss="poisson", **common), np.round(total**2)),
        "perceptron": (percl.Perceptron(**common), names),
    }
    pickles, files = {}, {}

    def keep(name, model, on_table):
        rows = new_table if on_table else new_x
        pickles[name] = {"pickle": pickle.dumps(model), "on_table": on_table}
        pickles[name]["answers"] = answers(model, rows)

    for name, (estimator, y) in on_tables.items():
        keep(name, estimator.fit(table, y), True)
        estimator.save(name)
        keep(f"{name}-predictor", percl.Predictor(name), True)
    keep("loaded", percl.load("tabular-classifier", device="reference"), True)
    for name, (estimator, y) in on_arrays.items():
        keep(name, estimator.fit(x, y), False)
        later = copy.deepcopy(estimator).partial_fit(x, y)
        pickles[name] |= {"y": y.tolist(), "later_answers": answers(later, new_x)}

    for labels in (np.int8([3, 7]), np.array([False, True]), np.array(["10", "9"]), [1.0, 2.0]):
        y = np.asarray(labels)[(total > 0).astype(int)]
        percl.TabularClassifier(**small).fit(x, y).save("labels")
        predictions = percl.load("labels", device="reference").predict(new_x)
        files[y.dtype.name] = {"file": Path("labels").read_bytes(), "kind": predictions.dtype.str}
        files[y.dtype.name]["predictions"] = predictions.tolist()
    return pickle.dumps({"pickles": pickles, "files": files})


def main():
    source, build = (Path(path).resolve() for path in sys.argv[1:])
    record = HERE / percl.__version__
    record.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        library = [f"-I{source}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lpercl"]
        subprocess.run(["cc", HERE / "calls.c", "-o", "calls", *library], check=True)
        recorder = Recorder({"percl": build / "percl", "calls": Path("calls").resolve()})
        write_tables()
        recorder.train_models()
        recorder.train_on_from_bytes()
        recorder.interrupt_and_resume()
        for group, entries in recorder.groups.items():
            (record / f"{group}.jsonl").write_text("".join(json.dumps(e) + "\n" for e in entries))
        (record / "estimators.pickle.xz").write_bytes(lzma.compress(pickle_estimators()))
        with zipfile.ZipFile(record / "files.zip", "w") as archive:
            for path in sorted(Path().iterdir()):
                if path.suffix in (".model", ".bytes", ".checkpoint"):
                    entry = zipfile.ZipInfo(path.name)
                    archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
