"""Calls a Keras model's compiled function for one small batch, without the loop that `predict` builds around it."""

import functools
import sys
from typing import Any, Callable, Iterator, List, Optional

from ...core import release
from ..change import Change, Offer


def _is_eager() -> bool:
    return bool(release.module("eager.context").executing_eagerly())


def _offers(_: Any) -> Iterator[Offer]:
    yield Offer(
        True, "predict_on_batch", "Call `predict_on_batch(x)` in place of `predict(x)`. It prints no progress bar."
    )


def _is_prepared(function: Any) -> bool:
    """Keras would only call the session's callable that it has, after looking through all variables for new ones."""
    kept = sys.modules[type(function).__module__]._SESSION
    session = release.module("framework.ops").get_default_session() or getattr(kept, "session", kept)
    return (
        getattr(function, "_callable_fn", None) is not None
        and function._session is session
        and list(map(id, function._feed_arrays)) == list(map(id, function.inputs))
        and not (function.feed_dict or function.fetches or function.run_metadata)
    )


def _call(function: Any, values: List[Any], output_count: int) -> Any:
    if len(function.outputs) != output_count or not _is_prepared(function):
        return function(values)
    convert = sys.modules["numpy"].asarray
    return function._callable_fn(*(convert(one, fed.dtype.as_numpy_dtype) for one, fed in zip(values, function.inputs)))


def _in_session(model: Any, inputs: Any) -> Optional[Callable[[], Any]]:
    """Checking the arrays costs more than running a small model, and the session checks them too."""
    function = getattr(model, "predict_function", None)
    arrays = list(inputs) if isinstance(inputs, (list, tuple)) else [inputs]
    if function is None or isinstance(inputs, dict) or len(arrays) != len(model.inputs):
        return None
    if any(len(array.shape) != given.shape.ndims for array, given in zip(arrays, model.inputs)):
        return None
    learning_phase = [0.0] * (len(function.inputs) - len(arrays))

    def run() -> Any:
        outputs = _call(function, arrays + learning_phase, len(model.outputs))
        return outputs[0] if len(outputs) == 1 else outputs

    return run


def _on_batch(model: Any, inputs: Any) -> Any:
    outputs = model.predict_on_batch(inputs)
    if release.version() >= (2, 2):
        return outputs
    return release.module("util.nest").map_structure(lambda one: one.numpy() if hasattr(one, "numpy") else one, outputs)


def _apply(prediction: Any, _: Any) -> Any:
    model, inputs = prediction.model, prediction.inputs
    if not _is_eager():
        direct = _in_session(model, inputs) or prediction.run
    else:
        direct = functools.partial(_on_batch, model, inputs)

    def run() -> Any:
        try:
            return direct()
        except Exception:  # `predict` takes more kinds of input, and otherwise has its own words for the fault.
            pass
        return prediction.run()

    return prediction._replace(run=run)


CHANGE = Change(
    "direct-call",
    hook="predictions",
    rules=("small-calls", "costly-line", "python-gap"),
    offers=_offers,
    apply=_apply,
    rounds=True,
    is_general=True,
    alternates=True,
)
