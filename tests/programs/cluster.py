"""One task of a job, as TF_CONFIG says. usage: cluster.py async|sync|in-graph|estimator SLOW_WORKER FOLDER"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from common import FEATURES, TARGETS, model, tf

MODE, SLOW, FOLDER = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
CONFIG = json.loads(os.environ["TF_CONFIG"])
JOB, INDEX = CONFIG["task"]["type"], CONFIG["task"]["index"]
WORKERS = len(CONFIG["cluster"]["worker"])
STEPS = 16


def features_of(worker):
    def fetch():
        time.sleep(0.13 if worker == SLOW else 0.03)
        return FEATURES

    return tf.reshape(tf.py_func(fetch, [], np.float32, name="fetch"), FEATURES.shape)


def loss_of(worker):
    hidden = tf.layers.dense(features_of(worker), 16, tf.nn.relu, name="hidden", reuse=tf.AUTO_REUSE)
    return tf.losses.mean_squared_error(TARGETS, tf.layers.dense(hidden, 1, name="output", reuse=tf.AUTO_REUSE))


def on_worker(index):
    return tf.device(tf.train.replica_device_setter(1, worker_device=f"/job:worker/task:{index}"))


def between_graph(server):
    with on_worker(INDEX):
        optimizer, hooks = tf.train.GradientDescentOptimizer(0.05), []
        if MODE == "sync":
            optimizer = tf.train.SyncReplicasOptimizer(optimizer, WORKERS, WORKERS)
            hooks = [optimizer.make_session_run_hook(INDEX == 0, num_tokens=0)]
        train = optimizer.minimize(loss_of(INDEX), tf.train.get_or_create_global_step())
    # A worker that finds the model uninitialised sleeps for half a minute.
    while INDEX and not (FOLDER / "ready").exists():
        time.sleep(0.02)
    config = tf.ConfigProto(device_filters=["/job:ps", f"/job:worker/task:{INDEX}"], inter_op_parallelism_threads=4)
    session = tf.train.MonitoredTrainingSession(server.target, INDEX == 0, hooks=hooks, config=config)
    (FOLDER / "ready").touch()
    for _ in range(STEPS):
        session.run(train)
    # The chief's thread must go on applying gradients for the others.
    (FOLDER / f"done-{INDEX}").touch()
    while len(list(FOLDER.glob("done-*"))) < WORKERS:
        time.sleep(0.02)


def estimator():
    def model_fn(features, mode):
        _, loss, train = model(features, TARGETS, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

    class Stop(tf.train.SessionRunHook):
        steps = 0

        def after_create_session(self, session, coordinator):
            (FOLDER / "ready").touch()

        def after_run(self, context, values):
            self.steps += 1
            if self.steps == STEPS:
                context.request_stop()

    config = tf.estimator.RunConfig(model_dir=str(FOLDER / "model"))
    server = tf.train.Server(config.cluster_spec, JOB, INDEX)
    if JOB == "ps":
        server.join()
    while JOB == "worker" and not (FOLDER / "ready").exists():
        time.sleep(0.02)
    worker = INDEX if JOB == "worker" else None
    tf.estimator.Estimator(model_fn, config=config).train(lambda: features_of(worker), hooks=[Stop()])


def in_graph():
    """A py_func runs only in the process that made it, so this one holds every task."""
    cluster = CONFIG["cluster"]
    config = tf.ConfigProto(inter_op_parallelism_threads=8)
    servers = [tf.train.Server(cluster, job, i, config=config) for job in cluster for i in range(len(cluster[job]))]
    optimizer, updates = tf.train.GradientDescentOptimizer(0.05), []
    for worker in range(WORKERS):
        with on_worker(worker), tf.name_scope(f"tower_{worker}"):
            updates.append(optimizer.minimize(loss_of(worker)))
    with tf.Session(servers[0].target) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            session.run(updates)


if MODE == "estimator":
    estimator()
elif MODE == "in-graph":
    in_graph()
else:
    own_server = tf.train.Server(CONFIG["cluster"], JOB, INDEX, config=tf.ConfigProto(inter_op_parallelism_threads=4))
    own_server.join() if JOB == "ps" else between_graph(own_server)
    # Closing a synchronous session would cancel the queues that the other worker is using.
    os._exit(0)
