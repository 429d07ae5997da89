import glob
import tempfile
import time

from common import dataset, model, tf


def model_fn(features, labels, mode):
    output, loss, train = model(features, tf.zeros([8, 1]) if labels is None else labels, tf.train.get_global_step())
    # So that training takes longest, even on a machine that is busy while the rest runs.
    train = tf.group(train, tf.py_func(lambda: time.sleep(0.01), [], []))
    return tf.estimator.EstimatorSpec(mode, predictions=output, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    estimator = tf.estimator.Estimator(model_fn, folder, tf.estimator.RunConfig(tf_random_seed=1))
    for _ in range(2):
        estimator.train(lambda: dataset().repeat(), [tf.train.ProfilerHook(20, output_dir=folder)], steps=50)
        print(estimator.evaluate(dataset)["loss"])
    print(sum(estimator.predict(dataset)))
    print("timelines:", len(glob.glob(folder + "/timeline-*.json")))
