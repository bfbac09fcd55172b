"""An event with an undeclared field and no step follows `stepless`, on every way in."""

import json
import re
import socket

import pytest

from harness.client import EVENTS
from harness.common import ROOT, example_config, ndjson, seqd, stream, wait_until
from harness.server import ANY_PORT, Server
from harness.tcp import TcpClient, batch, chunk

GOOD = {"id": "a", "locale": "en", "n": 1}
RENAMED = {"id": "a", "locale": "en", "N": 2}
CSV = "id,locale,n,renamed\na,en,1,\na,en,,2\n"


def clicks(**settings):
    context = {"locale": {"type": "string", "default": ""}}
    return stream(context=context, routes=[{"path": "/v1/batch", "events_at": "batch"}], **settings)


def places(remarks):
    return [(each["index"], each["field"]) for each in remarks]


def warned(server, name="s"):
    return server.metric("seqd_events_warned_total", name, reason="stepless")


def status_of(server):
    return server.call("GET", "/v1/status", listener="admin").json["streams"][0]


# Each has a good event and then one that has lost its step: body, path, headers, and the field.
POSTS = {
    "json": ([GOOD, RENAMED], EVENTS, {}, "N"),
    "key in the URL": ([GOOD, RENAMED], "/v1/streams/s/sessions/a/events", {}, "N"),
    "csv": (CSV, EVENTS, {"Content-Type": "text/csv"}, "renamed"),
    "columns": ([GOOD, {"id": "a", "_steps": {"N": [2, 3]}}], EVENTS, {}, "N"),
    "renamed list": ([GOOD, {"id": "a", "locale": "en", "steps": [{"n": 2}]}], EVENTS, {}, "steps"),
    "tracker": ({"batch": [GOOD, RENAMED]}, "/v1/batch", {}, "N"),
}


def test_a_renamed_step_field_draws_a_warning(serve):
    server = serve(clicks())
    for *request, field in POSTS.values():
        reply = server.post(*request)
        assert (reply.outcome, reply.json["errors"]) == ((200, 2, 0), [])
        assert places(reply.json["warnings"]) == [(1, field)]
        assert "adds no step" in reply.json["warnings"][0]["message"]
    assert server.post(*POSTS["csv"][:3]).json["warnings"][0]["line"] == 3
    assert warned(server) == len(POSTS) + 1
    status = status_of(server)
    assert status["warned"] == {"stepless": len(POSTS) + 1, "precision": 0, "key": 0}
    assert [each["field"] for each in status["latest_warnings"][:2]] == ["renamed", "N"]
    assert (status["latest_rejections"], server.rejected()) == ([], [])


def test_reject_keeps_the_event_and_allow_says_nothing(serve):
    server = serve(clicks(stepless="reject"))
    for *request, field in POSTS.values():
        reply = server.post(*request)
        assert (reply.outcome, places(reply.json["errors"])) == ((200, 1, 1), [(1, field)])
        assert "warnings" not in reply.json
    wait_until(lambda: len(server.rejected()) == len(POSTS), "the rejected lines")
    first = server.rejected()[0]
    assert (first["reason"], json.loads(first["raw"])) == ("stepless", RENAMED)
    assert server.metric("seqd_events_rejected_total", reason="stepless") == len(POSTS)

    server = serve(clicks(stepless="allow"))
    for *request, _ in POSTS.values():
        assert server.post(*request).json == {"accepted": 2, "rejected": 0, "errors": []}
    assert warned(server) == 0


@pytest.mark.parametrize("setting", ["warn", "reject"])
def test_other_events_are_left_alone(serve, setting):
    server = serve(clicks(stepless=setting, close={"when": {"kind": ["bye"]}}))
    innocent = [
        GOOD | {"extra": 1},
        {"id": "a", "locale": "en"},
        {"id": "a", "_steps": []},
        RENAMED | {"_end": True},
        RENAMED | {"kind": "bye"},
    ]
    assert server.post(innocent).json == {"accepted": 5, "rejected": 0, "errors": []}
    reply = server.post({"locale": "en", "extra": 1}, "/v1/streams/s/sessions/b/close")
    assert reply.json == {"accepted": 1, "rejected": 0, "errors": []}


def test_warnings_are_bounded_and_do_not_hide_rejections_from_the_log(serve):
    server = serve(clicks())
    reply = server.post([RENAMED] * 30)
    assert places(reply.json["warnings"]) == [(index, "N") for index in range(20)]
    reply = server.post([{"id": "a", "n": "x"}, RENAMED])
    assert places(reply.json["errors"] + reply.json["warnings"]) == [(0, "n"), (1, "N")]
    assert warned(server) == 31
    assert re.findall(r"stream s: (.*) of a request's events", server.log()) == [
        "warned of 30",
        "rejected 1",
    ]


def test_an_event_that_is_not_stored_draws_no_warning(serve):
    server = serve(clicks())
    reply = server.post([RENAMED, {"id": "a", "n": "x"}], EVENTS + "?atomic=true")
    assert (reply.outcome, "warnings" in reply.json) == ((400, 0, 1), False)
    assert (warned(server), status_of(server)["latest_warnings"]) == (0, [])
    reply = server.post([GOOD, RENAMED], EVENTS + "?atomic=true")
    assert (reply.outcome, places(reply.json["warnings"])) == ((200, 2, 0), [(1, "N")])


def test_a_warning_does_not_repeat_a_token(serve):
    token = "a-token-of-some-length"
    server = serve(clicks(tokens=[token]))
    reply = server.post({"id": "a", "locale": "en", token: 1}, f"{EVENTS}?token={token}")
    assert places(reply.json["warnings"]) == [(0, "*" * len(token))]
    assert token not in server.log()


@pytest.mark.parametrize(
    ("setting", "warnings", "rejected"), [("warn", 1, 0), ("reject", 0, 1), ("allow", 0, 0)]
)
def test_chunks_lines_and_audio_follow_the_setting(serve, setting, warnings, rejected):
    audio = {"feature": "wave", "sample_rate": 8000, "channels": 1}
    steps = {"wave": {"type": "float", "shape": [2]}}
    streams = {
        "s": clicks(stepless=setting, lines="127.0.0.1:0"),
        "sound": stream(steps=steps, audio=audio, stepless=setting),
    }
    server = serve(streams=streams)
    with TcpClient(server) as client:
        ending = chunk("b", end=True, N=[3])
        reply = client.call(batch(1, chunk("a", 1, n=[1], extra=[1]), chunk("a", N=[2]), ending))
    assert reply.accepted == 3 - rejected
    assert [(each.index, each.field) for each in reply.warnings] == [(1, "N")] * warnings
    assert [(each.index, each.field) for each in reply.rejected] == [(1, "N")] * rejected

    with socket.create_connection(("127.0.0.1", server.ports["lines_s"])) as sender:
        sender.sendall(ndjson([RENAMED, GOOD]))
    server.wait_for_metric("seqd_events_accepted_total", 5 - 2 * rejected)
    server.wait_for_metric("seqd_events_warned_total", 2 * warnings, reason="stepless")
    server.wait_for_metric("seqd_events_rejected_total", 2 * rejected, reason="stepless")

    path, pcm = "/v1/streams/sound/sessions/a/audio?extra=1", {"Content-Type": "audio/pcm"}
    assert server.post(bytes(8), path, pcm).json == {"accepted": 1, "rejected": 0, "errors": []}
    reply = server.post(b"", path, pcm).json
    assert (len(reply.get("warnings", [])), reply["rejected"]) == (warnings, rejected)


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [("a.ndjson", ndjson([GOOD, GOOD, RENAMED]).decode(), "3: N"), ("a.csv", CSV, "3: renamed")],
    ids=["json", "csv"],
)
def test_import_names_the_first_such_event(tmp_path, name, text, place):
    (tmp_path / name).write_text(text)
    server = Server(tmp_path)

    def run(*flags, **settings):
        server.configure(clicks(**settings))
        return seqd("import", "-c", server.config, "--stream", "s", *flags, name, cwd=tmp_path)

    assert f"Took 1 event with a warning\n  the first: {name}:{place}: " in run().stdout
    assert "warning" not in run(stepless="allow").stdout
    refused = run(stepless="reject")
    assert (refused.returncode, f"{name}:{place}: " in refused.stderr) == (1, True)


def test_infer_writes_reject(serve, tmp_path):
    (tmp_path / "a.ndjson").write_bytes(
        ndjson({"session_id": key, "locale": key, "n": n} for key in "ab" for n in range(5))
    )
    config = seqd("infer", tmp_path / "a.ndjson").stdout
    server = serve(f"listen: {json.dumps(ANY_PORT)}\n{config}")
    reply = server.post({"session_id": "a", "locale": "a", "N": 1}, "/v1/streams/events/events")
    assert (reply.outcome, places(reply.json["errors"])) == ((400, 0, 1), [(0, "N")])


def test_the_readme_s_example_draws_no_warning(serve):
    body = re.search(r"tokens/events -d '(.*?)'", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    reply = serve(example_config()).post(body, "/v1/streams/tokens/events")
    assert reply.json == {"accepted": 3, "rejected": 0, "errors": []}
