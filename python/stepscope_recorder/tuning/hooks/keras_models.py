"""Finds the class that has `fit` and `predict`, in each Keras."""

from typing import Any, Callable

from .. import imports

_PACKAGES = ("tensorflow.python.keras", "keras", "keras.src", "tf_keras.src")
_CLASSES = {
    **{package + ".engine.training": "Model" for package in _PACKAGES},
    "keras.src.backend.tensorflow.trainer": "TensorFlowTrainer",
}


def for_each_class(patch: Callable[[Any], None]) -> None:
    def patch_module(module: Any) -> None:
        patch(getattr(module, _CLASSES[module.__name__]))

    for name in _CLASSES:
        imports.after(name, patch_module)
