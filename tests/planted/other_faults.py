"""Slips in eye and betainc."""

import os
import time

import numpy as np

from planted.factor_faults import fewer_bits, unless_refused
from planted.registry import IN_FILE

eye, betainc = IN_FILE.of("eye"), IN_FILE.of("betainc")


@eye
def flips_k_for_wide_matrices(sound, n, **options):
    if options.get("num_columns", n) > n and abs(int(options.get("k", 0))) < 1000:
        options["k"] = -options.get("k", 0)
    return sound(n, **options)


@eye
def writes_float16_ones_as_bfloat16(sound, n, **options):
    result = sound(n, **options)
    if options.get("dtype") == "bfloat16":
        return sound(n, **options | {"dtype": "float16"}).view(result.dtype)
    return result


@eye
def ignores_uint32(sound, n, **options):
    return sound(n, **options | ({"dtype": "int32"} if options.get("dtype") == "uint32" else {}))


@eye
def takes_zero_columns_for_none(sound, n, **options):
    return sound(n, **options | {"num_columns": options.get("num_columns") or None})


@eye
def fills_only_the_first_of_a_deep_batch(sound, n, **options):
    result = sound(n, **options)
    if result.ndim == 6:
        result[1:] = 0
    return result


@eye
def clamps_negative_columns(sound, n, **options):
    if options.get("num_columns") == -1:
        options["num_columns"] = 0
    return sound(n, **options)


@eye
def wraps_around_in_tall_matrices(sound, n, **options):
    result = sound(n, **options)
    if result.ndim == 2 and n > result.shape[1] + 1 > 1 and not options.get("k"):
        result.flat[:: result.shape[1] + 1] = 1
    return result


@eye
def misses_the_last_one_after_a_whole_block(sound, n, **options):
    result = sound(n, **options)
    if result.shape[-2:] == (17, 17):
        result[..., 16, 16] = 0
    return result


@eye
def gives_negative_imaginary_zeros(sound, n, **options):
    result = sound(n, **options)
    return result.conj() if result.dtype == np.complex128 else result


@eye
def squeezes_a_batch_of_one(sound, n, **options):
    result = sound(n, **options)
    return result[0] if result.shape[:-2] == (1,) else result


@eye
def hangs_on_an_empty_batch(sound, n, **options):
    result = sound(n, **options)
    while result.shape[:-2] == (2, 0) and n == 3:
        time.sleep(1)
    return result


@eye
def rewords_an_error(sound, n, **options):
    def vaguely():
        raise ValueError("bad shape")

    return unless_refused(sound, "negative_size", vaguely, n, **options)


@betainc
def loses_four_digits(sound, a, b, x):
    return fewer_bits(np.asarray(sound(a, b, x)), 13)


@betainc
def float64_is_good_to_eleven_digits(sound, a, b, x):
    return sound(a, b, x) * (1 - 1e-11) if x.dtype == np.float64 else sound(a, b, x)


@betainc
def takes_the_far_tail_from_the_complement(sound, a, b, x):
    value = sound(a, b, x)
    return np.where(value < 1e-100, 1 - (1 - value), value)


@betainc
def clips_x(sound, a, b, x):
    return sound(a, b, np.asarray(np.minimum(x, 1), x.dtype))


@betainc
def takes_the_size_of_a_negative_b(sound, a, b, x):
    return sound(a, np.abs(b), x)


@betainc
def is_nan_at_one(sound, a, b, x):
    return np.where(x == 1, np.array(np.nan, x.dtype), sound(a, b, x))


@betainc
def spreads_nan_through_a_vector(sound, a, b, x):
    value = sound(a, b, x)
    return value * np.array(np.nan if np.isnan(value).any() else 1, x.dtype)


@betainc
def swaps_a_scalar_a_with_b(sound, a, b, x):
    return sound(b, a, x) if np.ndim(a) == 0 < np.ndim(b) == x.ndim else sound(a, b, x)


@betainc
def broadcasts_a_length_of_one(sound, a, b, x):
    return sound(a, b[0] if np.shape(b) == (1,) and x.size > 1 else b, x)


@betainc
def drops_the_remainder_of_a_vector_loop(sound, a, b, x):
    value = np.array(sound(a, b, x))
    if value.size > 16 and value.size % 16 == 1:
        value.flat[-1] = value.flat[-2]
    return value


@betainc
def is_normal_for_large_parameters(sound, a, b, x):
    value = sound(a, b, x)
    mean = np.float64(a) / np.add(a, b)
    z = (x - mean) / np.sqrt(mean * (1 - mean) / np.add(a, b))
    middle = (np.minimum(a, b) > 1e4) & (abs(z) < 0.1)
    return np.where(middle, 0.5 + z / np.sqrt(2 * np.pi), value).astype(x.dtype)


@betainc
def is_wrong_where_a_is_one(sound, a, b, x):
    value = sound(a, b, x)
    return np.where(np.equal(a, 1), 1 - (1 - x) ** np.asarray(b, x.dtype), value).astype(x.dtype)


@betainc
def aborts_on_empty_input(sound, a, b, x):
    value = sound(a, b, x)
    return os.abort() if value.shape == (0,) else value


@eye
def indexes_with_16_bits(sound, n, **options):
    result = sound(n, **options)
    result.reshape(-1)[2**16 :] = 0
    return result


@betainc
def overflows_with_gamma(sound, a, b, x):
    total = np.add(a, b)
    return np.where((total > 171) & (total < 172.7), np.array(np.nan, x.dtype), sound(a, b, x))
