"""A wall clock that a test sets, and the markers of the days that it lets pass."""

import datetime
import json
import time

from harness.disks import preload


class Clock:
    """Controls clock.c, in the servers that are given its environment. It starts at noon."""

    def __init__(self, folder, day="2030-06-01"):
        self._link = folder / "shift"
        self.environment = preload("clock", folder) | {"CLOCK_SHIFT": str(self._link)}
        self.set(day)

    def set(self, day, time_of_day="12:00:00"):
        moment = datetime.datetime.fromisoformat(f"{day}T{time_of_day}+00:00")
        new = self._link.with_name("shift.new")
        new.symlink_to(str(round(moment.timestamp() - time.time())))
        new.replace(self._link)


def markers(output_dir, stream="s"):
    """Gives `{day: {node: marker}}`."""
    found = {}
    for path in sorted(output_dir.glob(f"_meta/{stream}/done/dt=*/*.json")):
        found.setdefault(path.parent.name[3:], {})[path.stem] = json.loads(path.read_text())
    return found
