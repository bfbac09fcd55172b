"""Many streams: the CPU that it takes to accept, close and publish the same sessions in each.

Most of it is the kernel's, for making and syncing files. On ext4 without a journal that cost grows
with the files deleted in the last minutes, so a round that closely follows another overstates the
smaller run most. A `--folder` on tmpfs shows how seqd's own work grows."""

import random
import resource

from clients import connect, http_request, read_reply
from records import count_steps
from servers import Seqd
from workloads import CLICK, MAX_STEPS, click

FEW, MANY = 200, 2000
DEFAULT_SHARDS = 4
# seqd counts two open files for each shard, and gives the shards a quarter of the limit.
LIMIT_FOR_EACH_SHARD = 2 * 4
# The first session is cut, so every stream has a file open while the later ones get their events.
SESSION_STEPS = [MAX_STEPS + 1, *[5] * 7]


class SeqdWithStreams(Seqd):
    def __init__(self, count, shards, options):
        super().__init__(CLICK, options)
        self.streams = [f"s{number:04d}" for number in range(count)]
        self.shards = shards

    def further_settings(self):
        stream = CLICK.stream | {"output": {"shards": self.shards}}
        return {"streams": dict.fromkeys(self.streams, stream)}

    def post_to_each(self, body):
        with connect(self.port) as connection:
            for stream in self.streams:
                self.path = f"/v1/streams/{stream}/events"
                connection.sendall(http_request(self, body))
                read_reply(connection)

    def check_each_holds(self, events):
        for stream in self.streams:
            stored = count_steps(self.folder.glob(f"data/out/{stream}/*/*"), CLICK.stream["steps"])
            if stored != events:
                raise RuntimeError(f"{stream} acknowledged {events} events, and wrote {stored}")


def shards_allowed():
    """The default, or as many as the hard limit on open files allows for the larger run."""
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    least = MANY * LIMIT_FOR_EACH_SHARD
    if limit < least:
        raise RuntimeError(f"{MANY} streams need `ulimit -Hn` to be {least}, and it is {limit}")
    return min(DEFAULT_SHARDS, limit // least)


def cpu_seconds(server):
    """From the first request to the end of a flush that closes all sessions."""
    rng = random.Random(1)
    events = [
        click(rng, f"{key:08d}", 1766650000000 + step)
        for key, steps in enumerate(SESSION_STEPS)
        for step in range(steps)
    ]
    before = server.cpu_seconds()
    server.post_to_each("".join(events).encode())
    server.flush()
    cpu_s = server.cpu_seconds() - before
    server.kill()
    server.check_each_holds(len(events))
    return cpu_s


def measure(options, _):
    shards = shards_allowed()
    # The first run's files stay until the second has ended. For each new file, ext4 without a
    # journal steps over all the inodes that were freed a moment ago.
    with SeqdWithStreams(FEW, shards, options) as few:
        few_s = cpu_seconds(few)
        with SeqdWithStreams(MANY, shards, options) as many:
            many_s = cpu_seconds(many)
    return {
        "streams shards": shards,
        "streams few cpu": few_s,
        "streams many cpu": many_s,
    }
