"""Many events, sent and checked quickly. Each has a number `n` of its own, so the output is right
if it holds just the numbers that were acknowledged."""

import http.client
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

from harness.common import PATIENCE_S, stream, wait_until

KIB = 1 << 10
MIB = 1 << 20
CONNECTION_LOST = (ConnectionError, http.client.HTTPException)


def padded_stream(**settings):
    return stream(steps={"n": "int64", "pad": {"type": "string", "default": ""}}, **settings)


def body(numbers, key=None, pad=0, end=False):
    """NDJSON for `padded_stream()`. Without `key(n)`, each event has a session to itself."""
    rest = (b',"pad":"%s"' % (b"x" * pad) if pad else b"") + (b',"_end":true' if end else b"")
    line = b'{"id":%d,"n":%d' + rest + b"}\n"
    return b"".join([line % (key(n) if key else n, n) for n in numbers])


def batches(numbers, size):
    return [numbers[at : at + size] for at in range(0, len(numbers), size)]


def post_until_heard(server, data, headers=None):
    """A connection that a crowded server turns away may be reset before the 503 is read."""

    def attempt():
        assert server.is_running(), server.log()
        try:
            return server.post(data, headers=headers)
        except CONNECTION_LOST:
            return None

    return wait_until(attempt, "a reply")


def insist(server, data):
    """Posts as a good sender does: again, for as long as the answer is 503."""
    deadline = time.monotonic() + PATIENCE_S
    while (reply := post_until_heard(server, data)).status == 503:
        assert time.monotonic() < deadline, reply.body
        time.sleep(0.02)
    assert reply.status == 200, reply.body
    assert reply.json["rejected"] == 0, reply.body


def pump(server, numbers, batch_size, senders=2, **shape):
    """Has all the numbers acknowledged. `shape` is for body()."""
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(lambda b: insist(server, body(b, **shape)), batches(numbers, batch_size)))


def assert_refusal(reply):
    assert reply.status == 503, reply.body
    assert int(reply.headers["Retry-After"]) > 0
    assert reply.json["error"]


def numbers_in(paths):
    features = {"n": tf.io.VarLenFeature(tf.int64)}
    dataset = tf.data.TFRecordDataset(tf.constant([str(path) for path in paths], tf.string))
    found = [
        tf.io.parse_sequence_example(batch, sequence_features=features)[1]["n"].values.numpy()
        for batch in dataset.batch(16384)
    ]
    return np.concatenate([np.empty(0, np.int64), *found])


def assert_each_once(paths, numbers):
    np.testing.assert_array_equal(np.sort(numbers_in(paths)), np.sort(np.array(numbers)))


def assert_drains_to(server, numbers):
    server.flush(close_all=True)
    assert_each_once(server.files(), numbers)


def folder_bytes(folder):
    """Of a folder whose files may come and go meanwhile."""
    while True:
        try:
            return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        except FileNotFoundError:
            continue
