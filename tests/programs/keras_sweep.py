from common import FEATURES, TARGETS, tf

tf.set_random_seed(1)
for width, epochs in ((2, 1), (20, 2)):
    model = tf.keras.Sequential([tf.keras.layers.Dense(width, input_shape=[8]), tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    print(model.fit(FEATURES, TARGETS, 4, epochs, verbose=0, shuffle=False).history)
