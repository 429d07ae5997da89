"""`record` measures the machine once its program has ended."""

import os
import subprocess
import sys

from support.cli import ROOT, STEPSCOPE, run, view

RATES = ("flops_per_second", "cache_bytes_per_second", "memory_bytes_per_second")


def test_the_limits_are_measured_after_the_program(tmp_path):
    for attempt in range(100):  # While other tests hold a core, the rates of all cores are unknown.
        folder = tmp_path / str(attempt)
        during = run("record", "-o", folder, "--", STEPSCOPE, "info", "--table", "limits", "--csv", folder).stdout
        assert len(during.splitlines()) == 1
        rows = view("info", folder)["limits"]
        if rows[-1]["flops_per_second"] is not None:
            break
    assert rows[0]["cores"] <= 1 and rows[0]["cores"] <= rows[-1]["cores"] <= len(os.sched_getaffinity(0))
    assert all(0 < rows[0][rate] <= rows[-1][rate] for rate in RATES)


def test_the_limits_are_measured_on_a_busy_core(tmp_path):
    def pin():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    def pin_and_yield():
        """Such a process does not get the core as soon as it wakes."""
        pin()
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

    with subprocess.Popen([sys.executable, "-c", "while True: pass"], preexec_fn=pin) as other:
        try:
            for attempt in range(5):
                run("record", "-o", tmp_path / str(attempt), "--", "true", preexec_fn=pin_and_yield)
                assert view("info", tmp_path / str(attempt))["limits"]
        finally:
            other.kill()


def test_an_older_recording_has_none():
    assert view("info", ROOT / "tests/fixtures/recording-v1")["limits"] == []
