"""Runs of an iterator's initializer in a session. Its changes are offered for the stages of one that runs twice."""

import functools
from typing import Any, Callable, Iterator, List, Optional

from .. import imports, structures
from ..plan import Plan


def ops_behind(last: Any) -> Iterator[Any]:
    """`last`, and every op that it reads."""
    pending, seen = [last], {last}
    while pending:
        op = pending.pop()
        yield op
        fresh = {tensor.op for tensor in op.inputs} - seen
        seen |= fresh
        pending += fresh


def feed_at_each_start(tensor: Any, next_value: Callable[[], Any]) -> None:
    tensor.op._stepscope_next_value = next_value


def _marks_behind(initializer: Any, mark: str) -> List[Any]:
    return [op for op in ops_behind(initializer) if hasattr(op, mark)]


def _start(plan: Plan, initializer: Any, feed_dict: Any) -> Any:
    is_restart = getattr(initializer, "_stepscope_has_run", False)
    initializer._stepscope_has_run = True
    for op in _marks_behind(initializer, "_stepscope_visit") if is_restart else ():
        call, site, _ = op._stepscope_visit
        plan.survey("restarts", call, site)
    added = {op.outputs[0]: op._stepscope_next_value() for op in _marks_behind(initializer, "_stepscope_next_value")}
    return {**(feed_dict or {}), **added} if added else feed_dict


def _patch(plan: Plan, module: Any) -> None:
    original = module.BaseSession._run

    @functools.wraps(original)
    def run(session: Any, handle: Optional[str], fetches: Any, feed_dict: Any, *rest: Any) -> Any:
        for fetch in structures.leaves(fetches):
            if isinstance(fetch, module.ops.Operation) and fetch.type == "MakeIterator" and not session.sess_str:
                feed_dict = _start(plan, fetch, feed_dict)
        return original(session, handle, fetches, feed_dict, *rest)

    module.BaseSession._run = run


def install(plan: Plan) -> None:
    imports.after("tensorflow.python.client.session", functools.partial(_patch, plan))
