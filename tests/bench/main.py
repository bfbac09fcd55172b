"""Measures seqd beside its peers, in alternating rounds. docs/performance.md has the method."""

import argparse
import sys
from pathlib import Path

import report
from measures import MEASURES, PEERS

ROOT = Path(__file__).resolve().parents[2]


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    add = parser.add_argument
    add(
        "--only",
        nargs="+",
        choices=MEASURES,
        default=list(MEASURES),
        metavar="ROW",
        help=", ".join(MEASURES),
    )
    add("--rounds", type=int, default=3)
    add("--seconds", type=float, default=4, help="of load in each run (default 4)")
    add("--sessions", type=int, default=200_000, help="for the memory row (default 200,000)")
    add("--rows", type=int, default=1_500_000, help="to import and read (default 1,500,000)")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="for the rates")
    add("--fluent-bit", type=lambda path: Path(path).resolve(), metavar="PATH", help="its binary")
    add("--folder", type=Path, default=ROOT / "build", help="on the disk to be measured")
    add("--chart", type=Path, metavar="FILE.svg", help="where to draw the chart")
    options = parser.parse_args()
    for row in ("latency", "live"):
        if row in options.only and "click" not in options.only:
            parser.error(f"{row} is measured at half of click's rate, so add click")
    options.folder = options.folder.resolve()
    options.folder.mkdir(parents=True, exist_ok=True)
    return options


def main():
    options = parse_options()
    rounds = []
    for number in range(1, options.rounds + 1):
        options.round, figures = number, {}
        for name, measure in MEASURES.items():
            if name in options.only:
                found = measure(options, figures)
                shown = ", ".join(f"{key} {report.short(value)}" for key, value in found.items())
                print(f"round {number}: {shown}", file=sys.stderr, flush=True)
                figures |= found
        rounds.append(figures)
    print(f"\nMedians of {len(rounds)} rounds on {report.machine()}.\n")
    print("\n\n".join(filter(None, [report.rates_table(rounds), report.targets_table(rounds)])))
    if options.chart:
        options.chart.write_text(report.chart(rounds))


main()
