"""Time the loading of a numeric CSV by percl and by pandas, and measure their peak memory.

Usage: python bench/load_csv.py BUILD/libpercl.so [--megabytes 100]

Each load runs in a fresh process, and the two take turns. It needs NumPy and pandas.
"""

import argparse
import ctypes
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FEATURES = 32
BLOCK_ROWS = 1000
REPEATS = 3


def write_table(path: Path, megabytes: int) -> int:
    """Write normal features and a class a row, and return the number of rows."""
    numpy = importlib.import_module("numpy")
    random = numpy.random.default_rng(0)
    rows = 0
    with path.open("w") as file:
        print(*(f"x{i}" for i in range(FEATURES)), "label", sep=",", file=file)
        while file.tell() < megabytes * 1_000_000:
            block = numpy.column_stack(
                [random.normal(size=(BLOCK_ROWS, FEATURES)), random.integers(10, size=BLOCK_ROWS)]
            )
            numpy.savetxt(file, block, fmt=["%.6f"] * FEATURES + ["%d"], delimiter=",")
            rows += BLOCK_ROWS
    return rows


def peak_bytes() -> int:
    """Linux's high-water mark, which unlike getrusage's is not inherited from the parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def load(reader: str, library: Path, table: str) -> None:
    """Load the table once, and print the seconds and the rise in peak memory."""
    module = importlib.import_module(reader) if reader == "pandas" else ctypes.CDLL(str(library))
    before, start = peak_bytes(), time.perf_counter()
    if reader == "pandas":
        module.read_csv(table)
    else:
        data, error = ctypes.c_void_p(), ctypes.create_string_buffer(2048)
        if module.percl_data_read(table.encode(), None, ctypes.byref(data), error):
            sys.exit(error.value.decode())
    print(time.perf_counter() - start, peak_bytes() - before)


def compare(library: Path, megabytes: int) -> None:
    seconds: dict[str, list[float]] = {"percl": [], "pandas": []}
    memory: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        rows = write_table(table, megabytes)
        for _ in range(REPEATS):
            for reader, times in seconds.items():
                command = [sys.executable, __file__, str(library), "--load", reader, str(table)]
                taken, memory[reader] = map(float, subprocess.check_output(command).split())
                times.append(taken)
    floats = rows * (FEATURES + 1) * 4
    print(f"{megabytes} MB, {rows} rows, {floats / 1e6:.0f} MB as float32")
    for reader, times in seconds.items():
        share = statistics.median(times) / statistics.median(seconds["pandas"])
        print(
            f"{reader:7} {statistics.median(times):.2f} s, {share:.2f} of pandas' time; "
            f"peak memory {memory[reader] / floats:.2f} times the float32 data"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--load", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.load:
        load(arguments.load[0], arguments.library.resolve(), arguments.load[1])
    else:
        compare(arguments.library, arguments.megabytes)


if __name__ == "__main__":
    main()
