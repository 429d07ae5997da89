"""Every change that `tune` can try. Each is loaded only if it is needed, since `apply` must cost next to nothing."""

import importlib

from ..change import Change

# Those at one place are made in this order.
NAMES = (
    "parallel-map",
    "cache",
    "file-cache",
    "batch-first",
    "prefetch",
    "loader-workers",
    "direct-call",
    "threads",
    "allocator",
    "onednn",
    "grappler",
    "xla",
)


def load(name: str) -> Change:
    change: Change = importlib.import_module("." + name.replace("-", "_"), __name__).CHANGE
    return change
