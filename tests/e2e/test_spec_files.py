"""Which files the generated readers read: folders, lists, splits and days."""

import datetime

import pytest

from harness import records
from harness.common import events, ndjson, seqd, stream
from harness.readers import add, batch, publish, reader_of, restart

pytestmark = pytest.mark.parametrize("target", ["tf", "torch"])


def test_splits_and_mixed_compression(serve, target):
    split = {"train": 50, "eval": 50}
    server = publish(serve, stream(), [{"id": n, "n": n} for n in range(20)], split=split)
    restart(server, stream(output={"split": split, "compression": "gzip"}))
    add(server, [{"id": n, "n": n} for n in range(20, 40)])
    assert {path.suffix for path in server.files()} == {".tfrecord", ".gz"}
    reader = reader_of(server, target)
    assert sorted(batch(reader, server.output_dir)["n"]) == [[n] for n in range(40)]
    for name in split:
        stored = [
            record
            for path in records.files(server.output_dir / "s" / name)
            for record in records.read([path])
        ]
        found = batch(reader, server.output_dir / "s", split=name)
        assert sorted(found["seqd_session"]) == sorted(each["seqd_session"] for each in stored)


def test_zstd_and_no_files_are_named(serve, target):
    server = publish(serve, stream(), events("a", [1]), compression="zstd")
    reader = reader_of(server, target)
    with pytest.raises(ValueError, match=r"\.tfrecord\.zst: .* cannot read zstd"):
        batch(reader, server.output_dir)
    with pytest.raises(FileNotFoundError, match=r"no record files under .*/s/test"):
        batch(reader, server.output_dir, split="test")


@pytest.fixture
def days(server):
    """A file for each day from 24 to 27 December, whose one step is that day's number."""
    for day in range(24, 28):
        flags = ["-c", server.config, "--stream", "s", "--date", f"2026-12-{day}", "-"]
        done = seqd("import", *flags, input=ndjson(events(day, [day])).decode(), cwd=server.folder)
        assert done.returncode == 0, done.stderr
    return server


def days_read(reader, folder, **options):
    return [day for (day,) in batch(reader, folder, **options)["n"]]


def test_since_and_until_include_both_days(days, target):
    reader, folder = reader_of(days, target), days.output_dir
    assert days_read(reader, folder, since="2026-12-25", until="2026-12-26") == [25, 26]
    assert days_read(reader, folder, since=datetime.date(2026, 12, 26)) == [26, 27]
    assert days_read(reader, folder / "s", until="2026-12-24") == [24]
    with pytest.raises(FileNotFoundError, match="no record files with since=2026-12-28"):
        reader.files(folder, since="2026-12-28")


def test_a_list_of_files_and_folders_is_read_in_its_order(days, target):
    reader = reader_of(days, target)
    first, second, _, last = days.files()
    assert days_read(reader, [last, str(first), second.parent]) == [27, 24, 25]
    assert days_read(reader, [last, days.output_dir]) == [27, 24, 25, 26]
    assert days_read(reader, (last, first), until="2026-12-26") == [24]
    with pytest.raises(FileNotFoundError, match=r"no record files under .*/gone"):
        reader.files([first, days.folder / "gone"])
    with pytest.raises(FileNotFoundError, match="no record files under an empty list"):
        reader.files([])


def test_a_malformed_day_is_named(days, target):
    reader = reader_of(days, target)
    noon = datetime.datetime(2026, 12, 25, 12)
    for day in ["2026-12-32", "2026-12-5", "20261225", "25/12/2026", "", 20261225, noon]:
        for name in ["since", "until"]:
            with pytest.raises(ValueError, match=f'{name}: expected a day such as "2026-12-25"'):
                reader.files(days.output_dir, **{name: day})


def test_only_a_files_own_day_counts_and_it_must_have_one(days, target, tmp_path):
    reader = reader_of(days, target)
    first, second, *_ = days.files()
    loose = first.rename(tmp_path / "dt=2026-12-24")
    assert days_read(reader, [loose, second]) == [24, 25]
    with pytest.raises(ValueError, match=r"dt=2026-12-24: `since` and `until` need a dt= folder"):
        reader.files([loose, second], since="2026-12-01")
    second.parent.rename(second.parent.with_name("dt=latest"))
    with pytest.raises(ValueError, match=r"dt=latest/.*: its dt= folder: expected a day"):
        reader.files(days.output_dir, until="2026-12-31")


def test_zstd_files_of_other_days_are_no_obstacle(days, target):
    days.files()[0].with_name("old.tfrecord.zst").touch()
    assert days_read(reader_of(days, target), days.output_dir, since="2026-12-27") == [27]
