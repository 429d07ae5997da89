"""The places where a change can be made. Only those that the plan needs are hooked."""

from .. import imports
from ..plan import Plan


def install(plan: Plan) -> None:
    changes_datasets = any(map(plan.uses, ("datasets", "restarts", "last_stages")))
    if changes_datasets or plan.is_trial:
        from .. import seeds

        fixes_seeds = plan.is_trial and not plan.is_survey
        imports.after("tensorflow.python.framework.random_seed", lambda module: seeds.install(module, fixes_seeds))
    if changes_datasets:
        from . import datasets

        datasets.install(plan)
    if plan.uses("restarts"):
        from . import restarts

        restarts.install(plan)
    if plan.uses("configs"):
        from . import configs

        configs.install(plan)
    if plan.uses("loaders"):
        from . import loaders

        loaders.install(plan)
    if plan.uses("predictions") or plan.is_trial:
        from . import predictions

        predictions.install(plan)
