"""WAV files and PCM go in by the audio route, and come out as other readers decode them."""

import itertools
import random
import wave

import numpy as np
import pytest
import tensorflow as tf
from scipy.io import wavfile

from harness.client import head
from harness.common import ROOT, sample, wait_until
from harness.encoders import wav_of
from harness.reloading import reload

WAV_HEAD_BYTES = 44


def audio(shape=(4,), rate=8000, **settings):
    return {
        "session_key": "id",
        "audio": {"feature": "wave", "sample_rate": rate},
        "steps": {"wave": {"type": "float", "shape": shape}},
        **settings,
    }


def route(key, query="", stream="s"):
    return f"/v1/streams/{stream}/sessions/{key}/audio?{query}"


def send(server, key, body, query="", stream="s", headers=None):
    reply = server.post(body, route(key, query, stream), headers)
    assert reply.outcome == (200, 1, 0), reply.body


def noise(count):
    return random.Random(count).randbytes(2 * count)


def by_tensorflow(wav):
    return tf.audio.decode_wav(wav).audio.numpy()


def samples(*parts, channels=1):
    """A session's samples, without the padding, which must be zeros."""
    steps = [step for part in parts for step in part.steps["wave"]]
    padded = np.array(steps, np.float32).reshape(-1, channels)
    length = len(padded) - parts[-1]["wave_padding"]
    assert not padded[length:].any()
    return padded[:length]


def pieces(data, sizes):
    sizes = itertools.cycle(sizes)
    while data:
        size = next(sizes)
        yield data[:size]
        data = data[size:]


def test_spoken_digits_as_files_and_as_pcm_equal_decode_wav(serve):
    files = sorted(sample("speech").glob("*.wav"))
    assert len(files) == 20
    config = (ROOT / "config/speech.yaml").read_text()
    server = serve(config.replace(":8470", ":0").replace(":8471", ":0").replace(":8472", ":0"))
    for file in files:
        context = "label={}&speaker={}".format(*file.stem.split("_"))
        send(server, f"file-{file.stem}", file.read_bytes(), context, "speech")
        with wave.open(str(file)) as reader:
            pcm = reader.readframes(reader.getnframes())
        for piece in pieces(pcm, [1, 319, 2, 1001, 4097]):
            send(server, f"pcm-{file.stem}", piece, stream="speech")
        send(server, f"pcm-{file.stem}", b"", f"{context}&end=true", "speech")
    server.flush()

    found = {record["utterance"]: record for record in server.records("speech")}
    assert len(found) == 40
    for file, way in itertools.product(files, ["file", "pcm"]):
        record, expected = found[f"{way}-{file.stem}"], by_tensorflow(file.read_bytes())
        assert samples(record).tobytes() == expected.tobytes()
        assert record["wave_padding"] == -len(expected) % 160
        assert (record["wave_sample_rate"], record["seqd_closed_by"]) == (8000, "end")
        assert f"{record['label']}_{record['speaker']}_0" == file.stem


def expand_mu_law(codes):
    inverted = ~np.frombuffer(codes, np.uint8).astype(np.int32)
    magnitude = ((inverted & 15) * 8 + 132 << (inverted >> 4 & 7)) - 132
    return np.where(inverted & 128, -magnitude, magnitude).astype(np.int16)


def by_scipy(file):
    """The rate, and a row of samples for each frame."""
    if "ulaw" in file.name:  # which SciPy does not read
        rate, data = 8000, expand_mu_law(file.read_bytes().split(b"data")[1][4:13])
    else:
        rate, data = wavfile.read(file)
    if data.dtype.kind == "u":
        data = (data - 128.0) / 128
    elif data.dtype.kind == "i":
        data = data / 2.0 ** (8 * data.itemsize - 1)
    return rate, data.astype(np.float32).reshape(len(data), -1)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_every_layout_decodes_exactly_or_is_refused_by_name(serve):
    files = sorted(sample("wav-layouts").glob("*.wav"))
    readings = {f"s{index}": (file, *by_scipy(file)) for index, file in enumerate(files)}
    streams = {name: audio([7, data.shape[1]], rate) for name, (_, rate, data) in readings.items()}
    server = serve(streams=streams)
    replies = {
        name: server.post(file.read_bytes(), route("k", stream=name))
        for name, (file, _, _) in readings.items()
    }
    server.flush()
    refused = []
    for name, (file, _, expected) in readings.items():
        if replies[name].status == 200:
            (record,) = server.records(name)
            found = samples(record, channels=expected.shape[1])
            np.testing.assert_array_equal(found, expected, file.name)
        else:
            refused.append(int(file.stem[-5:-3]))
            assert f"got {refused[-1]}-bit integer PCM" in replies[name].json["error"]
    assert (len(files), refused) == (18, [36, 45, 53, 64])


def test_stereo_is_interleaved_and_padding_counts_frames(serve):
    server = serve(audio([4, 2]))
    pcm = noise(2 * 9)
    send(server, "file", wav_of(pcm, channels=2))
    for piece in pieces(pcm, [3, 7]):
        send(server, "pcm", piece)
    file, streamed = server.drain()
    for record in file, streamed:
        assert (record["seqd_length"], record["wave_padding"]) == (3, 3)
        assert record.context["wave_shape"] == [4, 2]
        assert samples(record, channels=2).tobytes() == by_tensorflow(wav_of(pcm, 2)).tobytes()


@pytest.mark.parametrize(("count", "lengths", "padding"), [(24, [3, 3], 0), (25, [3, 3, 1], 3)])
def test_max_steps_cuts_between_steps_and_only_the_end_is_padded(serve, count, lengths, padding):
    server = serve(audio(close={"max_steps": 3}, context={"label": "int64"}))
    wav = wav_of(noise(count))
    send(server, "k", wav, "label=5")
    server.flush()
    parts = server.records()
    cuts = len(lengths) - 1
    assert [(part["seqd_length"], part["label"]) for part in parts] == [(n, 5) for n in lengths]
    assert [part["seqd_closed_by"] for part in parts] == ["max_steps"] * cuts + ["end"]
    assert [part["wave_padding"] for part in parts] == [0] * cuts + [padding]
    assert samples(*parts).tobytes() == by_tensorflow(wav).tobytes()


def test_leftovers_outlive_a_kill_a_checkpoint_and_schema_versions(serve):
    server = serve(audio())
    pcm = noise(23)
    remaining = pieces(pcm, [11, 10, 10, 6, 9])  # each but the last ends within a sample
    send(server, "k", next(remaining))
    server.kill()
    server.start()
    send(server, "k", next(remaining))
    server.stop()
    assert (server.data_dir / "checkpoint").is_file()
    server.start()
    send(server, "k", next(remaining))
    second = audio(version=2)
    second["steps"]["gain"] = {"type": "int64", "default": 3}
    reload(server, second)
    send(server, "k", next(remaining))
    server.kill()
    server.configure(audio(version=3))
    server.start()
    send(server, "k", next(remaining), "end=True")
    server.flush()

    cut, rest = server.records()
    assert (cut["seqd_closed_by"], cut["gain"], cut["wave_padding"]) == ("schema", [3] * 4, 0)
    assert (rest["seqd_schema_version"], rest["wave_padding"]) == (3, 1)
    assert samples(cut, rest).tobytes() == by_tensorflow(wav_of(pcm)).tobytes()


def test_the_query_sets_context_as_an_event_would(serve):
    context = {"label": "int64", "who": {"type": "string", "from": "user.name"}}
    server = serve(audio(context=context))
    send(server, "a%2Fb", noise(4), "label=1&&user%2Ename=Zo%C3%AB+%2B%26&other=1&atomic=true")
    send(server, "a%2Fb", b"", "label=2&id=c&end=false")
    (record,) = server.drain()
    assert (record["id"], record["label"], record["who"]) == ("a/b", 2, "Zoë +&")
    assert (record["seqd_length"], record["seqd_closed_by"]) == (1, "flush")
    assert server.metric("seqd_unknown_fields_total") == 1


def test_bad_audio_is_refused_whole_and_noted(serve):
    context = {"label": {"type": "int64", "default": 0}}
    server = serve(audio(context=context, unknown="reject", tokens=["first-secret-token"]))
    pcm = noise(8)
    cases = [
        (wav_of(pcm, rate=16000), "", None, "expected a sample rate of 8000 Hz, got 16000 Hz"),
        (wav_of(pcm, channels=2), "", None, "expected 1 channel, got 2"),
        (wav_of(pcm)[:-1], "", None, "its header says 16 bytes of data, but 15 follow"),
        (b"caff\0\1" + pcm, "", None, "got CAF"),
        (pcm, "", {"Content-Type": "audio/wav"}, "expected a WAV file"),
        (pcm, "", {"Content-Type": "audio/webm;codecs=opus"}, "audio/webm"),
        (pcm, "label=x", None, 'expected an integer, got "x"'),
        (pcm, "lable=1", None, 'got "lable"'),
    ]
    for body, query, headers, message in cases:
        reply = server.post(body, route("k", f"token=first-secret-token&{query}"), headers)
        assert reply.outcome == (400, 0, 1)
        assert message in reply.json["errors"][0]["message"]
    for query, message in [("end=yes", "end: expected true or false"), ("label=%z", "write %25")]:
        reply = server.post(pcm, route("k", f"token=first-secret-token&{query}"))
        assert (reply.status, message in reply.json["error"]) == (400, True)
    assert server.post(pcm, route("k")).status == 401

    wait_until(lambda: len(server.rejected()) == len(cases), "the rejected lines")
    assert server.rejected()[-1]["raw"] == "16 bytes of audio for k?lable=1"
    assert server.drain() == []
    assert server.files("_incomplete") == []


def test_pcm_that_is_labelled_with_another_rate_or_channels_is_refused(serve):
    server = serve(audio())
    rates, channels = ("rate=8000", "rate=48000"), ("channels=1", "channels=2")
    for label, both in [
        ("audio/pcm;rate=48000", rates),
        ('Audio/PCM ; Rate = "48000" ; channels=1', rates),
        ("audio/pcm;rate=8000;rate=48000", rates),
        ("audio/L16; rate=48000", rates),
        ("application/octet-stream;rate=48000", rates),
        ("audio/pcm;rate=80000", ("rate=8000 ", "rate=80000")),
        ("audio/pcm;rate=8000;CHANNELS=2", channels),
        ("audio/x-raw, rate=(int)8000, channels=2", channels),
    ]:
        reply = server.post(noise(4), route("k"), {"Content-Type": label})
        assert reply.outcome == (400, 0, 1), label
        assert all(each in reply.json["errors"][0]["message"] for each in both), reply.body
    assert server.drain() == []

    for label in [
        'audio/pcm; rate="8000"; channels=01',
        "audio/pcm;rate=8000.0;bitrate=128000;",
        'audio/pcm;note="a\\";rate=1"',
    ]:
        send(server, "k", noise(4), headers={"Content-Type": label})
    send(server, "k", b"", "end=true", headers={"Content-Type": "audio/pcm;rate=48000"})
    send(server, "w", wav_of(noise(4)), headers={"Content-Type": "audio/wav;rate=48000"})
    assert [record["seqd_length"] for record in server.drain()] == [3, 1]


def test_a_stream_without_audio_says_so(server):
    reply = server.post(noise(4), route("k"))
    assert (reply.status, "takes no audio" in reply.json["error"]) == (404, True)


def test_a_wav_from_a_pipe_is_read_to_its_end(serve):
    server = serve(audio())
    wav = wav_of(noise(9))
    piped = wav[: WAV_HEAD_BYTES - 4] + b"\x00\xf0\xff\x7f" + wav[WAV_HEAD_BYTES:]
    with server.connect_raw() as abandoned:
        abandoned.send(head("Content-Length: 99", path=route("gone", "a=1")) + piped)
    send(server, "k", pieces(piped, [5]))
    (record,) = server.drain()
    assert samples(record).tobytes() == by_tensorflow(wav).tobytes()


def test_an_idempotency_key_covers_the_query_but_not_the_token(serve):
    first, second = tokens = ["first-secret-token", "second-secret-token"]
    server = serve(audio(tokens=tokens))
    pcm, key = noise(3), {"Idempotency-Key": "1"}
    send(server, "k", pcm, f"n=1&token={first}", headers=key)
    server.kill()
    server.start()
    send(server, "k", pcm, f"token={second}&n=1", headers=key)
    send(server, "k", pcm, f"n=2&token={first}", headers=key)
    for _ in range(2):
        send(server, "k", pcm, f"n=2&end=true&token={first}", headers=key)
    (record,) = server.drain()
    assert samples(record).tobytes() == by_tensorflow(wav_of(3 * pcm)).tobytes()


def test_a_piece_with_an_id_is_stored_once(serve):
    server = serve(audio(dedupe_by="piece", unknown="reject"))
    pcm = noise(7)
    for number, piece in enumerate(pieces(pcm, [5])):
        for _ in range(2):
            send(server, "k", piece, f"piece={number}")
    (record,) = server.drain()
    assert samples(record).tobytes() == by_tensorflow(wav_of(pcm)).tobytes()
    assert server.metric("seqd_events_duplicate_total") == 3
