"""Runs the command on posing devices. Each script here takes LIBRARY PERCL [MPIEXEC]."""

import json
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

LIBRARY, PERCL = (str(Path(path).resolve()) for path in sys.argv[1:3])
_folder = tempfile.TemporaryDirectory()
FOLDER = Path(_folder.name)
TUNING = FOLDER / "tuning.json"
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    # Open MPI lists OpenCL's devices too, and asks what these cannot answer.
    "HWLOC_COMPONENTS": "-opencl",
}


@dataclass
class Run:
    stdout: str
    stderr: str
    log: list

    def json(self):
        return json.loads(self.stdout)

    def calls(self, name):
        return [entry for entry in self.log if entry["call"] == name]

    def devices(self):
        return {launch["device"] for launch in self.calls("launch")}

    def last_engine(self, process=None):
        """Leaves out the proof: an engine makes all its buffers before its first launch."""
        log = [entry for entry in self.log if process in (None, entry["process"])]
        last = max(i for i, entry in enumerate(log) if entry["call"] == "buffer")
        return Run(self.stdout, self.stderr, log[last + 1 :])


def table(rows, inputs, classes):
    """Writes a table of random rows, and gives its name."""
    name = f"{rows}x{inputs}x{classes}.csv"
    draw = random.Random(1).random
    lines = [",".join(f"x{i}" for i in range(inputs)) + ",label"]
    for row in range(rows):
        lines.append(",".join(f"{draw():.2f}" for _ in range(inputs)) + f",c{row % classes}")
    (FOLDER / name).write_text("\n".join(lines) + "\n")
    return name


def percl(arguments, *, ranks=0, fails=False, **settings):
    """`settings` are those of posing.c, in lower case and without their prefix."""
    log = FOLDER / "log"
    log.write_text("")
    posing = [f"POSING_{name.upper()}={value}" for name, value in settings.items()]
    command = ["env", f"LD_PRELOAD={LIBRARY}", f"POSING_LOG={log}", *posing, PERCL]
    command += arguments.split()
    if ranks:
        command = [sys.argv[3], "-n", str(ranks), *command, "--mpi"]
    environment = os.environ | MPI_ENVIRONMENT | {"PERCL_TUNING_FILE": str(TUNING)}
    done = subprocess.run(
        command, cwd=FOLDER, env=environment, capture_output=True, text=True, check=False
    )
    assert (done.returncode > 0) if fails else (done.returncode == 0), (command, done.stderr)
    return Run(
        done.stdout, done.stderr, [json.loads(line) for line in log.read_text().splitlines()]
    )
