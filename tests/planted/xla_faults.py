"""A slip in a real TensorFlow process that only compiled functions meet."""

from planted.registry import IN_XLA


@IN_XLA.of("adjoint", "linalg.adjoint")
def no_conjugate(sound, matrix):
    import tensorflow as tf

    is_compiled = tf.__internal__.get_enclosing_xla_context()
    return tf.linalg.matrix_transpose(matrix) if is_compiled else sound(matrix)
