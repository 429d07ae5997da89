from common import started_session, tf

session, loss, train = started_session()
for options in (
    tf.RunOptions(),
    tf.RunOptions(output_partition_graphs=True),
    tf.RunOptions(trace_level=tf.RunOptions.SOFTWARE_TRACE),
    tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE),
):
    for _ in range(4):
        metadata = tf.RunMetadata()
        value, _ = session.run([loss, train], options=options, run_metadata=metadata)
        print(
            value,
            sorted(row.device for row in metadata.step_stats.dev_stats),
            len(metadata.partition_graphs),
            repr(options),
        )

never = tf.FIFOQueue(1, tf.int32).dequeue()
for _ in range(4):
    try:
        session.run(never, options=tf.RunOptions(timeout_in_ms=20))
    except tf.errors.DeadlineExceededError:
        print("timed out")
