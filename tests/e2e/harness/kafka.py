"""A real Kafka broker, and nodes that share a topic and an output_dir."""

import subprocess
import uuid

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from harness import records
from harness.common import PATIENCE_S, ROOT, stream, wait_until
from harness.programs import free_port

# So that a death is noticed soon.
HASTE = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300, "message.timeout.ms": 3000}


class Broker:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None

    def start(self):
        command = [ROOT / "deploy/kafka/run-broker", str(self.port), self.folder]
        with (self.folder / "log.txt").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        self.admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        wait_until(self._answers, "the broker", patience_s=120)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log.txt").read_text()
        try:
            return self.admin.list_topics(timeout=0.5).brokers
        except KafkaException:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def order(self, method, *items):
        """Calls a method of the admin API, and waits for its results."""
        return [future.result() for future in getattr(self.admin, method)(list(items)).values()]

    def message_times(self, topic, partition):
        """When each message that a partition has now was made, in seconds."""
        consumer = Consumer(
            {"bootstrap.servers": self.address, "group.id": "test", "enable.auto.commit": False}
        )
        try:
            start = TopicPartition(topic, partition, 0)
            _, count = consumer.get_watermark_offsets(start, PATIENCE_S)
            consumer.assign([start])
            return [each.timestamp()[1] / 1000 for each in consumer.consume(count, PATIENCE_S)]
        finally:
            consumer.close()


class Cluster:
    def __init__(self, broker, serve, output_dir):
        self.serve = serve
        self.output_dir = output_dir
        self.prefix = uuid.uuid4().hex[:8]
        self.topic = f"{self.prefix}-log"
        self.kafka = {
            "brokers": [broker.address],
            "topic_prefix": self.prefix,
            "partitions": 6,
            "options": HASTE,
        }

    def top_level(self):
        return {"kafka": self.kafka, "output_dir": str(self.output_dir)}

    def add(self, settings=None, **top_level):
        node = self.serve(settings or stream(), **self.top_level(), **top_level)
        wait_until(node.is_accepting, "the node to reach the broker")
        return node

    def wait_until_shared(self, *nodes):
        """Each partition has one owner, and each node has its share."""

        def is_shared():
            shares = [owned_by(node) for node in nodes]
            everything = sorted(partition for share in shares for partition in share)
            is_fair = min(map(len, shares)) == self.kafka["partitions"] // len(nodes)
            return is_fair and everything == list(range(self.kafka["partitions"]))

        wait_until(is_shared, "the partitions to be shared out")

    def files(self):
        return records.files(self.output_dir / "s")


def partitions_of(node):
    return node.call("GET", "/v1/status", listener="admin").json["kafka"]["partitions"]


def owned_by(node):
    return [index for index, each in enumerate(partitions_of(node)) if each["state"] == "owned"]
