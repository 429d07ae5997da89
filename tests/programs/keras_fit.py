import glob
import sys
import tempfile

from common import FEATURES, TARGETS, tf

tf.set_random_seed(1)
layers = tf.keras.layers
noise = tf.function(lambda x: x + tf.random.uniform([16], seed=3), autograph=False)
first = layers.Dense(16, "relu", input_shape=[8])
middle = layers.Lambda(noise) if "seeded-function" in sys.argv else layers.Dropout(0.5)
model = tf.keras.Sequential([first, middle, layers.Dense(1)])
model.compile("sgd", "mse")
with tempfile.TemporaryDirectory() as folder:
    # The callback runs TensorFlow's profiler during the third batch, which is the first that stepscope traces.
    board = tf.keras.callbacks.TensorBoard(folder, profile_batch=3, write_graph=False)
    options = {"verbose": 0, "shuffle": False, "callbacks": [board], "validation_data": (FEATURES[:8], TARGETS[:8])}
    # Keras races in working out val_loss, so that differs from run to run.
    print(model.fit(FEATURES, TARGETS, 4, epochs=4, **options).history["loss"])
    print("profiles:", len(glob.glob(folder + "/plugins/profile/*/local.trace")))
print(model.predict(FEATURES, 8).sum())
