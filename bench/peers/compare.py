"""Times percl beside its peers, and writes results.json, results.md and results.svg.

Each peer first tries its forms and thread counts on a shortened workload, and keeps the fastest.
Then the contenders take turns, and the first round is a warm-up. Only training is timed: not
loading or compiling. The files are written after each workload, so a run that is cut off keeps
what it measured. The exit status is 1 if the contenders' losses disagree.

`field` has a table of its own, with CPU times, and with a row for each of a peer's thread counts.
If both percl and torch are among the peers, percl.torch takes part in it too.

With --precision bf16, percl, JAX and PyTorch multiply in bfloat16, and percl also runs in float32.
scikit-learn, NumPy, `field` and the moons sweeps have no such form, and are left out.
"""

import argparse
import json
import os
import platform
import signal
import subprocess
import sys
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from . import report
from .checks import CHECKS, Rows
from .command import Command
from .report import Timing, Timings
from .worker import Worker
from .workloads import FASHION, ROOT, WORKLOADS, Field, Metered, Minibatch, Workload

PEERS = {"jax": "JAX", "torch": "PyTorch", "sklearn": "scikit-learn", "numpy": "NumPy"}
# The workers of the library "percl" run its PyTorch module.
LIBRARIES = PEERS | {"percl": "percl.torch"}

Runs = dict[str, tuple[str, Metered]]  # each contender's form and run


def takes_part(library: str, workload: Workload, peers: list[str]) -> bool:
    if library not in peers:
        return False
    if isinstance(workload, Field):
        return library in ("jax", "torch") or (library == "percl" and "torch" in peers)
    if isinstance(workload, Minibatch):
        plain = workload.networks == 1 and not workload.dropout and workload.precision == "float32"
        return library in ("jax", "torch") or (library == "sklearn" and plain)
    return library == "jax" or (library == "numpy" and workload.name == "moons")


def start_workers(library: str, stack: ExitStack) -> list[Worker]:
    cores = len(os.sched_getaffinity(0))
    workers = [stack.enter_context(closing(Worker(library, cores)))]
    if workers[0].device == "cpu":
        fewer = (threads for threads in (1, 4, 16) if threads < cores)
        workers += [stack.enter_context(closing(Worker(library, threads))) for threads in fewer]
    return workers


def best_forms(name: str, workers: list[Worker], workload: Workload) -> Runs:
    """The peer's fastest form. CUDA graphs are listed apart, since few programs use them, and so is
    percl.torch's update on the device."""
    trials = [(worker, form) for worker in workers for form in worker.begin(workload)]
    short = workload.shortened()
    rounds = [[worker.run(short, form)[0] for worker, form in trials] for _ in range(3)]
    best: Runs = {}
    for index in sorted(range(len(trials)), key=lambda i: min(times[i] for times in rounds)):
        worker, form = trials[index]
        where = f"threads: {worker.threads}" if worker.device == "cpu" else worker.device
        label = f"{name}, {form}" if form in ("graphs", "update on the device") else name
        if isinstance(workload, Field):  # fewer threads may take longer, but less CPU time
            label += f", {where}"
        best.setdefault(label, (f"{form}, {where}", partial(worker.run, workload, form)))
    return best


def race(workload: Workload, runs: Runs, repeats: int) -> dict[str, Timing]:
    timings = {name: Timing(form) for name, (form, _) in runs.items()}
    epochs = workload.epochs if isinstance(workload, Minibatch) else 1
    for turn in range(repeats + 1):
        for name, (form, run) in runs.items():
            seconds, timings[name].loss, cpu_seconds = run()
            if turn > 0:
                timings[name].runs.append(seconds / epochs)
                timings[name].cpu_runs.append(cpu_seconds / epochs)
            print(f"{workload.name}: {name} ({form}) {seconds / epochs:.3g} s", file=sys.stderr)
    return timings


def time_workloads(
    args: argparse.Namespace, percl: Command, about: dict[str, str]
) -> Generator[Timings, None, None]:
    workers: dict[str, list[Worker]] = {}
    with ExitStack() as stack:
        for workload in (WORKLOADS[name] for name in args.workload):
            own = {"percl": workload}
            if isinstance(workload, Minibatch) and args.precision != "float32":
                own[report.IN_FLOAT32] = workload
                own["percl"] = workload = replace(workload, precision=args.precision)
            if isinstance(workload, Field):
                own["percl, --preset function"] = replace(workload, preset=True)
                workload = replace(workload, device=args.device)
            runs: Runs = {}
            for name, work in own.items() if "percl" in args.peer else ():
                first = percl.report(work.shortened())
                about["percl's device"] = first["device"]
                runs[name] = (first.get("engine", "sweep"), partial(percl.run, work))
            for library, name in LIBRARIES.items():
                if takes_part(library, workload, args.peer):
                    if library not in workers:
                        workers[library] = start_workers(library, stack)
                        about[name] = workers[library][0].version
                    runs |= best_forms(name, workers[library], workload)
            if runs:
                yield {workload.name: race(workload, runs, args.repeats)}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/compare.sh", description=__doc__)
    add = parser.add_argument
    add("--workload", nargs="+", choices=WORKLOADS, default=[], help="default: all")
    add("--check", nargs="+", choices=["matmul", *CHECKS], default=[], help="default: all")
    add("--peer", nargs="+", choices=["percl", *PEERS], default=["percl", *PEERS])
    add("--repeats", type=int, choices=range(1, 100), default=3, metavar="N", help="default: 3")
    add("--precision", choices=["float32", "bf16"], default="float32", help="default: float32")
    add("--device", help="percl's device")
    add("--build", type=Path, default=ROOT / "build", help="percl's build folder")
    add("--output", type=Path, help="default: BUILD/compare")
    args = parser.parse_args()
    narrow = args.precision != "float32"
    offered = [
        name for name, work in WORKLOADS.items() if isinstance(work, Minibatch) or not narrow
    ]
    if not args.workload and not args.check:
        args.workload = offered
        args.check = ["matmul", *CHECKS] if "percl" in args.peer and not narrow else []
    if narrow and (args.check or set(args.workload) - set(offered)):
        parser.error("the checks, field and the moons sweeps run only in float32")
    if (args.check or "percl" in args.peer) and not (args.build / "percl").exists():
        parser.error(f"{args.build} has no percl; run scripts/quickstart.sh, or give --build")
    if "matmul" in args.check and not (args.build / "bench/percl_bench_matmul").exists():
        parser.error("install libopenblas-dev and libclblast-dev and build again, for the matmul")
    on_fashion = "memory" in args.check or any("fashion" in name for name in args.workload)
    if on_fashion and not FASHION.exists():
        parser.error(f"{FASHION} is missing; install dataset-fashion-mnist, or set FASHION_MNIST")
    if "field" in args.workload and not (find_spec("sklearn") and find_spec("PIL")):
        parser.error(
            f"install scikit-learn and Pillow for {sys.executable}, for field's photograph"
        )
    return args


def save(
    args: argparse.Namespace,
    about: dict[str, str],
    results: Timings,
    checks: dict[str, Rows],
    matmul: str = "",
) -> str:
    """Gives the Markdown."""
    sections = [report.markdown("Machine", [dict(about)])]
    if results:
        title = f"Seconds an epoch or a sweep, median of {args.repeats}"
        sections.append(report.markdown(title, report.summary(results)))
        sections.append(report.markdown("Forms and losses", report.details(results)))
    sections += [report.markdown(f"Check: {name}", rows) for name, rows in checks.items()]
    sections += [f"## Matmul\n\n{matmul}"] if matmul else []

    output = args.output or args.build / "compare"
    output.mkdir(parents=True, exist_ok=True)
    document = {"machine": about, "workloads": results, "checks": checks}
    (output / "results.json").write_text(json.dumps(document, indent=1, default=asdict) + "\n")
    (output / "results.md").write_text("\n".join(sections), encoding="utf-8")
    (output / "results.svg").write_text(report.chart(results), encoding="utf-8")
    return "\n".join(sections)


def measure(args: argparse.Namespace, percl: Command) -> bool:
    about = {"system": platform.platform(), "cores": str(len(os.sched_getaffinity(0)))}
    about["precision"] = args.precision
    results: Timings = {}
    checks: dict[str, Rows] = {}
    with closing(time_workloads(args, percl, about)) as timed:
        for result in timed:
            if "field" in result:
                checks["field"] = report.field_rows(result.pop("field"))
            results |= result
            save(args, about, results, checks)
    checks |= {name: CHECKS[name](percl, args.repeats) for name in args.check if name in CHECKS}
    matmul = ""
    if "matmul" in args.check:
        program = args.build / "bench/percl_bench_matmul"
        matmul = subprocess.run([program], capture_output=True, check=True).stdout.decode()
    print(save(args, about, results, checks, matmul))
    accurate = all(row.get("as accurate", True) for row in checks.get("field", []))
    return accurate and all(report.losses_agree(timings) for timings in results.values())


def offer_package(build: Path, folder: Path) -> None:
    """Lets the workers import this checkout's package, with this build's library and command."""
    package = folder / "percl"
    package.mkdir()
    for path in (*ROOT.glob("python/percl/*.py"), *build.resolve().glob("libpercl.*")):
        (package / path.name).symlink_to(path)
    (package / "command").symlink_to(build.resolve() / "percl")
    sys.path.insert(0, str(folder))


def main() -> int:
    args = parse()
    # Unwinding ends the workers, which would otherwise stay stopped for good.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    flags = ("--device", args.device) if args.device else ()
    with TemporaryDirectory() as scratch:
        offer_package(args.build, Path(scratch))
        try:
            return 0 if measure(args, Command(args.build / "percl", Path(scratch), flags)) else 1
        except subprocess.CalledProcessError as failure:
            sys.exit(f"{failure}\n{failure.stderr.decode()}")


if __name__ == "__main__":
    sys.exit(main())
