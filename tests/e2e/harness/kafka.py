"""Real Kafka brokers, and nodes that share a topic and an output_dir."""

import itertools
import os
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from harness import records
from harness.client import EVENTS, Client
from harness.common import PATIENCE_S, ROOT, SEQD, ndjson, stream, wait_until
from harness.load import CONNECTION_LOST
from harness.programs import free_port, paused, run

# So that a death is noticed soon.
HASTE = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300, "message.timeout.ms": 3000}
KEYS = [f"k{number}" for number in range(30)]
RUN_BROKER = ROOT / "deploy/kafka/run-broker"
LEADERLESS = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError._UNKNOWN_PARTITION,
)


class Broker:
    """One broker or several, which then all hold a replica of every partition."""

    def __init__(self, folder, count=1):
        self.folder = folder
        self.ports = {number: free_port() for number in range(1, count + 1)}
        self.controllers = {number: f"127.0.0.1:{free_port()}" for number in self.ports}
        self.address = ",".join(f"127.0.0.1:{port}" for port in self.ports.values())
        self.processes = {}
        self.environment = {}
        self.properties = {
            "controller.quorum.voters": ",".join(f"{n}@{at}" for n, at in self.controllers.items()),
            "default.replication.factor": count,
            "offsets.topic.replication.factor": count,
            "min.insync.replicas": count // 2 + 1,
            "log.cleaner.backoff.ms": 200,  # so that a compaction need not be waited for long
        }

    def __enter__(self):
        run(RUN_BROKER, "--fetch")
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Starts those that are not running."""
        for number in self.ports.keys() - self.processes.keys():
            self._launch(number)
        self.admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        wait_until(self._all_answer, "the brokers", patience_s=120)

    def _launch(self, number):
        port = self.ports[number]
        properties = {
            "node.id": number,
            "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://{self.controllers[number]}",
            **self.properties,
        }
        command = [RUN_BROKER, str(port), self.folder / str(number)]
        command += [f"{name}={value}" for name, value in properties.items()]
        # The optimising compiler would only take processor time from the tests.
        environment = os.environ | {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
        with (self.folder / "log.txt").open("ab") as log:
            self.processes[number] = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment | self.environment
            )

    def _all_answer(self):
        for process in self.processes.values():
            assert process.poll() is None, (self.folder / "log.txt").read_text()
        try:
            return len(self.admin.list_topics(timeout=0.5).brokers) == len(self.ports)
        except KafkaException:
            return False

    def kill(self, *numbers):
        """Kills these, or all."""
        for number in numbers or list(self.processes):
            process = self.processes.pop(number)
            process.kill()
            process.wait()

    def paused(self):
        return paused(*self.processes.values())

    def set_topic(self, topic, name, value):
        entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self.order("incremental_alter_configs", resource)

    def order(self, method, *items):
        """Calls a method of the admin API, and waits for its results."""
        return [future.result() for future in getattr(self.admin, method)(list(items)).values()]

    def messages(self, topic, partition=0):
        """All of a partition's messages, as pairs of a value and a time in milliseconds."""
        start = TopicPartition(topic, partition, 0)

        # A broker that was paused gives up its partitions for a moment. A consumer that has heard
        # this does not ask again, so each try takes a new one.
        def offsets():
            with self._consumer() as consumer:
                try:
                    return consumer.get_watermark_offsets(start, PATIENCE_S)
                except KafkaException as failure:
                    if failure.args[0].code() not in LEADERLESS:
                        raise
                    return None

        _, count = wait_until(offsets, "the partition to have a leader")
        with self._consumer() as consumer:
            consumer.assign([start])
            messages = consumer.consume(count, PATIENCE_S)
            return [(each.value(), each.timestamp()[1]) for each in messages]

    def _consumer(self):
        settings = {"bootstrap.servers": self.address, "group.id": "test"}
        return closing(Consumer(settings | {"enable.auto.commit": False}))

    def tick_times(self, topic, partition):
        """When each of a partition's messages that lets time pass was made, in seconds."""
        # The version, the tick's size and its type come before the time that passes.
        return [time_ms / 1000 for value, time_ms in self.messages(topic, partition) if value[3]]


class Cluster:
    def __init__(self, broker, serve, output_dir):
        self.serve = serve
        self.output_dir = output_dir
        self.prefix = uuid.uuid4().hex[:8]
        self.topic = f"{self.prefix}-log"
        self.kafka = {
            "brokers": broker.address.split(","),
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


def for_all_keys(number, **fields):
    return [{"id": key, "n": number, **fields} for key in KEYS]


def steps_by_key(node):
    return sorted((record["id"], record["n"]) for record in node.drain())


def each_has(numbers):
    return [(key, numbers) for key in sorted(KEYS)]


def expect_exit(node, *texts):
    process, node.process = node.process, None
    assert process.wait(PATIENCE_S) == 1
    for text in texts:
        assert text in node.log().splitlines()[-1]


def expect_failed_start(node, *texts):
    node.launch()
    expect_exit(node, *texts)


def start_again(node):
    node.start()
    wait_until(node.is_accepting, "the node to reach the broker")


def salvage_and_start(node):
    account = run(SEQD, "salvage", "-c", node.config, cwd=node.folder)
    start_again(node)
    return account


class Senders:
    """Each sends a step of each of its own sessions at a time, and retries at the next node."""

    COUNT, SESSIONS, LENGTH = 4, 24, 15

    def __init__(self, nodes):
        self.nodes = nodes
        self.stopping = threading.Event()
        self.acknowledged = [0] * self.COUNT

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(self.COUNT) as pool:
            threads = [pool.submit(self.run, sender) for sender in range(self.COUNT)]
            try:
                yield self
            finally:
                self.stopping.set()
            for each in threads:
                each.result()

    def session(self, sender, slot, number):
        """Its key, and whether this step ends it. Those in slot 0 last to the end."""
        generation, place = divmod(number + slot, self.LENGTH)
        key = f"{sender}-{slot}-{generation if slot else 0}"
        return key, slot > 0 and place == self.LENGTH - 1

    def run(self, sender):
        turns = itertools.count(sender)
        for number in itertools.takewhile(lambda _: not self.stopping.is_set(), itertools.count()):
            sessions = [self.session(sender, slot, number) for slot in range(self.SESSIONS)]
            body = ndjson({"id": key, "n": number, "_end": ends} for key, ends in sessions)
            deadline = time.monotonic() + 4 * PATIENCE_S
            while not self.post(self.nodes[next(turns) % len(self.nodes)], body):
                assert time.monotonic() < deadline
                time.sleep(0.02)
            self.acknowledged[sender] += 1
            time.sleep(0.01)

    def post(self, node, body):
        with Client(node.ports["http"]) as client:
            client.timeout = 0.5
            try:
                reply = client.call("POST", EVENTS, body, {"Idempotency-Key": "k"})
            except (*CONNECTION_LOST, TimeoutError):
                return False
        assert reply.status in (200, 503), reply.body
        return reply.status == 200

    def wait_for_progress(self):
        goals = [count + 2 * self.LENGTH for count in self.acknowledged]
        wait_until(lambda: all(map(int.__ge__, self.acknowledged, goals)), "the senders", 90)

    def expected(self):
        steps = {}
        for sender, count in enumerate(self.acknowledged):
            for number, slot in itertools.product(range(count), range(self.SESSIONS)):
                steps.setdefault(self.session(sender, slot, number)[0], []).append(number)
        return sorted(steps.items())
