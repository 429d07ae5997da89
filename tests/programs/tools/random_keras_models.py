"""Saves random models of Keras's standard layers, and calls each: random_keras_models.py FOLDER SEED COUNT.

Model N is saved in FOLDER/N, and called as the function or the fetch model_N. Grappler is off, so that what runs is
what was saved.
"""

import json
import os
import random
import sys

import numpy as np
import tensorflow as tf

IS_2 = tf.__version__.startswith("2")
BATCH = 3
L = tf.keras.layers
folder, chance = sys.argv[1], random.Random(int(sys.argv[2]))
pick = chance.choice


def some(least=2, most=6):
    return chance.randint(least, most)


def window(rank, **more):
    return {"kernel_size": [some(1, 3) for _ in range(rank)], "padding": pick(["same", "valid"]), **more}


def dense(x):
    return L.Dense(some(), pick([None, "relu", "tanh", "softmax"]), use_bias=pick([True, False]))(x)


def merge(x):
    layer = pick([L.Add, L.Multiply, L.Average, L.Maximum, L.Subtract, L.Concatenate])
    return layer()([x, L.Dense(int(x.shape[-1]))(x)])


def recurrent(kind, both_ways=False):
    def apply(x):
        layer = kind(some(), return_sequences=True, go_backwards=pick([True, False]))
        return (L.Bidirectional(layer) if both_ways else layer)(x)

    return apply


ANY = [dense, merge, lambda x: L.BatchNormalization()(x), lambda x: L.LayerNormalization()(x), lambda x: L.PReLU()(x)]
SEQUENCES = [
    lambda x: L.Conv1D(some(), strides=some(1, 2), **window(1))(x),
    lambda x: L.Conv1D(some(), 2, padding="causal", dilation_rate=2)(x),
    lambda x: L.SeparableConv1D(some(), **window(1))(x),
    lambda x: pick([L.MaxPooling1D, L.AveragePooling1D])(2, padding="same")(x),
    lambda x: L.Cropping1D(1)(L.ZeroPadding1D((2, 1))(L.UpSampling1D()(x))),
    lambda x: L.Dot(2)([x, L.Dense(int(x.shape[-1]))(x)]),
    lambda x: L.Permute((2, 1))(x),
    lambda x: L.RepeatVector(some(4))(L.GlobalMaxPooling1D()(x)),
    lambda x: L.TimeDistributed(L.Dense(some()))(x),
    lambda x: L.Attention()([x, x]),
    recurrent(L.SimpleRNN),
    recurrent(L.GRU),
    recurrent(L.LSTM),
    recurrent(L.LSTM, both_ways=True),
    lambda x: L.RepeatVector(some(4))(L.GRU(some(), unroll=True)(x)),
]
IMAGES = [
    lambda x: L.Conv2D(some(), strides=some(1, 2), activation="relu", **window(2))(x),
    lambda x: L.Conv2D(some(), 3, padding="same", dilation_rate=2)(x),
    lambda x: L.DepthwiseConv2D(depth_multiplier=some(1, 2), **window(2))(x),
    lambda x: L.SeparableConv2D(some(), **window(2))(x),
    lambda x: L.Conv2DTranspose(some(), strides=some(1, 2), **window(2))(x),
    lambda x: pick([L.MaxPooling2D, L.AveragePooling2D])(2, padding="same")(x),
    lambda x: L.UpSampling2D(interpolation=pick(["nearest", "bilinear"]))(x),
    lambda x: L.Cropping2D(1)(L.ZeroPadding2D(((1, 2), (2, 1)))(x)),
]
VOLUMES = [
    lambda x: L.Conv3D(some(), **window(3))(x),
    lambda x: L.Conv3DTranspose(some(), **window(3))(x),
    lambda x: L.UpSampling3D((1, 2, 1))(L.MaxPooling3D((1, 2, 1), padding="same")(x)),
    lambda x: L.ConvLSTM2D(2, 2, padding="same", return_sequences=True)(x),
]
if IS_2:
    SEQUENCES += [
        lambda x: L.MultiHeadAttention(some(1, 3), some())(x, x),
        lambda x: L.AdditiveAttention()([x, x]),
        lambda x: L.Conv1DTranspose(some(), strides=2, **window(1))(x),
        lambda x: L.EinsumDense("abc,cd->abd", (int(x.shape[1]), some()))(x),
    ]
    IMAGES += [lambda x: L.GroupNormalization(1)(x), lambda x: L.Resizing(some(6, 9), some(6, 9))(x)]
DECKS = {3: [], 4: [], 5: []}


def next_layer(rank):
    """Dealt from a shuffled deck, so that a few models use every kind."""
    if not DECKS[rank]:
        DECKS[rank] = {3: SEQUENCES + ANY, 4: IMAGES + ANY, 5: VOLUMES[:]}[rank]
        chance.shuffle(DECKS[rank])
    return DECKS[rank].pop()


def build(number):
    rank = [3, 4, 3, 5, 3, 4][number % 6]
    has_words = number % 6 == 2
    start = L.Input([some(6, 9)], dtype="int32") if has_words else L.Input([some(7, 9) for _ in range(rank - 2)] + [3])
    x = L.Embedding(11, some(), mask_zero=False)(start) if has_words else start
    for _ in range(4):
        if min(int(size) for size in x.shape[1:-1]) < 3:
            x = [L.ZeroPadding1D, L.ZeroPadding2D, L.ZeroPadding3D][rank - 3](1)(x)
        x = next_layer(rank)(x)
    last = pick(
        [
            L.Flatten(),
            L.Reshape([int(np.prod([int(size) for size in x.shape[1:]]))]),
            [L.GlobalAveragePooling1D, L.GlobalMaxPooling2D, L.GlobalAveragePooling3D][rank - 3](),
        ]
    )
    return tf.keras.Model(start, dense(L.Dropout(0.1)(last(x))))


def save_and_call_function(model, name, path, data):
    def call(x):
        return model(x, training=False)

    call.__name__ = call.__qualname__ = name
    module = tf.Module()
    module.weights = [getattr(weight, "_value", weight) for weight in model.variables]
    module.call = tf.function(
        call, input_signature=[tf.TensorSpec([None, *data.shape[1:]], data.dtype)], autograph=False
    )
    if pick([True, False]):
        tf.saved_model.save(module, path, signatures=module.call)
    else:
        model.export(path)
    for _ in range(3):
        module.call(data)


def save_and_call_session(model, name, path, data):
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    result = tf.identity(model.output, name)
    with tf.Session(config=config) as session:
        session.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(session, path, {"x": model.input}, {"y": result})
        for _ in range(3):
            session.run(result, {model.input: data})


if IS_2:
    from tensorflow.python.saved_model import fingerprinting_utils

    fingerprinting_utils.write_fingerprint = lambda _: None  # It crashes in conda-forge's build of 2.19.
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
models = []
for number in range(int(sys.argv[3])):
    if not IS_2:
        tf.keras.backend.clear_session()
        tf.keras.backend.set_learning_phase(0)
    model = build(number)
    data = np.ones([BATCH, *map(int, model.input.shape[1:])], "int32" if number % 6 == 2 else "float32")
    (save_and_call_function if IS_2 else save_and_call_session)(
        model, f"model_{number}", os.path.join(folder, str(number)), data
    )
    parameters = sum(int(np.prod([int(size) for size in weight.shape])) for weight in model.trainable_weights)
    models.append({"layers": [type(layer).__name__ for layer in model.layers], "parameters": parameters})
with open(os.path.join(folder, "models.json"), "w") as file:
    json.dump(models, file)
