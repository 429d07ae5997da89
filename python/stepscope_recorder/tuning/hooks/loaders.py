"""The calls that have Keras read a `Sequence`, or a `PyDataset`."""

import functools
import inspect
import sys
from typing import Any, Callable, Dict, NamedTuple

from ...storage import stacks
from .. import sites
from ..plan import Plan
from . import keras_models

_METHODS = ("fit", "evaluate", "predict", "fit_generator", "evaluate_generator", "predict_generator")


class Loader(NamedTuple):
    batches: Any
    arguments: Dict[str, Any]  # Those of the call, by name. In Keras 3 they have no `workers`, and `batches` has.


def is_sequence(value: Any) -> bool:
    return any(
        base.__name__ in ("Sequence", "PyDataset") and "keras" in base.__module__ for base in type(value).__mro__
    )


def _wrap(plan: Plan, method: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def call(model: Any, *args: Any, **kwargs: Any) -> Any:
        batches, caller = args[0] if args else kwargs.get("x", kwargs.get("generator")), sys._getframe(1)
        if not is_sequence(batches) or stacks.is_framework(caller.f_code.co_filename):
            return original(model, *args, **kwargs)
        parameters = inspect.signature(original).parameters
        arguments = {**dict(zip(list(parameters)[1:], args)), **kwargs}
        if "workers" in parameters:
            arguments.setdefault("workers", parameters["workers"].default)
        loader, site = Loader(batches, arguments), sites.site_at(caller, f"{method} {type(batches).__name__}")
        if plan.is_survey:
            plan.survey("loaders", loader, site)
        chosen = plan.choose("loaders", loader, site)
        return original(model, **plan.make(chosen, loader).arguments) if chosen else original(model, *args, **kwargs)

    return call


def install(plan: Plan) -> None:
    def patch(model_class: Any) -> None:
        for method in filter(vars(model_class).__contains__, _METHODS):
            setattr(model_class, method, _wrap(plan, method, getattr(model_class, method)))

    keras_models.for_each_class(patch)
