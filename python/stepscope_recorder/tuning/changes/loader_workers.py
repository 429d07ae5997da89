"""Has Keras load several batches of a `Sequence` at once. It keeps their order."""

import math
from typing import Any, Dict, Iterator

from ...core import limits
from ...pipelines import python_code
from .. import shared_state
from ..change import Change, Offer, UnfitError

_THREADS = 8  # For a loader that waits. Keras's queue holds ten batches.


def _edit(loader: Any, options: Dict[str, Any]) -> str:
    written = ", ".join(f"{name}={value}" for name, value in options.items())
    if "workers" in loader.arguments:
        return f"Give this call `{written}`."
    return f"In the `__init__` of `{type(loader.batches).__name__}`, call `super().__init__({written})`."


def _offers(loader: Any) -> Iterator[Offer]:
    code = python_code.Reach(loader.batches, "__getitem__")
    shared_state.check_can_overlap(code)
    validation = loader.arguments.get("validation_data") if "workers" in loader.arguments else None
    is_validation_random = False
    if hasattr(validation, "on_epoch_end"):  # It gets the same workers.
        validating = python_code.Reach(validation, "__getitem__")
        shared_state.check_can_overlap(validating)
        is_validation_random = validating.draws_random
    elif hasattr(validation, "__next__"):
        raise UnfitError("the workers would also share the validation data's generator")
    own = loader.arguments if "workers" in loader.arguments else {"workers": loader.batches.workers}
    uses_processes = own.get("use_multiprocessing") or getattr(loader.batches, "use_multiprocessing", False)
    cores = math.ceil(limits.cores())
    choices: Dict[str, Dict[str, Any]] = {}
    if own["workers"] < max(_THREADS, cores) and not uses_processes:
        choices[f"{max(_THREADS, cores)} threads"] = {"workers": max(_THREADS, cores)}
    # Each process would start from a copy of the same random state.
    if (
        cores > 1
        and not code.draws_random
        and not is_validation_random
        and (not uses_processes or own["workers"] < cores)
    ):
        choices[f"{cores} processes"] = {"workers": cores, "use_multiprocessing": True}
    for title, options in choices.items():
        yield Offer(options, title, _edit(loader, options), depends_on=code.digest, reorders_draws=code.draws_random)


def _apply(loader: Any, options: Dict[str, Any]) -> Any:
    if "workers" not in loader.arguments:
        loader.batches.workers = options["workers"]
        loader.batches.use_multiprocessing = options.get("use_multiprocessing", False)
        return loader
    return loader._replace(arguments={**loader.arguments, **options})


CHANGE = Change(
    "loader-workers", hook="loaders", rules=("input-python", "python-gap", "costly-line"), offers=_offers, apply=_apply
)
