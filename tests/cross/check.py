"""Holds the command of another system to the native one, in what users do with it.

Usage: check.py [--only CHECK]... NATIVE_PERCL [RUNNER...] OTHER_PERCL

For example: check.py build/percl wine build-windows/percl.exe
"""

import argparse
import gzip
import json
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

# No code page of Windows has all of these characters.
FOLDER = Path("données 数据 ключ")
TABLE = FOLDER / "crème brûlée.csv"
TARGET = "goût ☕"
SMALL = ("--target", TARGET, "--preset", "plain", "--hidden", "8", "--optimizer", "adam")
ON_HOST = ("--device", "reference")
INTERRUPTED = 130

Word = str | Path


class Percl:
    """One system's command."""

    def __init__(self, words: list[str]) -> None:
        self.words = [os.path.abspath(word) if os.path.isfile(word) else word for word in words]
        self.on_windows = words[-1].endswith(".exe")

    def run(self, *words: Word, given: bytes = b"", status: int = 0) -> tuple[bytes, str]:
        """Returns the standard output and the messages."""
        done = subprocess.run([*self.words, *words], input=given, capture_output=True)
        messages = done.stderr.decode()
        assert done.returncode == status, (
            f"{words} exited with {done.returncode}:\n{done.stdout.decode()}{messages}"
        )
        return done.stdout, messages

    def predict(self, model: Word, *flags: str) -> list[list[str | float]]:
        output, _ = self.run("predict", model, TABLE, "--proba", "--json", *flags)
        rows: list[list[str | float]] = json.loads(output)["data"]
        return rows

    def spell(self, path: Path) -> str:
        """The full path, as a user of that system writes it. Wine's drive Z: is the root."""
        full = str(path.absolute())
        return "Z:" + full.replace("/", "\\") if self.on_windows else full


def write_table() -> None:
    draw = random.Random(1)
    lines = [f"größe,tiny,tie,day,城市,{TARGET}"]
    for row in range(200):
        size, city = draw.gauss(0, 1), draw.choice(["東京", "Zürich", "Århus"])
        taste = "sucré" if size + (city == "東京") + draw.gauss(0, 0.3) > 0.4 else "salé"
        day = f"{draw.randint(1950, 2050)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
        tie = 206855.8125 + (-1) ** row  # the mean lies halfway between two numbers of 9 digits
        lines.append(f"{size!r},{draw.gauss(0, 1e-9)!r},{tie},{day},{city},{taste}")
    FOLDER.mkdir()
    TABLE.write_text("\n".join(lines) + "\n", encoding="utf-8")


def assert_alike(ours: list[list[str | float]], theirs: list[list[str | float]]) -> None:
    """Instruction sets round differently, so probabilities may differ in their last digits."""
    assert len(ours) == len(theirs) == 200
    for a, b in zip(ours, theirs, strict=True):
        gaps = [abs(float(x) - float(y)) for x, y in zip(a[1:], b[1:], strict=True)]
        assert a[0] == b[0] and all(gap <= 2e-6 for gap in gaps), f"{a} became {b}"


def gradcheck(native: Percl, other: Percl) -> None:
    """Every kernel agrees with the reference."""
    print(other.run("gradcheck")[0].decode())


def models(native: Percl, other: Percl) -> None:
    """A model that either system trains on its device predicts the same on both."""
    for trainer in (other, native):
        model = FOLDER / "modèle 模型.safetensors"
        flags = ("--target", TARGET, "--ensemble", "2", "--epochs", "30", "--json")
        output, messages = trainer.run("train", trainer.spell(TABLE), "-o", model, *flags)
        assert json.loads(output)["accuracy"] > 0.8, output
        assert f"Saved the model to {model}\n" in messages, messages
        assert set(FOLDER.iterdir()) == {TABLE, model}
        expected = native.predict(model)
        assert_alike(expected, other.predict(model))
        assert_alike(expected, other.predict(model, "--device", "cpu"))


def interrupt(command: Percl, words: tuple[Word, ...], once_there: Path) -> str:
    """Presses Ctrl-C once the file exists, and returns the messages."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([*command.words, *words], stdout=log, stderr=log)
        while process.poll() is None and not once_there.exists():
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        process.wait()
        log.seek(0)
        messages = log.read().decode()
    assert process.returncode == INTERRUPTED, f"exited with {process.returncode}:\n{messages}"
    return messages


def checkpoints(native: Percl, other: Percl) -> None:
    """Ctrl-C saves the work, and the run resumes to the same bits. So it does on the other side."""
    state, copy = FOLDER / "état 状态", Path("copy")

    def training(epochs: int) -> tuple[Word, ...]:
        return ("train", TABLE, *SMALL, "--lr", "1e-4", "--batch", "4", "--epochs", str(epochs))

    # The run must outlast the delivery of the signal, on a fast machine and under an emulator.
    timed = json.loads(other.run(*training(200), "--json")[0])["seconds"]["train"]
    run = training(math.ceil(200 * 3 / max(timed, 0.001)))
    other.run(*run, "-o", "unbroken")
    messages = interrupt(other, (*run, "--checkpoint", state, "-o", "unfinished"), state)
    assert "--resume" in messages and "the model so far" in messages, messages
    assert len(native.predict("unfinished")) == 200
    shutil.copy(state, copy)
    for command, checkpoint, model in ((other, state, "resumed"), (native, copy, "moved")):
        _, messages = command.run(*run, "--checkpoint", checkpoint, "--resume", "-o", model)
        assert f"Resumed from {checkpoint}" in messages, messages
    assert Path("resumed").read_bytes() == Path("unbroken").read_bytes()


def files(native: Percl, other: Percl) -> None:
    """On the float64 reference, both systems write the same bytes."""
    native.run("train", TABLE, *SMALL, *ON_HOST, "--epochs", "5", "-o", "model")
    written: list[list[bytes | tuple[bytes, str]]] = []
    scaled = ("--preset", "plain", "--scale", "standard", "--hidden", "4", "--epochs", "2")
    for command in (native, other):
        out = Path(tempfile.mkdtemp(dir="."))
        flags = ("--epochs", "5", "--folds", "2", "--out-of-fold", out / "folds.csv")
        command.run("train", TABLE, *SMALL, *ON_HOST, *flags, "--report", out / "report.html")
        command.run("train", TABLE, "--target", TARGET, *ON_HOST, *scaled, "-o", out / "model")
        command.run("export", "model", "--to", "c", "-o", command.spell(out / "net.h"))
        assert (out / "report.html").read_text(encoding="utf-8").endswith("</html>\n")
        printed = [command.run(verb, "model", TABLE, *ON_HOST) for verb in ("embed", "eval")]
        written.append(
            [(out / name).read_bytes() for name in ("model", "folds.csv", "net.h")] + printed
        )
    for ours, theirs in zip(*written, strict=True):
        assert ours == theirs, f"{ours[:2000]!r} became {theirs[:2000]!r}"


def streams(native: Percl, other: Percl) -> None:
    """Bytes pass through pipes unchanged, and text is decoded as it is natively."""
    native.run("train", TABLE, *SMALL, *ON_HOST, "--epochs", "5", "-o", "model")
    predict = ("predict", "model", "-", "--keep", "城市", *ON_HOST)
    text = TABLE.read_text(encoding="utf-8") + "0.5,0,206855,2000-01-01,\x1a🙂,salé\r\n"
    inputs = {"utf-8": gzip.compress(text.encode(), 0)}
    inputs |= {name: text.encode(name) for name in ("utf-16", "UTF-16BE", "utf-32")}
    for name, given in inputs.items():
        expected = native.run(*predict, "--encoding", name, given=given)[0]
        assert other.run(*predict, "--encoding", name, given=given)[0] == expected, name
    pages = {"windows-1252": "œ€", "ISO-8859-2": "ő", "KOI8-R": "ж", "Shift_JIS": "表", "GBK": "数"}
    for name, word in pages.items():
        given = f"x,y\n1,{word}\n2,b\n".encode(name)
        other.run("train", "-", "--encoding", name, "-o", "coded", *ON_HOST, given=given)
        assert word in native.run("predict", "coded", "-", "--proba", given=b"x\n1\n")[0].decode()
    assert "is not known" in other.run(*predict, "--encoding", "klingon", status=2, given=b"x")[1]


def guards(native: Percl, other: Percl) -> None:
    """No spelling of a path lets an output replace the data, and the null device stays one."""
    before = TABLE.read_bytes()
    os.link(TABLE, "linked")
    training = ("train", TABLE, *SMALL, *ON_HOST, "--epochs", "1", "-o")
    spellings: list[Word] = [other.spell(TABLE), FOLDER / ".." / TABLE, "linked"]
    for spelling in spellings + [str(TABLE).upper()] * other.on_windows:
        assert "would replace the input" in other.run(*training, spelling, status=2)[1]
    assert "nowhere é" in other.run(*training, "nowhere é/model", status=1)[1]
    listed = set(os.listdir())
    other.run(*training, "NUL" if other.on_windows else os.devnull)
    assert set(os.listdir()) == listed and TABLE.read_bytes() == before


CHECKS: list[Callable[[Percl, Percl], None]] = [
    files,
    streams,
    guards,
    models,
    checkpoints,
    gradcheck,
]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--only", action="append", choices=[check.__name__ for check in CHECKS])
    parser.add_argument("native")
    parser.add_argument("other", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    native, other = Percl([arguments.native]), Percl(arguments.other)
    # Wine reads the names of files and the arguments in the encoding of the locale.
    os.environ |= {"LC_ALL": "C.UTF-8", "PERCL_TUNING_FILE": os.devnull}
    # A shell starts a background job with Ctrl-C ignored, which the commands would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    failed = False
    for check in CHECKS:
        if arguments.only and check.__name__ not in arguments.only:
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            write_table()
            try:
                check(native, other)
                print(f"ok {check.__name__}: {check.__doc__}", flush=True)
            except AssertionError:
                traceback.print_exc()
                print(f"FAILED {check.__name__}: {check.__doc__}", flush=True)
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
