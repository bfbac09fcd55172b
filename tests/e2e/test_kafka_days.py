"""With Kafka, the archive and the days' markers belong to a partition, and pass with it."""

import json

import pytest

from harness import records
from harness.clock import Clock, markers
from harness.common import stream, wait_until
from harness.kafka import Senders

pytestmark = pytest.mark.systems

FIRST, SECOND = "2030-06-01", "2030-06-02"


def test_the_archive_and_the_markers_go_through_a_handover(cluster, tmp_path):
    clock = Clock(tmp_path, FIRST)
    settings = stream(archive=True, output={"shards": 1, "rotate": {"age": "1s"}})
    nodes = [cluster.add(settings, environment=clock.environment) for _ in range(2)]
    cluster.wait_until_shared(*nodes)
    with Senders(nodes).running() as senders:
        senders.wait_for_progress()
        clock.set(SECOND)
        nodes[0].kill()
        senders.wait_for_progress()
    cluster.wait_until_shared(nodes[1])
    nodes[1].flush(close_all=True)
    assert nodes[1].metrics()["seqd_checkpoints_total"] < 30, "not one for each archived batch"
    clock.set("2030-06-03")
    wait_until(lambda: len(markers(cluster.output_dir).get(SECOND, [])) == 6, "the markers")

    for day, by_partition in markers(cluster.output_dir).items():
        assert sorted(by_partition) == [f"p{number}" for number in range(6)]
        for partition, marker in by_partition.items():
            paths = sorted(cluster.output_dir.glob(f"s/dt={day}/s-{partition}-*"))
            found = records.read(paths)
            steps = sum(record["seqd_length"] for record in found)
            counts = {"files": len(paths), "records": len(found), "steps": steps}
            assert marker == {"version": 1, "partitions": 6, **counts}
    assert list(markers(cluster.output_dir)) == [FIRST, SECOND]

    paths = records.files(cluster.output_dir / "_raw/s")
    lines = [json.loads(line) for path in paths for line in records.decompress(path).splitlines()]
    archived = {}
    for line in sorted(lines, key=lambda line: (line["order"], line["index"])):
        assert line["key"] == line["event"]["id"]
        assert line["index"] == int(line["key"].split("-")[1])
        archived.setdefault(line["key"], []).append(line["event"]["n"])
    assert sorted(archived.items()) == senders.expected()
