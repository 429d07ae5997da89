"""The recorder's own schedule and budgets, taken through a simulated week of 1 ms steps."""

import types

import pytest
from stepscope_recorder.core import profiler, schedule
from stepscope_recorder.storage import budget, journal, manifest
from support.cli import run

WEEK_OF_CALLS = 7 * 24 * 3600 * 1000


def recording(folder, *options):
    run("record", "-o", folder, *options, "--", "true")
    return manifest.Manifest(str(folder))


def traced_indices(settings, calls, trace_bytes):
    space = budget.for_traces(settings)
    timetable = schedule.Schedule(settings, space)
    progress, indices = timetable.begin(), []
    while progress.next_index < calls:
        index, fitted = progress.next_index, space.reserve(trace_bytes)
        indices += [index] * fitted
        timetable.advance(progress, index, fitted)
    return indices


def test_a_short_run_gets_ten_traces(tmp_path):
    assert traced_indices(recording(tmp_path), 30, 30000) == list(range(2, 30, 3))


@pytest.mark.parametrize(("options", "trace_bytes"), [([], 30000), ([], 5000000), (["--every", "1"], 300000)])
def test_traces_span_the_week_within_the_cap(tmp_path, options, trace_bytes):
    indices = traced_indices(recording(tmp_path, *options), WEEK_OF_CALLS, trace_bytes)
    assert len(indices) * trace_bytes <= 0.7 * 500e6
    assert indices[-1] > WEEK_OF_CALLS / 10


def test_calls_span_the_week_within_the_cap(tmp_path):
    space = budget.for_calls(recording(tmp_path, "--max-size", "20M"))
    allowance, index, kept = budget.Allowance(space), 0, 0
    while index < WEEK_OF_CALLS:
        assert allowance.refill(journal.CALL_BYTES)
        allowance.left -= journal.CALL_BYTES
        kept += 1
        index += 1 << space.level
    assert 2.5e6 < kept * journal.CALL_BYTES <= 5e6


def test_costly_traces_wait_for_their_budget(tmp_path):
    settings = recording(tmp_path)
    timetable = schedule.Schedule(settings, budget.for_traces(settings))
    progress = timetable.begin()
    assert timetable.is_due(progress, 2)
    timetable.charge(progress, 100.0, 100.0)
    timetable.advance(progress, 2, True)
    assert not timetable.is_due(progress, 5)


def paced_indices(folder, monkeypatch, calls, call_seconds, trace_seconds):
    settings, now = recording(folder), 0.0
    monkeypatch.setattr(schedule, "time", types.SimpleNamespace(monotonic=lambda: now))
    timetable = schedule.Schedule(settings, budget.for_traces(settings))
    progress, indices = timetable.begin(), []
    while progress.next_index < calls:
        indices.append(progress.next_index)
        now = indices[-1] * call_seconds
        timetable.charge(progress, trace_seconds, trace_seconds)
        timetable.advance(progress, indices[-1], True)
    return indices


def test_after_two_dozen_traces_quick_calls_get_one_for_each_doubling(tmp_path, monkeypatch):
    indices = paced_indices(tmp_path, monkeypatch, 10000, 0.0001, 0.002)
    assert indices[:24] == traced_indices(recording(tmp_path / "free"), 10000, 1)[:24]
    assert indices[23:] == [indices[23] << doublings for doublings in range(len(indices) - 23)] and indices[-1] >= 5000


def test_traces_that_cost_little_beside_their_calls_are_not_spaced_out(tmp_path, monkeypatch):
    indices = paced_indices(tmp_path, monkeypatch, 10000, 1.0, 0.002)
    assert indices == traced_indices(recording(tmp_path / "free"), 10000, 1)


def test_full_traces_stop_if_gpu_kernels_never_appear():
    working, failed = profiler.Profiler(), profiler.Profiler()
    working.check_kernels(b"/job:a/device:GPU:0 /device:GPU:0/stream:all")
    for shared in (working, failed):
        shared.check_kernels(b"/job:a/device:GPU:0")
    assert working.try_acquire() and not failed.try_acquire()


def test_cheap_kinds_get_three_traces_after_others_used_up_the_time(tmp_path):
    settings = recording(tmp_path)
    timetable = schedule.Schedule(settings, budget.for_traces(settings))
    progress, due = timetable.begin(), []
    for index in (2, 5, 8, 11):
        due.append(timetable.is_due(progress, index))
        timetable.charge(progress, 100.0, 0.01)
        timetable.advance(progress, index, True)
    assert due == [True, True, True, False]


def test_three_more_traces_once_a_prefetch_has_run_dry_but_none_for_one_slow_call(tmp_path):
    settings = recording(tmp_path)
    timetable = schedule.Schedule(settings, budget.for_traces(settings))
    progress, due = timetable.begin(), []
    progress.traces, progress.traced_seconds, progress.cost_seconds = 7, [0.04] * 6 + [0.09], 100.0
    for look, seconds in enumerate([0.04, 0.09, 0.04, 0.09, 0.09, 0.09, 0.09, 0.09]):
        progress.note_untraced(seconds)
        due.append(timetable.is_due(progress, 20 + 10 * look))
        if due[-1]:
            timetable.advance(progress, 20 + 10 * look, True)
    assert due == [False] * 4 + [True] * 3 + [False]
