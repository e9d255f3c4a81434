"""Finds an OpenCL loader and a driver, on a Linux machine that has installed or registered none.
On Windows a driver brings its loader and registers itself, and macOS has both."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from glob import glob
from importlib import metadata, resources

FOLDER = os.path.dirname(str(resources.files("percl") / "py.typed"))
COMMAND = os.path.join(FOLDER, "command.exe" if sys.platform == "win32" else "command")
LOADER = "libOpenCL.so.1"


def _load_loader() -> dict[str, str]:
    """Loads the system's loader, or else the wheel's. The library then finds it by its name.
    Returns what another process needs in its environment to find the same."""
    try:
        ctypes.CDLL(LOADER)
    except OSError:
        if os.path.exists(spare := os.path.join(FOLDER, "loader", LOADER)):
            ctypes.CDLL(spare)
            folders = (os.environ.get("LD_LIBRARY_PATH"), os.path.dirname(spare))
            return {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}
    return {}


def _unregistered() -> Iterator[str]:
    # Containers often have NVIDIA's driver without the file that names it.
    if os.path.exists("/dev/nvidiactl") and not glob("/etc/OpenCL/vendors/*nvidia*"):
        yield "libnvidia-opencl.so.1"
    for package in metadata.distributions(name="intel-opencl-rt"):  # from the extra "cpu"
        files = (file for file in package.files or () if file.name == "libintelocl.so")
        yield from (os.path.abspath(str(file.locate())) for file in files)


def _naming(driver: str) -> dict[str, str]:
    """The loader ocl-icd takes a library in the first variable. Khronos's and NVIDIA's loaders take
    only a folder there, and a library in the second."""
    return {"OCL_ICD_VENDORS": driver, "OCL_ICD_FILENAMES": driver}


def _has_device(setting: dict[str, str]) -> bool:
    """Asks another process, since the loader reads its setting only once."""
    found = subprocess.run([COMMAND, "devices"], env=os.environ | setting, capture_output=True)
    return found.returncode == 0


def choose_driver() -> dict[str, str]:
    """Readies this process for OpenCL, and returns what the command also needs in its environment.
    It keeps a driver that the user has chosen, and the system's own if that gives a device."""
    if sys.platform != "linux":
        return {}
    # Where /proc is not mounted, the command must be told where its libraries are.
    needs = _load_loader() | {"LD_ORIGIN_PATH": FOLDER}
    drivers = [] if "OCL_ICD_VENDORS" in os.environ else list(_unregistered())
    if drivers and not _has_device(needs):
        working = (driver for driver in drivers[:-1] if _has_device(needs | _naming(driver)))
        os.environ.update(_naming(next(working, drivers[-1])))
    return needs
