"""Starts the percl command, which the package carries."""

import os
import signal
import subprocess
import sys

from ._drivers import COMMAND, choose_driver


def main() -> None:
    needs = choose_driver()
    if sys.platform == "win32":
        # A process cannot become another here. Ctrl-C reaches both, and the command answers it.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        sys.exit(subprocess.call([COMMAND, *sys.argv[1:]]))
    else:
        # Python ignores these, and the command would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execve(COMMAND, ["percl", *sys.argv[1:]], os.environ | needs)


if __name__ == "__main__":
    main()
