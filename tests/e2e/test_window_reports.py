"""What the commands, the metrics, the status page and the log say of windows and held values."""

import json
import random
import re

import pytest

from harness.common import ndjson, sample, seqd, stream, wait_until
from harness.programs import shown_text
from harness.reloading import reload

T = 1766650000000
TOO_SHORT = "close.gap is 1ms, but steps are 20ms or more apart"


def sensor(gap="100ms", steps=8, **settings):
    return stream(
        steps={
            "ts": {"type": "timestamp", "unit": "ms"},
            "x": "float",
            "label": {"type": "string", "hold": True, "default": "?"},
        },
        order_by="ts",
        close={"gap": gap},
        window={"steps": steps, "stride": steps // 2, "wait": "0s"},
        **settings,
    )


def samples(numbers, key="a"):
    """At 50 Hz."""
    return [{"id": key, "ts": T + 20 * n, "x": n / 8} for n in numbers]


def status(server):
    return server.call("GET", "/v1/status", listener="admin").json["streams"][0]


def run(folder, settings, command, *arguments, **top_level):
    (folder / "seqd.yaml").write_text(json.dumps({"streams": {"s": settings}, **top_level}))
    done = seqd(command, "-c", "seqd.yaml", *arguments, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done


# The server

COUNTERS = ["steps_late", "held_values_late", "steps_unwindowed", "run_breaks"]


def counters(server):
    return [server.metric(f"seqd_{name}_total") for name in COUNTERS]


def test_each_step_is_accounted_for_and_a_replay_counts_nothing_again(serve):
    server = serve(sensor())
    server.send(samples([*range(18), 100, 101, 102]))
    server.send([*samples([3]), {"id": "a", "ts": T + 20, "label": "walk"}])
    server.wait_for_metric("seqd_held_values_late_total", 1)
    server.wait_for_metric("seqd_steps_pending", 22)
    assert server.metric("seqd_steps_accepted_total") == 22
    assert server.metric("seqd_values_defaulted_total", feature="label") == 0
    assert server.metric("seqd_runs_open") == 2
    assert counters(server) == [1, 1, 0, 1]
    found = status(server)
    assert (found["steps_late"], found["held_values_late"], found["closed"]["window"]) == (1, 1, 3)

    server.kill()
    server.start()
    server.wait_for_metric("seqd_runs_open", 2)
    server.flush(close_all=True)
    server.wait_for_metric("seqd_steps_pending", 0)
    assert counters(server) == [0, 0, 5, 0]
    assert status(server)["window"] == {
        "steps": 8,
        "stride": 4,
        "runs_open": 0,
        "run_breaks": 0,
        "steps_unwindowed": 5,
        "warning": None,
    }


def test_a_gap_below_the_interval_is_reported_until_it_is_raised(serve):
    """Beside it, a stream has shuffled steps and dropouts, and no window yet."""
    sound = sensor(steps=100000)
    server = serve(streams={"s": sensor(gap="1ms"), "sound": sound})
    numbers = [n for n in range(2000) if n % 100 < 90]
    random.Random(0).shuffle(numbers)
    server.send(samples(numbers), "sound")
    server.send(samples(range(50)))
    assert TOO_SHORT in wait_until(lambda: status(server)["window"]["warning"], "the warning")
    assert server.metric("seqd_short_gap_distance") == 0.02
    assert server.metric("seqd_window_gap") == 0.001
    assert server.metric("seqd_run_breaks_total", "sound") > 100
    assert server.metric("seqd_short_gap_distance", "sound") == 0
    assert re.findall(r"streams\.(\w+): close.gap", server.log()) == ["s"]

    reload(server, streams={"s": sensor(), "sound": sound})
    assert status(server)["window"]["warning"] is None
    server.wait_for_metric("seqd_steps_unwindowed_total", 50)


def test_a_gap_below_the_interval_of_whole_packets_is_reported(serve):
    server = serve(sensor(steps=128, gap="1ms"))
    server.send(samples([n // 25 for n in range(25 * 50)]))
    assert TOO_SHORT in wait_until(lambda: status(server)["window"]["warning"], "the warning")


@pytest.mark.systems
def test_the_page_says_that_windows_are_not_coming(serve, tmp_path):
    server = serve(sensor(gap="1ms"))
    server.send(samples(range(50)))
    wait_until(lambda: TOO_SHORT in server.log(), "the warning")
    text = shown_text(server, tmp_path, "")
    for expected in [
        f"Windows are not coming: {TOO_SHORT}",
        "windows of 8 steps, every 4",
        "Windows 0 50 open runs",
        "label step string held",
    ]:
        assert expected in text


@pytest.mark.systems
def test_the_runs_of_all_partitions_are_judged_together(cluster):
    """No partition has enough breaks by itself."""
    node = cluster.add(sensor(gap="1ms"))
    cluster.wait_until_shared(node)
    node.send([event for key in range(12) for event in samples(range(2), f"k{key}")])
    node.wait_for_metric("seqd_short_gap_distance", 0.02)
    assert (node.metric("seqd_runs_open"), node.metric("seqd_run_breaks_total")) == (24, 12)


# check


def test_check_explains_the_window_and_the_held_features(tmp_path):
    settings = sensor()
    settings["window"] = {"steps": 128, "stride": 96, "wait": "2s"}
    done = run(tmp_path, settings, "check")
    assert (
        "each record is 128 steps at most 100ms apart, starts 96 after the one before (32 overlap)"
        ", and waits 2s for stragglers; steps that fill no window go to _incomplete\n"
    ) in done.stdout
    assert "label string (held: " in done.stdout
    assert "close    after 30m idle\n" in done.stdout
    assert done.stderr == ""


def test_check_warns_of_a_wait_that_idle_cuts_short(tmp_path):
    settings = sensor()
    settings["window"]["wait"] = "1h"
    warning = run(tmp_path, settings, "check").stderr
    assert "streams.s.window.wait: this is 1h, but a run ends after 30m with no step" in warning
    settings["close"]["idle"] = "1h"
    assert run(tmp_path, settings, "check").stderr == ""


def test_the_warning_of_a_large_window_starts_where_the_server_gives_up(serve, tmp_path):
    def settings(steps):
        return stream(steps={"x": {"type": "float", "shape": [1000]}}, window={"steps": steps})

    limits = {"memory": "32MiB"}
    for steps, fits in {1037: True, 1038: False}.items():
        warning = run(tmp_path, settings(steps), "check", limits=limits).stderr
        assert ("raise limits.memory to 33MiB" in warning) != fits
        server = serve(settings(steps), limits=limits)
        assert ("streams.s.window: a window takes" in server.log()) != fits
        for _ in range(steps // 100 + 1):
            server.send([{"id": "a", "x": [0] * 1000}] * 100)
        server.flush(close_all=True)
        assert server.metric("seqd_sequences_closed_total", reason="window") == fits


@pytest.mark.systems
def test_with_kafka_a_window_must_fit_in_a_partitions_share(cluster, tmp_path):
    settings = stream(steps={"x": {"type": "float", "shape": [1000]}}, window={"steps": 10000})
    assert run(tmp_path, settings, "check").stderr == ""
    done = run(tmp_path, settings, "check", **cluster.top_level())
    assert "1/8 of a partition's share of limits.memory" in done.stderr


# import


@pytest.mark.parametrize(
    ("settings", "lines"),
    [
        (sensor(), ["(1 session, 50 steps)", "11 windows of 8 steps", "2 steps filled no window"]),
        (sensor(gap="1ms"), ["50 steps filled no window", f"No window came out: {TOO_SHORT}"]),
        (sensor(steps=64), ["No window came out: the sessions are too short"]),
        (sensor(context={"who": "string"}), ["11 of them, lacking required context, went to"]),
    ],
)
def test_import_says_what_became_of_the_steps(tmp_path, settings, lines):
    (tmp_path / "in").write_bytes(ndjson([{"id": "a", "ts": T, "label": "x"}, *samples(range(50))]))
    summary = run(tmp_path, settings, "import", "--stream", "s", "in").stdout
    assert [line for line in lines if line not in summary] == []
    assert ("No window" in summary) == ("No window" in lines[-1])
    assert "added no step" not in summary


@pytest.mark.parametrize(("steps", "gap", "cause"), [(8, 1, "close.gap"), (290_000, 2, "a window")])
def test_import_blames_memory_only_where_it_has_cost_a_window(tmp_path, steps, gap, cause):
    """Many short runs outgrow the limit too."""
    (tmp_path / "in.csv").write_text("id,n\n" + "".join(f"a,{2 * n}\n" for n in range(300_000)))
    settings = stream(order_by="n", close={"gap": gap}, window={"steps": steps})
    flags = ["--stream", "s", "in.csv"]
    summary = run(tmp_path, settings, "import", *flags, limits={"memory": "64MiB"}).stdout
    assert f"No window came out: {cause} is" in summary
    assert ("limits.memory" in summary) == (cause == "a window")


# infer


def inferred(path):
    """The config, with the window that it suggests taken up."""
    done = seqd("infer", path)
    assert done.returncode == 0, done.stderr
    return re.sub(r"# (window|close):", r"\1:", done.stdout)


def test_the_window_that_infer_suggests_for_real_motion_data_takes_most_of_it(tmp_path):
    path = sample("sensors/ngimu-short_walk.csv")
    config = inferred(path)
    assert "    close: {gap: 0.01}" in config
    (tmp_path / "seqd.yaml").write_text(config)
    flags = ["-c", "seqd.yaml", "--stream", "events", "--session-per-file"]
    assert seqd("import", *flags, path, cwd=tmp_path).returncode == 0
    found = json.loads(seqd("stats", "--json", tmp_path / "data/out/events").stdout)
    assert found["length"]["min"] == found["length"]["max"] == 128
    assert found["steps_without_overlap"] > 0.9 * 16539
    assert "    window: {steps: 128, stride: 64}\n" in inferred(tmp_path / "data/out/events")


def test_infer_suggests_a_window_only_for_regular_measurements(tmp_path):
    def suggestion(events):
        (tmp_path / "in.ndjson").write_bytes(ndjson(events))
        (tmp_path / "seqd.yaml").write_text(config := inferred(tmp_path / "in.ndjson"))
        assert seqd("check", "-c", "seqd.yaml", cwd=tmp_path).returncode == 0
        return re.findall(r"^    (?:window|close): ({.*})", config, re.MULTILINE)

    rng = random.Random(0)
    regular = samples(rng.sample(range(100), 100))
    assert suggestion(regular) == ["{steps: 32, stride: 16}", "{gap: 100ms}"]
    assert suggestion(samples(rng.sample(range(10000), 100))) == []
    assert suggestion(samples(range(10))) == []
    assert suggestion({"id": "a", "step": n, "price": n / 8} for n in range(100)) == []
    clicks = ({"id": "a", "ts": T + 1000 * n, "item": n, "kind": "ab"[n % 2]} for n in range(100))
    assert suggestion(clicks) == []


@pytest.mark.parametrize("name", ["diginetica-sample_train-item-views.csv", "otto-train.jsonl"])
def test_infer_suggests_no_window_for_real_clicks(name):
    assert "window" not in inferred(sample(f"clicks/{name}"))


# convert and compare


def test_windows_keep_their_overlap_in_another_layout(serve):
    server = serve(sensor())
    server.send(samples(range(16)))
    server.flush(close_all=True)
    flags = ["-c", server.config, "--stream", "s"]
    folder = server.output_dir / "s"
    done = seqd("convert", *flags, "--to", "flat", "--out", "flat", folder, cwd=server.folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert seqd("compare", *flags, folder, "flat", cwd=server.folder).returncode == 0
    shown = seqd("cat", "flat", "--where", "seqd_overlap=4", cwd=server.folder).stdout
    assert len(shown.splitlines()) == 2
