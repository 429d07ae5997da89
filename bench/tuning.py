"""Holds `tune` and `apply` against a stopwatch, on the gallery's slow programs and its healthy ones. Use bench/run."""

import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, List, NamedTuple, Optional, Sequence

import advice

RULES = ("few-threads", "many-threads", "input-prefetch", "input-serial", "input-cache", "input-python", "small-calls")
# The twins of these change the generator, the queue or the size of batches, which no change from outside does.
NEED_AN_EDIT = "(estimator/)?(input_python|small_calls)|.*__(queue|fit|rows)"
BUDGET_SECONDS = 60
LEAST_SHARE = 0.8
LEAST_GAIN = 1.02  # `tune` claims no less.


def median_times(commands: Sequence[Sequence[Any]], runs: int) -> List[float]:
    """They take turns, so that a drift falls on all."""
    times: List[List[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, own in zip(commands, times):
            began = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            own.append(time.perf_counter() - began)
    return [statistics.median(own) for own in times]


class Outcome(NamedTuple):
    is_healthy: bool
    least_claimed: Optional[float] = None  # The low end of the interval, if a change was kept.
    measured: float = 1
    share: float = 0  # Of what the twin saves.


def check_program(tools: advice.Tools, program: Path, runs: int) -> Outcome:
    plain = [tools.python_for(program), program]
    outcome = Outcome(advice.is_healthy(program))
    with tempfile.TemporaryDirectory() as folder:
        command = [tools.stepscope, "tune", "--json", "--budget", str(BUDGET_SECONDS), "-o", folder, "--", *plain]
        found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)  # type: ignore[arg-type]
        claim, kept = found["summary"], [row for row in found["trials"] if row["kept"]]
        line = f"{advice.name_of(program):40}  {claim['speedup']:7.2f}  {claim['speedup_low']:5.2f}"
        if kept:  # Otherwise `apply` runs the program as it is.
            twin = [] if outcome.is_healthy else [[*plain, "--fixed"]]
            before, after, *fixed = median_times([plain, [tools.stepscope, "apply", folder, "--", *plain], *twin], runs)
            outcome = outcome._replace(least_claimed=claim["speedup_low"], measured=before / after)
            line += f"  {outcome.measured:9.2f}  {before:7.2f}  {after:7.2f}"
            if fixed:
                outcome = outcome._replace(share=(before - after) / (before - fixed[0]))
                line += f"  {fixed[0]:6.2f}  {outcome.share:5.0%}"
    changes = ", ".join(f"{row['change']} ({row['setting']}; {row['results']})" for row in kept)
    print(f"{line}  {changes or 'nothing'}", flush=True)
    return outcome


def print_totals(outcomes: List[Outcome]) -> None:
    slow = [one for one in outcomes if not one.is_healthy]
    healthy = [one for one in outcomes if one.is_healthy]
    claims = [(one.least_claimed, one.measured) for one in outcomes if one.least_claimed]
    print(
        f"Of {len(slow)} slow programs, {sum(one.share >= LEAST_SHARE for one in slow)} got {LEAST_SHARE:.0%} of the "
        f"time that the twin saves.\nOf {len(claims)} claimed gains, reruns found a gain in "
        f"{sum(measured >= LEAST_GAIN for _, measured in claims)}, and reached the claimed interval in "
        f"{sum(measured >= least for least, measured in claims)}; the target is nine in ten.\n"
        f"Of {len(healthy)} healthy programs, {sum(bool(one.least_claimed) for one in healthy)} got a change, and "
        f"{sum(one.measured < 1 for one in healthy)} ran slower."
    )


def check_tuning(tools: advice.Tools, runs: int, pattern: str) -> None:
    print(f"\n{'program':40}  claimed   from  stopwatch  plain s  apply s  twin s  share  kept")
    outcomes = []
    for program in advice.programs_in(advice.GALLERY):
        name = advice.name_of(program)
        has_fix = advice.planted_rule(program) in RULES and not re.fullmatch(NEED_AN_EDIT, name)
        if re.fullmatch(pattern, name) and (has_fix or advice.is_healthy(program)):
            outcomes.append(check_program(tools, program, runs))
    print_totals(outcomes)
