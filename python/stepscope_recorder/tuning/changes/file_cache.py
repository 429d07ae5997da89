"""A cache for an iterator that a session initialises in each epoch, which loses one that is in memory."""

import atexit
import glob
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Iterator

from ...core import release
from ..change import Change, Offer, UnfitError
from ..hooks import restarts
from . import cache

_MOST_ELEMENTS = 10_000_000  # TensorFlow's limit.
_SPARE_DISK_BYTES = 1 << 30  # For the program's own files.
_MOST_ATTEMPTS = 3  # A program that never reads to the end would leave a part of a cache in each epoch.


def _has_room(most_bytes: int) -> bool:
    return shutil.disk_usage(tempfile.gettempdir()).free > most_bytes + _SPARE_DISK_BYTES


def _new_folder() -> str:
    """`apply` removes the folder that it unpacked this package in, also when the program is killed."""
    unpacked = Path(__file__).parents[3]
    is_on_that_disk = unpacked.parent == Path(tempfile.gettempdir())
    return tempfile.mkdtemp(prefix="stepscope-cache-", dir=str(unpacked) if is_on_that_disk else None)


class _Files:
    """TensorFlow fails on a cache that another iterator left unfinished, so each attempt has a name of its own."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._folder, self._pid, self._attempts = _new_folder(), os.getpid(), 0
        atexit.register(self._remove)

    def _remove(self) -> None:
        if os.getpid() == self._pid:
            shutil.rmtree(self._folder, ignore_errors=True)

    def next_name(self) -> str:
        """With no name, the cache is in memory."""
        if os.getpid() != self._pid or not os.path.isdir(self._folder):
            return ""
        for attempt in range(self._attempts):
            name = os.path.join(self._folder, str(attempt))
            if os.path.exists(name + ".index") and not glob.glob(glob.escape(name) + "_*.lockfile"):
                return name
        if self._attempts == _MOST_ATTEMPTS or not _has_room(self._most_bytes):
            return ""
        self._attempts += 1
        return os.path.join(self._folder, str(self._attempts - 1))


def _offers(call: Any) -> Iterator[Offer]:
    for offer in cache.offers(call):
        if (call.stage.elements or 0) >= _MOST_ELEMENTS:
            raise UnfitError("it has too many elements for a cache in a file")
        if not _has_room(offer.extra_bytes):
            raise UnfitError("the temporary folder may have no room for it. TMPDIR can name another")
        edit = cache.edit_for(call, "path") + " Give `path` a new folder in each run, as from `tempfile.mkdtemp()`."
        yield offer._replace(title="in a file", edit=edit)


def _apply(call: Any, _: Any) -> Any:
    name = release.module("framework.constant_op").constant("")
    restarts.feed_at_each_start(name, _Files(next(cache.offers(call)).extra_bytes).next_name)
    return cache.with_cache(call, name)


CHANGE = Change(
    "file-cache", hook="restarts", rules=cache.CHANGE.rules, offers=_offers, apply=_apply, instead_of="cache"
)
