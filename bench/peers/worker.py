"""Runs one peer in a process of its own, which is stopped while it is not its turn.

A library fixes its thread pool when it loads, and idle pools spin. So each thread count gets a
process, and only one process runs at a time.
"""

import importlib
import multiprocessing
import os
import signal
from multiprocessing.connection import Connection
from time import process_time
from typing import Any

from .workloads import Run, Workload


def serve(library: str, threads: int, pipe: Connection) -> None:
    # XLA sizes its pool from the affinity mask, and has no setting for it.
    if library == "jax":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    peer = importlib.import_module(f".with_{library}", __package__)
    runs: dict[tuple[Workload, str], Run] = {}
    pipe.send((importlib.import_module(library).__version__, peer.device()))
    while True:
        request, workload, form = pipe.recv()
        if request == "forms":
            runs.clear()
            pipe.send(peer.forms(workload))
        else:
            if (workload, form) not in runs:
                runs[workload, form] = peer.prepare(workload, form)
            start = process_time()
            pipe.send((*runs[workload, form](), process_time() - start))


class Worker:
    def __init__(self, library: str, threads: int) -> None:
        self.threads = threads
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(library, threads, theirs))
        saved = dict(os.environ)
        for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ[name] = str(threads)
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self._process.start()
        os.environ.clear()
        os.environ.update(saved)
        theirs.close()
        self.version, self.device = self._answer()

    def _signal(self, number: int) -> None:
        assert self._process.pid is not None
        os.kill(self._process.pid, number)

    def _answer(self) -> Any:
        try:
            answer = self._pipe.recv()
        except EOFError:
            raise SystemExit("A peer failed, as shown above. --peer selects the others.") from None
        self._signal(signal.SIGSTOP)
        return answer

    def _ask(self, *request: object) -> Any:
        self._signal(signal.SIGCONT)
        self._pipe.send(request)
        return self._answer()

    def begin(self, workload: Workload) -> list[str]:
        """Drops the last workload's data, and lists the forms in which the peer runs this one."""
        return list(self._ask("forms", workload, None))

    def run(self, workload: Workload, form: str) -> tuple[float, float, float]:
        seconds, loss, cpu_seconds = self._ask("run", workload, form)
        return seconds, loss, cpu_seconds

    def close(self) -> None:
        self._process.kill()
        self._process.join()
