"""Writes the results as Markdown tables and an SVG chart."""

from dataclasses import dataclass, field
from math import log10
from statistics import median
from xml.sax.saxutils import escape

from .checks import Rows

LOSS_TOLERANCE = 0.2
DECIBEL_TOLERANCE = 0.5
IN_FLOAT32 = "percl, float32"  # a contender when the others run in another precision
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    "percl": "#0072b2",
    "JAX": "#009e73",
    "PyTorch": "#d55e00",
    "scikit-learn": "#e69f00",
    "NumPy": "#cc79a7",
}


@dataclass
class Timing:
    form: str
    runs: list[float] = field(default_factory=list)
    loss: float = float("nan")
    cpu_runs: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return median(self.runs)


Timings = dict[str, dict[str, Timing]]  # by workload, then by contender


def losses_agree(timings: dict[str, Timing]) -> bool:
    """Contenders draw their own first weights and batches, so their losses differ a little."""
    middle = median(timing.loss for timing in timings.values())
    return all(abs(timing.loss / middle - 1) <= LOSS_TOLERANCE for timing in timings.values())


def summary(results: Timings) -> Rows:
    names = list(dict.fromkeys(name for timings in results.values() for name in timings))
    rows: Rows = []
    for workload, timings in results.items():
        row: dict[str, object] = {"workload": workload}
        row |= {name: timings[name].seconds if name in timings else None for name in names}
        peers = [timings[name].seconds for name in timings.keys() - {"percl", IN_FLOAT32}]
        if "percl" in timings and peers:
            row["fastest peer / percl"] = min(peers) / timings["percl"].seconds
        if IN_FLOAT32 in timings:
            row["float32 / percl"] = timings[IN_FLOAT32].seconds / timings["percl"].seconds
        rows.append(row | {"losses agree": losses_agree(timings)})
    return rows


def details(results: Timings) -> Rows:
    return [
        {"workload": workload, "contender": name, "form": timing.form, "loss": timing.loss}
        | {"fastest, s": min(timing.runs), "slowest, s": max(timing.runs)}
        for workload, timings in results.items()
        for name, timing in timings.items()
    ]


def field_rows(timings: dict[str, Timing]) -> Rows:
    """The ratios are to PyTorch's least time of each kind, whichever thread count gave it."""
    theirs = [timing for name, timing in timings.items() if name.startswith("PyTorch")]
    rows: Rows = []
    for name, timing in timings.items():
        cpu_seconds = median(timing.cpu_runs)
        row = {"contender": name, "form": timing.form, "PSNR, dB": -10 * log10(timing.loss)}
        row |= {"wall, s": timing.seconds, "CPU, s": cpu_seconds}
        if theirs:
            behind = 10 * log10(timing.loss / min(other.loss for other in theirs))
            row["PyTorch / this, wall"] = min(other.seconds for other in theirs) / timing.seconds
            row["PyTorch / this, CPU"] = min(median(t.cpu_runs) for t in theirs) / cpu_seconds
            row["as accurate"] = behind <= DECIBEL_TOLERANCE
        rows.append(row)
    return rows


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "**no**"
    if isinstance(value, float):
        return f"{value:.3g}"
    return "" if value is None else str(value)


def markdown(title: str, rows: Rows) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[cell(row.get(column)) for column in columns] for row in rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def chart(results: Timings) -> str:
    """A group of bars for each workload. A bar's length is its speed over the group's best."""
    title = "Training speed (longer is faster), with seconds an epoch or a sweep"
    parts = [f'<text x="10" y="22" font-weight="bold">{title}</text>']
    y = 40
    for workload, timings in results.items():
        best = min(timing.seconds for timing in timings.values())
        parts.append(f'<text x="10" y="{y + 12}" font-weight="bold">{escape(workload)}</text>')
        for name, timing in sorted(timings.items(), key=lambda item: item[1].seconds):
            width = 400 * best / timing.seconds
            colour = COLOURS[name.split(",")[0]]
            parts += [
                f'<text x="254" y="{y + 12}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="260" y="{y}" width="{width:.1f}" height="15" fill="{colour}"/>',
                f'<text x="{266 + width:.1f}" y="{y + 12}">{timing.seconds:.3g} s</text>',
            ]
            y += 18
        y += 12
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{y}" viewBox="0 0 740 {y}" '
        f'font-family="sans-serif" font-size="13">\n<title>{title}</title>\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
