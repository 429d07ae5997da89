"""Notices state that a trial cannot keep to itself, before it is touched; and state that a change would alter."""

import functools
import os
import re
from typing import Any, Callable, Optional, Sequence, Tuple

from .. import imports
from ..plan import Plan

_REMOTE = re.compile(r"(?!file:|ram:)(\w+)://")


def _text_in(value: Any) -> Any:
    return value.numpy() if type(value).__name__ == "EagerTensor" else value


# By module: the class or None, the function, and what finds the place among its arguments.
_WRITERS: Sequence[Tuple[str, Optional[str], str, Callable[..., Any]]] = (
    ("lib.io.file_io", "FileIO", "_prewrite_check", lambda file: file.name),
    ("training.saver", "Saver", "save", lambda saver, sess, save_path, *_, **__: save_path),
    ("client.session", "BaseSession", "__init__", lambda session, target="", *_, **__: target),
    *(
        ("lib.io.file_io", None, name + version, lambda *args, **kwargs: " ".join(map(str, [*args, *kwargs.values()])))
        for name in ("create_dir", "recursive_create_dir", "delete_file", "delete_recursively", "rename")
        for version in ("", "_v2")
    ),
    ("summary.writer.event_file_writer", "EventFileWriter", "__init__", lambda writer, logdir, *_, **__: logdir),
    ("ops.gen_summary_ops", None, "create_summary_file_writer", lambda writer, logdir, *_, **__: _text_in(logdir)),
    ("ops.gen_io_ops", None, "write_file", lambda filename, *_, **__: _text_in(filename)),
    ("lib.io.file_io", None, "copy_v2", lambda src, dst, *_, **__: dst),
    ("lib.io.tf_record", "TFRecordWriter", "__init__", lambda writer, path, *_, **__: path),
    ("ops.gen_io_ops", None, "save_v2", lambda prefix, *_, **__: _text_in(prefix)),
)


def _guard(plan: Plan, class_name: Optional[str], name: str, place_in: Callable[..., Any], module: Any) -> None:
    owner = getattr(module, class_name) if class_name else module
    original = getattr(owner, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        remote = _REMOTE.search(str(place_in(*args, **kwargs)))
        if remote:
            plan.report({"refusal": f"it keeps its work at a {remote.group(1)}:// address, which trials would change"})
            os._exit(1)
        return original(*args, **kwargs)

    setattr(owner, name, guarded)


def _note_saved_iterator(plan: Plan, owner: Any, name: str, has_one: Callable[..., bool]) -> None:
    """A checkpoint that holds an iterator fits only the same stages."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def noting(*args: Any, **kwargs: Any) -> Any:
        if has_one(*args, *kwargs.values()):
            plan.report({"saves_iterator": True})
        return original(*args, **kwargs)

    setattr(owner, name, noting)


def _watch_iterator_ops(plan: Plan, module: Any) -> None:
    for name in ("serialize_iterator", "deserialize_iterator"):
        _note_saved_iterator(plan, module, name, lambda *_: True)


def _watch_checkpoints(plan: Plan, module: Any) -> None:
    def has_iterator(*values: Any) -> bool:
        return any("Iterator" in type(value).__name__ for value in values)

    if hasattr(module, "Checkpoint"):
        _note_saved_iterator(plan, module.Checkpoint, "__init__", has_iterator)


def install(plan: Plan) -> None:
    for name, class_name, function, place_in in _WRITERS:
        imports.after(f"tensorflow.python.{name}", functools.partial(_guard, plan, class_name, function, place_in))
    imports.after("tensorflow.python.ops.gen_dataset_ops", functools.partial(_watch_iterator_ops, plan))
    for name in ("training.tracking.util", "checkpoint.checkpoint"):
        imports.after(f"tensorflow.python.{name}", functools.partial(_watch_checkpoints, plan))
