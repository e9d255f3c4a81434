"""Times how long a data frame of a million rows takes to become a data set."""

import json
import time
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from percl._frames import read_tables, table_of

ROWS = 1_000_000


def main() -> None:
    random = np.random.default_rng(0)
    words = np.array([f"kind {letter}{digit}" for letter in "abcde" for digit in range(10)])
    numbers = {f"x{i}": random.normal(size=ROWS) for i in range(20)}
    mixed: dict[str, Any] = dict(list(numbers.items())[:12])
    mixed |= {f"count{i}": random.integers(0, 100, ROWS) for i in range(2)}
    mixed |= {f"word{i}": random.choice(words, ROWS) for i in range(4)}
    mixed |= {"day": random.integers(0, 10**12, ROWS).astype("M8[ms]"), "y": numbers["x19"]}
    for name, columns in {"numbers": numbers, "mixed": mixed}.items():
        for library in (pd, pl):
            frame, times = library.DataFrame(columns), []
            for _ in range(3):
                start = time.perf_counter()
                read_tables([table_of(frame)], {"task": "regression"}, "more", None)
                times.append(time.perf_counter() - start)
            print(json.dumps({"table": name, "from": library.__name__, "seconds": min(times)}))


if __name__ == "__main__":
    main()
