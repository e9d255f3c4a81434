"""Repeats the runs that record.py made with a release, and holds this build to their results.

Usage: replay.py RECORD GROUP PERCL CALLS
"""

import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tables import write_tables

# The runs use the float64 reference, so CPUs differ by no more than a rounding to float32.
TOLERANCE = 1e-6
# Large numbers keep their digits, so their tolerance does not grow with them.
LARGEST_ERROR = 0.01


def run(programs, line):
    program, *words = line.split()
    done = subprocess.run([programs[program], *words], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{line}: exit status {done.returncode}\n{done.stderr}"
    # A run that started afresh would reach the same result.
    assert "--resume" not in words or "Resumed from" in done.stderr, f"{line}\n{done.stderr}"
    return done.stdout


def split_safetensors(path):
    content = Path(path).read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), content[end:]


def read_model(path):
    header, body = split_safetensors(path)
    notes = header.pop("__metadata__")
    notes["preprocessing"] = json.loads(notes.get("preprocessing", "null"))
    for tensor in header.values():
        start, end = tensor.pop("data_offsets")
        tensor["values"] = list(struct.unpack(f"<{(end - start) // 4}f", body[start:end]))
    return {"notes": notes, "names": sorted(header), "tensors": header}


def matches(then, now):
    if not isinstance(then, float):
        return then == now
    return abs(then - now) <= min(TOLERANCE * max(1, abs(then)), LARGEST_ERROR)


def differences(then, now, where, types_only=False):
    """Yields what `now` has lost or changed. It may have more keys."""
    if type(then) is not type(now):
        yield f"{where} was {then!r}, and is {now!r}"
    elif isinstance(then, dict):
        for key in then:
            if key in now:
                only = types_only or key == "seconds"
                yield from differences(then[key], now[key], f"{where}.{key}", only)
            else:
                yield f"{where}.{key} is gone"
    elif isinstance(then, list):
        if types_only and now:
            then = then[:1] * len(now)
        if len(then) != len(now):
            yield f"{where} had {len(then)} items, and has {len(now)}"
            return
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{where}[{index}]", types_only)
    elif not types_only and not matches(then, now):
        yield f"{where} was {then!r}, and is {now!r}"


def words_of(argument):
    """The words that an argument such as "N|full" takes, as keys, so that more may be added."""
    return {word: True for word in argument.split("|") if word.isalpha() and word.islower()}


def read_options(programs):
    """The library's options, and each subcommand's flags."""
    found = {"library": {}}
    for line in run(programs, "calls options").splitlines():
        name, group, argument, default, repeatable = line.split("\t")
        option = {"group": group, "switch": not argument, "words": words_of(argument)}
        option |= {"default": default} if default else {}
        option |= {"repeatable": True} if repeatable == "1" else {}
        found["library"][name] = option
    for command in re.findall(r"^  ([a-z]+)  ", run(programs, "percl --help"), re.MULTILINE):
        page = run(programs, f"percl {command} --help")
        flags = re.findall(r"^  (?:(-\w), )?(--[\w-]+) ?(\S*)", page, re.MULTILINE)
        found[command] = {
            name: words_of(argument) for *names, argument in flags for name in names if name
        }
    return found


def replay(programs, entry):
    printed = run(programs, entry["run"])
    if "prints" in entry:
        yield from differences(entry["prints"], json.loads(printed), "output")
    if "types" in entry:
        yield from differences(entry["types"], json.loads(printed), "output", types_only=True)
    if "writes" in entry:
        then = read_model(entry["writes"])
        del then["notes"]["percl_format"]  # a later version may write the model in a later format
        if "--weight-column" in entry["run"]:  # the first release's medians ignored the weights
            for column in then["notes"]["preprocessing"]["columns"]:
                column.pop("fill", None)
        yield from differences(then, read_model("out"), "model")
        os.remove("out")


def main():
    record, group, percl, calls = sys.argv[1:]
    record = Path(record).resolve()
    programs = {"percl": Path(percl).resolve(), "calls": Path(calls).resolve()}
    faults = {}
    if group == "options":
        then = json.loads((record / "options.json").read_text())
        faults["options"] = list(differences(then, read_options(programs), "percl"))
    else:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            write_tables()
            with zipfile.ZipFile(record / "files.zip") as archive:
                archive.extractall()
            for line in (record / f"{group}.jsonl").read_text().splitlines():
                entry = json.loads(line)
                faults[entry["run"]] = list(replay(programs, entry))
    assert faults, "nothing was recorded"
    for name, found in faults.items():
        print("FAILED" if found else "ok", name)
        for fault in found[:5]:
            print("   ", fault)
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
