"""A profiler for TensorFlow programs.

`stepscope.profiler` and `stepscope.timeline` stand in for `tf.profiler` and TensorFlow's `timeline`.
"""

import importlib
import sys
from types import ModuleType

_NEED_TENSORFLOW = ("profiler", "timeline")


class _Package(ModuleType):
    """Imports the stand-ins on first use. Python 3.6 has no `__getattr__` for modules."""

    def __getattr__(self, name: str) -> ModuleType:
        if name not in _NEED_TENSORFLOW:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{__name__}.{name}")


sys.modules[__name__].__class__ = _Package
