"""A GPU whose memory other programs hold gives the same model, with what is left."""

from command import FOLDER, percl, table

TRAIN = (
    f"train {table(6000, 128, 3)} --preset plain --engine layered --hidden 32 --batch 256 "
    "--epochs 1 --optimizer adam --validation 0.2 --patience 1 --json -o model.safetensors"
)
ROW_BYTES = 6000 * 129 * 4


def train(**settings):
    run = percl(TRAIN, **settings)
    return run, (FOLDER / "model.safetensors").read_bytes()


alone, expected = train()
assert not alone.calls("map")
# With a byte less, the last buffer is denied.
needed = alone.calls("buffer")[-1]["total"]

for free, lazy, streams in (
    (needed - 1, 1, False),
    (ROW_BYTES - 1, 0, True),
    (ROW_BYTES - 1, 1, True),
):
    run, model = train(free_bytes=free, lazy=lazy)
    assert run.calls("denied") and bool(run.calls("map")) == streams, (free, lazy)
    assert model == expected, (free, lazy)

refusal = percl(TRAIN, free_bytes=10000, lazy=1, fails=True).stderr
assert "posing gpu 0 has no free memory" in refusal, refusal
