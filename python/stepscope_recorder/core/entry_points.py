"""The expensive functions of TensorFlow and Keras, which are timed and counted exactly. Samples find all others."""

from .. import injected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Dict, Optional

_KERAS_LOOPS = {
    "train": "fit fit_generator train_on_batch",
    "evaluate": "evaluate evaluate_generator test_on_batch",
    "predict": "predict predict_generator predict_on_batch",
}
_KERAS_MODEL = {
    **_KERAS_LOOPS,
    "build": "compile _make_train_function",  # Before TensorFlow 2, the first `fit` builds the gradients.
    "save": "save save_weights export",
    "set-up": "load_weights set_weights",
}
_KERAS_FILES = {"save": "save_model", "set-up": "load_model"}
_KERAS_DTYPE = {"build": "set_floatx"}  # It takes no time, but advice needs its line.
_KERAS_PADDING = {"": {"load": "pad_sequences"}}
_KERAS_CALLABLE = {"set-up": "_make_callable"}  # The session optimises the graph here, and not in the first call.
_CHECKPOINT = {"save": "save write", "set-up": "restore read"}
_ESTIMATOR = {
    "train": "train",
    "evaluate": "evaluate",
    "build": "_call_model_fn _call_input_fn",
    "save": "export_saved_model export_savedmodel",
}
# These take no time. They are counted so that advice can name the line on which a setting was written.
_SETTING = {"build": "__init__"}
_KERAS_CALLBACKS = {"ModelCheckpoint": _SETTING, "TensorBoard": {**_SETTING, "save": "on_epoch_end"}}

# By module, as `_plain_name` gives it; then by class, or "" for its functions; then by phase. Each version has some.
_TABLE: "Dict[str, Dict[str, Dict[str, str]]]" = {
    "tf.client.session": {"Session": {"set-up": "__init__"}, "InteractiveSession": {"set-up": "__init__"}},
    "tf.training.monitored_session": {"_MonitoredSession": {"set-up": "__init__"}},
    "tf.training.session_manager": {"SessionManager": {"set-up": "prepare_session wait_for_session"}},
    "tf.training.saver": {
        "Saver": {"save": "save export_meta_graph", "set-up": "restore", "build": "build"},
        "": {"set-up": "import_meta_graph"},
    },
    "tf.training.basic_session_run_hooks": {
        "CheckpointSaverHook": {**_SETTING, "save": "after_create_session _save"},
        "SummarySaverHook": _SETTING,
    },
    "tf.training.tracking.util": {"Checkpoint": _CHECKPOINT, "CheckpointV1": _CHECKPOINT},
    "tf.checkpoint.checkpoint": {"Checkpoint": _CHECKPOINT, "CheckpointV1": _CHECKPOINT},
    "tf.training.checkpoint_management": {"CheckpointManager": {"save": "save"}},
    "tf.checkpoint.checkpoint_management": {"CheckpointManager": {"save": "save"}},
    "tf.saved_model.loader_impl": {"": {"set-up": "load"}},
    "tf.saved_model.load": {"": {"set-up": "load"}},
    "tf.saved_model.save": {"": {"save": "save"}},
    "tf.saved_model.simple_save": {"": {"save": "simple_save"}},
    "tf.saved_model.builder_impl": {"SavedModelBuilder": {"save": "add_meta_graph_and_variables"}},
    "tf.framework.graph_io": {"": {"save": "write_graph"}},
    "tf.framework.ops": {"": {"build": "reset_default_graph"}},
    "tf.framework.importer": {"": {"build": "import_graph_def"}},
    "tf.framework.func_graph": {"": {"build": "func_graph_from_py_func"}},
    "tf.eager.polymorphic_function.eager_function_run": {"": {"set-up": "run_functions_eagerly"}},
    "tf.summary.writer.writer": {
        "SummaryToEventTransformer": {"save": "add_summary add_graph add_meta_graph add_run_metadata"},
        "FileWriter": {"save": "__init__ flush close"},
    },
    "tf.ops.summary_ops_v2": {"": {"save": "write flush"}},
    "estimator.estimator": {"Estimator": _ESTIMATOR},
    # These cost nothing, but advice needs the lines where their settings were written.
    "tf.framework.config": {"": {"build": "set_inter_op_parallelism_threads set_intra_op_parallelism_threads"}},
    "estimator.run_config": {"RunConfig": _SETTING},
    "estimator.training": {"EvalSpec": {"build": "__new__"}},
    "keras.callbacks": _KERAS_CALLBACKS,
    "keras.callbacks_v1": _KERAS_CALLBACKS,
    "keras.callbacks.callbacks": _KERAS_CALLBACKS,
    "keras.callbacks.model_checkpoint": _KERAS_CALLBACKS,
    "keras.callbacks.tensorboard": _KERAS_CALLBACKS,
    "keras.callbacks.tensorboard_v1": _KERAS_CALLBACKS,
    "keras.backend": {"": {"build": "clear_session"}, "GraphExecutionFunction": _KERAS_CALLABLE},
    "keras.backend.tensorflow_backend": {"": {"build": "clear_session"}, "Function": _KERAS_CALLABLE},
    "keras.backend.common.global_state": {"": {"build": "clear_session"}},
    "keras.engine.base_layer": {"Layer": {"set-up": "set_weights"}},
    "keras.layers.layer": {"Layer": {"set-up": "set_weights"}},
    "keras.engine.training": {"Model": _KERAS_MODEL},
    "keras.engine.training_v1": {"Model": _KERAS_MODEL},
    "keras.engine.network": {"Network": _KERAS_MODEL},
    "keras.backend.tensorflow.trainer": {"TensorFlowTrainer": _KERAS_LOOPS},
    "keras.trainers.trainer": {"Trainer": {"build": "compile"}},
    "keras.models.model": {"Model": _KERAS_MODEL},
    "keras.backend_config": {"": _KERAS_DTYPE},
    "keras.backend.common": {"": _KERAS_DTYPE},
    "keras.backend.config": {"": _KERAS_DTYPE},
    "keras_preprocessing.sequence": _KERAS_PADDING,
    "keras.utils.data_utils": _KERAS_PADDING,
    "keras.utils.sequence_utils": _KERAS_PADDING,
    "keras.engine.saving": {"": _KERAS_FILES},
    "keras.saving.save": {"": _KERAS_FILES},
    "keras.saving.saving_api": {"": _KERAS_FILES},
}
# Where the versions keep those modules.
_PACKAGES = {
    "tensorflow.python.keras.": "keras.",
    "tensorflow.python.estimator.": "estimator.",
    "tensorflow.python.": "tf.",
    "tensorflow_estimator.python.estimator.": "estimator.",
    "keras.src.": "keras.",
    "tf_keras.src.": "keras.",
    "keras.": "keras.",
    "keras_preprocessing.": "keras_preprocessing.",
}
_PACKAGE_NAMES = tuple(_PACKAGES)
# As people write them.
_SHOWN = {
    "tf.saved_model.loader_impl": "tf.saved_model.loader",
    "tf.saved_model.load": "tf.saved_model",
    "tf.saved_model.save": "tf.saved_model",
    "tf.saved_model.simple_save": "tf.saved_model",
    "tf.framework.config": "tf.config.threading",
    "tf.training.saver": "tf.train",
    "tf.ops.summary_ops_v2": "tf.summary",
    "tf.eager.polymorphic_function.eager_function_run": "tf.config",
    "SummaryToEventTransformer": "FileWriter",
    "_MonitoredSession": "MonitoredSession",
    "CheckpointV1": "Checkpoint",
    "Network": "Model",
    "Trainer": "Model",
    "TensorFlowTrainer": "Model",
}

RECORDER = injected.new_entry_point("recording", "stepscope", "")


def _plain_name(module: str) -> "Optional[str]":
    if not module.startswith(_PACKAGE_NAMES):
        return None
    return next(plain + module[len(package) :] for package, plain in _PACKAGES.items() if module.startswith(package))


def has_any(module: str) -> bool:
    return _plain_name(module) in _TABLE


def can_hook_late(module: str) -> bool:
    """A function that others have taken no longer pickles once it is hooked, and this one is given to pools."""
    return has_any(module) and _TABLE[_plain_name(module) or ""] is not _KERAS_PADDING


def _hook(owner: "Any", name: str, shown: str, phase: str) -> None:
    original = vars(owner).get(name)
    is_static = isinstance(original, staticmethod)  # As `__new__` is.
    function = getattr(original, "__func__", None) if is_static else original
    if type(function) is type(_hook):  # Neither missing, nor hooked already.
        hook = injected.entry_hook(function, injected.new_entry_point(shown + "." + name, phase, ""))
        setattr(owner, name, staticmethod(hook) if is_static else hook)


def install(module: "ModuleType", module_name: str) -> None:
    """The module has just been run, so no other has taken its functions yet."""
    plain = _plain_name(module_name) or ""
    for class_name, by_phase in _TABLE.get(plain, {}).items():
        owner = vars(module).get(class_name) if class_name else module
        shown = _SHOWN.get(class_name or plain, class_name or plain.partition(".")[0])
        for phase, names in by_phase.items() if owner is not None else ():
            for name in names.split():
                _hook(owner, name, shown, phase)
