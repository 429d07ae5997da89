"""Before 1.14, a dataset is only a Python object until an iterator is made. So its stages are described then."""

from types import FrameType
from typing import Any, List, Optional

from ..storage import stacks
from . import stages

_MOST_DATASETS = 256


def note_new(dataset: Any, caller: FrameType) -> None:
    dataset.__dict__["_stepscope_stack"] = stacks.stack_of(caller)


def note_function(defun: Any, graph: Any) -> None:
    """TensorFlow keeps only its definition, which has no lines."""
    if getattr(getattr(defun, "_func", None), "__name__", "").startswith("tf_data"):
        defun._stepscope_graph = graph


def _wrapped_by(dataset: Any) -> Any:
    """An adapter, and a reader of files, hold the dataset that does their work."""
    members = vars(dataset)
    return members.get("_impl") or members.get("_dataset")


def describe(last: Any) -> Optional[stages.Stage]:
    if "_stepscope_stack" not in getattr(last, "__dict__", ()):
        return None
    datasets: List[Any] = [last]
    for dataset in datasets:
        sources = [_wrapped_by(dataset), *stages.inputs_of(vars(dataset))] if len(datasets) < _MOST_DATASETS else []
        datasets += [one for one in sources if "_stepscope_stack" in getattr(one, "__dict__", ())]
    for dataset in reversed(datasets):
        name, stage = stages.type_of(dataset), stages.stage_of(dataset) or stages.stage_of(_wrapped_by(dataset))
        if stage is None and name:
            stage = stages.describe(name, dataset, dataset._stepscope_stack, None, reads_arrays=True)
        dataset._stepscope_stage = stage and stages.with_record_count(stage, dataset)
    return stages.stage_of(last)
