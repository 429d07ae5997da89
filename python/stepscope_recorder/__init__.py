"""The part of stepscope that runs inside the recorded program. It has no public interface.

Every Python process below `stepscope record` loads this file, so it only starts the sampler, and waits for TensorFlow
to be imported. Until then, nothing is imported that a module of the program's could be named as.
"""

import _thread
import atexit
import os
import sys
import time

from .storage import manifest

# Taken before gevent or eventlet can swap them for ones that would block the program.
unpatched_start_thread, unpatched_sleep = _thread.start_new_thread, time.sleep

PACKAGE_FOLDER = os.path.dirname(os.path.abspath(__file__))
_IS_ATTACHED = __name__ != "stepscope_recorder"
try:
    # What the script's name is relative to, wherever the program goes next. `getcwd` allocates without the
    # interpreter's lock, which crashes if another thread stops tracemalloc meanwhile.
    START_FOLDER = os.readlink("/proc/self/cwd") if _IS_ATTACHED else os.getcwd()
except OSError:
    START_FOLDER = os.sep

TYPE_CHECKING = False  # Importing typing would slow each start-up, and could take the name of a program's own module.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable, Optional

SESSION_MODULE = "tensorflow.python.client.session"
EAGER_MODULES = (
    "tensorflow.python.eager.polymorphic_function.polymorphic_function",
    "tensorflow.python.eager.def_function",
    "tensorflow.python.eager.backprop",
    "tensorflow.python.data.ops.iterator_ops",
    "tensorflow.python.data.ops.dataset_ops",
    "tensorflow.python.autograph.pyct.loader",
    "tensorflow.python.autograph.pyct.compiler",
    "tensorflow.python.profiler.profiler_v2",
    "tensorflow.python.autograph.pyct.origin_info",
    "keras.src.backend.tensorflow.layer",
    "keras.engine.topology",
    *(
        package + ".engine." + name
        for package in ("tensorflow.python.keras", "keras", "keras.src", "tf_keras.src")
        for name in ("base_layer", "base_layer_v1")
    ),
)


def is_tensorflow_2() -> bool:
    """2.2 or later, whose profiler differs from 1.14's. It can be asked while TensorFlow is being imported."""
    return "tensorflow.python.pywrap_tfe" in sys.modules


class _PatchingLoader:
    """Lets the usual loader do the work, and then patches the module."""

    def __init__(self, loader: "Any", name: str, recording: manifest.Manifest) -> None:
        self._loader, self._name, self._recording = loader, name, recording

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        from . import injected
        from .core import entry_points

        assert module.__spec__ is not None
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        outer = injected.enter(entry_points.RECORDER)
        try:
            if self._name in (SESSION_MODULE, *EAGER_MODULES) and "tensorflow.python.framework.ops" in sys.modules:
                self._recording.set_flag(manifest.SAW_TENSORFLOW)
                from .tf1 import hooks

                hooks.install(module, self._recording)
            entry_points.install(module, self._name)
        except Exception as error:
            self._recording.report_fault(error)
        finally:
            injected.leave(outer)


class _AnnouncingLoader:
    """Says that an import begins, and steps aside before any of it runs."""

    def __init__(self, loader: "Any", on_import: "Callable[[], None]") -> None:
        self._loader, self._on_import = loader, on_import

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def create_module(self, spec: "ModuleSpec") -> "Any":
        spec.loader = self._loader
        self._on_import()
        return self._loader.create_module(spec)


class _ImportWatcher:
    def __init__(self, recording: manifest.Manifest, has_entry_points: "Callable[[str], bool]") -> None:
        self._recording, self._has_entry_points = recording, has_entry_points
        self.began_import = False

    def _note_import(self) -> None:
        """TensorFlow's libraries can kill the process as they load, as on a processor that is too old for them."""
        self.began_import = True
        try:
            self._recording.set_flag(manifest.BEGAN_IMPORT)
        except OSError as error:
            self._recording.report_fault(error)

    def _wrap(self, name: str, loader: "Any") -> "Any":
        if name == "tensorflow":
            return _AnnouncingLoader(loader, self._note_import)
        return _PatchingLoader(loader, name, self._recording)

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Optional[ModuleSpec]":
        if (
            name not in ("tensorflow", SESSION_MODULE)
            and name not in EAGER_MODULES
            and not self._has_entry_points(name)
        ):
            return None
        for finder in sys.meta_path:
            spec = finder.find_spec(name, path, target) if finder is not self and hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = self._wrap(name, spec.loader)
                return spec
        return None


def start(folder: str) -> None:
    from .core import ending, entry_points
    from .sampling import run

    recording = manifest.Manifest(folder)
    recording.set_flag(manifest.SAW_PYTHON)
    run.start(folder, is_from_start=True)
    watcher = _ImportWatcher(recording, entry_points.has_any)
    sys.meta_path.insert(0, watcher)
    atexit.register(lambda: ending.note(recording, watcher.began_import))
