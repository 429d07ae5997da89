"""Python runs this at start-up, since `record`, `tune` and `apply` put its folder first on PYTHONPATH.

It has to parse on any Python, 2.7 included, which is why its types are comments.
"""

import os
import sys

_SAW_OLD_PYTHON_AT, _FAULT_AT, _LONGEST_FAULT = 97, 128, 255  # In the manifest.


def _write(recording, offset, data):
    # type: (str, int, bytes) -> None
    with open(os.path.join(recording, "recording.stepscope"), "r+b") as manifest:
        manifest.seek(offset)
        manifest.write(data)


def _start(recording):
    # type: (str) -> None
    if sys.version_info >= (3, 6):
        try:
            import stepscope_recorder

            stepscope_recorder.start(recording)
        except Exception as error:
            fault = "the recorder could not start: {}: {}".format(type(error).__name__, error)
            _write(recording, _FAULT_AT, fault.encode("utf-8", "replace")[:_LONGEST_FAULT])
        return
    _write(recording, _SAW_OLD_PYTHON_AT, b"\x01")
    sys.stderr.write("stepscope: warning: recording needs Python 3.6 or later, so this process runs unrecorded\n")


def _step_aside():
    # type: () -> None
    """Leaves sys.path as it was, and runs the sitecustomize that this one hides.

    If there is none, the ImportError is the very one that Python expects and ignores.
    """
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    this_module = sys.modules.pop("sitecustomize")  # Python 2 clears the globals of a module that nothing holds.
    __import__("sitecustomize")
    del this_module


def _start_tuning(plan):
    # type: (str) -> None
    if sys.version_info < (3, 6):
        sys.stderr.write("stepscope: warning: changes need Python 3.6 or later, so this process runs without them\n")
        return
    from stepscope_recorder import tuning

    tuning.start(plan, os.environ.get("STEPSCOPE_TRIAL", ""))


if "stepscope_recorder" not in sys.modules:
    # The recorder comes second, so that its hooks are the outer ones.
    for _variable, _begin in (("STEPSCOPE_TUNING", _start_tuning), ("STEPSCOPE_RECORDING", _start)):
        try:
            _begin(os.environ[_variable])
        except Exception:  # The program must start whatever is wrong with either.
            pass
_step_aside()
