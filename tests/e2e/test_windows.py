"""Windows and held values where they meet time, reloads, audio, limits and Kafka. The rules
themselves are checked in tests/unit/session."""

import random
import subprocess

import numpy as np
import pytest

from harness import windows
from harness.common import PATIENCE_S, events, ndjson, seqd, stream, wait_until
from harness.kafka import KEYS, for_all_keys
from harness.reloading import contents, hang_up, reload
from harness.server import Server
from harness.tcp import TcpClient, batch, chunk

HELD = {"n": "int64", "x": "int64", "label": {"type": "string", "hold": True, "default": "none"}}


def windowed(steps=4, stride=2, wait="1h", **settings):
    window = {"steps": steps, "stride": stride, "wait": wait}
    return stream(**{"order_by": "n", "close": {"gap": 2}, "window": window, **settings})


def with_label(**settings):
    return windowed(**settings) | {"steps": HELD}


def samples(key, numbers):
    return [{"id": key, "n": n, "x": -n} for n in numbers]


def summary(found):
    return [(each["n"], each["seqd_overlap"], each["seqd_closed_by"]) for each in found]


def wait_for_windows(server, count):
    server.wait_for_metric("seqd_sequences_closed_total", count, reason="window")


def test_a_window_is_written_after_its_wait_with_no_further_event(serve):
    server = serve(windowed(wait="20ms"))
    server.send(events("a", [3, 1, 0, 2, 4]))
    wait_for_windows(server, 1)
    server.send(events("a", [1, 5, 6]))
    whole, incomplete = windows.drain(server)
    assert summary(whole) == [([0, 1, 2, 3], 0, "window"), ([2, 3, 4, 5], 2, "window")]
    assert summary(incomplete) == [([1], 0, "late"), ([6], 0, "flush")]
    assert [each["seqd_part"] for each in whole + incomplete] == [0, 2, 1, 3]


def test_an_end_waits_for_steps_that_it_has_overtaken(serve):
    server = serve(windowed())
    server.send(events("a", [0, 1, 3], end=True))
    server.send(events("a", [2]))
    whole, incomplete = windows.drain(server)
    assert (summary(whole), incomplete) == ([([0, 1, 2, 3], 0, "window")], [])


def test_a_window_that_lacks_required_context_is_incomplete(serve):
    server = serve(stream(window={"steps": 2}, context={"site": "string"}))
    server.send([*events("a", [0, 1]), {"id": "a", "site": "north"}, *events("a", [2, 3])])
    whole, incomplete = windows.drain(server)
    assert summary(whole) == [([2, 3], 0, "window")]
    assert summary(incomplete) == [([0, 1], 0, "window")]


@pytest.mark.parametrize("stop", ["kill", "stop"])
def test_held_values_and_spans_outlast_a_restart(serve, stop):
    server = serve(with_label(wait="0s"))
    server.send([{"id": "a", "n": 1, "label": "walk"}, *samples("a", range(5))])
    wait_for_windows(server, 1)
    getattr(server, stop)()
    server.start()
    server.send([*samples("a", [5, 2]), {"id": "a", "n": 3, "label": "run"}])
    whole, incomplete = windows.drain(server)
    assert [each["label"] for each in whole] == [
        ["none", "walk", "walk", "walk"],
        ["walk", "walk", "run", "run"],
    ]
    assert summary(incomplete) == [([2], 0, "late")]


def test_an_import_takes_held_values_from_a_file_of_their_own(tmp_path):
    place = Server(tmp_path)
    place.configure(with_label(stride=4))
    (tmp_path / "a.csv").write_text("id,n,x\n" + "".join(f"a,{n},0\n" for n in range(20_000)))
    changes = "".join(f"a,{n},{n}\n" for n in range(3, 20_000, 4))
    (tmp_path / "b.csv").write_text("id,n,label\n" + changes)
    result = seqd("import", "-c", place.config, "--stream", "s", "a.csv", "b.csv", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    whole, incomplete = windows.published(place.output_dir)
    expected = ["none"] * 3 + [str(n - (n + 1) % 4) for n in range(3, 20_000)]
    assert (windows.new_values(whole, "label"), incomplete) == (expected, [])


T = 1766650000
END = {"id": "a", "_end": True}


def at(*seconds):
    return [{"id": "a", "n": T + second, "x": second} for second in seconds]


def imported(folder, settings, inputs):
    """The second of each step of each record, and why the record was closed."""
    place = Server(folder)
    steps = {"n": {"type": "timestamp", "unit": "s"}, "x": "int64"}
    place.configure(windowed(wait="2s", close={"gap": "2s"}) | {"steps": steps} | settings)
    (folder / "in").write_bytes(ndjson(inputs))
    result = seqd("import", "-c", place.config, "--stream", "s", "in", cwd=folder)
    assert result.returncode == 0, result.stderr
    whole, incomplete = windows.published(place.output_dir)
    return [(each["x"], each["seqd_closed_by"]) for each in whole + incomplete]


@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        ({}, [*at(0, 2, 1), END]),
        ({}, [*at(0, 1), END | at(2)[0]]),
        ({}, [END | {"_steps": at(2, 1, 0)}]),
        ({"dedupe_by": "n"}, [END | {"_steps": at(2, 1, 0)}]),
        ({"close": {"gap": "2s", "when": {"x": [2]}}}, at(0, 1, 2)),
    ],
)
def test_an_imported_end_waits_for_steps_that_it_has_overtaken(tmp_path, settings, ending):
    found = imported(tmp_path, settings, [*ending, *at(4, 3, 5)])
    assert found == [([0, 1, 2, 3], "window"), ([4], "end"), ([5], "eof")]


def test_imported_sessions_that_follow_each_other_closely_stay_apart(tmp_path):
    found = imported(tmp_path, {}, [*at(0, 1, 2), END, *at(3, 4), END])
    assert found == [([0, 1, 2], "end"), ([3, 4], "end")]


def test_a_reload_ends_open_runs_only_when_their_rules_change(serve):
    server = serve(windowed())
    server.send(events("a", range(3)))
    reload(server, windowed(output={"shards": 1}))
    server.send(events("a", range(3, 5)))
    reload(server, windowed(steps=2))
    server.send(events("a", [3, 5, 6]))
    whole, incomplete = windows.drain(server)
    assert summary(whole) == [([0, 1, 2, 3], 0, "window"), ([5, 6], 0, "window")]
    assert summary(incomplete) == [([4], 0, "schema"), ([3], 0, "late")]


def test_adding_or_removing_a_window_needs_a_version(serve):
    server = serve(stream(order_by="n"))
    server.send(events("a", [0]))
    server.configure(windowed())
    assert "window: this was added, but the version is still 1" in hang_up(server)
    reload(server, windowed(version=2))
    server.send(events("a", range(1, 6)))
    server.configure(stream(order_by="n", version=2))
    assert "window: this was removed" in hang_up(server)
    reload(server, stream(order_by="n", version=3))
    server.send(events("a", [6]))
    whole, incomplete = windows.drain(server)
    assert [(each["n"], each["seqd_schema_version"]) for each in whole] == [
        ([0], 1),
        ([1, 2, 3, 4], 2),
        ([6], 3),
    ]
    assert ["seqd_overlap" in each.context for each in whole] == [False, True, False]
    assert summary(incomplete) == [([5], 0, "schema")]


def test_audio_has_windows_and_held_labels(serve):
    steps = {"wave": {"type": "float", "shape": [4]}, "label": HELD["label"]}
    audio = {"feature": "wave", "sample_rate": 8000}
    server = serve(stream(steps=steps, audio=audio, window={"steps": 2, "stride": 1}))
    pcm = np.arange(1, 11, dtype="<i2").tobytes()
    with TcpClient(server) as client:
        pieces = [
            chunk("a", wave=pcm[:11]),
            chunk("a", 1, label=["dog"]),
            chunk("a", wave=pcm[11:]),
        ]
        assert client.call(batch(1, *pieces)).accepted == 3
    whole, incomplete = windows.drain(server)
    assert [(np.ravel(each.steps["wave"]) * 32768).tolist() for each in whole] == [
        [1, 2, 3, 4, 5, 6, 7, 8],
        [5, 6, 7, 8, 9, 10, 0, 0],
    ]
    assert [(each["label"], each["wave_padding"]) for each in whole] == [
        (["none", "dog"], 0),
        (["dog", "dog"], 2),
    ]
    assert incomplete == []


def test_a_session_that_never_ends_holds_bounded_memory(serve):
    server = serve(with_label(steps=100, stride=50, wait="0s"))
    held = []
    for first in range(0, 40_000, 2000):
        steps = [{"n": n, "x": 0, "label": str(n % 10)} for n in range(first, first + 2000)]
        server.send({"id": "a", "_steps": steps})
        wait_for_windows(server, (first + 2000) // 50 - 1)
        held.append(server.metrics()["seqd_session_memory_bytes"])
    assert max(held) < 50_000


def test_the_release_refuses_a_data_dir_with_windows_and_leaves_it_alone(serve, release):
    server = serve(windowed())
    server.send(events("a", range(3)))
    server.stop()
    before = contents(server.data_dir)
    server.configure(stream(order_by="n", version=2))
    command = [release, "serve", "-c", server.config]
    result = subprocess.run(
        command, cwd=server.folder, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert result.returncode != 0
    assert "settings that this seqd cannot read" in result.stderr
    assert contents(server.data_dir) == before


@pytest.mark.systems
def test_runs_and_held_values_move_with_their_kafka_partitions(cluster):
    first, second = (cluster.add(with_label()) for _ in range(2))
    cluster.wait_until_shared(first, second)
    numbers = random.Random(1).sample(range(21), 21)
    first.send(for_all_keys(10, label="late half"))
    for n in numbers[:12]:
        (first if n % 2 else second).send(for_all_keys(n, x=0))
    first.kill()
    cluster.wait_until_shared(second)
    wait_until(second.is_accepting, "the survivor")
    for n in numbers[12:]:
        second.send(for_all_keys(n, x=0))
    whole, incomplete = windows.drain(second)
    for key in KEYS:
        own = [each for each in whole if each["id"] == key]
        assert [each["n"] for each in own] == [list(range(n, n + 4)) for n in range(0, 17, 2)]
        assert windows.new_values(own, "label") == ["none"] * 10 + ["late half"] * 10
    assert summary(incomplete) == [([20], 0, "flush")] * len(KEYS)
