"""Switches oneDNN's kernels on or off. From 2.9, TensorFlow chooses by the processor, and not by the model."""

import os
from typing import Any, Iterator

from ...core import release
from ..change import Change, Offer


def _offers(_: Any) -> Iterator[Offer]:
    if release.version() >= (2, 5):
        from tensorflow.python.util import _pywrap_util_port

        value = int(not _pywrap_util_port.IsMklEnabled())
        edit = f"Start the program with `TF_ENABLE_ONEDNN_OPTS={value}` in its environment."
        yield Offer(value, "on" if value else "off", edit)


def _prepare(value: int) -> None:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(value))


CHANGE = Change(
    "onednn",
    hook="configs",
    rules=("hot-op", "tiny-ops"),
    offers=_offers,
    prepare=_prepare,
    rounds=True,
    is_general=True,
)
