"""Has `map` or `interleave` work on several elements at once, and give them in the same order."""

import inspect
import math
from typing import Any, Dict, Iterator

from ...core import limits, release
from .. import shared_state
from ..change import INPUT_RULES, Change, Offer, UnfitError

# Python and ReadFile can wait for a disk or a network. They hold a thread meanwhile, so they get a pool of their own.
_CALLS_THAT_WAIT = 16


def _edit(method: str, calls: int, has_pool: bool) -> str:
    edit = f"Give `{method}` `num_parallel_calls={calls}`."
    if not has_pool:
        return edit
    member = "threading" if release.version() >= (2, 6) else "experimental_threading"
    return (
        f"{edit} Then give it threads: `options = tf.data.Options()`, "
        f"`options.{member}.private_threadpool_size = {calls}`, `dataset = dataset.with_options(options)`."
    )


def _offers(call: Any) -> Iterator[Offer]:
    if call.method not in ("map", "interleave"):
        raise UnfitError()
    stage, code = call.stage, call.stage.python
    if stage.keeps_state:
        raise UnfitError("its function keeps state, so the order of its calls matters")
    shared_state.check_can_overlap(code)
    cores = math.ceil(limits.cores())
    choices = [(max(_CALLS_THAT_WAIT, cores), True)] if code or "ReadFile" in stage.ops else []
    if stage.parallelism is None or 0 < stage.parallelism < cores:
        choices.append((cores, False))
    cycle = inspect.signature(call.make).bind(*call.args, **call.kwargs).arguments.get("cycle_length")
    for wanted, has_pool in choices:
        calls = min(wanted, cycle) if isinstance(cycle, int) and cycle > 0 else wanted  # TensorFlow allows no more.
        yield Offer(
            {"calls": calls, "has_pool": has_pool},
            f"{calls} calls",
            _edit(call.method, calls, has_pool),
            depends_on=f"{stage.draws_random} {code.digest if code else ''}",
            reorders_draws=stage.draws_random,
        )


def _with_pool(dataset: Any, threads: int) -> Any:
    module = release.module("data.ops.dataset_ops")
    if hasattr(module, "_PrivateThreadPoolDataset"):  # An option would add its op later, where it would move seeds.
        pooled = module._PrivateThreadPoolDataset(dataset, threads)
        return module.DatasetV1Adapter(pooled) if isinstance(dataset, module.DatasetV1) else pooled
    options = release.module("data.ops.options").Options()
    options.threading.private_threadpool_size = threads
    return dataset.with_options(options)


def _apply(call: Any, setting: Dict[str, Any]) -> Any:
    signature = inspect.signature(call.make)

    def make(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs)
        if given.arguments.get("num_parallel_calls") is None and "deterministic" in signature.parameters:
            given.arguments["deterministic"] = True
        given.arguments["num_parallel_calls"] = setting["calls"]
        dataset = call.make(*given.args, **given.kwargs)
        return _with_pool(dataset, setting["calls"]) if setting["has_pool"] else dataset

    return call.again(call.args[0], make)


CHANGE = Change("parallel-map", hook="datasets", rules=("input-serial", *INPUT_RULES), offers=_offers, apply=_apply)
