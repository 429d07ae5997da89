"""Calls of Keras's `predict` on arrays that make one small batch, with no progress bar asked for."""

import functools
import sys
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from ...storage import stacks
from .. import sites
from ..plan import Plan, Planned
from . import keras_models

_MOST_ROWS = 128  # With no batch size. Keras would take 32 at a time, to the same effect.
_CALLS_FOR_OFFER = 5


class Prediction(NamedTuple):
    model: Any
    inputs: Any
    run: Callable[[], Any]


# A trial puts its own here. It is given the call as it was written, and as it is with the changes if there are any.
run_either: Callable[[Prediction, Optional[Prediction]], Any] = lambda plain, changed: (changed or plain).run()  # noqa: E731


def _is_one_batch(x: Any = None, batch_size: Any = None, verbose: Any = None, *others: Any, **named: Any) -> bool:
    arrays = list(x.values()) if isinstance(x, dict) else x if isinstance(x, (list, tuple)) else [x]
    if not arrays or verbose not in (None, 0, "auto") or any(one is not None for one in (*others, *named.values())):
        return False
    if not all(type(one).__name__ in ("ndarray", "EagerTensor") and len(one.shape) >= 1 for one in arrays):
        return False
    sizes = {int(one.shape[0]) for one in arrays}
    return len(sizes) == 1 and 0 < sizes.pop() <= (batch_size or _MOST_ROWS)


class _Place:
    def __init__(self, site: sites.Site) -> None:
        self.site, self.calls = site, 0
        self.chosen: List[Planned] = []

    def enter(self, plan: Plan, prediction: Prediction) -> None:
        self.calls += 1
        if self.calls == 1:
            self.chosen = plan.choose("predictions", prediction, self.site)
        if self.calls == _CALLS_FOR_OFFER and plan.is_survey:
            plan.survey("predictions", prediction, self.site)


def _wrap(plan: Plan, original: Callable[..., Any]) -> Callable[..., Any]:
    places: Dict[Tuple[Any, int], _Place] = {}

    @functools.wraps(original)
    def predict(model: Any, *args: Any, **kwargs: Any) -> Any:
        caller: Any = sys._getframe(1)
        if not _is_one_batch(*args, **kwargs):
            return original(model, *args, **kwargs)
        while caller.f_back and stacks.is_framework(caller.f_code.co_filename):
            caller = caller.f_back
        key = (caller.f_code, caller.f_lasti)
        place = places.get(key) or places.setdefault(key, _Place(sites.site_at(caller, "predict")))
        plain = Prediction(model, args[0] if args else kwargs["x"], lambda: original(model, *args, **kwargs))
        place.enter(plan, plain)
        return run_either(plain, plan.make(place.chosen, plain) if place.chosen else None)

    return predict


def install(plan: Plan) -> None:
    def patch(model_class: Any) -> None:
        model_class.predict = _wrap(plan, model_class.predict)

    keras_models.for_each_class(patch)
