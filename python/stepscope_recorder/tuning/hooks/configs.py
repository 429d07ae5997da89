"""The ConfigProto of each session, and that of eager execution. The first sizes the pools for all, so it decides."""

import functools
from typing import Any, List, NamedTuple, Optional

from .. import imports
from ..plan import Plan, Planned


class Config(NamedTuple):
    proto: Any  # Ours to change.
    is_eager: bool


class _Hook:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._chosen: Optional[List[Planned]] = None
        self._own_config: Any = None

    def _decide(self, config: Config) -> None:
        if self._chosen is None:
            if self._plan.is_survey:
                self._plan.survey("configs", config, None)
            self._chosen = self._plan.choose("configs", config, None)

    def _changed(self, proto: Any, is_eager: bool) -> Any:
        if not self._chosen:
            return proto
        copy = type(proto)()
        copy.CopyFrom(proto)
        return self._plan.make(self._chosen, Config(copy, is_eager)).proto

    def patch_sessions(self, module: Any) -> None:
        original = module.BaseSession.__init__

        @functools.wraps(original)
        def initialise(session: Any, target: str = "", graph: Any = None, config: Any = None) -> None:
            proto = self._default_config(module) if config is None else config
            if isinstance(proto, module.config_pb2.ConfigProto):
                self._decide(Config(proto, is_eager=False))
                config = self._changed(proto, is_eager=False) if self._chosen else config
            original(session, target, graph, config)

        module.BaseSession.__init__ = initialise

    def _default_config(self, module: Any) -> Any:
        if self._own_config and hasattr(module, "context"):
            return self._own_config(module.context.context())
        return module.config_pb2.ConfigProto()

    def patch_context(self, module: Any) -> None:
        context_class = module.Context
        if not hasattr(context_class, "config"):
            return  # It is there from 1.14.
        self._own_config, original = context_class.config.fget, context_class.ensure_initialized

        @functools.wraps(original)
        def ensure_initialized(context: Any) -> Any:
            # Every eager op comes through here, so the hook leaves at once.
            context_class.ensure_initialized = original
            self._decide(Config(self._own_config(context), is_eager=True))
            return original(context)

        context_class.ensure_initialized = ensure_initialized
        context_class.config = property(lambda context: self._changed(self._own_config(context), is_eager=True))


def install(plan: Plan) -> None:
    hook = _Hook(plan)
    imports.after("tensorflow.python.eager.context", hook.patch_context)
    imports.after("tensorflow.python.client.session", hook.patch_sessions)
