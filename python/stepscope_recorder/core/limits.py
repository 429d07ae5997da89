"""The limits on cores and memory that really apply to this process.

src/record/limits.c must find the same cores and memory. tests/record/test_parity.py checks that.
"""

import os
import resource
from typing import Iterator, List, Optional

# malloc reserves address space in pieces of 64 MB, and twice that for a moment.
_RESERVED_BYTES = 128 << 20
_LONGEST_FILE = 1 << 16


def _text(folder: str, name: str) -> str:
    """Each trace reads several files, and `open` would take most of that time."""
    try:
        file = os.open(folder + "/" + name, os.O_RDONLY)
        try:
            return os.fsdecode(os.read(file, _LONGEST_FILE))
        finally:
            os.close(file)
    except OSError:
        return ""


def _words(folder: str, name: str) -> List[str]:
    return _text(folder, name).split()


def _groups(controller: str, root: str) -> Iterator[str]:
    """The process's control group and each above it, in version 1 or 2. In a container, only the top one exists."""
    for entry in _words(root, "proc/self/cgroup"):
        controllers, _, path = entry.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            parts = [part for part in path.split("/") if part]
            for depth in range(len(parts) + 1):
                yield os.path.join(root, "sys/fs/cgroup", controllers and controller, *parts[:depth])


def _numbers(words: List[str]) -> List[int]:
    """Leaves out "max" and -1, which mean that there is no limit."""
    return [int(word) for word in words if word.isdigit()]


def cores(root: str = "/") -> float:
    allowed = float(len(os.sched_getaffinity(0)))
    for group in _groups("cpu", root):
        words = _words(group, "cpu.max") or _words(group, "cpu.cfs_quota_us") + _words(group, "cpu.cfs_period_us")
        quota = _numbers(words)
        if len(quota) == 2 and quota[1] > 0:
            allowed = min(allowed, quota[0] / quota[1])
    return allowed


def memory_bytes(root: str = "/") -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _groups("memory", root):
        limits += _numbers(_words(group, "memory.max") + _words(group, "memory.limit_in_bytes"))
    return min(limits)


def _amount(text: str, label: str) -> Optional[int]:
    """In a file such as /proc/meminfo: the number on the line that begins with `label`."""
    words = ("\n" + text).partition("\n" + label)[2].split(None, 1)
    return int(words[0]) if words and words[0].isdigit() else None


def _free_in_groups(root: str) -> Iterator[int]:
    for group in _groups("memory", root):
        limit = _numbers(_words(group, "memory.max") or _words(group, "memory.limit_in_bytes"))
        used = limit and _numbers(_words(group, "memory.current") or _words(group, "memory.usage_in_bytes"))
        if used:
            details = _text(group, "memory.stat")
            prefix = "total_" if "total_inactive_file" in details else ""
            reclaimable = sum(_amount(details, prefix + name) or 0 for name in ("inactive_file ", "active_file "))
            yield limit[0] - used[0] + reclaimable


def spare_memory_bytes(root: str = "/") -> float:
    """What would still be free, under the tightest limit, if the process rose to its highest peak again."""
    status = _text(root, "proc/self/status")

    def own_bytes(label: str) -> int:
        return (_amount(status, label) or 0) * 1024

    available_kib = _amount(_text(root, "proc/meminfo"), "MemAvailable:")
    free = [float("inf") if available_kib is None else available_kib * 1024, *_free_in_groups(root)]
    for which, label in ((resource.RLIMIT_AS, "VmSize:"), (resource.RLIMIT_DATA, "VmData:")):
        most = resource.getrlimit(which)[0]
        if most != resource.RLIM_INFINITY:
            free.append(most - own_bytes(label) - _RESERVED_BYTES)
    return min(free) - (own_bytes("VmHWM:") - own_bytes("VmRSS:"))
