"""usage: keras_calls.py [standalone]. Trains from a Sequence, and predicts one row at a time. It prints the results."""

import json
import os
import random
import sys
import time

import numpy as np
import tensorflow as tf

if sys.argv[1:]:
    import keras
else:
    keras = tf.keras

random.seed(0)
ROWS = np.random.RandomState(0).rand(8, 4, 3).astype(np.float32)
loops = []
READING, WRITING = os.pipe()  # Notes calls where no change can see it.


class Batches(keras.utils.Sequence):
    def __len__(self):
        return len(ROWS)

    def __getitem__(self, index):
        os.write(WRITING, b"(")
        time.sleep(0.03 - 0.003 * index)
        os.write(WRITING, b")")
        return ROWS[index], ROWS[index, :, :1]

    def on_epoch_end(self):
        self.reset()

    def reset(self):
        self.has_ended = True


class Counted(Batches):
    calls = []  # noqa: RUF012

    def __getitem__(self, index):
        self.calls.append(index)
        return ROWS[index], ROWS[index, :, :1]


inputs = keras.Input([3])
# In a session, a gradient of this layer would race with the update of the next.
hidden = keras.layers.Dense(2, kernel_initializer="ones", trainable=False)(inputs)
model = keras.Model(inputs, keras.layers.Dense(1, kernel_initializer="ones")(hidden))
model.compile("sgd", "mse")
fit = model.fit_generator if tf.__version__ < "2" else model.fit
fit(Batches(), shuffle=False, verbose=0)  # Pure
fit(Counted(), shuffle=False, verbose=0)  # State
if tf.__version__.startswith(("1.", "2.4.")) and not sys.argv[1:]:
    images = keras.preprocessing.image.ImageDataGenerator().flow(np.ones((4, 2, 2, 1)), np.ones(4), 2)
    flat = keras.Sequential([keras.layers.Flatten(input_shape=[2, 2, 1]), keras.layers.Dense(1)])
    flat.compile("sgd", "mse")
    (flat.fit_generator if tf.__version__ < "2" else flat.fit)(images, verbose=0)  # Images
dropping = keras.Model(inputs, [keras.layers.Dropout(0.5)(model(inputs)), hidden])


def note_loop(frame, event, _):
    if event == "call" and frame.f_code.co_name == "predict" and "keras" in frame.f_globals["__name__"]:
        loops.append(1)


sys.setprofile(note_loop)
scores = [dropping.predict(ROWS[at, :2].astype(np.float64), verbose=0) for at in range(8)]  # Small
sys.setprofile(None)
found = [[(type(one).__name__, one.dtype.name, one.round(5).tolist()) for one in pair] for pair in scores]
print(json.dumps({"found": found, "overlaps": b"((" in os.read(READING, 4096), "loops": len(loops)}))
