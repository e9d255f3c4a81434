"""Holds a compiled C header, ONNX Runtime or PyTorch to `percl predict`.

Usage: check.py header|onnx|pytorch PERCL EXPORT_MODELS COMPILER DEVICE
"""

import csv
import importlib
import itertools
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CHECK, PERCL, EXPORT_MODELS, COMPILER, DEVICE = sys.argv[1:]
SKIPPED = 77
FORMAT_PAGE = Path(__file__).resolve().parents[2] / "docs" / "model-format.md"
NAMES = ['a"; */ \\', "b??/ $@ %s", "größe"]

random.seed(1)
COMPLETE = [[round(random.gauss(1, 3), 3) for _ in range(3)] for _ in range(200)]
ROWS = [*COMPLETE, [math.nan, 0, 0], [2, math.nan, math.nan], [40, -35, 20], [0, 0, 0]]

MAIN = """
#include <stdio.h>
int main(void) {
    float x[NET_FEATURES], y[NET_OUTPUTS];
    for (int j = 0; j < NET_OUTPUTS; j++) puts(net_output_names[j]);
    while (scanf("%f", x) == 1) {
        for (int i = 1; i < NET_FEATURES; i++) if (scanf("%f", x + i) != 1) return 1;
        net_predict(x, y);
        for (int j = 0; j < NET_OUTPUTS; j++) printf("%.9g ", (double)y[j]);
        puts("");
    }
    return 0;
}
"""


def run(*command, text=None):
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return done.stdout.splitlines()


def need(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        print(f"skipped: {sys.executable} lacks {name}")
        sys.exit(SKIPPED)


def is_regression(model):
    return model.stem.startswith("values")


def write_rows(rows, names="xyzw"):
    with Path("rows.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([names[: len(rows[0])], *rows])


def train_fields():
    """Gives models of coordinates, each with its rows. Those lie inside, on and beyond a grid's
    cube, at multiples of 1/64, whose places in a cell float32 does not round."""
    grid = "--scale none --embedding grid --grid-levels"
    networks = {
        "grid_1": (1, f"{grid} 3 --grid-size 32 --grid-resolution 50"),
        "grid_2": (2, f"{grid} 11 --grid-size 512 --grid-resolution 3000 --ensemble 2"),
        "grid_3": (3, f"{grid} 2 --grid-size 8192 --grid-resolution 20"),
        "grid_4": (4, f"{grid} 2 --grid-size 131072 --grid-resolution 20"),
        "grid_dense": (4, f"{grid} 1 --grid-resolution 3"),
        "grid_gaps": (2, "--embedding grid --grid-levels 1 --grid-resolution 4 --linear-path"),
        "fourier": (2, "--embedding fourier --fourier-scale 1 --fourier-features 20 --lr 0.01"),
    }
    fields = {}
    for name, (inputs, flags) in networks.items():
        rows = [[random.randint(-8, 72) / 64 for _ in range(inputs)] for _ in range(60)]
        rows += [list(corner) for corner in itertools.product((0, 1), repeat=inputs)]
        rows += [[math.nan, 0.5]] if name == "grid_gaps" else []
        write_rows([[*row, random.random()] for row in rows], [*"xyzw"[:inputs], NAMES[0]])
        model = Path(f"values_{name}.safetensors")
        flags += "" if "--lr" in flags else " --lr 0.1"
        flags += " --preset plain --optimizer adam --hidden 5 --epochs 3 --device reference --quiet"
        run(PERCL, "train", "rows.csv", "-o", model, *flags.split())
        fields[model] = rows + ([[1e30] * inputs, [-1e30] * inputs] if "grid" in name else [])
    return fields


def compare(model, rows, actual):
    write_rows(rows)
    flags = [] if is_regression(model) else ["--proba"]
    output = run(PERCL, "predict", model, "rows.csv", "--quiet", "--device", DEVICE, *flags)
    expected = list(csv.reader(output))[1:]
    assert len(expected) == len(actual) == len(rows)
    errors = [
        abs(a - float(e)) / max(1, abs(a))
        for ours, theirs in zip(expected, actual, strict=True)
        for e, a in zip(ours[-len(theirs) :], theirs, strict=True)
    ]
    print(f"{model.stem}: {max(errors):.1e}")
    assert all(error < 1e-5 for error in errors)
    assert len({tuple(row) for row in actual}) > 1, "a constant model proves little"


def header_of(model, name):
    run(PERCL, "export", model, "--to", "c", "-o", name, "--quiet")
    return Path(name).read_text(encoding="ascii")


def compare_header(model, rows, *flags):
    run(COMPILER, *flags, "-Werror", "main.c", "-o", "main")
    lines = run("./main", text="\n".join(" ".join(map(str, row)) for row in rows))
    names, values = lines[: -len(rows)], lines[-len(rows) :]
    assert names == NAMES[: len(names)]
    compare(model, rows, [[float(value) for value in line.split()] for line in values])


def check_header(models):
    # The program also holds another model, and the standard headers whose names both stand in for.
    header_of("periodic_bins.safetensors", "other.h")
    standard = "".join(f"#include <{name}.h>\n" for name in ("math", "stdbool", "string"))
    Path("main.c").write_text(f'#include "net.h"\n{standard}#include "other.h"\n{MAIN}')
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wdouble-promotion", "-Wshadow"]
    for model, rows in models.items():
        header = header_of(model, "net.h")
        code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
        assert "#include" not in header and "percl_" not in code.lower()
        functions = re.findall(r"^(?:static|NET_INLINE) [\w ]+?(\w+)\(", code, re.MULTILINE)
        unused = [name for name in functions if len(re.findall(rf"\b{name}\b", code)) == 1]
        assert unused == ["net_predict"]
        assert "net_parse_date" not in functions
        assert ("net_embedding_forward" in functions) == ("periodic" in model.stem)
        assert ("net_grid_forward" in functions) == ("grid" in model.stem)
        compare_header(model, rows, "-std=c99", *strict)
        if "grid" in model.stem:  # and the library's own predictor, with its vectors
            lines = run(PERCL, "predict", model, "rows.csv", "--quiet")[1:]
            compare(model, rows, [[float(line)] for line in lines])
        if model.stem in ("values_grid_2", "values_fourier"):
            compare_header(model, rows, "-O2", "-ffast-math")
        if model.stem in ("periodic_bins", "logistic", "values_gelu"):
            compare_header(model, COMPLETE, "-O2", "-ffast-math")


def check_onnx(models):
    runtime, numpy = need("onnxruntime"), need("numpy")
    for model, rows in models.items():
        run(PERCL, "export", model, "--to", "onnx", "-o", "net.onnx", "--quiet")
        session = runtime.InferenceSession("net.onnx", providers=["CPUExecutionProvider"])
        output = "predictions" if is_regression(model) else "probabilities"
        (values,) = session.run([output], {"input": numpy.array(rows, numpy.float32)})
        (none,) = session.run([output], {"input": numpy.zeros((0, len(rows[0])), numpy.float32)})
        assert none.shape == (0, values.shape[1])
        notes = session.get_modelmeta().custom_metadata_map
        assert json.loads(notes["features"]) == list("xyzw"[: len(rows[0])])
        assert json.loads(notes["outputs"]) == NAMES[: values.shape[1]]
        compare(model, rows, values.tolist())


def check_pytorch(models):
    torch, files = need("torch"), need("safetensors.torch")
    nn = torch.nn
    tensors = files.load_file("plain.safetensors")
    inputs = tensors["layers.0.weight"].shape[1]
    layers = nn.ModuleList([nn.Linear(inputs, 9), nn.Linear(9, 6), nn.Linear(6, 3)])
    nn.ModuleDict({"layers": layers}).load_state_dict(tensors)
    network = nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2], nn.Softmax(1))
    # Inputs past the features mark missing values, and these rows have none.
    x = nn.functional.pad(torch.tensor(COMPLETE), (0, inputs - 3))
    x = x[:, [0, *range(3, inputs), 1, 2]]
    compare(Path("plain.safetensors"), COMPLETE, network(x).tolist())

    blocks = re.findall(r"```python\n(.*?)```", FORMAT_PAGE.read_text(encoding="utf-8"), re.DOTALL)
    documented = {}
    exec(next(block for block in blocks if "def embed" in block), documented)
    tensors = files.load_file("periodic.safetensors")
    # With an embedding the numbers come first, and then the marks of missing values.
    x = documented["embed"](tensors, nn.functional.pad(torch.tensor(COMPLETE), (0, inputs - 3)))
    network[0] = layers[0] = nn.Linear(x.shape[1], 9)
    nn.ModuleDict({"layers": layers}).load_state_dict(tensors, strict=False)
    compare(Path("periodic.safetensors"), COMPLETE, network(x).tolist())

    exec(next(block for block in blocks if "def grid" in block), documented)
    for inputs, *sizes in (1, 3, 32, 50), (3, 2, 8192, 20), (4, 2, 131072, 20):
        path = Path(f"values_grid_{inputs}.safetensors")
        tensors = files.load_file(path)
        x = documented["grid"](tensors["grid.table"], torch.tensor(models[path]), *sizes)
        x = nn.functional.linear(x, tensors["layers.0.weight"], tensors["layers.0.bias"]).tanh()
        x = nn.functional.linear(x, tensors["layers.1.weight"], tensors["layers.1.bias"])
        compare(path, models[path], x.tolist())

    torch.manual_seed(1)
    for kind in (torch.float64, torch.float32, torch.float16, torch.bfloat16):
        theirs = nn.Sequential(nn.Linear(3, 5, bias=False), nn.Tanh(), nn.Linear(5, 4)).to(kind)
        path = Path(f"{kind}.safetensors")
        files.save_file(theirs.state_dict(), path)
        compare(path, COMPLETE, theirs.float()(torch.tensor(COMPLETE)).softmax(1).tolist())


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run(EXPORT_MODELS)
        models = dict.fromkeys(sorted(Path().glob("*.safetensors")), ROWS)
        assert models
        models |= train_fields()
        {"header": check_header, "onnx": check_onnx, "pytorch": check_pytorch}[CHECK](models)


if __name__ == "__main__":
    main()
