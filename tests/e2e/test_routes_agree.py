"""The same events give the same records, by whichever route they come.

Each seed draws a stream and some sessions. Every route gets its own copy of that stream.
"""

import csv
import io
import json
import random
import socket
from dataclasses import dataclass

import pytest

from harness import records
from harness.common import PATIENCE_S, ndjson, seqd
from harness.server import ANY_PORT
from harness.tcp import TcpClient, batch, chunk

GAP = -1  # listed in `missing`
SKIPPED = -7  # an `n` below `min`, listed in `skip`
T = 1766650000000


def number(rng):
    return rng.choice([GAP, 0, 300, 2**63 - 1, -(2**63)])


def real(rng):
    return rng.choice([float(GAP), 0.1, -2.5, 1e-7, 16777217.0])


def word(rng):
    return rng.choice(["none", "é", 'a,"b"', "042", "x" * 200])


# A feature's settings, and how to draw its value. Each has a default, so it may be left out.
FEATURES = {
    "int": ({"type": "int64", "missing": [GAP], "default": 7}, number),
    "real": ({"type": "float", "missing": [GAP], "default": 0.5}, real),
    "text": ({"type": "string", "missing": ["none"], "default": "?"}, word),
    "time": ({"type": "timestamp", "unit": "ms", "default": T}, lambda rng: T + rng.randrange(999)),
    "pair": (
        {"type": "int64", "shape": [2], "missing": [GAP], "default": [8, 900]},
        lambda rng: [number(rng), number(rng)],
    ),
    "wide": (
        {"type": "float", "shape": [40], "default": 0},
        lambda rng: [real(rng) for _ in range(40)],
    ),
    "words": (
        {"type": "string", "shape": [-1], "default": []},
        lambda rng: [word(rng) for _ in range(rng.randrange(3))],
    ),
}


@dataclass
class Piece:
    """Consecutive steps of one session, which all have the same fields."""

    key: str
    context: dict
    steps: list
    ends: bool = False

    def head(self):
        return {"id": self.key, **self.context, **({"_end": True} if self.ends else {})}

    def columns(self):
        return {name: [step[name] for step in self.steps] for name in self.steps[0]}

    def flat(self):
        *others, last = self.steps
        return [*({"id": self.key, **step} for step in others), {**self.head(), **last}]


def draw_stream(rng, seed):
    """The seed's remainders choose the kinds of id and of ending, so that all pairs come up."""
    steps = {name: FEATURES[name][0] for name in rng.sample(sorted(FEATURES), 5)}
    steps["n"] = {"type": "int64", "min": 0}
    steps["key_in_step"] = {"type": "string", "from": "id"}
    if seed % 2:
        steps["event_id"] = {"type": "string", "default": ""}
    if seed // 2 % 2:
        steps["action"] = {"type": "string", "default": "quit"}
    context = {f"c_{name}": FEATURES[name][0] for name in rng.sample(sorted(FEATURES), 3)}
    return {
        "session_key": "id",
        "context": {"id": "int64", "key_as_sent": {"type": "string", "from": "id"}, **context},
        "steps": steps,
        "dedupe_by": "event_id",
        "unknown": "reject",
        "skip": {"action": ["ping"], "n": [SKIPPED]},
        "close": {"when": {"action": ["quit"]}},
    }


def draw_values(rng, names):
    return {name: FEATURES[name.removeprefix("c_")][1](rng) for name in names}


def draw_names(rng, features):
    return [name for name in features if name.removeprefix("c_") in FEATURES and rng.random() < 0.7]


def draw_session(rng, settings, key):
    """Returns its pieces, and the `n` of the steps that must be stored."""
    pieces, stored, seen = [], [], set()
    for first in range(0, 10 * rng.randint(1, 4), 10):
        names = draw_names(rng, settings["steps"])
        if rng.random() < 0.5:
            names.append("action")
        steps = []
        count = rng.randint(1, 5)
        for n in range(first, first + count):
            # A duplicate's context has no effect, so the step that carries the context is new.
            event_id = f"new{n}" if n == first + count - 1 else rng.choice(["", "a", "b", "7"])
            step = draw_values(rng, [name for name in names if name != "action"])
            action = {"action": "view"} if "action" in names else {}
            if rng.random() < 0.2:
                mark = {"action": "ping"} if action else {"n": SKIPPED}
                steps.append({"n": 98, "event_id": event_id, **step, **mark})
            steps.append({"n": n, "event_id": event_id, **step, **action})
            if not event_id or event_id not in seen:
                stored.append(n)
            seen.add(event_id)
        if rng.random() < 0.3:
            pieces.append(Piece(key, {}, [{"n": -5}]))
        if rng.random() < 0.3:
            pieces.append(Piece(key, {}, [{"n": 99, "undeclared": 1}]))
        if rng.random() < 0.3:
            context = draw_values(rng, draw_names(rng, settings["context"]))
            pieces.append(Piece(key, context, [{"n": SKIPPED}] * 2, ends=True))
        pieces.append(Piece(key, draw_values(rng, draw_names(rng, settings["context"])), steps))
    last = pieces[-1]
    if "action" in last.steps[-1]:
        last.steps[-1]["action"] = "quit"
    else:
        last.ends = True
    return pieces, stored


def flat(pieces):
    return [event for piece in pieces for event in piece.flat()]


def as_csv(pieces):
    rows = flat(pieces)
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted({name for row in rows for name in row}))
    writer.writeheader()
    for row in rows:
        writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})
    return text.getvalue().encode()


def as_column(name, cells):
    if name.endswith("words"):
        strings = [each.encode() for cell in cells for each in cell]
        return {"strings": strings, "lengths": [len(cell) for cell in cells]}
    return [each for cell in cells for each in (cell if isinstance(cell, list) else [cell])]


def as_chunk(piece):
    context = {name: as_column(name, [value]) for name, value in piece.context.items()}
    columns = {name: as_column(name, cells) for name, cells in piece.columns().items()}
    return chunk(piece.key, len(piece.steps), context, piece.ends, **columns)


def send_by_http(server, pieces):
    bodies = {
        "ndjson": ndjson(flat(pieces)),
        "array": json.dumps(flat(pieces)).encode(),
        "rows": ndjson({**piece.head(), "_steps": piece.steps} for piece in pieces),
        "columns": ndjson({**piece.head(), "_steps": piece.columns()} for piece in pieces),
    }
    for route, body in bodies.items():
        server.post(body, f"/v1/streams/{route}/events")
    server.post(as_csv(pieces), "/v1/streams/csv/events", {"Content-Type": "text/csv"})
    for key in {piece.key for piece in pieces}:
        events = flat(piece for piece in pieces if piece.key == key)
        body = ndjson({k: v for k, v in event.items() if k != "id"} for event in events)
        server.post(body, f"/v1/streams/url/sessions/{key}/events")


def send_by_tcp(server, pieces):
    with TcpClient(server, stream="tcp") as client:
        client.send(batch(1, *map(as_chunk, pieces)))
        assert not client.read().HasField("failure")


def send_by_lines(server, pieces):
    with socket.create_connection(("127.0.0.1", server.ports["lines_lines"]), PATIENCE_S) as sender:
        sender.sendall(ndjson(flat(pieces)))
        sender.shutdown(socket.SHUT_WR)
        assert sender.recv(1) == b""


def imported(folder, settings, name, content):
    folder.mkdir()
    (folder / "seqd.yaml").write_text(json.dumps({"streams": {"s": settings}}))
    (folder / name).write_bytes(content)
    result = seqd("import", "-c", "seqd.yaml", "--stream", "s", "--skip-bad", name, cwd=folder)
    assert result.returncode == 0, result.stderr
    return records.read(records.files(folder / "data/out/s"))


def contents(found, settings):
    """Of what seqd adds to a record, only the reason for closing is the same on each run."""
    names = [*settings["context"], "seqd_closed_by"]
    return [
        ({name: record.context[name] for name in names}, record.steps)
        for record in sorted(found, key=lambda record: record["id"])
    ]


def by_every_route(serve, tmp_path, settings, pieces):
    """The records of each route."""
    routes = ["ndjson", "array", "rows", "columns", "csv", "url", "tcp", "lines"]
    streams = dict.fromkeys(routes, settings) | {"lines": {**settings, "lines": "127.0.0.1:0"}}
    server = serve(json.dumps({"listen": ANY_PORT, "streams": streams}))
    send_by_http(server, pieces)
    send_by_tcp(server, pieces)
    send_by_lines(server, pieces)
    server.flush()
    found = {route: server.records(route) for route in routes}
    for name, content in {"in.ndjson": ndjson(flat(pieces)), "in.csv": as_csv(pieces)}.items():
        found[f"import {name}"] = imported(tmp_path / name, settings, name, content)
    return found


@pytest.mark.parametrize("seed", range(4))
def test_every_route_gives_the_same_records(serve, tmp_path, seed):
    rng = random.Random(seed)
    settings = draw_stream(rng, seed)
    keys = [rng.choice(["", "0"]) + str(key) for key in range(1, 31)]
    sessions = [draw_session(rng, settings, key) for key in keys]
    pieces = [piece for session, _ in sessions for piece in session]
    found = by_every_route(serve, tmp_path, settings, pieces)

    expected = contents(found["ndjson"], settings)
    assert [steps["n"] for _, steps in expected] == [[[n] for n in ns] for _, ns in sessions]
    assert [context["key_as_sent"] for context, _ in expected] == [[key.encode()] for key in keys]
    assert [route for route in found if contents(found[route], settings) != expected] == []


HELD = {
    "session_key": "id",
    "context": {"id": "int64"},
    "steps": {
        "n": "int64",
        "x": {"type": "float", "missing": [GAP], "default": 0.5},
        "key_in_step": {"type": "string", "from": "id"},
        "label": {"type": "string", "hold": True, "missing": ["none"], "default": "?"},
        "heat": {"type": "int64", "hold": True, "missing": [GAP], "default": 7},
    },
    "order_by": "n",
    "dedupe_by": "n",
}


def draw_held_session(rng, key):
    """Returns its pieces, and the `n`, `label` and `heat` of each step.

    A held value often comes just after a step at its place, and applies to it unless it has one.
    """
    pieces, steps, changes, n = [], [], {"label": {-1: "?"}, "heat": {-1: 7}}, 0
    for _ in range(8):
        names = rng.sample(["label", "heat"], rng.randint(0, 2))
        has_x = not names or rng.random() < 0.5
        rows = []
        for _ in range(rng.randint(1, 4)):
            drawn = {"label": word(rng), "heat": number(rng)}
            values = {name: drawn[name] for name in names}
            given = {name: value for name, value in values.items() if value not in ("none", GAP)}
            is_step = has_x and (not given or rng.random() < 0.7)
            n += 1 if is_step else rng.randrange(2)
            rows.append({"n": n, **values, **({"x": 1.5 if is_step else -1.0} if has_x else {})})
            steps += [(n, given)] * is_step
            for name, value in given.items():
                changes[name][n] = value
        pieces.append(Piece(key, {}, rows))
    pieces.append(Piece(key, {}, [{"n": n + 1, "x": 1.5}], ends=True))
    steps.append((n + 1, {}))

    def held(name, place, own):
        return own.get(name, changes[name][max(each for each in changes[name] if each <= place)])

    return pieces, [(n, held("label", n, own), held("heat", n, own)) for n, own in steps]


def test_every_route_holds_the_same_values(serve, tmp_path):
    rng = random.Random(0)
    sessions = [draw_held_session(rng, str(key)) for key in range(30)]
    pieces = [piece for session, _ in sessions for piece in session]
    for route, found in by_every_route(serve, tmp_path, HELD, pieces).items():
        steps = [
            list(zip(record["n"], record["label"], record["heat"], strict=True))
            for record in sorted(found, key=lambda record: record["id"])
        ]
        assert steps == [expected for _, expected in sessions], route
