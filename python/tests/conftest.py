import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
os.environ["PERCL_TUNING_FILE"] = os.devnull  # no test may see the user's


@pytest.fixture
def moons_file():
    return ROOT / "tests/moons/moons.csv"


@pytest.fixture
def moons(moons_file):
    rows = np.loadtxt(moons_file, delimiter=",", skiprows=1)
    return rows[:, :2], rows[:, 2].astype(int)


@pytest.fixture
def command():
    path = os.environ.get("PERCL_COMMAND", ROOT / "build/percl")

    def run(*words):
        return subprocess.check_output([path, *map(str, words), "--quiet"], text=True)

    return run
