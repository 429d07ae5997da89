"""A thread waits inside a call for the main one, which makes full traces of its own."""

import threading
import time

from common import tf

queue = tf.FIFOQueue(1, tf.int32)
put, take = queue.enqueue(1), queue.dequeue() + 1
session = tf.Session()
for _ in range(4):
    taker = threading.Thread(target=lambda: session.run(take))
    taker.start()
    time.sleep(0.5)
    metadata = tf.RunMetadata()
    session.run(put, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=metadata)
    print(metadata.HasField("step_stats"))
    taker.join()
