"""Two ways to show how a job is getting on."""

import math
import sys
import time

from ._library import Progress

WIDTH = 24


class Log:
    """Prints a line an epoch, as scikit-learn does."""

    def __init__(self, before: int = 0) -> None:
        self.before, self.printed = before, 0

    def __call__(self, progress: Progress) -> None:
        if progress.epoch > self.printed:
            self.printed = progress.epoch
            print(f"Iteration {self.before + self.printed}, loss = {progress.loss:.8f}")


class Bar:
    """Redraws one line of standard error. With `shown` None, only a terminal or a notebook gets it,
    and only if the job takes a while."""

    def __init__(self, shown: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        delay = 0 if shown else 1 if shown is None and watched else math.inf
        self.due, self.length = time.monotonic() + delay, 0

    def _draw(self, fraction: float, words: str, end: str = "") -> None:
        line = f"{fraction:4.0%} [{'#' * round(WIDTH * fraction):{WIDTH}}] {words}"
        print(f"\r{line:{self.length}}", end=end, file=sys.stderr, flush=True)
        self.length = len(line)

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + 0.2
        facts = {
            "loss {:.4g}": progress.loss,
            "held-out loss {:.4g}": progress.validation_loss,
            "{:.0f} s left": progress.seconds_left,
        }
        words = [text.format(value) for text, value in facts.items() if math.isfinite(value)]
        self._draw(progress.fraction, ", ".join([f"epoch {progress.epoch}", *words]))

    def finish(self, words: str | None) -> None:
        """Without words, the job has failed."""
        if self.length and words:
            self._draw(1, words, "\n")
        elif self.length:
            print(file=sys.stderr)
