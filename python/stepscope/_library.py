"""Finds and loads libstepscope."""

import ctypes
import functools
import os

_INSTALLED_NAME = "libstepscope.so.0"


@functools.lru_cache(maxsize=None)
def load() -> ctypes.CDLL:
    """The one that STEPSCOPE_LIBRARY names, else the one that pip put in this package, else the system's."""
    bundled = os.path.join(os.path.dirname(os.path.abspath(__file__)), "lib", _INSTALLED_NAME)
    path = os.environ.get("STEPSCOPE_LIBRARY") or (bundled if os.path.exists(bundled) else _INSTALLED_NAME)
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"cannot load stepscope's library: {error}. Install the package with pip, or set STEPSCOPE_LIBRARY to "
            "the libstepscope.so of a build"
        ) from None
