"""The command line: `python -m seqd parquet PATH OUT`."""

import argparse
import sys


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m seqd")
    commands = parser.add_subparsers(dest="command", required=True)
    summary = "write records as one Parquet file, with the rows that seqd.read gives"
    parquet = commands.add_parser("parquet", help=summary, description=summary)
    parquet.add_argument("paths", metavar="PATH", nargs="+", help="a folder, file or fsspec URL")
    parquet.add_argument("out", metavar="OUT", help="the file to write, or its URL")
    parquet.add_argument("--split", metavar="NAME", help="only this split")
    parquet.add_argument("--since", metavar="DAY", help="only from this day on, as 2026-12-25")
    parquet.add_argument("--until", metavar="DAY", help="only up to and including this day")
    parquet.add_argument("--columns", metavar="A,B", help="only these features")
    options = parser.parse_args()
    try:
        from seqd._parquet import write_parquet

        columns = options.columns.split(",") if options.columns else None
        rows = write_parquet(
            options.paths, options.out, options.split, options.since, options.until, columns
        )
    except (ImportError, OSError, ValueError) as error:
        # The message may quote a record, whose control characters must not reach a terminal.
        text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(error))
        sys.exit(f"seqd: {text}")
    print(f"{options.out}: {rows} rows")


if __name__ == "__main__":
    main()
