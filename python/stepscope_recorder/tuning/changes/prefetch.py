"""Has a pipeline prepare its next elements while a step runs."""

from typing import Any, Iterator

from ...pipelines import stages
from .. import shared_state, sites
from ..change import INPUT_RULES, Change, Offer, UnfitError

_ELEMENTS = 2


def _offers(call: Any) -> Iterator[Offer]:
    last = next((one for one in call.upstream() if one.method not in ("with_options", "repeat", "take", "skip")), call)
    if last.method == "prefetch":
        raise UnfitError()
    # Python that runs ahead shares its random numbers, and whatever else it reads, with the program's loop.
    code = [stage.python for stage in stages.from_source(call.stage) if stage.python]
    for one in code:
        shared_state.check_can_run_ahead(one)
    yield Offer(
        _ELEMENTS,
        f"{_ELEMENTS} elements",
        f"Add `.prefetch({_ELEMENTS})` after `{call.written_as}`.",
        depends_on=sites.digest([one.digest for one in code]),
        reorders_draws=any(one.draws_random for one in code),
    )


CHANGE = Change(
    "prefetch",
    hook="last_stages",
    rules=INPUT_RULES,
    offers=_offers,
    apply=lambda call, elements: call.then("prefetch", elements),
)
