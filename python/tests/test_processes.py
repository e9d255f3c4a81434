"""Threads, forks and Ctrl-C."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import percl
import pytest

PRELUDE = """
import os, percl
X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
model = percl.MLPClassifier((8,), n_iter_no_change=float("inf"), max_iter=3)
"""


def test_threads_get_the_results_of_one_thread(moons):
    def fit(seed):
        model = percl.MLPClassifier((8,), n_iter_no_change=np.inf, random_state=seed)
        return model.fit(*moons).predict_proba(moons[0])

    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(fit, range(6))), list(map(fit, range(6))))


@pytest.mark.skipif(sys.platform != "linux", reason="only there does Python fork by default")
@pytest.mark.parametrize(("before", "after"), [("", "trained"), ("model.fit(X, y)", "spawn")])
def test_a_forked_child_trains_or_says_why_not(before, after):
    script = f"""{PRELUDE}
{before}
if os.fork() == 0:
    try:
        print("trained", model.fit(X, y), flush=True)
    except percl.PerclError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert after in subprocess.check_output([sys.executable, "-c", script], text=True, timeout=300)


def test_ctrl_c_interrupts_fit_and_the_device_still_works():
    script = f"""{PRELUDE}
import signal, sys, threading
# A shell starts background jobs with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
def press():
    sys.stdin.readline()
    if sys.platform == "win32":  # where Ctrl-C arrives on a new thread
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=press).start()
try:
    model.set_params(max_iter=10**9, verbose=True).fit(X, y)
except KeyboardInterrupt:
    print("interrupted", hasattr(model, "classes_"))
print(model.set_params(max_iter=3, verbose=False).fit(X, y).n_iter_)
"""
    words = [sys.executable, "-u", "-c", script]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline().startswith("Iteration")
            assert child.communicate("\n", timeout=300)[0].endswith("interrupted False\n3\n")
        finally:
            child.kill()


def test_fit_works_in_a_thread_that_outlives_the_script():
    script = f"""{PRELUDE}
import threading
def later():
    threading.main_thread().join()
    print("epochs", model.set_params(device="reference").fit(X, y).n_iter_)
threading.Thread(target=later).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "epochs 3\n"


def test_the_command_and_the_predictor_start_without_scikit_learn():
    code = "import percl, percl.__main__, sys; percl.Predictor; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_only_percl_torch_needs_pytorch():
    script = """if True:
        import sys
        from percl import *
        print("torch" in sys.modules, flush=True)
        sys.modules["torch"] = None  # as if it were not installed
        import percl.torch"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "False\n" and "percl.torch needs PyTorch" in done.stderr
