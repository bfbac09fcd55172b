"""A topic that a stream reads as its source."""

import json
import uuid
from contextlib import closing

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import NewTopic

from harness.common import PATIENCE_S, SEQD, stream, wait_until
from harness.programs import run


class Topic:
    """`send` gives each partition one session, so that a record shows its messages in order."""

    def __init__(self, broker, partitions=3, name=None, **settings):
        self.broker = broker
        self.name = name or uuid.uuid4().hex[:8]
        self.create(partitions, **settings)

    def create(self, partitions, **settings):
        self.partitions = range(partitions)
        self.broker.order("create_topics", NewTopic(self.name, partitions, config=settings))
        self.wait_for_leaders()

    def wait_for_leaders(self):
        def have_offsets():
            with self.consumer() as consumer:
                try:
                    return [consumer.get_watermark_offsets(each, 1) for each in self.places()]
                except KafkaException:
                    return None

        wait_until(have_offsets, "the partitions to have leaders")
        self.producer = self.new_producer()

    def make_anew(self, partitions):
        self.broker.order("delete_topics", self.name)
        self.create(partitions)

    def consumer(self, group="test"):
        settings = {"bootstrap.servers": self.broker.address, "group.id": group, "log_level": 0}
        return closing(Consumer(settings | {"enable.auto.commit": False, "fetch.wait.max.ms": 10}))

    def new_producer(self, **settings):
        producer = Producer({"bootstrap.servers": self.broker.address, "log_level": 0} | settings)
        producer.list_topics(self.name, PATIENCE_S)
        return producer

    def places(self, offset=0):
        return [TopicPartition(self.name, partition, offset) for partition in self.partitions]

    def produce(self, messages, producer=None):
        """Takes the keyword arguments of each message."""
        producer = self.producer if producer is None else producer
        failures = []
        for message in messages:
            producer.produce(self.name, on_delivery=lambda e, _: failures.append(e), **message)
        assert producer.flush(PATIENCE_S) == 0
        assert not any(failures)

    def send(self, numbers, producer=None, key=None):
        """Each partition gets a message for each number. Their keys differ, unless one is given."""
        messages = (
            {"value": json.dumps({"id": f"p{p}", "n": n}), "key": key or str(n), "partition": p}
            for n in numbers
            for p in self.partitions
        )
        self.produce(messages, producer)

    def each_has(self, numbers):
        return [(f"p{partition}", list(numbers)) for partition in self.partitions]

    def ends(self):
        with self.consumer() as consumer:
            return [consumer.get_watermark_offsets(each, PATIENCE_S)[1] for each in self.places()]

    def first_offsets(self):
        """Of the first message that each partition still has."""
        offsets = []
        for place in self.places():
            with self.consumer() as consumer:
                consumer.assign([place])
                offsets.append(consumer.poll(PATIENCE_S).offset())
        return offsets

    def committed(self):
        with self.consumer("seqd-s") as consumer:
            return [each.offset for each in consumer.committed(self.places(), PATIENCE_S)]

    def delete_before(self, offset):
        self.broker.order("delete_records", *self.places(offset))

    def source(self, **settings):
        return {"brokers": self.broker.address.split(","), "topic": self.name, **settings}

    def stream(self, **settings):
        return stream(source=self.source(), **settings)


def source_of(server):
    streams = server.call("GET", "/v1/status", listener="admin").json["streams"]
    return next(each["source"] for each in streams if each["name"] == "s")


def wait_for_state(server, state):
    """Returns the cause."""
    return wait_until(
        lambda: (source := source_of(server))["state"] == state and source, f"the state {state}"
    )["cause"]


def wait_for_steps(server, count):
    """Until the open sessions hold so many, which unlike a counter outlasts a restart."""
    wait_until(lambda: server.metric("seqd_steps_pending") >= count, f"{count} steps")


def salvage(server):
    return run(SEQD, "salvage", "-c", server.config, cwd=server.folder)
