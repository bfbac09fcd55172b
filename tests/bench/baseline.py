"""The same job as a tuned Python server: aiohttp on uvloop, orjson, and protobufs filled in place.

It is given every advantage: it has no log, syncs nothing, checks nothing and does not sort.

    baseline.py PORT FILE
"""

import asyncio
import sys

import orjson
import tensorflow as tf
import uvloop
from aiohttp import web
from workloads import MAX_STEPS

port, path = int(sys.argv[1]), sys.argv[2]
writer = tf.io.TFRecordWriter(path)
sessions = {}
CLICK_LISTS = ("ts", "event", "item_id", "category", "price", "dwell_ms")


def begin(key, names):
    example = tf.train.SequenceExample()
    example.context.feature["session_id"].bytes_list.value.append(key.encode())
    lists = example.feature_lists.feature_list
    session = sessions[key] = (example, *(lists[name].feature for name in names))
    return session


def close(key):
    example, steps, *_ = sessions.pop(key)
    example.context.feature["seqd_length"].int64_list.value.append(len(steps))
    writer.write(example.SerializeToString())


def add_click(event):
    key = event["session_id"]
    session = sessions.get(key)
    if session is None:
        session = begin(key, CLICK_LISTS)
        session[0].context.feature["locale"].bytes_list.value.append(event["locale"].encode())
    _, ts, kind, item, category, price, dwell = session
    ts.add().int64_list.value.append(event["ts"] * 1000)
    kind.add().bytes_list.value.append(event["event"].encode())
    item.add().int64_list.value.append(event["item_id"])
    category.add().bytes_list.value.append(event["category"].encode())
    price.add().float_list.value.append(event["price"])
    dwell.add().int64_list.value.append(event["dwell_ms"])
    if len(ts) == MAX_STEPS:
        close(key)


def add_tensor(event):
    key = event["session_id"]
    _, frames = sessions.get(key) or begin(key, ("frame",))
    frames.add().float_list.value.extend(event["frame"])
    if len(frames) == MAX_STEPS:
        close(key)


async def handle(request):
    if request.path == "/flush":
        for key in list(sessions):
            close(key)
        writer.flush()
        return web.Response()
    lines = (await request.read()).splitlines()
    add = add_tensor if b'"frame"' in lines[0] else add_click
    for line in lines:
        add(orjson.loads(line))
    return web.Response(body=b'{"accepted": %d}' % len(lines))


async def serve():
    # The low-level server, which skips routing and middleware.
    loop = asyncio.get_running_loop()
    server = await loop.create_server(web.Server(handle, access_log=None), "127.0.0.1", port)
    await server.serve_forever()


uvloop.run(serve())
