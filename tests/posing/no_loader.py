"""Without an OpenCL loader the command still starts, and predicts on the host."""

import os
import subprocess

from command import FOLDER, PERCL, table

# The system's search for the loader ends at this file, which is no library.
(FOLDER / "libOpenCL.so.1").write_text("")
ROWS = table(30, 3, 2)


def percl(arguments, **environment):
    command = [PERCL, *arguments.split()]
    return subprocess.run(
        command, cwd=FOLDER, env=os.environ | environment, capture_output=True, text=True
    )


def without_loader(arguments):
    return percl(arguments, LD_LIBRARY_PATH=str(FOLDER))


assert without_loader(f"train {ROWS} --epochs 2 --device reference -o model").returncode == 0
predicted = without_loader(f"predict model {ROWS} --proba")
assert predicted.returncode == 0 and len(predicted.stdout.splitlines()) == 31, predicted.stderr
assert predicted.stdout == percl(f"predict model {ROWS} --proba").stdout
for arguments in ("devices", "gradcheck", f"train {ROWS}", f"predict model {ROWS} --device cpu"):
    refused = without_loader(arguments)
    assert refused.returncode == 1 and "OpenCL is not installed" in refused.stderr, refused.stderr
