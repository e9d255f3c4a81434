"""Keeps Ctrl-C working while the library runs."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def interruptible(work: Callable[[], T], stop: Callable[[], None] = lambda: None) -> T:
    """Python raises KeyboardInterrupt in the main thread, and ctypes would swallow it inside a
    callback. So the main thread hands the work to another, and waits."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        return future.result()
    finally:
        stop()
        thread.join()
