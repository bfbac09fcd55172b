"""Audio files as real encoders write them, and samples as real decoders read them."""

import io
import shutil
import subprocess
import tempfile
import warnings
import wave
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

from harness.common import PATIENCE_S


def convert(command, content, source="wav", target="wav"):
    """Runs a command with the words IN and OUT, or pipes where it has none, for its output."""
    program = command.split()[0]
    if not shutil.which(program):
        pytest.skip(f"{program} is absent")
    with tempfile.TemporaryDirectory() as folder:
        paths = {"IN": Path(folder, f"in.{source}"), "OUT": Path(folder, f"out.{target}")}
        paths["IN"].write_bytes(content)
        words = [paths.get(word, word) for word in command.split()]
        result = subprocess.run(words, input=content, capture_output=True, timeout=PATIENCE_S)
        assert result.returncode == 0, result.stderr
        return paths["OUT"].read_bytes() if "OUT" in command else result.stdout


def flac(wav, options=""):
    return convert(f"flac {options} -o OUT IN", wav)


def piped_flac(pcm, rate=8000, options=""):
    """It states neither its length nor its MD5."""
    raw = "--force-raw-format --endian=little --sign=signed --channels=1 --bps=16"
    return convert(f"flac {raw} --sample-rate={rate} {options} -c -", pcm)


def vorbis(wav):
    return convert("sox -R IN OUT", wav, target="ogg")


def opus(wav, options=""):
    return convert(f"opusenc --serial 1 {options} IN OUT", wav)


def mp3(wav, options="--id3v2-only --tt title"):
    return convert(f"lame -V 2 {options} IN OUT", wav)


def wav_of(pcm, channels=1, rate=8000):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, 2, rate, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file.getvalue()


def music(frames, channels=1, rate=8000):
    """A WAV file of two tones and a little noise, which differ between its channels."""
    seconds = np.arange(frames)[:, None] / rate
    pitches = 220 * (1 + np.arange(channels))
    tones = np.sin(2 * np.pi * pitches * seconds) + np.sin(2 * np.pi * 5.3 * pitches * seconds)
    noise = np.random.default_rng(frames).normal(0, 200, tones.shape)
    return wav_of((8000 * tones + noise).astype("<i2").tobytes(), channels, rate)


def floats_of(wav):
    """A row of samples for each frame."""
    with warnings.catch_warnings(action="ignore"):
        _, data = wavfile.read(io.BytesIO(wav))
    if data.dtype.kind == "u":
        data = (data - 128.0) / 128
    elif data.dtype.kind == "i":
        data = data / 2.0 ** (8 * data.itemsize - 1)
    return data.astype(np.float32).reshape(len(data), -1)


def by_sox(content, options="", source="wav"):
    return floats_of(convert(f"sox -D IN -e float -b 32 {options} OUT", content, source))


def ogg_pages(file):
    pages = []
    while file:
        size = 27 + file[26] + sum(file[27 : 27 + file[26]])
        pages.append(file[:size])
        file = file[size:]
    return pages


def with_checksum(page):
    """An Ogg page that has been edited, made valid again."""
    crc = 0
    for byte in page[:22] + bytes(4) + page[26:]:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
    return page[:22] + crc.to_bytes(4, "little") + page[26:]
