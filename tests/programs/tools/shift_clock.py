"""Copies a recording as if some clocks had been ahead. usage: shift_clock.py FROM TO TASK=MILLISECONDS..."""

import shutil
import sys
from pathlib import Path

import tensorflow.compat.v1 as tf

SHIFTS = {task: int(ms) * 1000 for task, ms in (word.split("=") for word in sys.argv[3:])}


def shifted(data):
    metadata = tf.RunMetadata.FromString(data)
    micros = 0
    # A host row is that of the task whose rows follow it.
    for row in reversed(metadata.step_stats.dev_stats):
        if row.device.startswith("/job:"):
            micros = SHIFTS.get(row.device.replace("/replica:0", "").partition("/device:")[0], 0)
        for record in row.node_stats:
            record.all_start_micros += micros
            record.all_start_nanos += micros * 1000 if record.all_start_nanos else 0
            for allocation in (each for memory in record.memory for each in memory.allocation_records):
                allocation.alloc_micros += micros
    return metadata.SerializeToString()


shutil.copytree(sys.argv[1], sys.argv[2])
for path in Path(sys.argv[2]).glob("*/*/events.*"):
    events = list(tf.train.summary_iterator(str(path)))
    with tf.io.TFRecordWriter(str(path)) as writer:
        for event in events:
            if event.HasField("tagged_run_metadata"):
                event.tagged_run_metadata.run_metadata = shifted(event.tagged_run_metadata.run_metadata)
            writer.write(event.SerializeToString())
