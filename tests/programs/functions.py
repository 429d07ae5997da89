"""tf.nn.swish is a Defun. This also saves a trace by hand, in the folder that it is given."""

import sys

from common import FEATURES, tf

hidden = tf.layers.dense(tf.constant(FEATURES), 4096)
active = tf.nn.swish(hidden)
train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(active))
config = tf.ConfigProto(inter_op_parallelism_threads=1)
config.graph_options.build_cost_model = 1
with tf.Session(config=config) as session:
    session.run(tf.global_variables_initializer())
    for _ in range(4):
        metadata = tf.RunMetadata()
        session.run(train, run_metadata=metadata)
        print(metadata.HasField("step_stats"), metadata.HasField("cost_graph"))
    tf.train.write_graph(session.graph_def, sys.argv[1], "graph.pb", as_text=False)
    tf.profiler.write_op_log(session.graph, sys.argv[1])
with open(sys.argv[1] + "/step.pb", "wb") as file:
    file.write(metadata.SerializeToString())
