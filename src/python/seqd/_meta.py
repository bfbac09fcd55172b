"""What seqd publishes beside its records, under `_meta/<stream>`: schemas and manifests."""

import functools
import json
import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from fsspec import AbstractFileSystem
from fsspec.archive import AbstractArchiveFileSystem

from seqd._files import File

_log = logging.getLogger("seqd")

# An object store fetches this many manifests at once.
_MANIFESTS_AT_ONCE = 256


@dataclass(frozen=True)
class Meta:
    system: AbstractFileSystem
    prefix: str  # of the paths in output_dir
    stream: str

    def read_schemas(self) -> dict[str, bytes]:
        """Gives the text of each version by its path."""
        paths = self._list("schemas", r"v\d+\.yaml")
        return {path: self.system.read_bytes(path) for path in paths}

    def add_counts(self, files: list[File]) -> Iterator[File]:
        """Gives those of the files that a manifest lists, with what it says of them."""
        wanted = {self._name_of(file): file for file in files}
        wanted = {name: file for name, file in wanted.items() if not name.startswith("_")}
        for name, records, size in self._read_manifests() if wanted else ():
            if file := wanted.pop(name, None):
                yield replace(file, listed=records, is_as_listed=size == file.size)
            if not wanted:
                return

    def is_served(self, file: File) -> bool:
        """Whether the file holds snapshots."""
        return self._name_of(file).startswith("_served/")

    def _name_of(self, file: File) -> str:
        """As a manifest has it. The file may have been reached through a link from outside."""
        path = file.path if file.path.startswith(self.prefix) else file.real_path
        return path.removeprefix(self.prefix)

    def _read_manifests(self) -> Iterator[tuple[str, int, int]]:
        """The newest come first, since the newest files are asked for most."""
        paths = self._list("manifest", r".*\.jsonl")
        paths.sort(key=lambda path: path.rpartition("-")[2], reverse=True)
        for start in range(0, len(paths), _MANIFESTS_AT_ONCE):
            some = paths[start : start + _MANIFESTS_AT_ONCE]
            whole = [None] * len(some)
            for path, text in zip(some, self.system.cat_ranges(some, whole, whole), strict=True):
                if isinstance(text, Exception):
                    raise text
                try:
                    for line in map(json.loads, text.splitlines()):
                        yield str(line["file"]), int(line["records"]), int(line["bytes"])
                except (ValueError, KeyError, TypeError):
                    _log.warning("the manifest %r is damaged, so files are read without it", path)

    def _list(self, folder: str, pattern: str) -> list[str]:
        path = f"{self.prefix}_meta/{self.stream}/{folder}"
        paths = self.system.ls(path, detail=False) if self.system.isdir(path) else []
        return [each for each in paths if re.fullmatch(pattern, posixpath.basename(each))]


def _prefix_of(system: AbstractFileSystem, folder: str) -> str | None:
    """What the paths in a folder start with. Above a host or a bucket there is no folder."""
    if not folder:
        return "" if isinstance(system, AbstractArchiveFileSystem) else system.root_marker or None
    return None if folder.endswith((":", ":/")) else f"{folder}/"


def make_meta_finder() -> Callable[[AbstractFileSystem, str], Meta | None]:
    """The function takes a stream's folder, its twin under `_incomplete` or `_served`, or a folder
    within those. It asks the file system about each folder only once."""

    @functools.cache
    def find(system: AbstractFileSystem, folder: str) -> Meta | None:
        above, _, name = folder.rpartition("/")
        top, _, parent = above.rpartition("/")
        for root in [above, top] if parent.startswith("_") else [above]:
            prefix = _prefix_of(system, root)
            if name and prefix is not None and system.isdir(f"{prefix}_meta/{name}/schemas"):
                return Meta(system, prefix, name)
        return find(system, above) if above else None

    return find


def find_metas(files: list[File]) -> dict[Meta, list[File]]:
    """Groups the files that have one."""
    find = make_meta_finder()
    groups = defaultdict(list)
    for file in files:
        system = file.origin.system
        folder, real_folder = map(posixpath.dirname, (file.path, file.real_path))
        if meta := find(system, folder) or find(system, real_folder):
            groups[meta].append(file)
    return groups
