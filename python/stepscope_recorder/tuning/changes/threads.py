"""Other sizes for TensorFlow's two thread pools."""

import math
import os
from typing import Any, Iterator, Sequence, Tuple

from ...core import limits
from ..change import Change, Offer


def _own_size(configured: int, variable: str) -> int:
    """With neither set, TensorFlow takes the cores that it can see, whatever the quota."""
    given = os.environ.get(variable, "")
    return configured or (int(given) if given.isdigit() else 0) or len(os.sched_getaffinity(0))


def _edit(sizes: Tuple[int, int], is_eager: bool) -> str:
    if is_eager:
        return (
            f"Before any op runs, call `tf.config.threading.set_inter_op_parallelism_threads({sizes[0]})` and "
            f"`tf.config.threading.set_intra_op_parallelism_threads({sizes[1]})`."
        )
    return (
        f"Give the first session's `ConfigProto` `inter_op_parallelism_threads={sizes[0]}` and "
        f"`intra_op_parallelism_threads={sizes[1]}`."
    )


def _offers(config: Any) -> Iterator[Offer]:
    cores = math.ceil(limits.cores())
    own = (
        _own_size(config.proto.inter_op_parallelism_threads, "TF_NUM_INTEROP_THREADS"),
        _own_size(config.proto.intra_op_parallelism_threads, "TF_NUM_INTRAOP_THREADS"),
    )
    choices = [(cores, cores), (cores, 1), (1, cores), (1, 1)]
    if cores > 4:
        choices[1:1] = [(2, cores), (2, cores // 2), (4, 4)]
    for sizes in choices:
        if sizes != own:
            title = f"{sizes[0]} inter-op, {sizes[1]} intra-op"
            yield Offer(sizes, title, _edit(sizes, config.is_eager), depends_on=f"{own} on {cores} cores")


def _apply(config: Any, sizes: Sequence[int]) -> Any:
    config.proto.inter_op_parallelism_threads, config.proto.intra_op_parallelism_threads = sizes
    return config


CHANGE = Change(
    "threads",
    hook="configs",
    rules=("few-threads", "many-threads", "tiny-ops"),
    offers=_offers,
    apply=_apply,
    rounds=True,
    is_general=True,
)
