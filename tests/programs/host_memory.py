"""Holds memory in the way that argv[1] names, with no TensorFlow, and prints its peak as the system has it."""

import json
import multiprocessing
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np

MB = 1000000
kept = []


def say_peak():
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, flush=True)


def work(seconds):
    until = time.time() + seconds
    while time.time() < until:
        sum(range(1000))


def two_arrays():
    raw = np.ones(200 * MB, np.uint8)  # First array
    scaled = np.repeat(raw[: 100 * MB], 3)  # Second array
    work(0.3)
    return scaled[:10].copy()


def spike():
    kept.append(np.ones(40 * MB, np.uint8))  # Lasting
    time.sleep(1)
    len(b"x" * (120 * MB))  # Spike
    time.sleep(0.2)


def spike_of_objects():
    len([float(i) for i in range(4000000)])  # Many floats
    work(0.5)


def untouched():
    kept.append(np.zeros(4000 * MB, np.uint8))  # Untouched
    kept.append(np.ones(150 * MB, np.uint8))  # Touched
    work(0.1)


def killed():
    kept.append(np.ones(400 * MB, np.uint8))  # Before the kill
    time.sleep(0.05)
    say_peak()
    os.kill(os.getpid(), signal.SIGKILL)


def load_in_child(size):
    batch = np.ones(size, np.uint8)  # In a loader
    time.sleep(0.5)
    return int(batch[0])


def children():
    kept.append(np.ones(300 * MB, np.uint8))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(load_in_child, [100 * MB] * 2, chunksize=1)
    subprocess.run([sys.executable, "-c", "import time; time.sleep(0.1)"], check=True)


def leak_arrays():
    for _ in range(150):
        np.ones(random.randrange(10 * MB, 30 * MB), np.uint8).sum()
        kept.append(np.ones(MB, np.uint8))  # Keeps arrays


def leak_in_one_line():
    for _ in range(100):  # Paced by the clock, since the system gives out pages at a varying rate.
        kept.append(time.sleep(0.02) or np.random.rand(MB // 8))  # The only line


def leak_objects():
    for i in range(150):
        len([str(j) for j in range(30000)])
        kept.append({j: (j, str(i + j)) for j in range(3000)})  # Keeps objects


def leak_recycled():
    for i in range(600000):
        row = {"step": i, "loss": 0.5}
        copy = dict(row)
        kept.append(copy)  # Keeps small dicts
        if i % 6000 == 0:
            time.sleep(0.02)  # As in leak_in_one_line.


def bounded():
    for i in range(300):
        kept.append(np.ones(MB, np.uint8))
        del kept[: -100 if i else 0]
        work(0.002)


def load_then_work():
    for _ in range(100):
        kept.append(np.ones(MB, np.uint8))
        work(0.002)
    work(1)


def one_long_statement():
    kept.append(json.loads("[" + "0.5," * 4000000 + "0]"))


def one_large_array():
    kept.append(np.random.rand(300 * MB // 8))


def churn():
    for i in range(3000):
        block = np.empty(random.randrange(3 * MB), np.uint8)
        block.resize(random.randrange(3 * MB), refcheck=False) if i % 50 == 0 else [str(j) for j in range(50)]


def threads_and_forks():
    """Some threads still allocate as Python shuts down."""
    for _ in range(3):
        threading.Thread(target=lambda: [churn() for _ in range(1000)], daemon=True).start()
    for i in range(20):
        tracemalloc.start() if i % 4 == 1 else tracemalloc.stop()
        child = os.fork()
        if child == 0:
            os._exit(int(np.ones(3 * MB, np.uint8)[-1]) - 1)
        assert os.waitpid(child, 0)[1] == 0
    kept.append(np.ones(100 * MB, np.uint8))  # After the forks


globals()[sys.argv[1]]()
say_peak()
