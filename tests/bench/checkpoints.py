"""When a server writes its checkpoints. inotify tells that at no cost to the server, whereas asking
for its metrics often enough would be a load of its own."""

import ctypes
import math
import os
import struct
import time

IN_MOVED_FROM, IN_CREATE = 0x40, 0x100
EVENT_HEAD = struct.Struct("iIII")


class CheckpointWatch:
    """A checkpoint lasts from when its temporary file is made until that is renamed."""

    def __init__(self, data_dir):
        libc = ctypes.CDLL(None, use_errno=True)
        self.descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if libc.inotify_add_watch(self.descriptor, bytes(data_dir), IN_CREATE | IN_MOVED_FROM) < 0:
            raise OSError(ctypes.get_errno(), f"cannot watch {data_dir}")
        self.spans = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.descriptor)

    def fileno(self):
        return self.descriptor

    def poll(self):
        """Notes the time of the events that are waiting. There must be one."""
        events, now, at = os.read(self.descriptor, 65536), time.monotonic(), 0
        while at < len(events):
            _, mask, _, size = EVENT_HEAD.unpack_from(events, at)
            at += EVENT_HEAD.size + size
            if events[at - size : at].rstrip(b"\0") != b"checkpoint.new":
                continue
            if mask & IN_CREATE:
                self.spans.append((now, math.inf))
            else:
                began = self.spans.pop()[0] if self.spans else -math.inf
                self.spans.append((began, now))
