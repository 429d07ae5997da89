"""AutoGraph runs a generated copy of each function that it traces. This gives the sampler the lines of the original."""

import functools
import os
import tempfile
from types import FrameType
from typing import Any, Dict, Tuple

from .. import injected
from ..core import guard
from ..storage import stacks

_originals: Dict[Tuple[str, int], stacks.Place] = {}  # By the file and line of the copy.


class _NamingTempfile:
    NamedTemporaryFile = staticmethod(
        functools.partial(tempfile.NamedTemporaryFile, prefix="__autograph_generated_file")
    )

    def __getattr__(self, name: str) -> Any:
        return getattr(tempfile, name)


def name_files(module: Any, watch: guard.Guard) -> None:
    """Before 2.9, AutoGraph's files are named like any temporary file, and would pass for the program's."""
    if vars(module).get("tempfile") is tempfile:
        module.tempfile = _NamingTempfile()


def _add_origins(source_map: Any) -> None:
    for generated, origin in source_map.items():
        if not stacks.is_framework(origin.loc.filename):
            place = os.fsencode(origin.loc.filename), origin.function_name or "<lambda>", origin.loc.lineno
            injected.add_line_origin(os.fsencode(generated.filename), generated.lineno, *place)
            _originals[generated.filename, generated.lineno] = origin.loc.filename, place[2], place[1]


def place_of(frame: FrameType) -> stacks.Place:
    """Where the program has the line that the frame is at."""
    file, line = frame.f_code.co_filename, frame.f_lineno
    return _originals.get((file, line), (file, line, frame.f_code.co_name))


def patch_source_maps(module: Any, watch: guard.Guard) -> None:
    original = module.create_source_map

    @guard.patch(module, "create_source_map")
    def note_origins(*args: Any, **kwargs: Any) -> Any:
        source_map = original(*args, **kwargs)
        watch.attempt(lambda: _add_origins(source_map))
        return source_map
