"""Counts the launches and transfers that a GPU would be given."""

from command import percl, table

PLAIN = "--preset plain --optimizer adam --json"


def kinds_of(launches):
    """A layered launch's kernel and flags, and whether it has several models or a later pass."""
    return {
        (launch["kernel"], launch["flags"], launch["models"] > 1, launch["part"] > 0)
        for launch in launches
        if launch["kernel"] != "keep_best"
    }


def proven(arguments, **settings):
    """Gives the job's own engine, having checked that the proof made each kind of its launches."""
    run = percl(arguments, **settings)
    own = run.last_engine()
    proof = run.calls("launch")[: -len(own.calls("launch"))]
    unproven = kinds_of(own.calls("launch")) - kinds_of(proof)
    assert not unproven, (arguments, unproven)
    return own


def per_step(arguments, steps):
    """Gives the launches of a step, and the fewest work-groups that one has."""
    launches = proven(f"{arguments} {PLAIN}").calls("launch")
    groups = [launch["groups"] for launch in launches if launch["trains"]]
    print(f"{len(groups) / steps:g} launches a step, of {min(groups)} groups or more: {arguments}")
    return len(groups) / steps, min(groups)


narrow = f"{table(512, 64, 10)} --batch 256 --epochs 1"
for arguments in (
    f"train {narrow} --hidden 128,128",
    f"train {narrow} --hidden 128,128 --ensemble 16",
    f"sweep {narrow} --hidden 128,128 --hidden 96 --hidden 200,64,32",
    f"train {narrow} --hidden 128,128 --folds 3",
    f"train {narrow} --hidden 128,128 --embedding periodic",
):
    launches, groups = per_step(arguments, 2)
    assert launches == 2 and groups >= 8

# Eight networks of the default recipe, which on a large table has a batch of 256. Their slices have
# the fewest rows that fill a float4.
default = proven(f"train {table(24000, 20, 3)} --ensemble 8 --epochs 1 --device gpu --json")
steps = [launch for launch in default.calls("launch") if launch["trains"]][:2]
print(
    "the default step:", *(f"{launch['groups']} groups of {launch['kernel']}" for launch in steps)
)
assert [launch["kernel"] for launch in steps] == ["propagate", "update"]
assert steps[0]["groups"] == 8 * 256 // 4 and sum(launch["groups"] for launch in steps) >= 4 * 132

# A batch that takes several passes, and rows that are streamed.
large = f"train {table(24000, 20, 3)} --hidden 8 --epochs 1 --engine layered {PLAIN}"
assert any(launch["part"] for launch in proven(f"{large} --batch full").calls("launch"))
assert proven(f"{large} --batch 2000 --ensemble 2 --device-memory 1.5").calls("map")

wide = f"train {table(128, 784, 10)} --batch 64 --epochs 1 --hidden 1024,1024"
one, four = (per_step(f"{wide} --ensemble {members}", 2)[0] for members in (1, 4))
assert one <= 9 and four == one

# A call an epoch to train, one to score, one for each validation row's outputs and one to keep the
# best; then the results.
EPOCHS = 3
rates = " ".join(f"--lr {0.001 * (i + 1)}" for i in range(64))
sweep = percl(
    f"sweep {table(60, 2, 2)} --hidden 1..16 {rates} --epochs {EPOCHS} --batch 48 "
    f"--validation 0.2 --patience 2 {PLAIN}"
).last_engine()
kernels = [launch["kernel"] for launch in sweep.calls("launch")]
transfers = sum(entry.get("blocks", 0) for entry in sweep.log)
print(f"1,024 models, {EPOCHS} epochs: {len(kernels)} launches, {transfers} blocking transfers")
assert len(sweep.json()["models"]) == 1024 and "keep_best" in kernels
assert len(kernels) <= 4 * EPOCHS + 4 and transfers <= 5 * EPOCHS + 16

# backend/engines/variant.h allows a compute unit 1e9 multiply-adds a launch, and predictions take
# a sixteenth.
ROWS, WIDTHS, UNITS = 600, [64, 1024, 1024, 10], 2
percl(f"train {table(16, 64, 10)} --hidden 1024,1024 --epochs 1 {PLAIN} -o wide.safetensors")
command = f"predict wide.safetensors {table(ROWS, 64, 10)} --device gpu"
predicted = proven(command, units=UNITS)
work = [
    launch["rows"] * WIDTHS[launch["layer"]] * WIDTHS[launch["layer"] + 1]
    for launch in predicted.calls("launch")
    if launch["kernel"] == "forward"
]
print(f"a prediction of {sum(work):.2g} multiply-adds holds at most {max(work):.2g} in a launch")
assert sum(work) == ROWS * sum(WIDTHS[i] * WIDTHS[i + 1] for i in range(3))
assert max(work) <= UNITS * 1e9 / 16
