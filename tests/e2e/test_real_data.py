"""Public data sets go in, and come out as an independent reading of the file has them."""

import csv
import json
import random
import tarfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import tensorflow as tf

from harness import records
from harness.client import EVENTS
from harness.common import sample


def test_shuffled_diginetica_views_come_back_as_ordered_sessions(serve):
    with sample("clicks/diginetica-sample_train-item-views.csv").open() as file:
        views = list(csv.DictReader(file, delimiter=";"))
    expected = defaultdict(list)
    for view in views:
        expected[view["session_id"]].append((int(view["timeframe"]), int(view["item_id"])))
    assert (len(views), len(expected)) == (12_391, 2_986)

    steps = {"timeframe": "int64", "item_id": "int64"}
    server = serve({"session_key": "session_id", "order_by": "timeframe", "steps": steps})
    random.Random(1).shuffle(views)

    def post(share):
        with server.connect() as client:
            for at in range(0, len(share), 25):
                batch = share[at : at + 25]
                assert client.call("POST", EVENTS, batch).outcome == (200, len(batch), 0)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(post, [views[connection::8] for connection in range(8)]))
    server.flush(close_all=True)

    context, lists, _ = tf.io.parse_sequence_example(
        records.read_raw(server.files()),
        {"session_id": tf.io.FixedLenFeature([], tf.string)},
        {name: tf.io.RaggedFeature(tf.int64) for name in steps},
    )
    keys = [key.decode() for key in context["session_id"].numpy()]
    assert sorted(keys) == sorted(expected)
    times, items = (lists[name].merge_dims(1, 2).to_list() for name in steps)
    for key, its_times, its_items in zip(keys, times, items, strict=True):
        assert its_times == sorted(its_times), key
        # Views with one timeframe stand in order of arrival, which eight connections leave open.
        assert sorted(zip(its_times, its_items, strict=True)) == sorted(expected[key]), key


def test_the_otto_file_goes_in_as_it_is(serve):
    body = sample("clicks/otto-train.jsonl").read_bytes()
    steps = {"aid": "int64", "ts": "timestamp", "type": "string"}
    server = serve(
        {"session_key": "session", "steps_at": "events", "order_by": "ts", "steps": steps}
    )
    assert server.post(body).outcome == (200, 20, 0)

    found = server.drain()
    assert (len(found), sum(record["seqd_length"] for record in found)) == (20, 862)
    by_key = {record["session"]: record for record in found}
    for line in map(json.loads, body.splitlines()):
        record = by_key[str(line["session"])]
        assert record["aid"] == [event["aid"] for event in line["events"]]
        assert record["ts"] == [event["ts"] * 1000 for event in line["events"]]
        assert record["type"] == [event["type"] for event in line["events"]]


def test_any_valid_json_is_tolerated_in_an_undeclared_field(server):
    with tarfile.open(sample("json/JSONTestSuite-y.tar.gz")) as archive:
        documents = {member.name: archive.extractfile(member).read() for member in archive}
    assert len(documents) == 95

    for name, document in documents.items():
        event = b'{"id": "%s", "extra": %s, "n": 1}' % (name.encode(), document)
        assert server.post(event).outcome == (200, 1, 0), name
        assert server.post(b"[%s, %s]" % (event, event)).outcome == (200, 2, 0), name
        line = event.replace(b"\n", b" ") + b"\n"
        assert server.post(line * 2).outcome == (200, 2, 0), name
    found = {record["id"]: record["n"] for record in server.drain()}
    assert found == {name: [1] * 5 for name in documents}
