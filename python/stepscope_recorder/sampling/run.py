"""Starts and ends the sampler, which is in C, and the exact timing that goes with it."""

import _imp
import atexit
import os
import sys

from .. import injected
from ..out_of_memory import watch
from ..storage import source
from . import status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, List, Tuple

at_exit: "List[Callable[[], None]]" = []  # Called before the run ends, however Python does.
_is_prepared = False


def _version_of(name: str) -> str:
    """A module's own `__getattr__` could import more, so it is not asked."""
    version = getattr(sys.modules.get(name), "__dict__", {}).get("__version__")
    return version if isinstance(version, str) else ""


def note_versions() -> None:
    """Fixes are written for them, and a process that makes no call has no journal to hold them."""
    tensorflow = _version_of("tensorflow.python.framework.versions")
    if tensorflow:
        injected.add_run_versions(tensorflow + " " + _version_of("keras"))


def _finish() -> None:
    watch.release_reserve()
    note_versions()
    for finish in at_exit:
        finish()
    if "re" not in sys.modules:
        _import_from_standard_library("re")  # Source text waits for it.
    watch.note_end(getattr(sys, "last_value", None))


def _import_from_standard_library(name: str) -> None:
    """The program may have a module that is named like one which this needs."""
    path, standard = sys.path, os.path.dirname(os.__file__)
    sys.path = [entry for entry in path if str(entry).startswith(standard)]
    try:
        __import__(name)
    except Exception:
        pass  # Lines then have no text.
    finally:
        sys.path = path


def _leave_python() -> None:
    try:
        _finish()
    finally:
        injected.leave_python()


def resume() -> None:
    injected.prepare(sys.version_info[1], source.describe)
    watch.start()
    atexit.unregister(_leave_python)
    atexit.register(_leave_python)


def withdraw() -> None:
    """Ends a run that was joined. `resume` prepares for the next."""
    atexit.unregister(_leave_python)
    watch.stop()
    injected.withdraw()


def prepare() -> None:
    global _is_prepared
    if _is_prepared:
        return
    _is_prepared = True
    resume()
    injected.prepare_status(status.describe_thread, status.request_trace)
    os.fork = injected.fork_hook(os.fork)
    _imp.create_dynamic = injected.loader_hook(_imp.create_dynamic)
    original_exit = os._exit

    def exit_at_once(status: int) -> None:
        """multiprocessing ends its processes this way, which runs no exit handlers."""
        try:
            _finish()
            injected.end_run()
        finally:
            original_exit(status)

    # Pickle finds a function by these.
    exit_at_once.__module__, exit_at_once.__name__, exit_at_once.__qualname__ = "os", "_exit", "_exit"
    os._exit = exit_at_once  # type: ignore[assignment]


def path_rules() -> "List[Tuple[bytes, bytes]]":
    return [(os.fsencode(prefix), os.fsencode(replacement)) for prefix, replacement in source.path_rules()]


def start(recording: str, is_from_start: bool) -> bool:
    """False if another recording has the run already."""
    prepare()
    is_started = injected.start_run(os.fsencode(recording), path_rules(), is_from_start)
    note_versions()
    return is_started
