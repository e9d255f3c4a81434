"""Starts the percl command, which the package carries."""

import os
import signal
import sys

from ._drivers import COMMAND, choose_driver, command_environment


def main() -> None:
    choose_driver()
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(COMMAND, ["percl", *sys.argv[1:]], command_environment())


if __name__ == "__main__":
    main()
