"""Which device takes a job, and which devices are refused."""

import json

from command import FOLDER, TUNING, percl, table

BOTH = "cpu,gpu"
NAMES = ["posing cpu 0", "posing gpu 1"]
ROWS = table(64, 64, 10)
SMALL = f"{ROWS} --preset plain --hidden 128,128 --batch 32 --epochs 2 --json"


def expect_device(arguments, device, devices=BOTH):
    run = percl(arguments, devices=devices)
    assert run.devices() == {device}, (arguments, run.devices())
    assert run.stderr.count("--device gpu overrides") == (device == 0), (arguments, run.stderr)
    return run


def expect_training(arguments, device):
    run = expect_device(arguments, device)
    assert run.json()["device"] == NAMES[device] and run.json()["kernels"] == NAMES[device][7:10]
    assert f"Training on {NAMES[device]}" in run.stderr and run.stderr.count("Training on") == 1


def set_paces(cpu, gpu):
    """Each is the seconds of a job's start and of a step, and the multiply-adds a second."""
    stored = json.loads(TUNING.read_text())
    for entry in stored["paces"]:
        pace = (cpu, gpu)[NAMES.index(entry["device"])]
        entry.update(zip(("start_seconds", "step_seconds", "speed"), pace, strict=True))
    TUNING.write_text(json.dumps(stored))


# A GPU that fails while it is timed leaves the job to the CPU, and a damaged file is not replaced.
TUNING.write_text('{"percl_tuning": 1, "devices": [')
broken = percl(f"train {SMALL}", devices=BOTH, free_bytes=0)
assert broken.json()["device"] == NAMES[0] and "the GPU failed a test" in broken.stderr
assert TUNING.read_text().endswith("[")
TUNING.unlink()

# The first job times both devices, and later ones go by what it stored.
assert percl(f"train {SMALL}", devices=BOTH).devices() == {0, 1}
paces = json.loads(TUNING.read_text())["paces"]
assert sorted(pace["device"] for pace in paces) == NAMES
assert all(pace["speed"] > 0 and pace["start_seconds"] > 0 for pace in paces)
assert not percl("tune --show --json", devices=BOTH).json()["tuned"]
USUAL = (0, 0, 1e11), (0.05, 15e-6, 5e12)
set_paces(*USUAL)

expect_training(f"train {SMALL} --test {ROWS} --report report.html -o small.safetensors", 0)
report = (FOLDER / "report.html").read_text()
assert NAMES[0] in report and NAMES[1] not in report
expect_training(f"sweep {SMALL} --hidden 96", 0)
for flag in ("--device gpu", "--device 1", "--kernels gpu", "--device-memory 100"):
    expect_training(f"train {SMALL} {flag}", 1)
expect_device(f"train {SMALL}", 1, devices="embedded,gpu")

# The rule counts planned steps and all the models. Patience ends these runs early.
LONG = f"{ROWS} --preset plain --hidden 128,128 --batch 32 --validation 0.2 --patience 1 --json"
expect_training(f"train {LONG} --epochs 1000", 0)
expect_training(f"train {LONG} --epochs 1000 --ensemble 2", 1)
expect_training(f"train {LONG} --epochs 100000", 1)
for epochs, device in ((1000, 0), (100000, 1)):
    resumable = f"train {LONG} --epochs {epochs} --checkpoint {epochs}.checkpoint --resume"
    expect_training(resumable, device)
    # A resumed run stays where it began, though a new one would now go to the other device.
    set_paces((0, 0, 1e14 if device else 1e6), USUAL[1])
    expect_training(resumable, device)
    expect_training(f"train {LONG} --epochs {epochs}", 1 - device)
    set_paces(*USUAL)

# Few rows stay on the host, and many go to the default device.
percl(f"train {table(2, 1, 2)} --preset plain --hidden 1024,1024 --epochs 1 -o large.safetensors")
for command in ("predict", "eval", "embed"):
    assert not percl(f"{command} small.safetensors {ROWS}", devices=BOTH).log
    expect_device(f"{command} small.safetensors {ROWS} --device gpu", 1)
expect_device(f"eval large.safetensors {table(5000, 1, 2)}", 1)


def default(devices, **settings):
    listed = percl("devices --json", devices=devices, **settings).json()["devices"]
    return next(device["index"] for device in listed if device["default"])


assert default("cpu,integrated,gpu") == 2 and default("cpu,integrated") == 1
assert default("arc-a380,rtx-3090") == 1 and default("rtx-3090,arc-a380") == 0
assert default("arc-a380,rx-580") == 1 and default("rx-580,rx-6600") == 1
assert default("embedded,cpu") == 1 and default("embedded-int64,cpu") == 0
assert default("gpu,cpu", local_bytes=4095) == 1 and default("gpu,cpu", local_bytes=4096) == 0
refusal = percl(f"train {SMALL}", devices="embedded", fails=True).stderr
assert "posing embedded 0" in refusal and "cles_khr_int64" in refusal, refusal
refusal = percl(f"train {SMALL} --device gpu", local_bytes=1024, fails=True).stderr
assert "posing gpu 0" in refusal and "4 KB of local memory" in refusal, refusal

# PoCL cannot build NVIDIA's instruction, so a GPU that claims to have it falls back to the twin.
for capability, cause in ((7, "knows no instructions"), (9, "nvidia-mma instructions failed")):
    narrow = percl(
        f"train {SMALL} --device gpu --engine layered --precision bf16 --json",
        capability=capability,
    )
    assert narrow.json()["matrix_unit"] == "portable" and cause in narrow.stderr, narrow.stderr

# The check of every kernel goes on after a failure, and still prints its table.
failed = percl("gradcheck --precision float32 --engine fused", free_bytes=0, fails=True).stdout
assert "Device: posing gpu 0" in failed and "has no free memory" in failed, failed
assert failed.count("| FAILED  |") == 2 and "Failed: 0 of 2" in failed, failed
