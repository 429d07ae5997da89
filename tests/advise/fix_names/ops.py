"""The tensors that the fixes about ops speak of."""

import tensorflow as tf


def batch_rows(names):
    return tf.ones([8, 4])


def other_rows(names):
    return tf.ones([8, 4])


def row_ids(names):
    return tf.zeros([8], tf.int32)


def row_scales(names):
    return tf.ones([8])


def row_function(names):
    return lambda row: row * 2


def weight_matrix(names):
    return tf.eye(4)


def narrow_matrix(names):
    return tf.ones([4, 1])


def embedding_table(names):
    return tf.Variable(tf.ones([100, 4]))


def sparse_gradient(names):
    return tf.IndexedSlices(names.batch_rows, names.row_ids, tf.constant([100, 4]))


def feature_maps(names):
    return tf.ones([2, 8, 8, 3])


def time_major_inputs(names):
    return tf.ones([5, 8, 4])


def token_lists(names):
    return [[1, 2, 3], [4]]
