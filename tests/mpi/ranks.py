"""Runs the command on several ranks of this machine: ranks.py MPIEXEC PERCL."""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MPIEXEC, PERCL = sys.argv[1:]
MOONS = str(Path(__file__).parents[1] / "moons" / "moons.csv")
COMMON = ["--preset", "plain", "--lr", "0.5", "--epochs", "5", "--json", "--quiet"]
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    # Open MPI keeps memory until exit.
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
}


def run(command):
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False
        )


def result(ranks, subcommand, flags, common=COMMON):
    command = [PERCL, subcommand, MOONS, *common, *flags.split()]
    done = run([MPIEXEC, "-n", str(ranks), *command, "--mpi"] if ranks > 1 else command)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


# 200 rows leave a last batch of 2, so one of three ranks has no share of it.
for flags in (
    "--batch 33 --momentum 0.5 --l2 0.01",
    "--batch 31 --validation 0.2 --patience 2",
    "--embedding periodic --device reference",
):
    alone = result(1, "train", "--hidden 3 " + flags)["loss"]
    for ranks in (2, 3):
        shared = result(ranks, "train", "--hidden 3 " + flags)["loss"]
        assert math.isclose(shared, alone, rel_tol=1e-4), (ranks, flags, shared, alone)

graph = "--hidden 6,6 --layer-norm --residual --linear-path --batch 33"
# At the usual rate this network is unstable, and magnifies the rounding of the ranks' sums.
gentle = ["0.05" if word == "0.5" else word for word in COMMON]
alone, shared = (result(ranks, "train", graph, gentle)["loss"] for ranks in (1, 3))
assert math.isclose(shared, alone, rel_tol=1e-4), (shared, alone)

sweeps = [result(ranks, "sweep", "--hidden 3 --hidden 5") for ranks in (1, 3)]
assert sweeps[0]["models"] == sweeps[1]["models"], sweeps

# Ranks take whole members of the default's blend, so they make the model that one process makes.
# That holds too if they take over its checkpoint, which the time limit leaves unfinished.
with tempfile.TemporaryDirectory() as models:
    quiet = ["--json", "--quiet", "--epochs", "20"]
    state = f"--checkpoint {models}/state --resume"
    result(1, "train", f"-o {models}/alone", quiet)
    result(3, "train", f"-o {models}/shared", quiet)
    result(2, "train", f"{state} --ensemble 4 --time-limit 0.001", quiet)
    result(3, "train", f"{state} --ensemble 4 -o {models}/resumed", quiet)
    result(1, "train", f"--ensemble 4 -o {models}/whole", quiet)
    for one, other in (("alone", "shared"), ("whole", "resumed")):
        assert Path(models, one).read_bytes() == Path(models, other).read_bytes(), other

one = ["-n", "1", PERCL, "train", "--mpi", "--device", "reference", *COMMON]
one += ["--momentum", "0.5"]
with tempfile.TemporaryDirectory() as models:
    starts = [f"{models}/{seed}.safetensors" for seed in "01"]
    for seed, start in enumerate(starts):
        result(1, "train", f"--device reference --hidden 3 --seed {seed} -o {start}")
    for first, second, words in (
        ([], ["absent.csv"], "absent.csv"),
        ([], [MOONS, "--seed", "1"], "options differ"),
        ([], [MOONS, "--nesterov"], "options differ"),
        (["--class-weights", "1=2"], [MOONS, "--class-weights", "1=3"], "options differ"),
        (["--init", starts[0]], [MOONS, "--init", starts[1]], "same --init"),
    ):
        failed = run([MPIEXEC, *one, MOONS, *first, ":", *one, *second])
        assert failed.returncode != 0 and words in failed.stderr, failed.stderr

    before = Path(starts[0]).read_bytes()
    failed = run([MPIEXEC, "-n", "2", *one[2:], MOONS, "--checkpoint", starts[0]])
    assert failed.returncode != 0 and "would replace" in failed.stderr, failed.stderr
    assert Path(starts[0]).read_bytes() == before

    # The time limit leaves this run unfinished.
    flags = ["--checkpoint", f"{models}/state", "--epochs", "1000000000"]
    result(1, "train", " ".join(flags) + " --device reference --time-limit 0.001")
    failed = run([MPIEXEC, "-n", "2", *one[2:], MOONS, *flags[:2]])
    assert failed.returncode != 0 and "unfinished run" in failed.stderr, failed.stderr
