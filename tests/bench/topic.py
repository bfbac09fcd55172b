"""A backlog of clicks in a Kafka topic, which seqd reads as a stream's source."""

import random
import time
from dataclasses import replace

from confluent_kafka import Producer
from servers import PATIENCE_S, Broker, Seqd
from workloads import CLICK, click

TOPIC = "clicks"
CLICKS_FOR_EACH_SECOND = 500_000


class BrokerOf12(Broker):
    def command(self):
        return [*super().command(), "num.partitions=12"]


def produce(brokers, count):
    rng = random.Random(1)
    templates = [click(rng, "%08d", "%d").rstrip().encode() for _ in range(1000)]
    settings = {"enable.idempotence": True, "queue.buffering.max.messages": 0, "log_level": 0}
    producer = Producer({"bootstrap.servers": brokers} | settings)
    for number in range(count):
        key = rng.randrange(CLICK.sessions)
        value = templates[number % len(templates)] % (key, 1766650000000 + number)
        producer.produce(TOPIC, value, b"s-%08d" % key)
    if producer.flush(PATIENCE_S) > 0:
        raise TimeoutError("gave up waiting for the broker")


def reading(options, _):
    """The time is that of the whole process, from its start to the last flush."""
    count = round(CLICKS_FOR_EACH_SECOND * options.seconds)
    with BrokerOf12(CLICK, options) as broker:
        brokers = f"127.0.0.1:{broker.port}"
        produce(brokers, count)
        stream = CLICK.stream | {"source": {"brokers": [brokers], "topic": TOPIC}}
        started = time.monotonic()
        with Seqd(replace(CLICK, stream=stream), options) as server:
            # Asking more often would take a noticeable part of the server's time.
            while server.metric("seqd_events_accepted_total") < count:
                if time.monotonic() > started + PATIENCE_S:
                    raise TimeoutError(f"gave up waiting for seqd:\n{server.log()}")
                time.sleep(0.05)
            server.flush()
            cpu_s, wall_s = server.cpu_seconds(), time.monotonic() - started
            if (stored := server.stored()) != count:
                raise RuntimeError(f"the topic has {count} events, and seqd wrote {stored}")
    return {"Kafka source seqd": count / cpu_s, "Kafka source seqd wall": count / wall_s}
