"""Checks that wheels and bundles carry and declare the licence of everything in them.

Usage: check-licenses.py ARCHIVE...
"""

import email
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[1]
# The rows of the table in licenses/README.md: a licence's file, its SPDX expression, and a library.
ROWS = re.findall(
    r"^\| `(.+?)` \| (.+?) \|.+\| ?`?(.*?)`? \|$",
    (ROOT / "licenses/README.md").read_text("utf-8"),
    re.MULTILINE,
)
OWN_PROGRAMS = {"libpercl", "percl", "command", "conformance"}
Files = dict[str, bytes]


def binaries(files: Files) -> Iterator[tuple[str, str]]:
    """The path of each ELF, PE or Mach-O file that is not percl's, and its name without the version
    or the hash that auditwheel adds."""
    for path, content in files.items():
        name = re.sub(r"(-[0-9a-f]{8})?\..*", "", PurePosixPath(path).name)
        if content.startswith((b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
            yield from [] if name in OWN_PROGRAMS else [(path, name)]


def check_texts(files: Files, folder: str) -> Iterator[str]:
    """Everything that the build can put inside percl's own binaries must be in the table."""
    pinned = re.findall(r"set\(release_(\S+)", (ROOT / "cmake/Dependencies.cmake").read_text())
    for name in {f"{name}.txt" for name in pinned} - {row[0] for row in ROWS}:
        yield f"licenses/README.md has no row for {name}"
    for name in ["LICENSE", *(f"licenses/{row[0]}" for row in ROWS)]:
        if files.get(folder + name) != (ROOT / name).read_bytes():
            yield f"{folder}{name} is missing, or is not the repository's"


def check_wheel(files: Files) -> Iterator[str]:
    (path,) = (path for path in files if path.endswith(".dist-info/METADATA"))
    metadata = email.message_from_bytes(files[path])
    folder = path.removesuffix("METADATA") + "licenses/"
    yield from check_texts(files, folder)
    carried = {path.removeprefix(folder) for path in files if path.startswith(folder)}
    for name in carried ^ set(metadata.get_all("License-File", [])):
        yield f"License-File and the folder of licences disagree about {name}"
    needed = {"MIT", *(name for row in ROWS for name in row[1].split(" AND "))}
    for name in needed ^ set(metadata.get("License-Expression", "").split(" AND ")):
        yield f"License-Expression and licenses/README.md disagree about {name}"
    for path, name in binaries(files):
        if name not in {row[2] for row in ROWS}:
            yield f"{path} has no row in licenses/README.md"
        elif name == "libOpenCL" and b"OCL Icd" not in files[path]:
            yield f"{path} is another loader than ocl-icd"


def check_bundle(files: Files) -> Iterator[str]:
    """Each line of the bundle's list has a file or a folder, and then the files of its licence."""
    yield from check_texts(files, "")
    lines = files.get("licenses/debian/README", b"").decode().splitlines()
    listed = {part: texts.split() for part, _, texts in (line.partition(": ") for line in lines)}
    data = {path.split("/")[0] for path in files if path.endswith(".gz")}
    for part in {path for path, _ in binaries(files)} | data:
        texts = listed.get(part)
        if not texts or not all(files.get(f"licenses/debian/{text}") for text in texts):
            yield f"{part} has no licence in licenses/debian/"


def check(archive: str) -> Iterator[str]:
    if archive.endswith(".whl"):
        with zipfile.ZipFile(archive) as wheel:
            names = (name for name in wheel.namelist() if not name.endswith("/"))
            return check_wheel({name: wheel.read(name) for name in names})
    with tarfile.open(archive) as bundle:
        opened = ((member.name, bundle.extractfile(member)) for member in bundle)
        return check_bundle({name.partition("/")[2]: file.read() for name, file in opened if file})


if __name__ == "__main__":
    faults = [f"{archive}: {fault}" for archive in sys.argv[1:] for fault in check(archive)]
    sys.exit("\n".join(faults) or (None if sys.argv[1:] else __doc__))
