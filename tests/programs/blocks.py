"""usage: blocks.py FOLDER [plain]. Records parts of itself, or with "plain" does the same work without stepscope."""

import contextlib
import gc
import json
import linecache
import os
import resource
import sys
import threading
import time
import warnings

from common import FEATURES, TARGETS, started_session, tf

folder, is_plain = sys.argv[1], "plain" in sys.argv
results, facts = [], {}
if not is_plain:
    import stepscope


def block(name, **options):
    return contextlib.ExitStack() if is_plain else stepscope.record(os.path.join(folder, name), **options)


def steps(count):
    results.extend(float(session.run([loss, train])[0]) for _ in range(count))


session, loss, train = started_session()
model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[8], kernel_initializer="ones")])
model.compile("sgd", "mse")
model.train_on_batch(FEATURES, TARGETS)
early_run = session.run
steps(3)

with block("loop", skip=1, every=2) as loop:
    steps(7)
steps(50)
with block("one-call"):
    steps(1)
with block("keras"):
    results.extend(float(model.train_on_batch(FEATURES, TARGETS)) for _ in range(4))
with block("saved-run"):
    steps(1)
    early_run(loss)
with block("empty") as empty:
    pass

with block("outer"):
    steps(30)
    with block("inner"):
        steps(2)
    steps(5)

try:
    with block("raises"):
        steps(2)
        session.run(tf.assert_equal(loss, -1.0))
except tf.errors.InvalidArgumentError:
    results.append("raised")

# As on two threads, the first of these ends before the second.
first, second = block("first"), block("second")
first.__enter__()
steps(1)
second.__enter__()
steps(2)
first.__exit__(None, None, None)
worker = threading.Thread(target=steps, args=(4,))
worker.start()
worker.join()
second.__exit__(None, None, None)
steps(8)

# A notebook keeps the source of a cell in linecache alone.
CELL, SOURCE = "<ipython-input-3-abc>", "squared = tf.square(loss, name='squared')\nsession.run(squared)\n"
linecache.cache[CELL] = (len(SOURCE), None, SOURCE.splitlines(True), CELL)
with block("cell"):
    exec(compile(SOURCE, CELL, "exec"))


def open_files():
    """The sampler may be finishing its last look when a block ends, with a file open for a moment."""
    counts = []
    for _ in range(20):
        time.sleep(0.01)
        counts.append(len(os.listdir("/proc/self/fd")))
    return min(counts)


gc.collect()
files_before = open_files()
for number in range(5):
    with block("repeated-{}".format(number)):
        steps(1)
facts["files_left_open"] = open_files() - files_before

limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always", RuntimeWarning)
    with block("no-room"):
        steps(2)
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
facts["no-room"] = [str(item.message) for item in caught]

if not is_plain:
    facts["labels"] = [row["label"] for row in loop.steps()]
    facts["empty"] = [empty.ops(), empty.ops().notes]
    try:
        block("loop").__enter__()
    except OSError as error:
        facts["again"] = str(error)
print(json.dumps({"results": results, "facts": facts}))
