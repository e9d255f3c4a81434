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
SMALL = "--hidden 4 --epochs 8 --lr 0.02"
ONE = f"{SMALL} --ensemble 1"
COSTS = "policies.csv --text note --exposure years --loss tweedie --tweedie-power 1.3"

# A case is a data file, then flags.
MODELS = {
    "blend": f"mixed.csv {SMALL}",
    "trend-and-means": f"shops.csv {SMALL}",
    "structure": "classes.csv --hidden 5,5 --epochs 8 --ensemble 1"
    " --layer-norm --residual --linear-path",
    "grid": f"value.csv {ONE} --embedding grid --grid-levels 2 --grid-size 64",
    "fourier": f"value.csv {ONE} --embedding fourier --fourier-features 6",
    "sine": f"value.csv {ONE} --activation sine",
    "threshold-first": f"fraud.csv {ONE} --threshold 0.1",
    "costs": f"{COSTS} {ONE}",
    "gamma": f"value.csv {ONE} --loss gamma",
}
# Those whose reasons are recorded too, which shows that their background is read.
REASONS = ("blend", "costs")

# Trained, and then trained on from the bytes that hold the optimiser's state.
BYTES = {"blend": "mixed.csv", "costs": COSTS}

# The share of the epochs after which a run is interrupted, and its case.
CHECKPOINTS = {
    "blend-first-round": (0.1, f"mixed.csv {SMALL}"),
    "blend-later-round": (0.7, f"shops.csv {SMALL}"),
    "grid": (0.5, MODELS["grid"]),
    "costs": (0.5, MODELS["costs"]),
}

NUMBER_TARGETS = ("value", "shops", "policies")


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
        line = f"percl predict {model} {data.stem}-new.csv --device reference --json{proba}"
        self.add(group, line + (" --reasons 2" if Path(model).stem in REASONS else ""))

    def train_models(self):
        for name, case in MODELS.items():
            run(self.programs, f"percl train {case} --device reference -o {name}.model")
            self.predict("models", f"{name}.model", case)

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
            self.add("checkpoints", f"percl train {flags} --resume -o {name}.out", False)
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
    total = x.sum(axis=1)
    small = {"hidden_layer_sizes": 4, "max_iter": 8, "device": "reference"}
    fraud = np.where(total > 1, "fraud", "legit")
    on_tables = {
        "tabular-blend": (percl.TabularClassifier(threshold="f1", **small), fraud),
        "tabular-tweedie": (
            percl.TabularRegressor(loss="tweedie", n_estimators=1, **small),
            total**2,
        ),
    }
    on_arrays = {
        "classifier": (percl.MLPClassifier((4,), device="reference", random_state=0), fraud)
    }
    pickles = {}

    def keep(name, model, on_table):
        rows = new_table if on_table else new_x
        pickles[name] = {"pickle": pickle.dumps(model), "on_table": on_table}
        pickles[name]["answers"] = answers(model, rows)

    for name, (estimator, y) in on_tables.items():
        keep(name, estimator.fit(table, y), True)
        estimator.save(name)
        keep(f"{name}-predictor", percl.Predictor(name), True)
    keep("loaded", percl.load("tabular-tweedie", device="reference"), True)
    for name, (estimator, y) in on_arrays.items():
        keep(name, estimator.fit(x, y), False)
        later = copy.deepcopy(estimator).partial_fit(x, y)
        pickles[name] |= {"y": y.tolist(), "later_answers": answers(later, new_x)}
    return pickle.dumps({"pickles": pickles})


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
