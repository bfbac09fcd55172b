"""The results as Markdown tables and an SVG chart. A ratio is taken within each round."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median

SERVERS = ["seqd", "0.1.0", "Python", "Fluent Bit", "nginx", "DuckDB"]
CHARTED = ["seqd", "Python", "Fluent Bit"]
WORKLOADS = [
    "click",
    "shuffled",
    "archive",
    "dedupe+gzip",
    "million",
    "Kafka",
    "Kafka+broker",
    "single",
    "MQTT",
    "Kafka source",
    "tensor",
    "frames",
    "window",
    "import",
    "verify",
    "stats",
]


@dataclass
class Target:
    label: str
    ours: str
    theirs: str
    ratio: float | None  # None shows the ratio, and sets no target
    unit: str = ""  # a rate has none, and should reach the ratio; the others should stay under it


TO_RELEASE = {
    "click": 1.5,
    "shuffled": 1.2,
    "single": 1,
    "tensor": 1.3,
    "import": 2,
    "verify": 10,
    "stats": 5,
}

TARGETS = [
    Target("click, to Python", "click seqd", "click Python", 20),
    Target("click, to Fluent Bit", "click seqd", "click Fluent Bit", 10),
    Target("click with ids and gzip, to click", "dedupe+gzip seqd", "click seqd", 0.5),
    Target("click with a million sessions, to click", "million seqd", "click seqd", 0.5),
    Target("click with archive, to 0.1.0's click", "archive seqd", "click 0.1.0", 0.5),
    Target("single, to nginx", "single seqd", "single nginx", 0.5),
    Target("MQTT, to single", "MQTT seqd", "single seqd", 1),
    Target("tensor, to Python", "tensor seqd", "tensor Python", 8),
    Target("frames, to Python's tensor", "frames seqd", "tensor Python", 25),
    Target("frames with a window, to frames", "window seqd", "frames seqd", 0.8),
    Target("99th-percentile reply, to 10 syncs + 5 ms", "p99 seqd", "p99 allowed", 1, " ms"),
    *(
        Target(f"99th-percentile {label}, to a write's", ours, "live write p99", ratio, " ms")
        for label, ours, ratio in (
            ("live read that meets no checkpoint", "live read p99", 2),
            ("live read if a checkpoint's backlog counts as none", "live later read p99", None),
            ("live read that meets a checkpoint", "live checkpoint read p99", None),
            ("live read of either kind", "live any read p99", None),
        )
    ),
    Target(
        "live reads that meet a checkpoint, to all", "live checkpoint reads", "live reads", None
    ),
    Target("memory for a session, to Python", "memory seqd", "memory Python", 0.25, " B"),
    Target(
        "restart, to one with a tenth of the history", "restart long", "restart short", 1.5, " ms"
    ),
    *(
        Target(f"{name}, to 0.1.0", f"{name} seqd", f"{name} 0.1.0", ratio)
        for name, ratio in TO_RELEASE.items()
    ),
    Target(
        "apply thread for a click, to 0.1.0", "click seqd apply", "click 0.1.0 apply", 0.5, " ns"
    ),
    Target("CPU for ten times the streams", "streams many cpu", "streams few cpu", 12, " s"),
    Target("import by the clock, to DuckDB", "import seqd wall", "import DuckDB wall", 1),
    Target("generated TensorFlow reader, to tf.data", "read generated_tf", "read tf_data", 0.8),
    Target("seqd.read, to tf.data", "read seqd_read", "read tf_data", 5),
    Target(
        "seqd.torch.loader, to 0.1.0's PyTorch reader",
        "read seqd_loader",
        "read generated_torch",
        10,
    ),
]


def short(number):
    for size, suffix in ((1e6, "M"), (1e4, "k")):
        if number >= size:
            return f"{number / (1e6 if suffix == 'M' else 1e3):.3g}{suffix}"
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def middle(rounds, name):
    return median(figures[name] for figures in rounds) if name in rounds[0] else None


def table(rows):
    head, *body = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([head, "|" + "---|" * len(rows[0]), *body])


def rates_table(rounds):
    servers = [name for name in SERVERS if any(f"{w} {name}" in rounds[0] for w in WORKLOADS)]
    rows = [["Events for each CPU-second", *servers, "seqd, for each second"]]
    for workload in WORKLOADS:
        figures = [middle(rounds, f"{workload} {name}") for name in [*servers, "seqd wall"]]
        if figures[0]:
            rows.append([workload, *(short(figure) if figure else "" for figure in figures)])
    return table(rows) if servers else ""


def verdict(target, ratio):
    if target.ratio is None:
        return "", ""
    is_met = ratio <= target.ratio if target.unit else ratio >= target.ratio
    return f"{'≤' if target.unit else '≥'} {target.ratio:g}", "yes" if is_met else "no"


def targets_table(rounds):
    rows = [["Measure", "seqd", "Beside", "Ratio", "Lowest to highest", "Target", "Met"]]
    for target in TARGETS:
        measured = [each for each in rounds if {target.ours, target.theirs} <= each.keys()]
        if not measured:
            continue
        ratios = [figures[target.ours] / figures[target.theirs] for figures in measured]
        ratio = median(ratios)
        rows.append(
            [
                target.label,
                *(
                    short(middle(measured, name)) + target.unit
                    for name in (target.ours, target.theirs)
                ),
                short(ratio),
                f"{short(min(ratios))} to {short(max(ratios))}",
                *verdict(target, ratio),
            ]
        )
    return table(rows)


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores of {model[1] if model else os.uname().machine}"


def chart(rounds):
    """Bars on a linear scale for each workload. nginx does none of the job, and is left out."""
    left, width, row = 170, 440, 22
    parts, y = [], 50
    for workload in ("click", "single", "tensor"):
        bars = [(name, middle(rounds, f"{workload} {name}")) for name in CHARTED]
        if workload == "tensor":
            bars.insert(0, ("seqd over TCP", middle(rounds, "frames seqd")))
        bars = [(name, value) for name, value in bars if value]
        if bars:
            parts.append(f'<text x="12" y="{y + 13}" font-weight="bold">{workload}</text>')
        for name, value in bars:
            length = math.ceil(width * value / max(value for _, value in bars))
            colour = "#1f6feb" if name.startswith("seqd") else "#9aa4af"
            parts += [
                f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
                f'<rect x="{left}" y="{y}" width="{length}" height="17" fill="{colour}"/>',
                f'<text x="{left + length + 6}" y="{y + 13}">{short(value)}</text>',
            ]
            y += row
        y += 14
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{y}" '
            'font-family="sans-serif" font-size="13" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="white"/>',
            '<text x="12" y="26" font-size="15" font-weight="bold">'
            "Events for each CPU-second (only seqd syncs before it replies)</text>",
            *parts,
            "</svg>\n",
        ]
    )
