"""Distributed jobs for tests: real ones in a network namespace, and synthetic ones whose answers are arithmetic."""

import os
import shutil
import struct
import zlib

import pytest

from support.cli import execute
from support.synthetic import CPU, EPOCH, EVENTS_HEADER, field, op, trace, trace_event

MS = 1_000_000
SERVER = "/job:ps/task:0"


def isolated(*command, **options):
    """TensorFlow's servers and MPI listen on every interface, so they get a network that has only loopback."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("ip") or execute(*unshare, "true", status=None).returncode:
        missing("needs a network namespace (unshare and iproute2)")
    return execute(*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command, **options)


def missing(reason):
    (pytest.fail if os.environ.get("STEPSCOPE_NO_SKIPS") else pytest.skip)(reason)


def mpirun(*arguments, **options):
    if not shutil.which("mpirun"):
        missing("needs MPICH")
    return isolated("mpirun", *arguments, **options)


def task(index):
    return f"/job:worker/task:{index}"


def device(name):
    return name.replace("/task", "/replica:0/task") + "/device:CPU:0"


def by_worker(rows):
    return {row["worker"]: row for row in rows}


def stragglers(result):
    return [row["worker"] for row in result["workers"] if row["straggler"]]


def timed(name, kind, start, duration, inputs=()):
    """An op that says when its kernel ended, as TensorFlow's do."""
    return op(name, kind, start, duration, inputs) + field(15, duration - 1)


def transfer(tensor, sender, receiver, start, duration, size):
    label = f"[{size}B] [1.0Mb/s] edge_1_{tensor} from {device(sender)} to {device(receiver)}"
    times = field(2, (EPOCH + start) // 1000) + field(5, duration // 1000)
    return field(1, "RecvTensor") + times + field(7, field(3, field(4, field(1, size)))) + field(8, label)


def server_step(index, start, work, skew=0, back=True):
    """A worker reads 4,000 bytes, works, and returns 1,000. Each way takes 1 ms. Its clock is `skew` ahead."""
    own, worker = start + skew, task(index)
    server = [timed("w", "VariableV2", start, MS)]
    ops = [
        transfer("w", SERVER, worker, own + MS, MS, 4000),
        timed("gradients/heavy", "MatMul", own + 2 * MS, work, ["w_S1"]),
        timed("gradients/light", "Mul", own + 2 * MS + work, MS, ["gradients/heavy"]),
    ]
    if back:
        server.append(transfer("gradients/light", worker, SERVER, start + 3 * MS + work, MS, 1000))
        server.append(timed("update", "ApplyGradientDescent", start + 4 * MS + work, MS, ["w", "gradients/light_S2"]))
    return trace(rows={device(SERVER): server, device(worker): ops})


def rank_step(start, work, longest, barrier):
    """Ranks work, then wait in `barrier`, a name and a type, until 1 ms after the slowest has come."""
    ops = [timed("heavy", "MatMul", start, work)]
    if barrier:
        ops.append(timed(*barrier, start + work, longest - work + MS, ["heavy"]))
    return trace(rows={CPU: ops})


def _record(kind, contents):
    framed = struct.pack("<BI", kind, len(contents)) + contents
    return framed + struct.pack("<I", zlib.crc32(framed))


def process(name, calls, host="a", job="job", recording=1, kind="train", **more_facts):
    """The files of a recorded process, as docs/recording-format.md has them. A call is (start, wall, trace or None)."""
    named = {"job": job, "host": host, **more_facts}
    facts = b"".join(field(3, field(1, key) + field(2, text)) for key, text in named.items())
    journal = b"stepscope calls\n" + struct.pack("<q", 1) + _record(1, field(1, recording) + field(2, name) + facts)
    journal += _record(3, field(1, name) + field(2, kind))
    events = EVENTS_HEADER
    for index, (start, wall, step) in enumerate(calls):
        period = start - calls[index - 1][0] if index else -1
        journal += _record(4, struct.pack("<IBqqqqI", 1, bool(step), index, EPOCH + start, wall, period, 9))
        if step:
            journal += _record(5, field(1, 0) + field(2, f"t{index}"))
            events += trace_event(f"t{index}", step, index)
    return {f"{name}/calls.stepscope": journal, f"{name}/graph-0/events.out.tfevents.1.stepscope": events}


def memory_reading(time, resident):
    """To append to a process's calls: its resident bytes, read after a call."""
    return _record(9, struct.pack("<qB5q", EPOCH + time, True, 0, 0, 0, resident, resident))


def rank_job(works, barrier=("sum", "HorovodAllreduce"), skews=None, hosts=None, steps=8, python=None, recording=1):
    """Ranks in lockstep. `python` is what each spends before its call; with no barrier op they meet between calls."""
    python = python or [0] * len(works)
    longest = max(work + gap for work, gap in zip(works, python))
    files = {}
    for rank, (work, gap) in enumerate(zip(works, python)):
        starts = [step * (longest + 2 * MS) + gap + (skews[rank] if skews else 0) for step in range(steps)]
        wall = longest - gap + MS if barrier else work
        calls = [(start, wall, rank_step(start, work, longest - gap, barrier)) for start in starts]
        files.update(process(f"rank-{rank}", calls, hosts[rank] if hosts else "a", recording=recording))
    return files


def server_job(works, skews=None, steps=6):
    """Workers that do not wait for each other. They spend 1 ms between calls."""
    files = {}
    for index, work in enumerate(works):
        skew, starts = skews[index] if skews else 0, [step * (work + 6 * MS) + index * 9000 for step in range(steps)]
        calls = [(start + skew, work + 5 * MS, server_step(index, start, work, skew)) for start in starts]
        files.update(process(f"worker-{index}", calls, host=f"host{index}"))
    return files
