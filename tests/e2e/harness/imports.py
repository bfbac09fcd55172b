"""Output made by `seqd import`, which is quicker than a server, and random streams."""

import base64
import json
import math
import random

from harness.common import ndjson, seqd

TYPES = ["int64", "float", "string", "bytes", "timestamp"]
SHAPES = [[], [], [], [1], [3], [2, 2], [2, 1, 3], [-1], [-1], [-1, 2]]
_VALUES = {
    "int64": lambda dice: dice.choice([0, -1, 300, -(2**63), 2**63 - 1, dice.getrandbits(40)]),
    "float": lambda dice: dice.choice([0, -0.5, 3e38, 1e-40, dice.random()]),
    "string": lambda dice: dice.choice(["", "null", "true", "007", "é \n", "x" * 200]),
    "bytes": lambda dice: base64.b64encode(dice.randbytes(dice.randrange(5)) + b"\0").decode(),
    "timestamp": lambda dice: dice.choice([1766650000123, "2001-02-03T04:05:06.789012+01:00"]),
}


def run_import(folder, settings, events):
    """Adds to the stream `s`, and returns its folder of records. `settings` may be YAML."""
    folder.mkdir(exist_ok=True)
    text = settings if isinstance(settings, str) else json.dumps(settings)
    (folder / "seqd.yaml").write_text(f"data_dir: data\nstreams:\n  s: {text}\n")
    (folder / "events.ndjson").write_bytes(ndjson(events))
    done = seqd("import", "-c", "seqd.yaml", "--stream", "s", "events.ndjson", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "data/out/s"


def write_reader(folder, *flags):
    """Writes the generated reader of the stream that was last imported, and returns its path."""
    done = seqd("spec", "-c", "seqd.yaml", "--stream", "s", "--dual", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    (folder / "reader.py").write_text(done.stdout)
    return folder / "reader.py"


def _random_value(dice, feature):
    sizes = [dice.randrange(4) if size == -1 else size for size in feature["shape"]]

    def nest(sizes):
        if not sizes:
            return _VALUES[feature["type"]](dice)
        return [nest(sizes[1:]) for _ in range(sizes[0])]

    return nest(sizes)


def _random_feature(dice, name, has_default):
    feature = {"type": dice.choice(TYPES), "shape": dice.choice(SHAPES)}
    is_fixed = math.prod(feature["shape"]) > 0
    if is_fixed and feature["shape"] and dice.random() < 0.3:
        feature["dims"] = [f"{name}_size{axis}" for axis in range(len(feature["shape"]))]
    if has_default:
        is_repeated = is_fixed and dice.random() < 0.5
        feature["default"] = _random_value(
            dice, feature | {"shape": []} if is_repeated else feature
        )
    return feature


def _next_version(dice, settings):
    """Features are added and removed, and defaults changed and dropped."""
    settings = json.loads(json.dumps(settings))
    version = settings["version"] = settings["version"] + 1
    for section in ("context", "steps"):
        features = settings[section]
        for name, feature in list(features.items()):
            change = dice.random()
            if change < 0.2 and name != "id":
                del features[name]
            elif change < 0.4:
                feature.pop("default", None)
            elif change < 0.6 and name != "id":
                feature["default"] = _random_value(dice, feature)
        for number in range(dice.randint(1, 4)):
            name = f"{section[0]}{version}_{number}"
            features[name] = _random_feature(dice, name, version > 1 or dice.random() < 0.5)
    settings["output"] = {
        "shards": dice.randint(1, 2),
        "record": dice.choice(["sequence", "sequence", "flat"]),
        "compression": dice.choice(["none", "gzip"]),
    }
    return settings


def _random_fields(dice, features):
    """A feature that has a default may be left out, but never all of them."""
    names = [name for name in features if name != "id"]
    kept = [name for name in names if "default" not in features[name] or dice.random() < 0.7]
    return {name: _random_value(dice, features[name]) for name in kept or names[:1]}


def import_random_stream(folder, seed):
    """Imports a few sessions in a few versions. Returns the folder and the last settings."""
    dice = random.Random(seed)
    key = dice.choice(["string", "int64"])
    settings = {"version": 0, "session_key": "id", "context": {"id": {"type": key}}, "steps": {}}
    for version in range(dice.randint(1, 3)):
        settings = _next_version(dice, settings)
        events = []
        for session in range(dice.randint(1, 4)):
            head = {"id": 100 * version + session}
            events.append(head | _random_fields(dice, settings["context"]))
            events += [
                head | _random_fields(dice, settings["steps"]) for _ in range(session * 2 + 1)
            ]
        path = run_import(folder, settings, events)
    return path, settings
