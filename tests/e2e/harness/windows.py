"""Reads windows back, and cuts the expected ones with NumPy."""

import numpy as np

from harness import records


def in_order(found):
    return sorted(found, key=lambda record: (record["seqd_session"], record["seqd_part"]))


def published(output_dir):
    """The records in the folder of stream `s`, and those under _incomplete."""
    folders = [output_dir / "s", output_dir / "_incomplete/s"]
    return [in_order(records.read(records.files(folder))) for folder in folders]


def drain(server):
    server.flush(close_all=True)
    return published(server.output_dir)


def cut(rows, gap, steps, stride):
    """The windows of rows that are sorted by their first column."""
    runs = np.split(rows, 1 + np.flatnonzero(np.diff(rows[:, 0].astype(np.float64)) > gap))
    return [run[at : at + steps] for run in runs for at in range(0, len(run) - steps + 1, stride)]


def new_values(found, name):
    """A scalar feature's values in all the records, leaving out the overlap."""
    return [value for record in found for value in record[name][record["seqd_overlap"] :]]
