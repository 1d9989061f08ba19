"""How many cores the process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

from app.core.settings import Settings

_CGROUP = Path("/sys/fs/cgroup")
# A container's CPU quota and its period, in each version of Linux's control groups.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def core_count(settings: Settings) -> int:
    """The standard library's count heeds CPU affinity, but not a container's quota."""
    cores = os.process_cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = map(int, " ".join((_CGROUP / n).read_text() for n in names).split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return settings.threads or cores
