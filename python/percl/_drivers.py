"""Finds an OpenCL driver on a machine that has registered none."""

import os
import subprocess
from collections.abc import Iterator
from glob import glob
from importlib import metadata, resources

COMMAND = str(resources.files("percl") / "command")
SETTING = "OCL_ICD_VENDORS"  # the loader takes a driver's library here, in place of its own list


def _unregistered() -> Iterator[str]:
    # Containers often have NVIDIA's driver without the file that names it.
    if os.path.exists("/dev/nvidiactl") and not glob("/etc/OpenCL/vendors/*nvidia*"):
        yield "libnvidia-opencl.so.1"
    for package in metadata.distributions(name="intel-opencl-rt"):  # from the extra "cpu"
        files = (file for file in package.files or () if file.name == "libintelocl.so")
        yield from (os.path.abspath(str(file.locate())) for file in files)


def command_environment() -> dict[str, str]:
    """Where /proc is not mounted, the command must be told where its libraries are."""
    return os.environ | {"LD_ORIGIN_PATH": os.path.dirname(COMMAND)}


def _has_device(setting: dict[str, str]) -> bool:
    """Asks another process, since the loader reads its setting only once."""
    found = subprocess.run(
        [COMMAND, "devices"], env=command_environment() | setting, capture_output=True
    )
    return found.returncode == 0


def choose_driver() -> None:
    """Changes nothing if the user has chosen one, or if the system's own gives a device."""
    drivers = [] if SETTING in os.environ else list(_unregistered())
    if drivers and not _has_device({}):
        working = (driver for driver in drivers[:-1] if _has_device({SETTING: driver}))
        os.environ[SETTING] = next(working, drivers[-1])
