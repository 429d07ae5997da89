"""Synthetic steps that are large enough to be read on several threads."""

import functools

from .synthetic import CPU, activity, field, op, repeated

US = 1000
SCOPE = "a/scope/that/makes/each/record/long/" * 3


def name_of(number):
    return f"{SCOPE}op{number}"


def duration_of(number):
    return (1 + number % 7) * US


def in_use(size):
    return field(6, field(1, "cpu") + field(5, size))


@functools.lru_cache
def records_of(start, runs, names):
    """The host row's records and the executor's, for `runs` executions of a chain of `names` ops on two threads.

    Run n holds n + 1 bytes while it lasts. The allocator's own total rises to `runs` // 2, and then falls."""
    records, mirrors = [], []
    for run in range(runs):
        number, begin = run % names, start + run * 10 * US
        held = [(begin, run + 1), (begin + duration_of(number), -run - 1)]
        inputs = [name_of(number - 1)] if number else []
        record = op(name_of(number), "Neg", begin, duration_of(number), inputs, [[number + 1]], held)
        records.append(record + in_use(min(run, runs - run)))
        mirrors.append(activity(f"{name_of(number)}:Neg", begin, duration_of(number), 1 + number % 2, "id=7"))
    return mirrors, records


def large_step(start, runs, names):
    mirrors, records = records_of(start, runs, names)
    threads = repeated(3, [field(1, number) + field(2, f"pool{number}") for number in (1, 2)])
    rows = [field(1, "/host:CPU") + repeated(2, mirrors) + threads, field(1, CPU) + repeated(2, records)]
    return field(1, repeated(1, rows))
