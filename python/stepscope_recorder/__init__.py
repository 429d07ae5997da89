"""The part of stepscope that runs inside the recorded program. It has no public interface.

Every Python process below `stepscope record` loads this file, so it only waits for TensorFlow to be imported.
"""

import _thread
import sys
import time

from . import manifest

# Taken before gevent or eventlet can swap them for ones that would block the program.
unpatched_start_thread, unpatched_sleep = _thread.start_new_thread, time.sleep

TYPE_CHECKING = False  # Importing typing would slow each start-up, and could take the name of a program's own module.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Optional

SESSION_MODULE = "tensorflow.python.client.session"
EAGER_MODULES = (
    "tensorflow.python.eager.polymorphic_function.polymorphic_function",
    "tensorflow.python.eager.def_function",
    "tensorflow.python.eager.backprop",
    "tensorflow.python.data.ops.iterator_ops",
    "tensorflow.python.data.ops.dataset_ops",
    "tensorflow.python.profiler.profiler_v2",
    "keras.src.backend.tensorflow.layer",
    "keras.src.engine.base_layer",
    "keras.engine.base_layer",
    "tf_keras.src.engine.base_layer",
)


def is_tensorflow_2() -> bool:
    """2.2 or later, which has the profiler that we use. It can be asked while TensorFlow is being imported."""
    return "tensorflow.python.pywrap_tfe" in sys.modules


class _PatchingLoader:
    """Lets the usual loader do the work, and then patches the module."""

    def __init__(self, loader: "Any", recording: manifest.Manifest) -> None:
        self._loader, self._recording = loader, recording

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        assert module.__spec__ is not None
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        if module.__name__ != SESSION_MODULE and not is_tensorflow_2():
            return
        try:
            self._recording.set_flag(manifest.SAW_TENSORFLOW)
            from . import hooks

            hooks.install(module, self._recording)
        except Exception as error:
            self._recording.report_fault(error)


class _ImportWatcher:
    def __init__(self, recording: manifest.Manifest) -> None:
        self._recording = recording

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Optional[ModuleSpec]":
        if name != SESSION_MODULE and name not in EAGER_MODULES:
            return None
        for finder in sys.meta_path:
            spec = finder.find_spec(name, path, target) if finder is not self and hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _PatchingLoader(spec.loader, self._recording)  # type: ignore[assignment]
                return spec
        return None


def start(folder: str) -> None:
    recording = manifest.Manifest(folder)
    recording.set_flag(manifest.SAW_PYTHON)
    sys.meta_path.insert(0, _ImportWatcher(recording))
