"""A model's input is the same from the live route as from the loader."""

import csv
import json
import re
import runpy
import shutil
from collections import defaultdict

import pytest
import torch
from test_loader import describe

import seqd.torch
from harness.common import PATIENCE_S, SEQD, events, sample, stream
from harness.guides import run_with_server
from harness.imports import write_reader
from harness.programs import free_port, running

READ_TOKEN = "reader-0123456789"


def test_the_guide_serves_a_model_the_tensors_that_it_trains_on(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # more only wait for each other on a busy machine
    shutil.copy(sample("clicks/diginetica-sample_train-item-views.csv"), tmp_path / "views.csv")
    output = run_with_server("serving.md", tmp_path)
    losses = [float(loss) for loss in re.findall(r"^epoch \d+: loss (\S+)", output, re.MULTILINE)]
    assert losses[0] > losses[1] > losses[2]

    with (tmp_path / "traffic.csv").open() as file:
        views = sorted(csv.DictReader(file, delimiter=";"), key=lambda view: int(view["timeframe"]))
    keys = [view["session_id"].encode() for view in views]
    assert f"{len(views)} of {len(views)} inputs are the same" in output
    labels, hit_rate = re.search(r"^(\d+) labels, hit rate (\S+)", output, re.MULTILINE).groups()
    assert int(labels) == len(views) - len(set(keys))
    assert float(hit_rate) > 0.05

    # The guide compares with the snapshots. Each input is also a stretch of the finished session.
    finished = {
        context["session_id"][0]: steps["item_id"]
        for context, steps in seqd.torch.loader(tmp_path / "data/out/views", 1)
        if context["seqd_closed_by"][0] == b"flush"
    }
    log, counts = torch.load(tmp_path / "log.pt"), defaultdict(int)
    for number, key in enumerate(keys):
        counts[key] += 1
        expected = finished[key][:, : counts[key]][:, -20:]
        assert describe(log[f"request-{number}"]["input"]) == describe(expected)


def as_tensors(value):
    if isinstance(value, dict):
        return {name: as_tensors(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_tensors(each) for each in value]
    return value if value.dtype == object else torch.from_numpy(value)


@pytest.mark.parametrize("record", ["sequence", "flat"])
def test_snapshots_of_a_stream_with_windows_and_a_label_are_one_batch_every_way(tmp_path, record):
    steps = {
        "n": "int64",
        "tags": {"type": "string", "shape": [-1], "default": ["x", "y"]},
        "boxes": {"type": "float", "shape": [-1, 2], "default": [[1, 2]]},
        "at": {"type": "timestamp", "shape": [1], "default": 1766650000123},
    }
    settings = stream(steps=steps, context={"label": "int64", "city": "string"})
    settings |= {"window": {"steps": 2}, "live": {"steps": 5, "tokens": [READ_TOKEN]}}
    settings["output"] = {"record": record}
    port = free_port()
    listen = {"http": f"127.0.0.1:{port}", "admin": "127.0.0.1:0"}
    (tmp_path / "seqd.yaml").write_text(json.dumps({"listen": listen, "streams": {"s": settings}}))
    with running(SEQD, "serve", "-c", "seqd.yaml", port=port, cwd=tmp_path) as server:
        url = f"http://127.0.0.1:{port}"
        with seqd.Client(url, "s", read_token=READ_TOKEN) as client:
            records = []
            for count in (0, 3, 2, 7):
                for event in [{"id": count, "city": "Oslo"}, *events(count, range(count))]:
                    client.send(event)
                records.append(client.snapshot(count, f"r{count}"))
        server.terminate()  # which publishes the open files
        assert server.wait(PATIENCE_S) == 0

    served = tmp_path / "data/out/_served/s"
    with pytest.raises(ValueError, match=r"'label': a record lacks it.*`columns`"):
        list(seqd.torch.loader(served, 4))
    layout = seqd.Layout(tmp_path / "data/out/s")
    context, steps = layout.parse(records)
    assert context["seqd_length"].tolist() == [0, 3, 2, 5]
    generated = runpy.run_path(str(write_reader(tmp_path, "--for", "torch")))["dataset"]
    for size, others in [(4, "refuse"), (1, "skip")]:
        live = [as_tensors(layout.parse(records[at : at + size])) for at in range(0, 4, size)]
        loader = seqd.torch.loader(served, size, columns=[*context, *steps], others=others)
        assert describe(list(loader)) == describe(live)
        assert describe(list(generated(served, size, others=others, without=["label"]))) == (
            describe(live)
        )
