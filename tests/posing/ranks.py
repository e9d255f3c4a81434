"""Which devices ranks take, and what a step of theirs uploads."""

from command import percl, table

ROWS, INPUTS, BATCH, RANKS = 2048, 64, 256, 2
TRAIN = f"train {table(ROWS, INPUTS, 10)} --preset plain --hidden 32 --batch {BATCH} --epochs 1"

# The job is small, and still stays on the GPUs.
run = percl(TRAIN, ranks=RANKS, devices="integrated,gpu,cpu,gpu")
assert run.devices() == {1, 3}, run.devices()
assert percl(f"{TRAIN} --device gpu", ranks=RANKS, devices="integrated,gpu").devices() == {1}
assert percl(TRAIN, ranks=1, devices="cpu,gpu").devices() == {1}

share = BATCH // RANKS * (INPUTS + 1) * 4
for process in {entry["process"] for entry in run.log}:
    log = run.last_engine(process).log
    end = max(i for i, entry in enumerate(log) if entry.get("trains"))
    mapped = sum(entry["bytes"] for entry in log[:end] if entry["call"] == "map")
    print(f"a step maps {mapped * BATCH / ROWS:g} bytes for a share of {share}")
    assert mapped == share * ROWS // BATCH
