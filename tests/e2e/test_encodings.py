"""Content-Encoding: deflate, and bodies that are not what their header says."""

import gzip
import random
import struct
import zlib

import pytest

from harness.common import events, ndjson, stream
from harness.records import zstd

LINES = ndjson(events("a", [1, 2, 3]))
DEFLATE = {"Content-Encoding": "deflate"}
COMPRESSORS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd}


def raw_deflate(data, level=6):
    compressor = zlib.compressobj(level, wbits=-15)
    return compressor.compress(data) + compressor.flush()


def refusal(reply):
    assert reply.status == 400, reply.body
    message = reply.json["error"]
    assert message.isascii(), message
    assert message.isprintable(), message
    assert "Content-Encoding" in message
    return message


@pytest.mark.parametrize("compress", [zlib.compress, raw_deflate])
def test_deflate_is_taken_with_or_without_its_wrapper_and_within_the_limit(serve, compress):
    server = serve(limits={"body": "256KiB"})
    rng = random.Random(1)
    sent = []
    for level in range(10):
        numbers = [rng.randrange(10**9) for _ in range(rng.choice([1, 40, 6000]))]
        reply = server.post(compress(ndjson(events("a", numbers)), level), headers=DEFLATE)
        assert reply.outcome == (200, len(numbers), 0)
        sent += numbers
    assert server.post(compress(LINES.ljust(256 * 1024 + 1)), headers=DEFLATE).status == 413
    assert server.post(compress(LINES.ljust(256 * 1024)), headers=DEFLATE).status == 200

    whole = compress(LINES)
    cut = [whole[:size] for size in range(1, len(whole))]
    for body in [*cut, *(whole + b"x" * size for size in range(1, 12)), whole + whole]:
        assert server.post(body, headers=DEFLATE).status == 400, body
    assert [n for record in server.drain() for n in record["n"]] == [*sent, 1, 2, 3]


def test_a_body_that_is_not_what_its_header_says_is_named(server):
    for name, compress in COMPRESSORS.items():
        advice = f"send it with Content-Encoding: {name}"
        for headers in [{}, {"Content-Type": "text/csv"}, {"Content-Encoding": "identity"}]:
            assert advice in refusal(server.post(compress(LINES), headers=headers))
        assert advice in refusal(server.post(compress(b"{}"), "/v1/streams/s/sessions/a/close"))
        for other in COMPRESSORS.keys() - {name}:
            reply = server.post(compress(LINES), headers={"Content-Encoding": other})
            assert advice in refusal(reply)
        headers = {"Content-Encoding": name}
        assert f"plain text, not {name}" in refusal(server.post(LINES, headers=headers))
        assert "only once" in refusal(server.post(compress(compress(LINES)), headers=headers))
        assert name in refusal(server.post(b"\xff\xfe\x00binary", headers=headers))
    assert "gzip" in refusal(server.post(gzip.compress(LINES)[:20]))
    assert (server.drain(), server.rejected()) == ([], [])


def test_text_that_starts_as_zlib_does_is_read(server):
    reply = server.post("x^2,id,n\n4,a,2\n", headers={"Content-Type": "text/csv"})
    assert reply.outcome == (200, 1, 0)


def test_compressed_samples_are_not_taken_for_sound(serve):
    audio = {"feature": "wave", "sample_rate": 8000, "channels": 1}
    server = serve(stream(audio=audio, steps={"wave": {"type": "float", "shape": [4]}}))
    path, headers = "/v1/streams/s/sessions/a/audio", {"Content-Type": "audio/pcm"}
    samples = b"\x1f\x8b\x08\x00\x01\x00\x02\x00"  # these happen to start as gzip does
    for name, compress in COMPRESSORS.items():
        assert name in refusal(server.post(compress(samples), path, headers))
    assert server.post(samples, path, headers).outcome == (200, 1, 0)
    (record,) = server.drain()
    assert record.steps["wave"] == [[sample / 32768 for sample in struct.unpack("<4h", samples)]]
