"""FLAC, Ogg and MP3 files, and `audio.convert`, by the audio route and by `import`."""

import gzip
import os
import pty
import re
import signal
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from confluent_kafka.admin import NewTopic

from harness.client import request
from harness.common import PATIENCE_S, SEQD, is_sanitized, sample, seqd, wait_until
from harness.encoders import (
    by_sox,
    convert,
    flac,
    floats_of,
    mp3,
    music,
    ogg_pages,
    opus,
    piped_flac,
    vorbis,
    wav_of,
    with_checksum,
)
from harness.import_folder import COMMAND, MEASURE, Folder
from harness.reloading import reload
from test_audio import audio, route, samples, send

MIB = 1 << 20
MPEG = {"Content-Type": "audio/mpeg"}
OGG = {"Content-Type": "audio/ogg"}
ID3V2 = b"ID3\4\0\0\0\0\0\x14" + bytes(20)
ID3V1 = b"TAG" + b"title".ljust(90, b"\0") + b"year".ljust(35, b"\0")
APE = b"APETAGEX" + struct.pack("<IIII8x", 2000, 32, 0, 0)


def stream_of(rate=8000, channels=1, converts=False, **settings):
    stream = audio([160, channels], rate, **{"close": {"max_steps": 100_000}, **settings})
    stream["audio"]["convert"] = converts
    return stream


def stored(server, files, channels=1, headers=None):
    """Sends each file under its name, and gives the samples that came of it."""
    for name, file in files.items():
        send(server, name, file, headers=headers)
    server.flush()
    assert all(record["seqd_closed_by"] == "end" for record in server.records())
    return {record["id"]: samples(record, channels=channels) for record in server.records()}


def refusal(server, file, headers=None, stream="s"):
    reply = server.post(file, route("k", stream=stream), headers)
    assert reply.outcome == (400, 0, 1), reply.body
    return reply.json["errors"][0]["message"]


def assert_close(found, expected, tolerance):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= tolerance


def flipped(file, at, size=1):
    return file[:at] + bytes(byte ^ 0xFF for byte in file[at : at + size]) + file[at + size :]


def threads(server):
    return len(list(Path(f"/proc/{server.process.pid}/task").iterdir()))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(scope="module")
def long_silence():
    """An hour at 8 kHz in some KiB, with no stated length."""
    return piped_flac(bytes(2 * 8000 * 3600))


# The formats


def test_spoken_digits_as_flac_equal_their_wav_files(serve, folder):
    wavs = {file.stem: file.read_bytes() for file in sample("speech").glob("*.wav")}
    files = {name: flac(wav) for name, wav in wavs.items()}
    expected = {name: floats_of(wav).tobytes() for name, wav in wavs.items()}
    assert len(expected) == 20
    found = stored(serve(stream_of()), files)
    assert {name: each.tobytes() for name, each in found.items()} == expected

    folder.configure(stream_of())
    folder.load(*[folder.write(f"{name}.flac", file) for name, file in files.items()])
    assert {record["id"]: samples(record).tobytes() for record in folder.records()} == expected


@pytest.mark.parametrize("bits", [8, 16, 24])
def test_stereo_flac_equals_its_wav_file_whatever_tags_surround_them(serve, bits):
    wav = convert(f"sox -R IN -b {bits} OUT vol 0.9", music(20_001, 2))
    file = flac(wav, "--tag=TITLE=title")
    files = {"bare": file, "tagged": ID3V2 + ID3V2 + file + APE + ID3V1, "wav": ID3V2 + wav}
    found = stored(serve(stream_of(channels=2)), files, 2)
    assert [each.tobytes() for each in found.values()] == 3 * [floats_of(wav).tobytes()]


def test_flac_from_a_pipe_is_read_to_its_end(serve):
    wav = music(20_001)
    found = stored(serve(stream_of()), {"k": piped_flac(wav[44:]), "empty": piped_flac(b"")})
    assert {name: each.tobytes() for name, each in found.items()} == {"k": floats_of(wav).tobytes()}


@pytest.mark.parametrize(
    ("rate", "channels", "frames"),
    [(8000, 1, 700), (8000, 1, 30_001), (16000, 2, 30_001), (48000, 2, 100_001)],
)
def test_lossy_files_equal_what_their_own_decoders_give(serve, rate, channels, frames):
    wav = music(frames, channels, rate)
    files = {"vorbis": vorbis(wav), "opus": opus(wav), "mp3": mp3(wav)}
    found = stored(serve(stream_of(rate, channels)), files, channels)
    assert [len(each) for each in found.values()] == 3 * [frames]
    assert_close(found["vorbis"], by_sox(files["vorbis"], source="ogg"), 1e-4)
    assert_close(
        found["mp3"], floats_of(convert("lame --decode IN OUT", files["mp3"], "mp3")), 1e-4
    )
    # opusdec reaches lower rates by a resampler of its own.
    by_opusdec = floats_of(convert("opusdec --float IN OUT", files["opus"], "opus"))
    assert found["opus"].shape == by_opusdec.shape
    assert np.std(found["opus"] - by_opusdec) < (1e-4 if rate == 48000 else 0.04)


def test_mp3_needs_a_tag_or_its_content_type(serve):
    server = serve(stream_of())
    wav = music(9000)
    bare = mp3(wav, "")
    assert "audio/mpeg" in refusal(server, bare, {"Content-Type": "audio/mp3"})
    assert "expected an MP3 file" in refusal(server, wav[44:], MPEG)
    send(server, "typed", bare + APE + ID3V1, headers=MPEG)
    send(server, "pcm", bare, "end=true")
    found = stored(server, {"tagged": ID3V2 + bytes(7) + bare})
    assert len(found["typed"]) == 9000
    assert found["typed"].tobytes() == found["tagged"].tobytes()
    assert len(found["pcm"]) == len(bare) // 2


def test_an_mp3_with_no_header_is_read_to_its_end_whatever_its_first_bit_rate(serve):
    """From the loud start alone, a decoder would guess a far shorter length."""
    file = mp3(wav_of(music(2000)[44:] + bytes(100_000) + music(2000)[44:]), "-t")
    found = stored(serve(stream_of()), {"whole": file, "cut": file[:-1]}, headers=MPEG)
    assert 54_000 <= len(found["whole"]) == len(found["cut"]) + 576
    assert found["whole"][-3000:].max() > 0.4


def test_an_mp3_may_start_with_frames_whose_data_lay_before_it(serve):
    file = convert("lame -t -b 32 IN OUT", music(22050, rate=22050))
    starts = [match.start() for match in re.finditer(b"\xff\xf3[\x40\x42]\xc4", file)]
    assert len(starts) > 30
    files = {f"{index:02}": file[at:] for index, at in enumerate(starts[:30])}
    found = stored(serve(stream_of(22050)), files, headers=MPEG)
    assert [len(found[name]) for name in files] == [576 * (len(starts) - n) for n in range(30)]


def restamped(file, shift):
    """Adds shift(index) to the position of each Ogg page of sound, as ffmpeg's timestamps do."""
    first, second, *pages = ogg_pages(file)
    for index, page in enumerate(pages):
        position = struct.unpack_from("<q", page, 6)[0] + shift(index)
        pages[index] = with_checksum(page[:6] + struct.pack("<q", position) + page[14:])
    return b"".join([first, second, *pages])


@pytest.mark.parametrize(
    "options",
    [
        "--bitrate 6 --framesize 60",
        "--bitrate 20 --speech --framesize 10 --max-delay 20",
        "--framesize 2.5",
        "--bitrate 250 --hard-cbr --framesize 60",
    ],
)
def test_an_opus_files_samples_do_not_depend_on_its_timestamps(serve, folder, options):
    file = opus(music(168_000, rate=48000), options)
    files = {
        "exact": file,
        "late": restamped(file, lambda _: 360),
        "early": restamped(file, lambda _: -50_000),
        "jitter": restamped(file, lambda index: 48 * (index == 1)),
        "pause": restamped(file, lambda index: 10**9 * (index > 0)),
    }
    found = stored(serve(stream_of(1000, converts=True)), files)
    assert len(found["exact"]) == 3500
    assert [name for name in files if not np.array_equal(found[name], found["exact"])] == []

    folder.configure(stream_of(1000, converts=True))
    folder.load(folder.write("late.opus", files["late"]))
    assert np.array_equal(samples(*folder.records()), found["exact"])


def test_an_opus_file_of_one_page_may_start_late(serve):
    file = opus(music(4000))
    found = stored(serve(stream_of()), {"exact": file, "late": restamped(file, lambda _: 48000)})
    assert np.array_equal(found["late"][:4000], found["exact"])


def test_a_vorbis_file_is_read_to_its_end_whatever_its_timestamps(serve):
    file = vorbis(music(40_000))
    files = {
        "exact": file,
        "late": restamped(file, lambda _: 8000),
        "pause": restamped(file, lambda index: 8000 * (index > 0)),
        "slow": restamped(file, lambda index: -8000 * (index > 0)),
    }
    found = stored(serve(stream_of()), files)
    assert len(found["exact"]) == 40_000
    assert [name for name in files if not np.array_equal(found[name], found["exact"])] == []


def test_cut_damaged_and_joined_files_are_refused_and_print_nothing(serve):
    server = serve(stream_of())
    wav = music(40_000)
    lossless, tagged, bare = flac(wav, "--no-padding"), mp3(wav), mp3(wav, "-t")
    starts = [match.start() for match in re.finditer(b"\xff\xf8\xc4\x08", lossless)]
    frames = [match.start() for match in re.finditer(b"\xff\xe3.\xc4", tagged, re.DOTALL)]
    cases = [
        (lossless[:30], "cut short"),
        (lossless[:-1], "cut short"),
        (lossless[: starts[-1]], "says that it has 40000 samples, but has 32768"),
        (flipped(lossless, len(lossless) // 2), "damaged"),
        (lossless[: starts[3]] + lossless[starts[4] :], "damaged"),
        (lossless + lossless, "damaged"),
        (flipped(piped_flac(wav[44:]), 20_000), "damaged"),
        (flac(convert("sox IN -b 32 OUT", wav)), "got 32 bits"),
        (flac(wav, "--ogg"), "got FLAC in Ogg"),
        (tagged[:20], "cut short"),
        (tagged[:-1], "cut short"),
        (tagged[: frames[-1]], "cut short"),
        (tagged[: frames[9]] + tagged[frames[10] :], "cut short"),
        (tagged[:5000] + tagged[5010:], "damaged"),
        (tagged[: frames[9] + 5] + b"\xff" * 3 + tagged[frames[9] + 8 :], "cannot be decoded"),
        (tagged + tagged, "joined"),
        (tagged + bare, "joined"),
        (ID3V2 + bare + mp3(music(9000, rate=16000), "-t"), "changes its rate"),
    ]
    for file in vorbis(wav), opus(wav):
        pages = ogg_pages(file)
        cases += [
            (file[:-1], "cut short"),
            (b"".join(pages[:-1]), "cut short"),
            (flipped(file, len(file) - 100), "checksum"),
            (b"".join(pages[:3] + pages[4:]), "a page is missing"),
            (file + file, "chained"),
            (file + b"more", "more follows"),
        ]
    for index, (file, message) in enumerate(cases):
        reply = server.post(file, route("k"))
        assert (reply.outcome, message in reply.body.decode()) == ((400, 0, 1), True), (
            index,
            reply,
        )
    assert server.drain() == []
    assert all(re.match(r"\d{4}-", line) for line in server.log().splitlines()), server.log()


# Converting


def test_stereo_at_48_khz_matches_the_conversion_by_sox(serve, folder):
    speech = sample("speech")
    left, right = (by_sox((speech / f"{n}_jackson_0.wav").read_bytes(), "-r 48000") for n in "07")
    both = np.hstack([left[: len(right)], right[: len(left)]])
    wav = wav_of((both * 30_000).astype("<i2").tobytes(), 2, 48000)
    files = {"wav": wav, "flac": flac(wav)}
    found = stored(serve(stream_of(16000, converts=True)), files)
    assert_close(found["wav"], by_sox(wav, "-r 16000 -c 1"), 1e-4)
    assert found["flac"].tobytes() == found["wav"].tobytes()

    folder.configure(stream_of(16000, converts=True))
    folder.load(*[folder.write(name, file) for name, file in files.items()])
    assert [samples(record).tobytes() for record in folder.records()] == 2 * [
        found["wav"].tobytes()
    ]


@pytest.mark.parametrize(
    ("rate", "channels", "frames", "to_channels"),
    [(44100, 2, 50_001, 2), (8000, 1, 50_001, 1), (16000, 3, 5001, 1), (48000, 1, 2, 1)],
)
def test_other_conversions_match_sox(serve, rate, channels, frames, to_channels):
    wav = music(frames, channels, rate)
    server = serve(stream_of(16000, to_channels, converts=True))
    found, expected = (
        stored(server, {"k": wav}, to_channels)["k"],
        by_sox(wav, f"-r 16000 -c {to_channels}"),
    )
    # The two filters differ just below half the rate, where the noise has a little of its power.
    assert_close(found, expected, 0.01)
    assert np.std(found - expected) < 0.001


def test_convert_is_named_when_needed_and_a_reload_switches_it(serve):
    streams = {"s": stream_of(), "stereo": stream_of(channels=2, converts=True)}
    server = serve(streams=streams)
    fast, wide = flac(music(900, rate=16000)), vorbis(music(900, 2))
    assert "8000 Hz, got 16000 Hz; `audio.convert: true`" in refusal(server, fast)
    assert "1 channel, got 2; `audio.convert: true`" in refusal(server, wide)
    assert "2 channels, got 1; `audio.convert` only" in refusal(server, fast, stream="stereo")

    reload(server, streams=streams | {"s": stream_of(converts=True)})
    assert "converted to 8000 Hz, mono" in seqd("check", "-c", server.config).stdout
    labelled = {"Content-Type": "audio/pcm;rate=16000"}
    assert re.search("rate=8000 .*rate=16000", refusal(server, bytes(100), labelled))
    assert "too far" in refusal(server, wav_of(bytes(2), rate=1))
    assert "got 0 Hz" in refusal(server, music(9)[:24] + bytes(4) + music(9)[28:])
    found = stored(server, {"fast": fast, "wide": wide})
    assert [len(each) for each in found.values()] == [450, 900]
    files = [path for path in server.data_dir.rglob("*") if "rejected" not in path.parts]
    assert not any(b"convert" in path.read_bytes() for path in files if path.is_file())

    reload(server, streams=streams)
    assert "convert" in refusal(server, fast)


# Limits


def test_vorbis_headers_that_libsndfile_would_refuse_do_not_reach_it(serve):
    """It would leak memory for each."""
    server = serve(stream_of())
    pages = ogg_pages(vorbis(music(900)))

    def edited(page, at, new):
        return with_checksum(page[:at] + new + page[at + len(new) :])

    first, second, *rest = pages
    for page in [
        edited(first, 5, b"\0"),  # not marked as the first
        edited(first, 28 + 7, b"\1"),  # the version
        edited(first, 28 + 11, b"\0"),  # the channels
        edited(first, 28 + 12, bytes(4)),  # the rate
        *(edited(first, 28 + 28, sizes) for sizes in (b"\x85", b"\x89", b"\xe8")),
        edited(first, 28 + 29, b"\0"),  # the framing bit
        with_checksum(first[:26] + b"\2\x1e\0" + first[28:]),  # a second packet
    ]:
        assert "first Vorbis header" in refusal(server, b"".join([page, second, *rest]), OGG)
    numbered = [edited(page, 18, struct.pack("<I", 2**31 - 1 + n)) for n, page in enumerate(pages)]
    assert "first Vorbis header" in refusal(server, b"".join(numbered))
    assert "unknown version" in refusal(server, b"".join([first, edited(second, 4, b"\1"), *rest]))
    last_size_at = 26 + second[26]
    unfinished = edited(second + bytes(255 - second[last_size_at]), last_size_at, b"\xff")
    assert "setup header" in refusal(server, first + edited(unfinished, 5, b"\4"))


def greedy_vorbis():
    """Its setup header has 256 codebooks of four million entries each."""
    fields = [(255, 8)]
    fields += 256 * [(0x564342, 24), (1, 16), (1 << 22, 24), (1, 1), (21, 5), (1 << 22, 23), (0, 4)]
    number = sum(
        value << sum(bits for _, bits in fields[:i]) for i, (value, _) in enumerate(fields)
    )
    comments, setup = b"\3vorbis" + bytes(8) + b"\1", b"\5vorbis" + number.to_bytes(3200, "little")
    first, second, *rest = ogg_pages(vorbis(music(900)))
    sizes = bytes([len(comments), *[255] * (len(setup) // 255), len(setup) % 255])
    second = with_checksum(second[:26] + bytes([len(sizes)]) + sizes + comments + setup)
    return b"".join([first, second, *rest])


def test_small_files_that_would_take_gigabytes_get_a_413(serve, long_silence):
    limits = {"body": "1MiB", "memory": "64MiB"}
    server = serve(stream_of(converts=True), limits=limits)
    small = flac(music(900))
    silence = wav_of(bytes(2 * 8000 * 70))
    for name, (file, limit) in {
        "unstated": (long_silence, "limits.body"),
        "claims 2^35 samples": (small[:21] + b"\xf8" + small[22:], "limits.body"),
        "claims 1 Hz": (wav_of(bytes(500_000), rate=1), "limits.body"),
        "shrinks to little": (piped_flac(bytes(20 * MIB), 640_000), "16 times"),
        "vorbis": (vorbis(silence), "limits.body"),
        "opus": (opus(silence, "--comp 0"), "limits.body"),
        "mp3": (mp3(silence), "limits.body"),
        "codebooks": (greedy_vorbis(), "limits.memory"),
    }.items():
        assert len(file) < MIB
        reply = server.post(file, route("k"))
        assert (reply.status, limit in reply.json["error"]) == (413, True), (name, reply.body)
    assert is_sanitized() or server.memory_bytes() < 64 * MIB
    assert server.post(flac(wav_of(bytes(MIB + 2))), route("k")).status == 413
    assert len(stored(server, {"fits": flac(wav_of(bytes(MIB)))})["fits"]) == MIB // 2


def test_a_file_that_can_never_fit_in_memory_is_not_told_to_retry(serve, long_silence):
    server = serve(stream_of(), limits={"memory": "16MiB"})
    # The samples of the second fit, but not beside their copy in the log's entry.
    for file in long_silence, flac(wav_of(bytes(3 * MIB // 2))):
        reply = server.post(file, route("k"))
        assert (reply.status, "limits.memory" in reply.json["error"]) == (413, True), reply.body
    send(server, "fits", flac(wav_of(bytes(MIB))))
    assert len(samples(*server.drain())) == MIB // 2


# Off the event loops


@pytest.fixture(scope="module")
def slow_file():
    """Eight billion samples in a few MiB. A stream of 8 Hz takes long to shrink them."""
    file = piped_flac(bytes(2 * 32768), options="--lax --blocksize=32768")
    return file + 250_000 * file[file.rindex(b"\xff\xf8") :]


def begin_decoding(server, client, file):
    """Sends the server its first compressed file, and waits for the pool to start."""
    before = threads(server)
    client.send(request(file, path=route("slow")))
    wait_until(lambda: threads(server) > before, "the thread pool")


def test_the_resamplers_openmp_does_not_confine_the_server_to_one_core(serve):
    server = serve(environment={"OMP_PROC_BIND": "true", "OMP_NUM_THREADS": "many"})
    assert os.sched_getaffinity(server.process.pid) == os.sched_getaffinity(0)
    assert "libgomp" not in server.log()


def test_a_config_may_name_the_settings_of_openmp(serve):
    environment = {"OMP_NUM_THREADS": "2", "GOMP_FOLDER": "elsewhere"}
    server = serve(threads="${OMP_NUM_THREADS}", data_dir="${GOMP_FOLDER}", environment=environment)
    assert (server.folder / "elsewhere").is_dir()


@pytest.mark.threaded
def test_other_requests_and_a_reload_go_on_and_a_stop_does_not_wait(serve, slow_file):
    top_level = {"threads": 1, "limits": {"body": "1GiB"}}
    server = serve(stream_of(8, converts=True), **top_level)
    with server.connect_raw() as running, server.connect_raw() as waiting:
        begin_decoding(server, running, slow_file)
        waiting.send(request(flac(music(900)), path=route("waiting")))
        send(server, "quick", music(160, rate=8))
        reload(server, stream_of(8), **top_level)
        server.stop()
        for client in running, waiting:
            reply = client.reply()
            assert (reply.status, reply.json["error"]) == (503, "the server is stopping")
    server.start()
    assert [record["id"] for record in server.drain()] == ["quick"]


@pytest.mark.threaded
def test_a_file_is_dropped_when_its_connection_is_reset(serve, slow_file):
    server = serve(stream_of(8, converts=True), threads=1, limits={"body": "1GiB"})
    with server.connect_raw() as client:
        begin_decoding(server, client, slow_file)
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert list(stored(server, {"next": flac(music(9000))})) == ["next"]


@pytest.mark.threaded
def test_decoding_ends_with_the_request_time(serve, slow_file):
    server = serve(stream_of(8, converts=True), limits={"body": "1GiB", "request_time": "1s"})
    reply = server.post(slow_file, route("k"))
    assert (reply.status, "limits.request_time" in reply.json["error"]) == (503, True)


@pytest.mark.threaded
def test_pipelined_requests_keep_their_order_beside_other_connections(serve):
    server = serve(stream_of(converts=True), threads=3)
    wav = music(30_000, 2, 16000)
    files = [flac(wav), vorbis(wav), opus(wav), mp3(wav), wav]

    def pipeline(key):
        with server.connect_raw() as client:
            for index, file in enumerate(files):
                client.send(request(bytes(2 * index + 2), path=route(key)))
                client.send(request(file[:-1], path=route(key)))
                client.send(request(gzip.compress(file), "Content-Encoding: gzip", path=route(key)))
            client.socket.shutdown(socket.SHUT_WR)
            return [client.reply().status for _ in 3 * files]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(pipeline, "abcdef")) == 6 * [5 * [200, 400, 200]]
    found = server.drain()
    for key in "abcdef":
        lengths = sorted(len(samples(record)) for record in found if record["id"] == key)
        assert lengths == [15_001, 15_002, 15_003, 15_004, 15_005]


def test_a_retry_after_a_kill_is_stored_once_and_a_replay_needs_no_convert(serve):
    server = serve(stream_of(converts=True))
    wav = music(30_000, 2, 44100)
    file, key = flac(wav), {"Idempotency-Key": "1"}
    send(server, "a", file, headers=key)
    send(server, "b", file, headers=key)
    server.kill()
    server.start()
    send(server, "a", file, headers=key)
    server.kill()
    server.configure(stream_of())
    server.start()
    found = stored(server, {})
    assert [record["id"] for record in server.records()] == ["a", "b"]
    assert_close(found["a"], by_sox(wav, "-r 8000 -c 1"), 0.01)


@pytest.mark.systems
def test_with_kafka_the_samples_must_fit_in_a_message(broker, cluster):
    broker.order("create_topics", NewTopic(cluster.topic, 2, config={"max.message.bytes": "50000"}))
    node = cluster.add(stream_of(converts=True))
    reply = node.post(opus(music(80_000), "--bitrate 6"), route("long"))
    assert (reply.status, "max.message.bytes" in reply.json["error"]) == (413, True)
    wav = music(9000, 2)
    for _ in range(2):
        send(node, "k", flac(wav), headers={"Idempotency-Key": "1"})
    (record,) = node.drain()
    assert np.array_equal(samples(record), floats_of(wav).mean(axis=1, keepdims=True))


# Import


def test_import_tells_formats_by_content_and_an_untagged_mp3_by_its_name(folder):
    folder.configure(stream_of())
    wav = music(70_000)
    files = {
        "a.MP3": mp3(wav, ""),
        "b": mp3(wav),
        "c.mp3": ID3V2 + flac(wav),
        "d.ogg.gz": gzip.compress(vorbis(wav)),
        "e.opus": opus(wav),
    }
    folder.load(*[folder.write(name, file) for name, file in files.items()])
    found = {record["id"]: samples(record) for record in folder.records()}
    assert list(found) == list("abcde")
    for each in found.values():
        assert np.std(each - floats_of(wav)) < 0.05
    assert "FLAC files have no fields" in seqd("infer", folder.path / "c.mp3").stderr


def test_import_sets_a_file_aside_whole_though_its_fault_is_at_the_end(folder):
    folder.configure(stream_of())
    long = flac(music(300_000))
    files = {
        "good.flac": long,
        "cut.flac": long[:-1],
        "empty.mp3": b"",
        "text.ogg": b"id,n\n",
        "other.m4a": b"\0\0\0\x1cftypM4A ",
        "fast.flac": flac(music(900, rate=16000)),
    }
    names = [folder.write(name, file) for name, file in files.items()]
    assert re.match("cut.flac: wave: the FLAC file is .*cut short", folder.refuse(*names))
    assert "Set aside 5 " in folder.load("--skip-bad", *names)
    assert [(record["id"], len(samples(record))) for record in folder.records()] == [
        ("good", 300_000)
    ]


def test_convert_makes_a_new_import_only_if_it_converts(folder):
    good = folder.write("good.flac", flac(music(900)))
    fast = folder.write("fast.flac", flac(music(900, rate=16000)))
    for converts, names, expected in [
        (False, [good], ["good"]),
        (True, [good], ["good"]),
        (False, [good, fast], ["good", "good"]),
        (True, [good, fast], ["fast", "good", "good", "good"]),
    ]:
        folder.configure(stream_of(converts=converts))
        folder.load("--skip-bad", *names)
        assert [record["id"] for record in folder.records()] == expected


def test_import_reads_a_file_far_larger_than_its_memory(folder):
    if is_sanitized():
        pytest.skip("the sanitizers use memory of their own")
    folder.configure(stream_of(100, converts=True), limits={"memory": "16MiB"})
    noise = np.random.default_rng(1).integers(-9000, 9000, 48000 * 1000, np.int16)
    name = folder.write("long.flac", flac(wav_of(noise.tobytes(), rate=48000), "-0"))
    assert (folder.path / name).stat().st_size > 80 * MIB
    command = [sys.executable, "-c", MEASURE, SEQD, *COMMAND, name]
    output = subprocess.run(
        command, cwd=folder.path, capture_output=True, timeout=PATIENCE_S
    ).stdout
    status, peak_bytes, _ = map(int, output.splitlines()[-1].split())
    assert (status, peak_bytes < 32 * MIB) == (0, True), peak_bytes
    assert [len(samples(record)) for record in folder.records()] == [100 * 1000]


def test_the_progress_bar_on_a_terminal_is_not_taken_for_a_decoders_complaint(folder):
    """The bar is redrawn from within the decoder, where a piece takes long to fill."""
    folder.configure(stream_of(8, converts=True))
    silent_frame = b"\xff\xe3\x18\xc4".ljust(72, b"\0")  # 576 samples at 8 kHz
    name = folder.write("long.mp3", 100_000 * silent_frame)
    ours, theirs = pty.openpty()
    with open(ours, "rb"), open(theirs, "wb") as terminal:
        command = [SEQD, *COMMAND, name]
        subprocess.run(command, cwd=folder.path, stderr=terminal, check=True, timeout=PATIENCE_S)
    assert [len(samples(record)) for record in folder.records()] == [57_600]


def test_a_signal_interrupts_the_import_of_a_long_file(folder, slow_file):
    folder.configure(stream_of(8, converts=True))
    command = [SEQD, *COMMAND, folder.write("slow.flac", slow_file)]
    with subprocess.Popen(command, cwd=folder.path, stderr=subprocess.PIPE) as process:
        maps = Path(f"/proc/{process.pid}/maps")
        wait_until(lambda: "scratch (deleted)" in maps.read_text(), "the decoding to begin")
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE_S) == -signal.SIGTERM
    assert folder.files() == []
