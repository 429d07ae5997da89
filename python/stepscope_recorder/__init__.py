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

_SESSION_MODULE = "tensorflow.python.client.session"


class _SessionWatcher:
    """An import hook that lets the usual finders and loader do the work, and then patches the session module."""

    def __init__(self, recording: manifest.Manifest) -> None:
        self._recording = recording
        self._loader: "Any" = None

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Optional[ModuleSpec]":
        if name != _SESSION_MODULE:
            return None
        for finder in sys.meta_path:
            spec = finder.find_spec(name, path, target) if finder is not self and hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    self._loader, spec.loader = spec.loader, self  # type: ignore[assignment]
                return spec
        return None

    def create_module(self, spec: "ModuleSpec") -> "Any":
        return self._loader.create_module(spec)

    def exec_module(self, module: "ModuleType") -> None:
        assert module.__spec__ is not None
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        try:
            self._recording.set_flag(manifest.SAW_TENSORFLOW)
            from . import hooks

            hooks.install(module, self._recording)
        except Exception as error:
            self._recording.report_fault(error)


def start(folder: str) -> None:
    recording = manifest.Manifest(folder)
    recording.set_flag(manifest.SAW_PYTHON)
    sys.meta_path.insert(0, _SessionWatcher(recording))
