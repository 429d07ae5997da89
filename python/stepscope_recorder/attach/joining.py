"""One attachment, on a thread of its own.

Until the program has TensorFlow, this imports nothing that it may lack. In particular, the thread that first imports
`threading` becomes its main thread.
"""

import os
import sys

from .. import EAGER_MODULES, PACKAGE_FOLDER, SESSION_MODULE, injected, unpatched_start_thread
from ..core import entry_points
from ..sampling import run
from ..storage import manifest, source
from . import patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import List, Optional

    from .calls import Calls

_IMPORT_CHECK_SECONDS = 0.25
_MOST_EDITED_NAMED = 3

_GREEN_THREADS_NOTE = (
    "Calls were not recorded, only Python's lines, because the program has replaced its threads with green ones, as "
    "gevent and eventlet do. `stepscope record` comes in before those."
)

_HAS_GREEN_THREADS = not isinstance(unpatched_start_thread, type(len))

_patches = patches.Patches()
_calls: "Optional[Calls]" = None  # Once the program has TensorFlow. Like the patches, it serves later attachments too.
_hooked_modules: "List[str]" = []


def _obstacle() -> "Optional[str]":
    if getattr(sys.modules.get("stepscope_recorder.sampling.run"), "_is_prepared", False):
        started_under = os.environ.get("STEPSCOPE_RECORDING")
        if started_under:
            return "it is being recorded already, in " + started_under
        return "it has used `with stepscope.record`, whose hooks stay in it. Have it record another such block"
    watch = getattr(getattr(sys.modules.get(SESSION_MODULE), "BaseSession", None), "_stepscope_guard", _calls)
    return None if watch is _calls else "another build of stepscope has joined it, and has not left yet"


def _is_being_imported(module: object) -> bool:
    spec = patches.names_in(module).get("__spec__") if isinstance(module, type(sys)) else None
    return bool(getattr(spec, "_initializing", False))


def _import_what_source_text_needs() -> None:
    """Unless a module of the program's could be taken for one that `re` imports. Lines then have no text."""
    if "re" in sys.modules:
        return
    standard = os.path.dirname(os.__file__)
    names = {name for name in os.listdir(standard) if name.endswith(".py")}
    earlier = sys.path[: sys.path.index(standard)] if standard in sys.path else []
    if not any(os.path.isdir(folder or ".") and names.intersection(os.listdir(folder or ".")) for folder in earlier):
        __import__("re")


def _hook_new_modules() -> bool:
    """False if it must be asked again, because TensorFlow or Keras is still being imported."""
    global _calls, _hooked_modules
    modules = sys.modules.copy()
    wanted = [name for name in modules if name in EAGER_MODULES or entry_points.can_hook_late(name)]
    if _HAS_GREEN_THREADS or SESSION_MODULE not in modules or wanted == _hooked_modules:
        return True
    if any(_is_being_imported(modules.get(name)) for name in ("tensorflow", "keras", "tf_keras", *wanted)):
        return False
    if _calls is None:
        from . import calls

        _calls = calls.Calls(_patches.note)
    _patches.note(_calls.install)
    _hooked_modules = wanted
    return True


def _note_edited_files(process_start: float) -> None:
    """Python has no copy of the text that it runs."""
    own = [path for path in source.files_read() if not path.startswith(PACKAGE_FOLDER) and os.path.isfile(path)]
    edited = [source.short_path(path) for path in own if os.path.getmtime(path) > process_start + 1]
    if edited:
        injected.add_run_note(
            "Source text may not be that of the lines which ran, since these files have changed since the program "
            "began: {}.".format(", ".join(map(ascii, sorted(edited)[:_MOST_EDITED_NAMED])))
        )


def _leave_child() -> None:
    """A forked child is not recorded, since nothing would end its recording."""
    try:
        if _calls:
            _calls.leave_child()
    finally:
        _patches.undo()
        run.withdraw()


def _follow(recording: manifest.Manifest) -> None:
    modules_seen = 0
    while True:
        if modules_seen != len(sys.modules):
            count = len(sys.modules)
            modules_seen = count if _hook_new_modules() else 0
        if _calls and not _calls.is_recording:
            recording.set_flag(manifest.SAW_TENSORFLOW)
            run.note_versions()
            _calls.begin(recording)
        if not injected.attachment_lasts(_IMPORT_CHECK_SECONDS):
            return


def _record(recording: manifest.Manifest, process_start: float) -> None:
    if not injected.join_run(run.path_rules(), _leave_child):
        return
    if _HAS_GREEN_THREADS:
        injected.add_run_note(_GREEN_THREADS_NOTE)
    try:
        try:
            _follow(recording)
        finally:
            if _calls:
                _calls.end()
        _note_edited_files(process_start)
    except Exception as error:
        recording.report_fault(error)


def record(folder: str, process_start: float) -> "Optional[str]":
    """Returns when the attachment is over, or with the reason why there can be none."""
    obstacle = _obstacle()
    if obstacle:
        return obstacle
    try:
        _import_what_source_text_needs()
        source.forget_files()
        _patches.redo()
        _patches.note(run.prepare, with_tensorflow=False)
        run.resume()
        _hook_new_modules()
        _record(manifest.Manifest(folder), process_start)
    finally:
        _patches.undo()
        run.withdraw()
    if _calls:
        _calls.clean_up()
    return None
