"""Paths in the settings that name a field: into lists, dotted keys, JSON text and base64."""

import base64
import csv
import io
import json
import random
import socket
from urllib.parse import urlencode

import pytest

from harness.common import PATIENCE_S, ndjson, seqd, stream
from harness.import_folder import Folder
from harness.tcp import TcpClient, batch, chunk

CSV = {"Content-Type": "text/csv"}
SESSION = "data[schema^=iglu:com.acme/session/].data.id"
ENTITIES = {
    "data": [
        {"schema": "iglu:com.acme/page/1-0-0", "data": {"id": "wrong"}},
        {"schema": "iglu:com.acme/session/1-0-2", "data": {"id": "é?>~"}},
    ]
}


def text(path, **options):
    return {"type": "string", "from": path, "default": "-", **options}


def integers(path, shape, **options):
    return {"type": "int64", "from": path, "shape": shape, **options}


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def table(*rows):
    """CSV, with JSON in the cells that are no text."""
    content = io.StringIO()
    writer = csv.writer(content)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(v if isinstance(v, str) else json.dumps(v) for v in row.values())
    return content.getvalue()


def errors(reply):
    return [(each["field"], each["message"]) for each in reply.json["errors"]]


def check(tmp_path, settings):
    path = tmp_path / "seqd.yaml"
    path.write_text(json.dumps({"data_dir": str(tmp_path / "data"), "streams": {"s": settings}}))
    return seqd("check", "-c", path)


FEATURES = {
    "first": text("items[0].id"),
    "all": integers("items[].id", [-1], default=[]),
    "app": text("pod.labels.app.example/name"),
    "page": text("params[key=page].value"),
    "plain": text(f"co[json].{SESSION}"),
    "packed": text(f"cx[base64].{SESSION}"),
}
FIELDS = {
    "items": [{"id": 5, "price": 1}, {"id": 6}],
    "pod": {"labels": {"app.example/name": "web"}},
    "params": [{"key": "ref", "value": "x"}, {"key": "page", "value": "/a"}, {"key": "page"}],
    "co": json.dumps(ENTITIES).replace("/", "\\/"),
    "cx": encoded(ENTITIES),
}
EXPECTED = {
    "first": [b"5"],
    "all": [5, 6],
    "app": [b"web"],
    "page": [b"/a"],
    "plain": ["é?>~".encode()],
    "packed": ["é?>~".encode()],
}


def test_paths_read_the_same_on_every_way_in(serve, tmp_path):
    routes = [{"path": "/b", "events_at": "sent[0].body[base64].events"}]
    server = serve(stream(steps=FEATURES, unknown="reject", routes=routes, lines="127.0.0.1:0"))
    server.send({"id": "event", **FIELDS})
    server.send({"id": "steps", "_steps": [FIELDS]})
    server.send({"id": "columns", "_steps": {name: [value] for name, value in FIELDS.items()}})
    envelope = {"sent": [{"body": encoded({"events": [{"id": "route", **FIELDS}]})}]}
    assert server.post(envelope, "/b").outcome == (200, 1, 0)
    assert server.post(table({"id": "csv", **FIELDS}), headers=CSV).outcome == (200, 1, 0)
    with socket.create_connection(("127.0.0.1", server.ports["lines_s"]), PATIENCE_S) as sender:
        sender.sendall(ndjson([{"id": "lines", **FIELDS}]))
    server.wait_for_metric("seqd_events_accepted_total", 6)

    folder = Folder(tmp_path)
    folder.configure(stream(steps=FEATURES, unknown="reject"))
    folder.load(
        folder.write("a.ndjson", [{"id": "json file", **FIELDS}]),
        folder.write("b.csv", table({"id": "csv file", **FIELDS}).encode()),
    )
    found = server.drain() + folder.records()
    assert len(found) == 8
    for record in found:
        assert record.steps == {name: [values] for name, values in EXPECTED.items()}, record["id"]


def test_paths_go_into_the_query_of_audio(serve):
    steps = {"wave": {"type": "float", "shape": [2]}}
    audio = {"feature": "wave", "sample_rate": 8000}
    server = serve(stream(context=FEATURES, steps=steps, audio=audio, unknown="reject"))
    query = urlencode({k: v if isinstance(v, str) else json.dumps(v) for k, v in FIELDS.items()})
    assert server.post(bytes(4), f"/v1/streams/s/sessions/a/audio?{query}").outcome == (200, 1, 0)
    (record,) = server.drain()
    assert {name: record.context[name] for name in EXPECTED} == EXPECTED


def test_key_id_end_and_steps_take_paths(serve):
    server = serve(
        stream(
            context={"id": {"type": "string", "from": "ids[kind=session].id"}},
            steps={"n": {"type": "int64", "from": "a.b.c[1]"}, "t": text("t")},
            steps_at="body[json].steps",
            dedupe_by="ids[kind=event].id",
            close={"when": {"tags[0]": ["bye"]}},
        )
    )

    def event(name, steps, **more):
        ids = [{"kind": "event", "id": name}, {"kind": "session", "id": "a"}]
        return {"ids": ids, "body": json.dumps({"steps": steps}), **more}

    rows = [{"a": {"b": {"c": [0, 1]}}, "t": 'x"é'}, {"a.b": {"c": [0, 2]}}]
    columns = {"a": {"b.c": [[0, 3], [0, 4]]}, "t": ["\n", None]}
    server.send([event("1", rows), event("1", rows), event("2", columns, tags=["bye"])])
    server.flush()
    (record,) = server.records()
    assert (record["id"], record["n"], record["t"]) == ("a", [1, 2, 3, 4], ['x"é', "-", "\n", "-"])


def test_an_element_that_lacks_the_field_is_a_gap(serve):
    steps = {
        "fixed": integers("f[].id", [2, 2], default=-1),
        "ragged": integers("r[].id", [-1], default=[]),
        "nested": integers("n[].m[].id", [-1, 2], default=[]),
    }
    server = serve(stream(steps=steps))
    nested = [{"m": [{"id": 1}, {"id": 2}]}, {"m": [{"id": 3}, {"id": 4}]}]
    server.send({"id": "a", "f": [{"id": 1}, {}, 7, {"id": 4}], "r": [], "n": nested})
    bad = [{"r": [{"id": 1}, {}]}, {"f": [{"id": 1}]}, {"n": [{"m": [{"id": 1}]}] * 2}]
    assert errors(server.post([{"id": "a", **each} for each in bad])) == [
        ("r[].id", "expected an integer, got null"),
        ("f[].id", "expected 4 values for a list of shape [2, 2], got 1"),
        ("n[].m[].id", "expected a list of shape [-1, 2], got a length of 1 in dimension 2"),
    ]
    (record,) = server.drain()
    assert record.steps == {"fixed": [[1, -1, -1, 4]], "ragged": [[]], "nested": [[1, 2, 3, 4]]}


def test_text_that_cannot_be_decoded_is_rejected(serve):
    steps = {"j": text("j[json].a"), "b": integers("b[base64].a", [-1], default=[])}
    server = serve(stream(steps=steps))
    not_json = ["hello", '{"a": 1', "{a: 1}", '{"a": 1} 2', '{"a": [1,]}']
    cases = [("j[json].a", {"j": each}, "JSON") for each in not_json] + [
        ("b[base64].a", {"b": "e30!"}, "base64"),
        ("b[base64].a", {"b": "aGVsbG8="}, "JSON"),
        ("b[base64].a", {"b": base64.b64encode(b'{"a": "\xff"}').decode()}, "JSON"),
    ]
    for path, fields, wanted in cases:
        event = {"id": "a", **fields}
        for reply in server.post(event), server.post(table(event), headers=CSV):
            ((field, message),) = errors(reply)
            assert field == path
            assert message.startswith(f"expected {wanted} on the way to this field, got ")
    server.send([{"id": "a", "j": ""}, {"id": "a", "j": "null"}, {"id": "a", "j": {"a": "as is"}}])
    assert server.drain()[0]["j"] == ["-", "-", "as is"]


def test_only_fields_before_a_bracket_are_unknown(serve):
    server = serve(stream(steps={"n": text("a.b[0].c")}, unknown="reject"))
    server.send({"id": "a", "a": {"b": [{"c": 1, "other": 2}]}})
    ((field, _),) = errors(server.post({"id": "a", "a": {"b": [{"c": 1}], "other": 2}}))
    assert field == "other"


def test_tcp_takes_the_whole_name_and_refuses_the_start(serve):
    server = serve(stream(steps={"n": "int64", "item": text("items[0].id")}))
    chunks = [
        chunk("a", 1, n=[1], item=[b"own"], items=[b"[]"]),
        chunk("a", 1, n=[2], **{"items[0].id": [b"whole"]}),
        chunk("a", 1, n=[3]),
        chunk("a", 1, n=[4], items=[b'[{"id": 5}]']),
    ]
    with TcpClient(server) as client:
        (rejected,) = client.call(batch(1, *chunks)).rejected
    assert (rejected.index, rejected.field) == (3, "item")
    assert "TCP does not follow items[0].id into the Column items" in rejected.message
    assert server.drain()[0]["item"] == ["own", "whole", "-"]


def test_decoding_is_paid_from_the_request(serve):
    steps = {f"n{i}": text(f"b[base64].n{i}") for i in range(40)}
    server = serve(stream(steps=steps), limits={"memory": "32MiB"})
    assert server.post({"id": "a", "b": encoded({"pad": "x" * 600_000})}).status == 413
    server.send({"id": "a", "b": encoded({"n7": "small"})})
    assert server.drain()[0]["n7"] == ["small"]


# Names that are no paths

MALFORMED = [
    *("items[0", "a[b", "items0].id", "items[0]id", "items[x].id", "items[-1]", "items[*].id"),
    *("items.[0]", "items[0].", "p[=x]", "p[key=]", 'p[key="x"]', "p[key==x]", "cx[b64].data"),
    "a" + "[0]" * 32,
]
LABELS = [
    "Accel [m/s2]",
    "Temp[C]",
    "Ratio []",
    "Acc[m.s-2]",
    "user[a][b]",
    "[Time]",
    "No.",
    "a..b",
]


@pytest.mark.parametrize("name", MALFORMED)
def test_check_refuses_a_malformed_path(tmp_path, name):
    result = check(tmp_path, stream(steps={"n": text(name)}))
    assert result.returncode == 2
    assert "seqd.yaml:1: streams.s.steps.n.from: " in result.stderr
    assert "is a malformed path" in result.stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": {"n": text("a[].b")}}, "n has no shape; add `shape: [-1]`"),
        ({"steps": {"n": integers("a[].b[]", [-1])}}, "n needs a shape with 2"),
        ({"steps": {"n": {"type": "int64", "from": ["x", "a[]"]}}}, "this takes one value"),
        ({"steps": {"n": {"type": "int64", "first_of": ["x", "a["]}}}, "malformed"),
        ({"context": {"id": {"type": "string", "from": "a[]"}}}, "this takes one value"),
        ({"dedupe_by": "a["}, "malformed"),
        ({"steps_at": "a["}, "malformed"),
        ({"close": {"when": {"a[": ["x"]}}}, "malformed"),
        ({"skip": {"a[": ["x"]}}, "malformed"),
        ({"routes": [{"path": "/b", "events_at": "a["}]}, "malformed"),
        ({"tokens": ["t"], "routes": [{"path": "/b", "token_at": "a["}]}, "malformed"),
    ],
)
def test_check_looks_at_every_setting(tmp_path, settings, message):
    result = check(tmp_path, stream(**settings))
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_check_takes_labels_and_quoted_keys(tmp_path):
    names = [*LABELS, *(f'["{name}"]' for name in MALFORMED), "items[0].id"]
    result = check(tmp_path, stream(steps={f"n{i}": text(name) for i, name in enumerate(names)}))
    assert (result.returncode, result.stderr) == (0, "")
    assert "from the key Temp[C]\n" in result.stdout
    assert "from the key a[b\n" in result.stdout
    assert "from the path items[0].id\n" in result.stdout


def test_any_name_is_still_read_as_a_key(serve):
    names = [*LABELS, "a[b", "items[0].id", "tags[]", "items[x].id"]
    steps = {f"n{i}": text(name) for i, name in enumerate(names)} | {"quoted": text('["q[0"]')}
    server = serve(stream(steps=steps))
    assert '"a[b" is a malformed path' in server.log()
    event = {"id": "a", "items": [{"id": "path"}], "q[0": "q"}
    event |= {name: f"v{i}" for i, name in enumerate(names)}
    server.send(event)
    assert server.post(table(event), headers=CSV).outcome == (200, 1, 0)
    server.kill()
    server.start()
    (record,) = server.drain()
    assert [record[f"n{i}"] for i in range(len(names))] == [[event[name]] * 2 for name in names]
    assert record["quoted"] == ["q", "q"]


# A model of paths. A step is a key, or what stands in brackets as a tuple of one.


def spell(steps):
    return "".join(f".{s}" if isinstance(s, str) else f"[{s[0]}]" for s in steps)[1:]


def follow(steps, value):
    if not steps or value is None:
        return value
    if isinstance(steps[0], str):
        ends = range(len(steps), 0, -1) if isinstance(value, dict) else []
        found = (follow(steps[end:], value.get(spell(steps[:end]))) for end in ends)
        return next((each for each in found if each is not None), None)
    (inside,), rest = steps[0], steps[1:]
    if inside in ("json", "base64"):
        if isinstance(value, str):
            value = json.loads(
                value if inside == "json" else base64.urlsafe_b64decode(value + "==")
            )
        return follow(rest, value)
    if not isinstance(value, list):
        return None
    if inside == "":
        return [follow(rest, each) for each in value]
    if inside.isdigit():
        return follow(rest, value[int(inside)]) if int(inside) < len(value) else None
    wanted = ("v", "vw") if "^" in inside else ("v",)
    matches = (each for each in value if isinstance(each, dict) and each.get("k") in wanted)
    return follow(rest, next(matches, None))


def random_path(rng):
    brackets = [("0",), ("1",), ("k=v",), ("k^=v",), ("json",), ("base64",)]
    steps = [rng.choice(["a", "b", "é/", *brackets]) for _ in range(rng.randrange(6))]
    if rng.random() < 0.3:
        steps.insert(rng.randint(0, len(steps)), ("",))
    return ["r", *steps]


def random_value(rng, steps):
    """A value in which the steps find something, mostly, and often in several ways."""
    if rng.random() < 0.1:
        return None
    if not steps:
        return rng.choice([rng.randrange(1000), f'"\\\n{rng.randrange(1000)}é'])
    if rng.random() < 0.05:
        return 7
    if isinstance(steps[0], str):
        ends = [
            end for end in range(1, len(steps) + 1) if rng.random() < (0.9 if end == 1 else 0.2)
        ]
        rng.shuffle(ends)
        members = {spell(steps[:end]): random_value(rng, steps[end:]) for end in ends}
        # A literal key for the rest of a path with [] would need a value of the feature's shape.
        return {key: value for key, value in members.items() if "[]" not in key}
    if steps[0][0] in ("json", "base64"):
        inner = random_value(rng, steps[1:])
        return encoded(inner) if steps[0][0] == "base64" else json.dumps(inner, indent=1)
    items = [
        random_value(rng, steps[1:]) for _ in range(2 if steps[0] == ("",) else rng.randrange(4))
    ]
    return [{**e, "k": rng.choice(["v", "vw", "x"])} if isinstance(e, dict) else e for e in items]


def test_random_paths_agree_with_a_model(serve):
    rng = random.Random(1)
    paths = [[f"r{i}", *random_path(rng)[1:]] for i in range(120)]
    steps = {
        f"n{i}": text(spell(path), **({"shape": [2]} if ("",) in path else {}))
        for i, path in enumerate(paths)
    }
    server = serve(stream(steps=steps))
    events = [{"id": "a"} for _ in range(40)]
    for event in events:
        for path in paths:
            members = random_value(rng, path)
            event.update(members if isinstance(members, dict) else {})
    server.send(events)
    (record,) = server.drain()
    found_count = 0
    for i, path in enumerate(paths):
        for event, stored in zip(events, record.steps[f"n{i}"], strict=True):
            found = follow(path, event)
            found_count += found is not None
            values = found if isinstance(found, list) else [found] * len(stored)
            assert stored == [b"-" if v is None else str(v).encode() for v in values], spell(path)
    assert found_count > len(paths) * len(events) / 3
