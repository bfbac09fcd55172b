"""`seqd.torch.loader`. These run in the Python that tests/torch makes, which has no TensorFlow."""

import itertools
import json
import runpy
import shutil

import numpy as np
import pytest
import torch

import seqd.torch
from harness.common import events, stream
from harness.imports import import_random_stream, run_import, write_reader
from harness.programs import manual_block

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

COUNT = 103


def describe(value):
    """A value with its types, in a form that can be compared."""
    if isinstance(value, dict):
        return {name: describe(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [describe(each) for each in value]
    return type(value), value.dtype, tuple(value.shape), value.tolist()


def batches_of(loader):
    return [context["id"].tolist() for context, _ in loader]


def keys_of(loader):
    return [key for batch in batches_of(loader) for key in batch]


def numbered(folder, keys, compression="none", shards=3):
    output = {"shards": shards, "compression": compression}
    settings = stream(context={"id": "int64"}, output=output)
    return run_import(folder, settings, [each for key in keys for each in events(key, [key] * 2)])


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """The keys up to COUNT, in files of many sizes and each compression."""
    folder = tmp_path_factory.mktemp("uneven")
    numbered(folder, range(70), shards=1)
    numbered(folder, range(70, 71), "gzip")
    numbered(folder, range(71, 90), "zstd")
    return numbered(folder, range(90, COUNT), "gzip")


@pytest.mark.parametrize("seed", range(25))
def test_batches_are_those_of_the_generated_reader(tmp_path, seed):
    path, _ = import_random_stream(tmp_path, seed)
    generated = runpy.run_path(str(write_reader(tmp_path, "--for", "torch")))["dataset"]
    size = seed % 4 + 1
    loader = seqd.torch.loader(path, size, num_workers=int(seed % 8 == 0))
    assert describe(list(loader)) == describe(list(generated(path, size)))


@pytest.mark.parametrize("world_size", [1, 2, 5, 200])
@pytest.mark.parametrize("shuffle", [0, 7])
def test_ranks_share_the_records_equally(uneven, world_size, shuffle):
    loaders = [
        seqd.torch.loader(uneven, 4, shuffle=shuffle, rank=rank, world_size=world_size)
        for rank in range(min(world_size, 5))
    ]
    for epoch in range(3):
        for loader in loaders:
            loader.dataset.set_epoch(epoch)
        shares = [keys_of(loader) for loader in loaders]
        assert {len(share) for share in shares} == {COUNT // world_size}
        assert len(set().union(*shares)) == COUNT // world_size * len(shares)
        assert {len(batches_of(loader)) for loader in loaders} == {len(loaders[0])}


@pytest.mark.parametrize(("workers", "is_persistent"), [(0, False), (3, False), (3, True)])
def test_each_epoch_has_each_record_once_in_a_new_order(uneven, workers, is_persistent):
    def two_epochs(seed):
        options = {"num_workers": workers, "persistent_workers": is_persistent}
        loader = seqd.torch.loader(uneven, 10, shuffle=20, seed=seed, **options)
        assert sorted(map(len, batches_of(loader))) == [3] + [10] * 10
        return keys_of(loader), keys_of(loader)

    first, second = two_epochs(1)
    assert sorted(first) == sorted(second) == list(range(COUNT))
    assert first != second
    assert two_epochs(1) == (first, second) != two_epochs(2)


def test_without_a_seed_pytorchs_own_decides(uneven):
    def order(seed):
        torch.manual_seed(seed)
        return keys_of(seqd.torch.loader(uneven, 10, shuffle=20))

    assert order(1) == order(1) != order(2)


def test_the_buffer_mixes_the_records_of_one_file(tmp_path):
    keys = keys_of(seqd.torch.loader(numbered(tmp_path, range(500), shards=1), 10, shuffle=50))
    in_order = keys_of(seqd.torch.loader(tmp_path / "data/out", 10))
    following = dict(itertools.pairwise(in_order))
    assert sum(following.get(one) == two for one, two in itertools.pairwise(keys)) < 50


def test_a_rank_that_takes_an_extra_pass_keeps_its_share_until_the_next_epoch(uneven):
    options = {"shuffle": 5, "rank": 0, "world_size": 2}
    loader = seqd.torch.loader(uneven, 4, num_workers=2, persistent_workers=True, **options)
    share = set(keys_of(loader))
    assert set(keys_of(loader)) == share
    loader.dataset.set_epoch(1)
    assert set(keys_of(loader)) != share


def run_rank(rank, path, folder):
    address = f"file://{folder}/rendezvous"
    torch.distributed.init_process_group("gloo", address, rank=rank, world_size=2)
    # Rank 1 would find other files, as it may while a server writes. Rank 0's list and seed count.
    mine = path if rank == 0 else folder / "absent"
    options = {"num_workers": 2, "multiprocessing_context": ["fork", "spawn"][rank]}
    loader = seqd.torch.loader(mine, 8, shuffle=16, seed=rank, **options)
    batches = []
    for context, _ in loader:
        torch.distributed.barrier()  # as a training step does
        batches.append(context["id"].tolist())
    with pytest.raises(FileNotFoundError):
        seqd.torch.loader(folder / "absent", 8)
    (folder / f"{rank}.json").write_text(json.dumps(batches))
    torch.distributed.destroy_process_group()


def test_two_ranks_with_two_workers_each(uneven, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(run_rank, (uneven, tmp_path), nprocs=2)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert sorted(map(len, first)) == sorted(map(len, second)) == [3] + [8] * 6
    assert len({key for batch in first + second for key in batch}) == COUNT - 1


def test_counts_come_from_manifests_else_from_a_first_pass(uneven, tmp_path):
    out = shutil.copytree(uneven.parent, tmp_path / "out")
    file = next(out.rglob("*.tfrecord"))
    whole = file.read_bytes()
    file.write_bytes(bytes(len(whole)))
    loader = seqd.torch.loader(out, 1)
    assert len(loader) == COUNT
    with pytest.raises(ValueError, match="offset 0"):
        list(loader)
    file.write_bytes(whole * 2)
    assert len(seqd.torch.loader(out, 1)) == COUNT + 70
    shutil.rmtree(out / "_meta")
    assert len(keys_of(seqd.torch.loader(out / "s", 9))) == COUNT + 70


def test_a_file_that_shrinks_after_it_was_counted_is_an_error(tmp_path):
    (file,) = numbered(tmp_path, range(4), shards=1).rglob("*.tfrecord")
    copy = shutil.copy(file, tmp_path / "copy")
    loader = seqd.torch.loader(copy, 2)
    copy.write_bytes(b"")
    with pytest.raises(ValueError, match="has lost records"):
        list(loader)


def test_columns_and_drop_last(uneven):
    loader = seqd.torch.loader(uneven, 10, columns=["n"], drop_last=True)
    batches = list(loader)
    assert len(batches) == len(loader) == 10
    assert [list(part) for part in batches[-1]] == [["seqd_length"], ["n"]]


def test_many_small_tensors_pass_from_a_worker(tmp_path):
    settings = stream(steps={"n": {"type": "int64", "shape": [-1]}})
    path = run_import(tmp_path, settings, [{"id": n % 100, "n": [n]} for n in range(3000)])
    ((_, steps),) = seqd.torch.loader(path, 100, num_workers=1)
    assert sorted(int(step) for sequence in steps["n"] for step in sequence) == list(range(3000))


@pytest.fixture(scope="module")
def windowed(tmp_path_factory):
    """Ten sessions of three steps from before `window` was set, and fifteen windows of three."""
    folder = tmp_path_factory.mktemp("windowed")
    settings = stream(context={"id": "int64"})
    run_import(folder, settings, [each for key in range(10) for each in events(key, range(3))])
    sent = [each for key in range(10, 25) for each in events(key, range(3))]
    return run_import(folder, settings | {"version": 2, "window": {"steps": 3}}, sent)


def test_a_record_that_is_no_window_is_refused_padded_or_skipped(windowed):
    with pytest.raises(ValueError, match="is not a window of 3 steps"):
        list(seqd.torch.loader(windowed, 4))
    assert sorted(keys_of(seqd.torch.loader(windowed, 4, others="pad"))) == list(range(25))
    options = {"others": "skip", "shuffle": 2, "world_size": 3, "num_workers": 2}
    shares = [keys_of(seqd.torch.loader(windowed, 2, rank=rank, **options)) for rank in range(3)]
    assert np.shape(shares) == (3, 5)
    assert sorted(np.ravel(shares)) == list(range(10, 25))


def test_windows_of_a_new_length_are_not_skipped_in_silence(tmp_path):
    for key, steps in enumerate([3, 2]):
        settings = stream(context={"id": "int64"}, window={"steps": steps})
        path = run_import(tmp_path, settings, events(key, range(6)))
    with pytest.raises(ValueError, match=r"changed from 3 to 2 .* window=2"):
        seqd.torch.loader(path, 4, others="skip")
    assert keys_of(seqd.torch.loader(path, 4, others="skip", window=2)) == [1, 1, 1]
    assert keys_of(seqd.torch.loader(path, 4, others="skip", window=3)) == [0, 0]


def test_context_that_is_missing_is_not_made_up(tmp_path):
    path = run_import(tmp_path, stream(context={"label": "int64"}), events("a", [1]))
    with pytest.raises(ValueError, match="'label': a record lacks it"):
        list(seqd.torch.loader(path.parent / "_incomplete/s", 1))


@pytest.mark.parametrize(
    "options",
    [
        {"rank": 0},
        {"rank": 2, "world_size": 2},
        {"shuffle": -1},
        {"shuffle": True},
        {"others": "keep"},
        {"window": 0},
        {"window": 3},
    ],
)
def test_a_wrong_argument_is_named(uneven, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        seqd.torch.loader(uneven, 4, **options)


def test_the_manuals_example_runs(tmp_path, capsys):
    path = run_import(tmp_path, stream(steps={"item_id": "int64"}), [{"id": "a", "item_id": 1}])
    exec(manual_block("python.md", "import seqd.torch").replace("data/out/clicks", str(path)), {})
    assert capsys.readouterr().out == "tensor([1]) torch.Size([1, 1])\n"
