"""A script that saves the bytecode of this package beside it, for src/record/precompile.c.

It imports only what is built into Python, since the user's PYTHONPATH can have a module of any other name.
"""

import posix
import sys


def _compile_folder(folder: str) -> None:
    source_loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    for entry in sorted(posix.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            source_loader(entry.name, entry.path).get_code(entry.name)
        elif entry.is_dir() and entry.name not in ("attach", "tuning"):  # Recording loads neither.
            _compile_folder(entry.path)


# With a prefix, the files would be left outside the temporary folder.
if __name__ == "__main__" and not getattr(sys, "pycache_prefix", None):
    sys.dont_write_bytecode = False
    _compile_folder(__file__.rpartition("/")[0])
