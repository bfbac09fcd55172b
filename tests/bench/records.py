"""Reads seqd's files with none of seqd's code, and without the wait for TensorFlow to load."""

import gzip
import json
import re
import struct
import subprocess

# A record's context entry for seqd_length, up to its varint.
LENGTH = re.compile(rb"\n\x0bseqd_length\x12.\x1a.\n.", re.DOTALL)
# Taking every record apart would last longer than the run.
SAMPLE_EVERY = 100


def take_varint(data, at):
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


def parts(message):
    """The contents of a protobuf message's fields, which must all be of the sized kind."""
    found, at = [], 0
    while at < len(message):
        size, at = take_varint(message, at + 1)
        found.append(message[at : at + size])
        at += size
    return found


def records(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    at = 0
    while at < len(data):
        (size,) = struct.unpack_from("<Q", data, at)
        yield data[at + 12 : at + 12 + size]
        at += size + 16
    if at != len(data):
        raise RuntimeError(f"{path} is cut short")


def steps_with_values(record):
    """For each feature list of a SequenceExample, how many of its steps hold something."""
    _context, lists = parts(record)
    return {
        name.decode(): sum(any(map(len, parts(step))) for step in parts(steps))
        for name, steps in map(parts, parts(lists))
    }


def stated_length(record):
    return take_varint(record, LENGTH.search(record).end())[0]


def count_steps(paths, names):
    """Adds up the lengths that the records state, and checks a sample of them against the lists."""
    total = 0
    for path in paths:
        for number, record in enumerate(records(path)):
            length = stated_length(record)
            total += length
            if number % SAMPLE_EVERY == 0:
                found = steps_with_values(record)
                if found != dict.fromkeys(names, length):
                    raise RuntimeError(f"a record of {length} steps in {path} holds {found}")
    return total


def check_live_replies(replies, names, length):
    """Each must state that length, and a sample of them must have it in every list."""
    for number, record in enumerate(replies):
        if (stated := stated_length(record)) != length:
            raise RuntimeError(f"a live read gave {stated} steps, and not {length}")
        if number % SAMPLE_EVERY == 0:
            found = steps_with_values(record)
            if found != dict.fromkeys(names, length):
                raise RuntimeError(f"a live read of {length} steps holds {found}")


def count_lines(paths):
    """Counts the lines of an archive, and checks that a sample of them hold their key's click."""
    total = 0
    for path in paths:
        with subprocess.Popen(["zstd", "-dcq", path], stdout=subprocess.PIPE) as zstd:
            for line in zstd.stdout:
                if total % SAMPLE_EVERY == 0:
                    found = json.loads(line)
                    if found["key"] != found["event"]["session_id"]:
                        raise RuntimeError(f"{path} has the line {line}")
                total += 1
        if zstd.returncode != 0:
            raise RuntimeError(f"{path} cannot be decompressed")
    return total
