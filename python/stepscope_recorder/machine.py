"""Facts about this process and its machine, which no trace holds."""

import os
import shlex
import sys
from typing import Dict, Optional

from . import limits

# Settings that change how fast TensorFlow runs. The rest of the environment can hold secrets, and is left alone.
_SETTINGS = ["CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "KMP_AFFINITY", "KMP_BLOCKTIME"]
_SETTINGS += ["TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_XLA_FLAGS", "TF_CPU_ALLOCATOR_USE_BFC"]
_LONGEST_COMMAND = 500


def _processor() -> Optional[str]:
    try:
        with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as lines:
            return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
    except OSError:
        return None


def process_name() -> str:
    return "{}-{}".format(os.uname().nodename.split(".")[0].replace("/", "_"), os.getpid())


def facts() -> Dict[str, str]:
    from tensorflow.python.framework import versions

    system = os.uname()
    found = {
        "command": " ".join(shlex.quote(word) for word in getattr(sys, "argv", []))[:_LONGEST_COMMAND],
        "host": system.nodename,
        "pid": os.getpid(),
        "parent_pid": os.getppid(),
        "python": "{}.{}.{}".format(*sys.version_info[:3]),
        "tensorflow": versions.__version__,
        "system": "{} {}".format(system.sysname, system.machine),
        "processor": _processor(),
        "cores": os.cpu_count(),
        "affinity_cores": len(os.sched_getaffinity(0)),
        "usable_cores": "{:g}".format(limits.cores()),
        "memory_limit_bytes": limits.memory_bytes(),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
    }
    found.update((name, os.environ.get(name)) for name in _SETTINGS)
    return {name: str(value) for name, value in found.items() if value is not None}
