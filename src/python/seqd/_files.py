"""Finds the record files that a path stands for."""

import contextlib
import datetime
import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

Path = str | os.PathLike[str]
Paths = Path | Sequence[Path]
Day = str | datetime.date


class Origin:
    """A path or URL. Each process opens it anew, since an object store does not survive a fork."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._system, self.path = url_to_fs(url)
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (self._url,)

    @property
    def system(self) -> AbstractFileSystem:
        if self._process != os.getpid():
            self._system, self._process = url_to_fs(self._url)[0], os.getpid()
        return self._system


@dataclass(frozen=True)
class File:
    origin: Origin
    path: str  # within the origin's file system
    real_path: str  # the same for every link to the file, and every spelling of its path
    size: int | None
    listed: int = 0  # the records that its manifest lists
    is_as_listed: bool = False  # it has the size that its manifest lists


def find_files(paths: Paths, split: str | None, since: Day | None, until: Day | None) -> list[File]:
    """A folder's files are in the order of their names. A file that is named twice comes once."""
    days = _Days(_read_day("since", since), _read_day("until", until))
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    urls = [os.fspath(each) for each in several]
    if "" in urls:
        raise FileNotFoundError('a path is empty; write "." for the working directory')
    files: dict[tuple[AbstractFileSystem, str], File] = {}
    for origin in map(Origin, urls):
        system, path = origin.system, origin.path
        system.invalidate_cache()  # or it may list only the files that an earlier read saw
        for found in _walk(system, _find_root(system, path.rstrip("/") or "/", split), days):
            name = found["name"]
            real_path = os.path.realpath(name) if isinstance(system, LocalFileSystem) else name
            files.setdefault((system, real_path), File(origin, name, real_path, found["size"]))
    if not files:
        place = urls[0] if len(urls) == 1 else f"the {len(urls)} paths given"
        raise FileNotFoundError(f"there are no record files in {place}{days}")
    return list(files.values())


@dataclass(frozen=True)
class _Days:
    since: str | None
    until: str | None

    def __str__(self) -> str:
        return "".join(f" {word} {day}" for word, day in vars(self).items() if day)

    def admit(self, path: str, is_file: bool) -> bool:
        if not (self.since or self.until):
            return True
        # A folder goes by its own name: an output_dir may lie in a dt= folder, as a backup does.
        names = path.split("/") if is_file else [posixpath.basename(path)]
        days = [name.removeprefix("dt=") for name in names if name.startswith("dt=")]
        if not days and is_file:
            raise ValueError(f"{path} is in no dt= folder, so `since` and `until` cannot place it")
        return not days or (self.since or "") <= days[-1] <= (self.until or days[-1])


def _read_day(argument: str, day: Day | None) -> str | None:
    """A datetime is refused, since it would not say whose midnight ends the day."""
    if day is None:
        return None
    with contextlib.suppress(ValueError):
        if datetime.date.fromisoformat(str(day)).isoformat() == str(day):
            return str(day)
    raise ValueError(f'{argument}: expected a day such as "2026-12-25", got {day!r}')


def _find_root(system: AbstractFileSystem, path: str, split: str | None) -> dict[str, Any]:
    if system.isdir(f"{path}/_meta"):
        streams = [each["name"] for each in _list_folder(system, path)]
        if len(streams) > 1:
            names = ", ".join(map(posixpath.basename, streams))
            raise ValueError(f"{path} is an output_dir; name the folder of one stream: {names}")
        path = streams[0] if streams else path
    if split is not None:
        path = f"{path}/{split}"
    if not system.exists(path):
        raise FileNotFoundError(f"there is no file or folder {path}")
    return {**system.info(path), "name": path}


def _list_folder(system: AbstractFileSystem, folder: str) -> list[dict[str, Any]]:
    entries = [
        {**each, "name": each["name"].rstrip("/")} for each in system.ls(folder, detail=True)
    ]
    # An object store may list the folder itself.
    inside = [each for each in entries if each["name"] != folder]
    shown = [each for each in inside if posixpath.basename(each["name"])[0] not in "_."]
    return sorted(shown, key=lambda each: each["name"])


def _walk(
    system: AbstractFileSystem, entry: dict[str, Any], days: _Days
) -> Iterator[dict[str, Any]]:
    path = entry["name"]
    if entry.get("islink"):
        entry = system.info(path)
    if entry["type"] not in ("file", "directory"):
        raise ValueError(f"{path} is neither a regular file nor a folder")
    if not days.admit(path, entry["type"] == "file"):
        return
    if entry["type"] == "file":
        yield entry
    else:
        for inner in _list_folder(system, path):
            yield from _walk(system, inner, days)
