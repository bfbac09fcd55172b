"""seqd infer: the config that it prints imports the sample, and its guesses are the likely ones."""

import csv
import gzip
import io
import json
import random

import pytest
import yaml

from harness.common import ndjson, sample, seqd


def infer(*arguments, **options):
    """The stream's guessed settings, and the text that they came from."""
    done = seqd("infer", *arguments, **options)
    assert done.returncode == 0, done.stderr
    stream = yaml.safe_load(done.stdout)["streams"]["events"]
    assert stream.pop("stepless") == "reject"
    return stream, done.stdout


def round_trip(folder, path, *flags):
    """Infers and imports. Returns the stream's settings, their text and the records."""
    stream, text = infer(path, *flags)
    (folder / "seqd.yaml").write_text(text)
    per_file = ["--session-per-file"] if "--session-per-file" in text else []
    done = seqd("import", "-c", "seqd.yaml", "--stream", "events", *per_file, path, cwd=folder)
    assert done.returncode == 0, f"{done.stderr}\n{text}"
    assert not list(folder.glob("data/out/_incomplete/**/*.tfrecord")), text
    lines = seqd("cat", folder / "data/out/events").stdout.split("\n")[:-1]
    return stream, text, [json.loads(line) for line in lines]


def save(folder, content, name="sample"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def count_steps(records):
    return sum(record["context"]["seqd_length"][0] for record in records)


def test_diginetica_is_ordered_by_its_clock_and_not_by_its_date(tmp_path):
    path = sample("clicks/diginetica-sample_train-item-views.csv")
    stream, _, records = round_trip(tmp_path, path)
    assert stream == {
        "session_key": "session_id",
        "order_by": "timeframe",
        # In two sessions the user changes, so it is no context.
        "steps": {
            "user_id": {"type": "int64", "default": 0},
            "item_id": "int64",
            "timeframe": "int64",
            "eventdate": "timestamp",
        },
    }
    assert (len(records), count_steps(records)) == (2986, 12391)


def test_otto_has_its_steps_in_a_list(tmp_path):
    stream, _, records = round_trip(tmp_path, sample("clicks/otto-train.jsonl"))
    assert stream == {
        "session_key": "session",
        "order_by": "ts",
        "steps_at": "events",
        "steps": {"aid": "int64", "ts": {"type": "timestamp", "unit": "ms"}, "type": "string"},
    }
    assert (len(records), count_steps(records)) == (20, 862)


def test_ngimu_has_no_key_and_no_valid_names(tmp_path):
    stream, text, records = round_trip(tmp_path, sample("sensors/ngimu-short_walk.csv"))
    assert "--session-per-file" in text
    assert stream["order_by"] == "time_s"
    assert stream["steps"]["gyroscope_x_deg_s"] == {"type": "float", "from": "Gyroscope X (deg/s)"}
    assert (len(stream["steps"]), count_steps(records)) == (7, 16539)


def test_air_quality_has_decimal_commas_and_a_time_in_two_columns(tmp_path):
    stream, text, records = round_trip(tmp_path, sample("sensors/AirQualityUCI.csv"))
    assert stream["csv"] == {"decimal": "comma"}
    assert stream["steps"][stream["order_by"]] == {
        "type": "timestamp",
        "from": ["Date", "Time"],
        "format": "%d/%m/%Y %H.%M.%S",
    }
    assert "missing: [-200]" in text
    assert (len(stream["steps"]), count_steps(records)) == (14, 9357)
    assert records[0]["feature_lists"]["co_gt"][0] == [pytest.approx(2.6)]


def test_other_writers_records():
    stream, _ = infer(sample("tfrecord/audioset-bal_train-g.tfrecord"))
    assert stream["session_key"] == "video_id"
    assert stream["context"]["labels"] == {"type": "int64", "shape": [-1]}
    assert stream["steps"] == {"audio_embedding": "bytes"}
    stream, _ = infer(sample("tfrecord/tfx-sequence-eval.tfrecord.gz"))
    assert stream["context"]["i"]["type"] == "int64"
    assert "default" in stream["context"]["i"]
    stream, _ = infer(sample("tfrecord/tfx-penguin-train.tfrecord.gz"))
    assert len(stream["steps"]) == 5
    assert seqd("infer", sample("tfrecord/ranking-train_elwc.tfrecord")).returncode == 1


@pytest.mark.parametrize("layout", ["sequence", "flat"])
def test_our_own_records_give_their_config_back(tmp_path, layout):
    features = {
        "session_key": "session_id",
        "context": {"label": "int64"},
        "steps": {
            "frames": {"type": "float", "shape": [2, 3]},
            "n": "int64",
            "tags": {"type": "string", "shape": [-1]},
        },
    }
    config = {"streams": {"events": features | {"output": {"record": layout}}}}
    save(tmp_path, yaml.safe_dump(config), "seqd.yaml")
    rows = [
        {"session_id": key, "label": 1, "n": n, "frames": [0.5] * 6, "tags": ["t"] * n}
        for key, length in [("a", 2), ("b", 3)]
        for n in range(length)
    ]
    path = save(tmp_path, ndjson(rows))
    assert (
        seqd("import", "-c", "seqd.yaml", "--stream", "events", path, cwd=tmp_path).returncode == 0
    )
    assert infer(tmp_path / "data/out/events")[0] == features


def test_what_stays_the_same_or_comes_with_the_end_is_context(tmp_path):
    rows = [
        {"sessionId": "a", "n": 1, "user": {"locale": "de"}, "price": 2.5},
        {"sessionId": "a", "n": 2, "user": {"locale": "de"}},
        {"sessionId": "a", "label": 1, "_end": True},
        {"sessionId": "b", "n": 3, "user": {"locale": "fr"}},
    ]
    stream, text, records = round_trip(tmp_path, save(tmp_path, ndjson(rows)))
    assert stream["context"] == {
        "user_locale": {"type": "string", "from": "user.locale"},
        "label": {"type": "int64", "default": 0},
    }
    assert stream["steps"] == {"n": "int64", "price": {"type": "float", "default": 0}}
    assert "absent from 2 of 3 steps" in text
    assert count_steps(records) == 3


@pytest.mark.parametrize("column", ["_end", "_END"])
@pytest.mark.parametrize(
    ("cell", "sessions"), [("TRUE", 2), ("1", 2), ("False", 1), ("NA", 1), ("10", 1), ("tbd", 1)]
)
def test_a_csv_cell_ends_a_session_only_if_it_would_on_import(tmp_path, column, cell, sessions):
    stream, text = infer(save(tmp_path, f"session,n,{column}\na,1,{cell}\na,2,\n"))
    assert f"Inferred from {sessions} session" in text
    assert stream["steps"] == {"n": "int64"}


@pytest.mark.parametrize(
    ("name", "values", "feature"),
    [
        ("x", [1, 2.5], "float"),
        ("x", [True, False], "int64"),
        ("x", [1.0, 2.0], "float"),
        ("x", [1.0, 2.0**24 + 1], "int64"),
        ("x", [1, 2**63], "string"),
        ("x", ["1", "2"], "string"),
        ("x", [1.5, float("nan")], {"type": "float", "allow_nan": True}),
        ("x", [1, "NA"], {"type": "int64", "missing": ["NA"], "default": 0}),
        ("x", [[], ["a"]], {"type": "string", "shape": [-1]}),
        ("x", [[[1, 2]], [[3, 4], [5, 6]]], {"type": "int64", "shape": [-1, 2]}),
        ("x", [1700000000, 1700000001], "int64"),
        ("sent_at", [1700000000, 1700000000.5], {"type": "timestamp", "unit": "s"}),
        ("ts", [17 * 10**17, 18 * 10**17], {"type": "timestamp", "unit": "ns"}),
        ("x", ["2026-01-01T10:00:00Z", "2026-01-02"], "timestamp"),
        (
            "x",
            ["1/2/2026 9:05", "1/13/2026 9:06"],
            {"type": "timestamp", "format": "%m/%d/%Y %H:%M"},
        ),
        (
            "x",
            ["2026-01-01 10:00:00 UTC", "2026-01-01 10:00:01 UTC"],
            "timestamp",
        ),
        ("x", ["1.2.3", "1.2.4"], "string"),
        ("x", [1.5, "free"], None),
        ("x", [1, [1]], None),
    ],
)
def test_types(tmp_path, name, values, feature):
    rows = [{"sid": "a", "n": n, name: value} for n, value in enumerate(values)]
    stream, text, _ = round_trip(tmp_path, save(tmp_path, ndjson(rows)))
    assert stream["steps"].get(name) == feature
    assert ('Left out "x"' in text) == (feature is None)


def test_a_list_of_objects_in_flat_events_is_not_taken_for_steps(tmp_path):
    rows = [{"sid": "a", "n": n, "products": [{"sku": 1}]} for n in range(2)]
    stream, text = infer(save(tmp_path, ndjson(rows)))
    assert stream == {"session_key": "sid", "steps": {"n": "int64"}}
    assert 'Left out "products"' in text


def test_what_csv_leaves_open_is_marked(tmp_path):
    path = save(tmp_path, "sid;day;price;zip\na;10/03/2004;1,234;01234\na;11/03/2004;2,500;80331\n")
    stream, text, _ = round_trip(tmp_path, path)
    assert "CHECK: the month could come first" in text
    assert "{decimal: comma}  # CHECK" in text
    assert stream["steps"]["zip"] == "string"


def test_digits_that_a_float_would_lose_are_kept_or_marked(tmp_path):
    path = save(tmp_path, "sid,item,x,y\na,1234567891.0,16777217.5,0.5\na,,1,2\nb,3,1,2\n")
    _, text, [record, _] = round_trip(tmp_path, path)
    assert record["feature_lists"]["item"] == [[1234567891], [0]]
    assert "x: float  # CHECK: a float keeps" in text
    assert text.count("CHECK") == 1


@pytest.mark.parametrize("first", ["7", "2026-01-01T10:00:00Z"])
def test_a_header_that_looks_like_a_row_is_marked(tmp_path, first):
    _, text = infer(save(tmp_path, f"sid,{first}\na,x\na,y\nb,z\n"))
    assert f'# CHECK: the column name "{first}" looks like a value' in text


def test_a_users_session_is_a_better_key_than_the_user(tmp_path):
    stream, _ = infer(save(tmp_path, "user_id,user_session,n\n1,a,1\n1,a,2\n1,b,3\n"))
    assert stream["session_key"] == "user_session"


def test_a_folder_of_events_is_read_as_import_reads_it(tmp_path):
    (tmp_path / "in").mkdir()
    for name, content in {"a.csv": "n\n1\n2\n", "b.json": '{"n": 2.5}', ".DS_Store": "\0"}.items():
        save(tmp_path / "in", content, name)
    stream, text, records = round_trip(tmp_path, tmp_path / "in")
    assert stream["steps"] == {"n": "float"}
    assert "2 sessions with 3 steps" in text
    assert count_steps(records) == 3


NAMES = [
    *["null", "no", "a b", "a_b", "seqd_length", "9", "größe", "時間", "x_shape", "x", "n" * 200],
    *['q"\\', "${HOME}", "$${HOME}", "a: b # c", "}\n    public: true", "\u2028\x85\x7f"],
]


def test_names_stay_text(tmp_path):
    rows = [
        {"the key": "a", "\nleft: out": None} | {name: 100 * n + i for i, name in enumerate(NAMES)}
        for n in range(2)
    ]
    path = save(tmp_path, ndjson(rows))
    stream, _, [record] = round_trip(tmp_path, path, "--session-key", "the key")
    assert stream.keys() == {"session_key", "context", "steps"}
    assert sorted(record["feature_lists"].values()) == [[[i], [100 + i]] for i in range(len(NAMES))]


def test_several_files_and_standard_input(tmp_path):
    packed = save(tmp_path, gzip.compress(b"Session ID,N\na,2.5\n"))
    stream, _ = infer("-", packed, input="session_id,n\na,1\n")
    assert stream == {"session_key": "session_id", "steps": {"n": "float"}}


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", [], "the sample is empty"),
        ('{"sid": 1, "n"}\n', [], "sample:1: invalid JSON"),
        ('{"sid": 1}', [], "needs a step feature"),
        ('{"sid": 1, "_steps": {"a": [1], "b": [1, 2]}}', [], "equal length"),
        ("sid,n\na,1\n", ["--session-key", "user"], 'no field "user"; it has "sid", "n"'),
        ("sid,n\na,1\n,2\n", ["--session-key", "sid"], "in 1 of 2 events"),
    ],
)
def test_refusals_name_their_cause(tmp_path, content, flags, message):
    done = seqd("infer", *flags, save(tmp_path, content))
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_a_broken_row_is_counted_and_located(tmp_path):
    _, text = infer(save(tmp_path, "sid,n\na,1\na,2\na,3,4\nb,5\n"))
    assert "CHECK: 1 of 4 rows is rejected" in text
    assert "sample:4: " in text


MAKERS = [
    lambda r: r.randint(-5, 5),
    lambda r: r.choice([2**63 - 1, -(2**63), 2**64, 10**40]),
    lambda r: round(r.uniform(-2000, 2000), r.randint(1, 4)),
    lambda r: r.choice([float("nan"), float("inf"), 1e300, 1e-7, 1e22]),
    lambda r: r.random() < 0.5,
    lambda r: r.choice(["a", "é", "x,y;z", 'say "hi"', "two\nlines", "[", " "]),
    lambda r: r.choice(["NA", "", "-", "null"]),
    lambda r: r.choice(["007", "12", "1,234", "2,5", "1.234,5", "1 234", "1.5E+12"]),
    lambda r: r.randint(16 * 10**11, 17 * 10**11),
    lambda r: f"2026-01-{r.randint(10, 28)}T10:00:00Z",
    lambda r: f"{r.randint(1, 28)}/{r.randint(1, 12)}/2026",
    lambda r: f"{r.randint(0, 23)}:30:00",
    lambda r: [r.randint(0, 9) for _ in range(r.randint(0, 3))],
    lambda r: [[r.random(), r.choice([1, None])] for _ in range(2)],
    lambda r: [r.choice(["a", "", "NA"]) for _ in range(r.randint(1, 2))],
    lambda r: {"u": r.randint(0, 3), "v.w": 1, "deep": {"z": r.choice(["p", None])}},
    lambda r: [{"sku": 1}],
]


def random_sessions(r):
    """Maps each key to its steps. A field has one or two kinds of value, and may be steady."""
    fields = [
        (name, r.sample(MAKERS, r.choice([1, 1, 2])), r.choice([0, 0, 0.4]), r.random() < 0.3)
        for name in r.sample([*NAMES, "ts", "time", "date"], r.randint(1, 10))
    ]
    sessions = {}
    for key in range(r.randint(1, 4)):
        steady = {name: makers[0](r) for name, makers, _, is_steady in fields if is_steady}
        sessions[f"s{key}"] = [
            {"serial": 100 * key + n}
            | {
                name: steady[name] if is_steady else r.choice(makers)(r)
                for name, makers, absence, is_steady in fields
                if r.random() >= absence
            }
            for n in range(r.randint(2, 6))
        ]
    return sessions


def as_csv(r, rows):
    text = io.StringIO()
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.DictWriter(text, names, delimiter=r.choice(",;\t"))
    writer.writeheader()
    for row in rows:
        writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})
    return text.getvalue()


def as_columns(steps):
    return {name: [step.get(name) for step in steps] for each in steps for name in each}


@pytest.mark.parametrize("seed", range(60))
def test_the_config_of_a_random_sample_imports_it(tmp_path, seed):
    r = random.Random(seed)
    sessions = random_sessions(r)
    rows = [{"session_id": key} | step for key, steps in sessions.items() for step in steps]
    r.shuffle(rows)
    content = [
        lambda: ndjson(rows),
        lambda: json.dumps(rows, indent=1),
        lambda: as_csv(r, rows),
        lambda: as_csv(r, rows).encode("utf-16"),
        lambda: ndjson({"session_id": k, "hits": steps} for k, steps in sessions.items()),
        lambda: ndjson({"session_id": k, "_steps": as_columns(s)} for k, s in sessions.items()),
    ][seed % 6]()
    _, text, records = round_trip(tmp_path, save(tmp_path, content))
    found = {
        record["context"]["session_id"][0]: sorted(record["feature_lists"]["serial"])
        for record in records
    }
    assert found == {k: [[step["serial"]] for step in s] for k, s in sessions.items()}, text
