"""Switches the graph optimiser off, where it costs more than it gains; or on, where the program has switched it off."""

from typing import Any, Iterator

from ..change import Change, Offer


def _offers(config: Any) -> Iterator[Offer]:
    options = config.proto.graph_options.rewrite_options
    if not hasattr(options, "disable_meta_optimizer"):
        return  # It is there from 1.13.
    disables = not options.disable_meta_optimizer
    if config.is_eager:
        edit = f"First call `tf.config.optimizer.set_experimental_options({{'disable_meta_optimizer': {disables}}})`."
    else:
        edit = (
            f"In each session's `ConfigProto`, set `graph_options.rewrite_options.disable_meta_optimizer = {disables}`."
        )
    yield Offer(disables, "off" if disables else "on", edit, depends_on=str(disables))


def _apply(config: Any, disables: bool) -> Any:
    config.proto.graph_options.rewrite_options.disable_meta_optimizer = disables
    return config


CHANGE = Change(
    "grappler",
    hook="configs",
    rules=("graph-growth", "slow-build", "big-constant", "repeated-setup", "retracing"),
    offers=_offers,
    apply=_apply,
    rounds=True,
    is_general=True,
)
