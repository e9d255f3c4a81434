"""Records what a release writes and offers, for later versions to be held to.

Usage: record.py SOURCE BUILD

SOURCE is a checkout of the release and BUILD a build of it. Run this with a Python in which that
release's package is installed, on a machine with an OpenCL device. The record goes to a folder
beside this file that is named after the version. Never record an old release with a newer build.
"""

import copy
import json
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
from replay import read_options, run, split_safetensors
from tables import write_tables

HERE = Path(__file__).resolve().parent
LABELS = "labels --target a --target b --target c --task multilabel"
VALUES = "values --target u --target v"

# Trained with --preset plain. A case is a table's name, then flags.
MODELS = {
    "defaults": "sign",
    "sgd": "classes --hidden 5,4 --lr 0.1 --batch 16 --test classes-new.csv",
    "momentum": "classes --hidden 5 --activation sigmoid --momentum 0.9 --lr 0.1 --no-shuffle",
    "nesterov": "sign --hidden 5 --activation linear --momentum 0.8 --nesterov --batch full",
    "adam": "classes --hidden 5,4 --activation relu --optimizer adam --lr 0.01 --seed 7",
    "betas": "sign --hidden 5 --optimizer adam --beta1 0.7 --beta2 0.9 --epsilon 0.001",
    "cosine": "classes --hidden 5 --schedule cosine --lr 0.2 --label-smoothing 0.1",
    "dropout": "classes --hidden 6,5 --dropout 0.3 --lr 0.1",
    "penalties": "classes --hidden 5 --lr 0.1 --momentum 0.5 --l1 0.01 --l2 0.01"
    " --weight-elimination 0.01 --weight-decay 0.02",
    "adam-penalties": "classes --hidden 5 --optimizer adam --lr 0.02 --l1 0.02 --weight-decay 0.1",
    "patience": "classes --hidden 5 --lr 0.5 --validation 0.3 --patience 3 --tolerance 0.01",
    "folds": "classes --hidden 4 --lr 0.1 --folds 3 --class-weights balanced",
    "no-hidden": "classes --hidden none --lr 0.1",
    "softmax-two": "sign --hidden 4 --loss softmax --lr 0.1",
    "logistic": "classes --hidden 4 --loss logistic --lr 0.1",
    "squared": "classes --hidden 4 --loss squared --lr 0.1",
    "squared-sigmoid": "sign --hidden 4 --loss squared --output-activation sigmoid --lr 0.5",
    "multilabel": f"{LABELS} --hidden 5 --lr 0.2",
    "regression": "value --hidden 5 --scale standard --bins 4 --epochs 10",
    "targets": f"{VALUES} --hidden 5 --scale robust",
    "targets-tanh": f"{VALUES} --hidden 5 --output-activation tanh",
    "mixed-none": "mixed --hidden 4 --ignore income --weight-column weight --lr 0.1",
    "mixed-standard": "mixed --hidden 4 --scale standard --lr 0.1",
    "mixed-robust": "mixed --hidden 4 --scale robust --bins 3 --lr 0.1",
    "ensemble": "classes --hidden 4 --ensemble 3 --lr 0.1",
    "perceptron": "sign --algorithm perceptron --epochs 10",
    "perceptrons": "classes --algorithm perceptron --epochs 10",
    "pocket": "classes --algorithm pocket --epochs 10",
    "from-bare": "classes --init bare.model --activation relu --epochs 5",
    "new-head": "sign --init sgd.model --epochs 5",
}

# The auto preset's own networks are large. These flags take most weights and moments to exactly 0,
# which compresses, and stay in the same branch of the preset.
SPARSE = "--l1 0.01 --beta1 0.5 --beta2 0.5"

# The share of the epochs after which a run is interrupted, and its case. Costly runs stop late.
CHECKPOINTS = {
    "auto-small": (0.8, f"classes {SPARSE}"),
    "auto-large": (0.96, f"large {SPARSE}"),
    "auto-wide": (0.9, f"wide {SPARSE} --ensemble 1 --epochs 150"),
    "auto-bins": (0.8, f"value {SPARSE}"),
    "auto-wide-no-bins": (0.9, f"wide-value {SPARSE} --ensemble 1 --epochs 100"),
    "auto-hidden": (0.5, "mixed --hidden 64"),
    "auto-hidden-large": (0.7, "large-value --hidden 64"),
    "auto-narrow": (0.5, "classes --hidden 64,4"),
    "auto-narrow-constant": (0.5, "classes --hidden 4 --schedule constant"),
    "auto-no-hidden": (0.5, "classes --hidden none"),
    "auto-sgd": (0.5, "classes --hidden 64 --momentum 0.9"),
    "auto-sgd-narrow": (0.5, "classes --hidden 4 --momentum 0.9"),
    "auto-validation": (0.5, "classes --hidden 64 --validation 0.3"),
    "auto-perceptron": (0.5, "sign --algorithm perceptron"),
    "auto-pocket": (0.01, "classes --algorithm pocket"),
    "auto-init": (0.5, "classes --init defaults.model"),
    "auto-init-narrow": (0.5, "classes --init sgd.model"),
    "auto-sweep": (0.5, "classes --hidden 4 --hidden 64"),
    "plain-sweep": (0.5, "classes --preset plain --hidden 2..3 --lr 0.1 --lr 0.3 --validation 0.2"),
    "plain-folds": (0.5, "mixed --preset plain --hidden 4 --scale robust --folds 3 --ensemble 2"),
    "plain-weights": (0.5, "classes --preset plain --hidden 4 --class-weights low=3 --l2 0.01"),
    "plain-nesterov": (0.5, "sign --preset plain --hidden 4 --momentum 0.9 --nesterov"),
    "plain-patience": (0.05, f"{MODELS['patience']} --preset plain"),
    "plain-full-batch": (0.5, f"{VALUES} --preset plain --hidden 4 --optimizer adam --batch full"),
}

# Only the keys and types of these are kept, since most of their values depend on the machine.
KEYS = [
    "devices",
    "gradcheck --layers 3,4,2 --device reference",
    "export sgd.model --to c -o model.h",
]
BENCH_KEYS = ["bench --hidden 4 --inputs 3 --classes 2 --profile", "bench --tiles"]

DIVERGING_SWEEP = "value.csv --preset plain --hidden 2 --lr 1e9 --lr 0.001 --device reference"


def blank(value):
    """A value of the same type, which says nothing about this machine."""
    if isinstance(value, dict):
        return {key: blank(item) for key, item in value.items()}
    return list(map(blank, value[:1])) if isinstance(value, list) else type(value)()


def with_file(case):
    table, _, flags = case.partition(" ")
    return table, f"{table}.csv {flags} --device reference"


class Recorder:
    def __init__(self, programs):
        self.programs = programs
        self.groups = {}

    def add(self, group, line, writes=None, types_only=False):
        entry = {"run": " ".join(line.split())}
        printed = run(self.programs, line)
        if types_only:
            entry["types"] = blank(json.loads(printed))
        elif printed:
            entry["prints"] = json.loads(printed)
            if "seconds" in entry["prints"]:
                entry["prints"]["seconds"] = blank(entry["prints"]["seconds"])
        if writes:
            os.rename("out", writes)
            entry["writes"] = writes
        self.groups.setdefault(group, []).append(entry)
        return entry.get("prints")

    def use_model(self, name, table, hidden=True):
        rows = f"{name}.model {table}-new.csv --device reference --json"
        self.add("models", f"percl predict {rows}{'' if 'value' in table else ' --proba'}")
        self.add("models", f"percl eval {rows}")
        if hidden:
            self.add("models", f"percl embed {rows}")

    def train_models(self):
        for name, case in MODELS.items():
            table, flags = with_file(case)
            line = f"percl train {flags} --preset plain -o out --json"
            result = self.add("training", line, f"{name}.model")
            self.use_model(name, table, bool(result["hidden"]))
            if name == "sgd":
                write_bare("sgd.model", "bare.model")
        Path("numbers.csv").write_text("0,0,0\n0.5,-1,2\n-1,1,0.25\n1,1,1\n")
        run(self.programs, "calls gates gates.model")
        for name in ("bare", "gates"):
            rows = f"{name}.model numbers.csv --device reference --json"
            self.add("models", f"percl predict {rows} --proba")
            self.add("models", f"percl embed {rows} --layer 1")

    def train_on_from_bytes(self):
        for name, method in (("adam", "--optimizer adam"), ("sgd", "--momentum 0.9")):
            flags = f"classes.csv --preset plain {method} --epochs 3 --device reference"
            self.add("training", f"calls train out {flags} --hidden 4", f"{name}.bytes")
            self.add("models", f"calls more {name}.bytes out {flags}", f"{name}-more.bytes")

    def interrupt_and_resume(self):
        for name, (share, case) in CHECKPOINTS.items():
            flags = f"{with_file(case)[1]} --checkpoint {name}.checkpoint"
            run(self.programs, f"calls interrupt {share} kept {flags}")
            shutil.copy("kept", f"{name}.checkpoint")
            command = "sweep" if name.endswith("sweep") else "train"
            line = f"percl {command} {flags} --resume -o out --json"
            group = "large_checkpoint" if name == "auto-large" else "checkpoints"
            self.add(group, line, f"{name}.model")
            os.rename("kept", f"{name}.checkpoint")

    def list_keys(self):
        for line in KEYS:
            self.add("keys", f"percl {line} --json", types_only=True)
        self.add("keys", f"percl sweep {DIVERGING_SWEEP} --json")
        for line in BENCH_KEYS:
            self.add("bench_keys", f"percl {line} --json", types_only=True)


def write_bare(source, target):
    """Only the tensors, under the names that a PyTorch Sequential gives them."""
    header, body = split_safetensors(source)
    del header["__metadata__"]
    names = {name: name.split(".") for name in header}
    text = json.dumps({f"{2 * int(n)}.{kind}": header[k] for k, (_, n, kind) in names.items()})
    text += " " * (-len(text) % 8)
    Path(target).write_bytes(len(text).to_bytes(8, "little") + text.encode() + body)


def pickle_estimators():
    X = np.loadtxt("classes.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2))[:30]
    names = np.array(["a", "b", "c"])[X.argmax(axis=1)]
    common = {"device": "reference", "random_state": 0}
    cases = {
        "classifier": (percl.MLPClassifier((4,), learning_rate_init=0.05, **common), names),
        "multilabel": (percl.MLPClassifier((4,), solver="sgd", **common), (X > 0).astype(int)),
        "regressor": (percl.MLPRegressor((4,), learning_rate_init=0.05, **common), X[:, :2] ** 2),
        "perceptron": (percl.Perceptron(**common), names),
    }
    methods = {"regressor": "predict", "perceptron": "decision_function"}
    record = {}
    for name, (estimator, y) in cases.items():
        method = methods.get(name, "predict_proba")
        later = copy.deepcopy(estimator.fit(X, y)).partial_fit(X, y)
        record[name] = {
            "pickle": pickle.dumps(estimator),
            "X": X.tolist(),
            "y": y.tolist(),
            "predictions": estimator.predict(X).tolist(),
            "method": method,
            "outputs": getattr(estimator, method)(X).tolist(),
            "later_outputs": getattr(later, method)(X).tolist(),
        }
    return pickle.dumps(record)


def main():
    source, build = (Path(path).resolve() for path in sys.argv[1:])
    record = HERE / percl.__version__
    shutil.copytree(source / "include", record / "include", dirs_exist_ok=True)
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", build / "libpercl.so"])
    (record / "symbols.txt").write_bytes(b"".join(sorted(symbols.splitlines(keepends=True))))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        library = [f"-I{record}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lpercl"]
        subprocess.run(["cc", HERE / "calls.c", "-o", "calls", *library], check=True)
        recorder = Recorder({"percl": build / "percl", "calls": Path("calls").resolve()})
        write_tables()
        recorder.train_models()
        recorder.train_on_from_bytes()
        recorder.interrupt_and_resume()
        recorder.list_keys()
        for group, entries in recorder.groups.items():
            (record / f"{group}.jsonl").write_text("".join(json.dumps(e) + "\n" for e in entries))
        options = read_options(recorder.programs)
        lines = (f"{json.dumps(name)}: {json.dumps(item)}" for name, item in options.items())
        (record / "options.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        (record / "estimators.pickle").write_bytes(pickle_estimators())
        with zipfile.ZipFile(record / "files.zip", "w") as archive:
            for path in sorted(Path().iterdir()):
                if path.suffix in (".model", ".bytes", ".checkpoint") or path.stem == "numbers":
                    entry = zipfile.ZipInfo(path.name)
                    archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
