"""Has XLA compile the clusters of ops that it can."""

import os
from typing import Any, Iterator

from ...core import release
from ..change import Change, Offer

_FLAGS = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"


def _is_built_in() -> bool:
    """Before 2.2 there is no call to ask. A build without XLA ignores the flags."""
    ask = getattr(release.module("platform.test"), "is_built_with_xla", None)
    return bool(ask()) if ask else release.version() >= (1, 14)


def _offers(_: Any) -> Iterator[Offer]:
    if _is_built_in() and "auto_jit" not in os.environ.get("TF_XLA_FLAGS", ""):
        yield Offer(True, "on", f"Start the program with `TF_XLA_FLAGS='{_FLAGS}'` in its environment.")


def _prepare(_: Any) -> None:
    os.environ["TF_XLA_FLAGS"] = f"{os.environ.get('TF_XLA_FLAGS', '')} {_FLAGS}".strip()


CHANGE = Change(
    "xla", hook="configs", rules=("tiny-ops",), offers=_offers, prepare=_prepare, rounds=True, is_general=True
)
