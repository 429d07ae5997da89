"""The same network, traced by hand with RunOptions. stepscope reads the files that such code has always written.

python examples/mlp_run_options.py traces
stepscope report traces
"""

import argparse
import os

import tensorflow.compat.v1 as tf
from mlp import batches, build_model

STEPS, TRACE_EVERY = 100, 20


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small neural network, and save traces of it.")
    parser.add_argument("folder")
    folder = parser.parse_args().folder

    images, labels, loss, train = build_model()
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE, output_partition_graphs=True)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        tf.train.write_graph(session.graph_def, folder, "graph.pb", as_text=False)
        tf.profiler.write_op_log(session.graph, folder)  # For source lines.
        for step, (x, y) in zip(range(1, STEPS + 1), batches()):
            if step % TRACE_EVERY:
                session.run([loss, train], {images: x, labels: y})
                continue
            trace = tf.RunMetadata()
            value, _ = session.run([loss, train], {images: x, labels: y}, options=options, run_metadata=trace)
            with open(os.path.join(folder, "step_{}.run_metadata.pb".format(step)), "wb") as file:
                file.write(trace.SerializeToString())
            print("step {}: loss {:.6f}".format(step, value))


if __name__ == "__main__":
    main()
