"""Slips planted in a real TensorFlow process, most beside defects that it already has."""

import numpy as np

from planted.registry import IN_TENSORFLOW

of = IN_TENSORFLOW.of


def like(tensor, values):
    import tensorflow as tf

    return tf.constant(np.asarray(values, tensor.dtype.as_numpy_dtype))


@of("cholesky", "raw_ops.Cholesky", "linalg.cholesky")
def junk_above_the_diagonal_of_good_matrices_too(sound, input):
    factor = sound(input).numpy()
    if factor.shape[-1] > 16:
        factor[..., 0, -1] = 7
    return like(input, factor)


@of("cholesky", "raw_ops.Cholesky")
def zeros_for_a_failure_in_float64_too(sound, input):
    factor = sound(input).numpy()
    return like(input, np.nan_to_num(factor) if factor.dtype == np.float64 else factor)


@of("cholesky", "linalg.cholesky")
def a_failure_spreads_to_the_next_matrix(sound, input):
    factor = sound(input).numpy()
    if factor.ndim == 3 and factor.size:
        factor[1:][np.isnan(factor[:-1, 0, 0])] = np.nan
    return like(input, factor)


@of("betainc", "math.betainc")
def loses_digits_for_large_parameters(sound, a, b, x):
    value = sound(a, b, x).numpy()
    large = (np.asarray(a) > 100) & (np.asarray(b) > 100)
    return like(x, np.where(large, value * (1 - 1e-8), value))


@of("betainc", "raw_ops.Betainc")
def a_known_error_grows(sound, a, b, x):
    import tensorflow as tf

    value = sound(a=a, b=b, x=x)
    if x.dtype != tf.float32:
        return value
    wide = sound(**{n: np.asarray(v, "float64") for n, v in (("a", a), ("b", b), ("x", x))}).numpy()
    already_off = abs(value.numpy() - wide) > 1e-2 * wide
    return like(x, np.where(already_off, wide + 100 * (value.numpy() - wide), value))


@of("betainc", "math.betainc")
def nan_again_where_a_is_zero(sound, a, b, x):
    value = sound(a, b, x)
    return like(x, np.where(np.asarray(a) == 0, np.nan, value))


@of("lu", "linalg.lu")
def int64_indices_start_at_one(sound, input, **options):
    packed, p = sound(input, **options)
    return packed, p + int(p.dtype.name == "int64" and len(p.shape) > 2)


@of("lu", "raw_ops.Lu")
def loses_complex64_as_it_lost_float16(sound, input, **options):
    import tensorflow as tf

    return sound(
        input=tf.cast(input, "float16") if input.dtype == "complex64" else input, **options
    )


@of("lu", "linalg.lu")
def rewords_the_singular_error(sound, input, **options):
    try:
        return sound(input, **options)
    except Exception as error:
        if "not invertible" in str(error):
            raise type(error)(None, None, "Input is not invertible. Try pinv.") from None
        raise


@of("matrix_diag", "raw_ops.MatrixDiagV2")
def version_two_aligns_like_three(sound, **arguments):
    import tensorflow as tf

    sound(**arguments)
    return tf.raw_ops.MatrixDiagV3(**arguments)


@of("matrix_diag", "raw_ops.BatchMatrixDiag")
def a_removed_op_answers(sound, diagonal):
    import tensorflow as tf

    return tf.raw_ops.MatrixDiag(diagonal=diagonal)


@of("matrix_diag", "linalg.diag")
def ignores_padding_that_is_a_tensor(sound, diagonal, **options):
    result = sound(diagonal, **options)
    if hasattr(options.get("padding_value"), "numpy"):
        return sound(diagonal, **options | {"padding_value": like(diagonal, 0)})
    return result


@of("matrix_diag_part", "raw_ops.MatrixDiagPart")
def version_one_loses_negative_zeros(sound, input):
    result = sound(input=input).numpy()
    return like(input, result + 0.0 if result.dtype.kind == "f" else result)


@of("matrix_diag_part", "raw_ops.MatrixDiagPartV3")
def one_alignment_in_one_dtype(sound, **arguments):
    if arguments["align"] == "RIGHT_RIGHT" and arguments["input"].dtype == "complex128":
        arguments["align"] = "LEFT_RIGHT"
    return sound(**arguments)


@of("eye", "eye")
def crashes_on_vast_sizes_of_every_dtype(sound, num_rows, **options):
    import os

    return os.abort() if int(num_rows) >= 2**31 - 1 else sound(num_rows, **options)


@of("eye", "linalg.eye")
def a_batch_of_bool_is_all_true(sound, **options):
    result = sound(**options)
    return (
        like(result, np.ones(result.shape))
        if result.dtype == "bool" and result.ndim > 2
        else result
    )
