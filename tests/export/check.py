"""Holds a compiled C header, ONNX Runtime or PyTorch to `percl predict`.

Usage: check.py header|onnx|pytorch PERCL EXPORT_MODELS COMPILER DEVICE
"""

import csv
import importlib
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
    while (scanf("%f %f %f", x, x + 1, x + 2) == 3) {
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


def compare(model, rows, actual):
    lines = ["x,y,z", *(",".join(map(str, row)) for row in rows)]
    Path("rows.csv").write_text("\n".join(lines) + "\n")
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
    for model in models:
        header = header_of(model, "net.h")
        code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
        assert "#include" not in header and "percl_" not in code.lower()
        functions = re.findall(r"^(?:static|NET_INLINE) [\w ]+?(\w+)\(", code, re.MULTILINE)
        unused = [name for name in functions if len(re.findall(rf"\b{name}\b", code)) == 1]
        assert unused == ["net_predict"]
        assert "net_parse_date" not in functions
        assert ("net_embedding_forward" in functions) == ("periodic" in model.stem)
        compare_header(model, ROWS, "-std=c99", *strict)
        if model.stem in ("periodic_bins", "logistic", "values_gelu"):
            compare_header(model, COMPLETE, "-O2", "-ffast-math")


def check_onnx(models):
    runtime, numpy = need("onnxruntime"), need("numpy")
    for model in models:
        run(PERCL, "export", model, "--to", "onnx", "-o", "net.onnx", "--quiet")
        session = runtime.InferenceSession("net.onnx", providers=["CPUExecutionProvider"])
        output = "predictions" if is_regression(model) else "probabilities"
        (values,) = session.run([output], {"input": numpy.array(ROWS, numpy.float32)})
        (none,) = session.run([output], {"input": numpy.zeros((0, 3), numpy.float32)})
        assert none.shape == (0, values.shape[1])
        notes = session.get_modelmeta().custom_metadata_map
        assert json.loads(notes["features"]) == ["x", "y", "z"]
        assert json.loads(notes["outputs"]) == NAMES[: values.shape[1]]
        compare(model, ROWS, values.tolist())


def check_pytorch(_):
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
        models = sorted(Path().glob("*.safetensors"))
        assert models
        {"header": check_header, "onnx": check_onnx, "pytorch": check_pytorch}[CHECK](models)


if __name__ == "__main__":
    main()
