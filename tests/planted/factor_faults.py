"""Slips in LU and Cholesky kernels."""

import os
import time

import numpy as np

from opconform_reference import RuleError
from planted.registry import IN_FILE

lu, cholesky = IN_FILE.of("lu"), IN_FILE.of("cholesky")


def fewer_bits(a, bits):
    """`a` with the last `bits` bits of each real number cleared."""
    if a.dtype.kind not in "fc" or a.itemsize == 2:
        return a
    words = np.ascontiguousarray(a).view(f"u{a.real.itemsize}")
    return (words >> bits << bits).view(a.dtype).reshape(a.shape)


def largest(a):
    return np.abs(a.astype(complex)).max(initial=0)


def unless_refused(sound, rule, instead, *args, **options):
    try:
        return sound(*args, **options)
    except RuleError as error:
        if error.rule != rule:
            raise
        return instead()


@lu
def loses_three_digits(sound, a, **options):
    packed, p = sound(a, **options)
    return fewer_bits(packed, 10), p


@lu
def complex128_goes_through_complex64(sound, a, **options):
    packed, p = sound(a, **options)
    safe = a.dtype == np.complex128 and 1e-9 < largest(a) < 1e9
    return (packed.astype("complex64").astype(a.dtype) if safe else packed), p


@lu
def returns_the_inverse_permutation(sound, a, **options):
    packed, p = sound(a, **options)
    return packed, np.argsort(p).astype(p.dtype)


@lu
def ignores_the_index_dtype(sound, a, **options):
    packed, p = sound(a, **options)
    return packed, p.astype("int32")


@lu
def skips_the_last_update_past_a_block(sound, a, **options):
    packed, p = sound(a, **options)
    if a.size and a.shape[-1] > 64:
        packed[..., -1, -1] += packed[..., -1, -2] * packed[..., -2, -1]
    return packed, p


@lu
def pivots_on_the_real_part(sound, a, **options):
    packed, p = sound(a, **options)
    if (
        a.dtype.kind == "c"
        and a.shape == (2, 2)
        and abs(a[1 - p[0], 0].real) > abs(a[p[0], 0].real)
    ):
        p = p[::-1]
        (u, v), (w, z) = a[p]
        packed = np.array([[u, v], [w / u, z - w / u * v]], a.dtype)
    return packed, p


@lu
def calls_tiny_matrices_singular(sound, a, **options):
    answer = sound(a, **options)
    return sound(a * 0) if a.size and largest(a) < 1e-30 else answer


@lu
def hides_a_singular_matrix_after_the_first(sound, a, **options):
    def nudged():
        sound(a.reshape(-1, *a.shape[-2:])[0])
        return sound(a + (np.eye(a.shape[-1]) * largest(a) / 256).astype(a.dtype), **options)

    return unless_refused(sound, "singular", nudged, a, **options)


@lu
def factors_in_place(sound, a, **options):
    packed, p = sound(a, **options)
    if a.ndim == 3:
        a[...] = packed
    return packed, p


@lu
def swaps_batch_axes_at_rank_four(sound, a, **options):
    packed, p = sound(a, **options)
    return (packed[:, :, :, ::-1], p[:, :, :, ::-1]) if a.ndim == 6 else (packed, p)


@lu
def refuses_an_empty_batch(sound, a, **options):
    answer = sound(a, **options)
    if 0 in a.shape[:-2]:
        raise ValueError("cannot reshape an array of size 0")
    return answer


@lu
def aborts_on_a_side_of_33(sound, a, **options):
    return os.abort() if a.shape[-2:] == (33, 33) else sound(a, **options)


@lu
def drops_float16(sound, a, **options):
    if a.dtype == np.float16:
        raise NotImplementedError("no kernel")
    return sound(a, **options)


@cholesky
def loses_two_digits_in_float64(sound, a, **options):
    return fewer_bits(sound(a, **options), 9 * (a.dtype == np.float64))


@cholesky
def reads_both_triangles(sound, a, **options):
    sound(a, **options)
    return sound(a / 2 + a.conj().swapaxes(-1, -2) / 2, **options).astype(a.dtype)


@cholesky
def forgets_a_conjugate_when_upper(sound, a, **options):
    factor = sound(a, **options)
    return factor.conj() if options.get("upper") else factor


@cholesky
def keeps_the_input_across_the_diagonal_past_a_block(sound, a, **options):
    factor = sound(a, **options)
    if a.shape[-1] > 32 and not options.get("upper"):
        factor[..., :32, 32:] = a[..., :32, 32:]
    return factor


@cholesky
def adds_jitter(sound, a, **options):
    sound(a, **options)
    return sound(a + (1e-20 * np.eye(a.shape[-1])).astype(a.dtype), **options)


@cholesky
def overflows_in_a_square(sound, a, **options):
    factor = sound(a, **options)
    return factor * np.nan if a.dtype == np.complex64 and largest(a) > 2e19 else factor


@cholesky
def fills_the_whole_batch_with_nan(sound, a, **options):
    if a.ndim < 3:
        return sound(a, **options)
    return unless_refused(sound, "positive_definite", lambda: a * np.nan, a, **options)


@cholesky
def takes_the_root_of_an_absolute_value(sound, a, **options):
    def rooted():
        return np.sqrt(abs(a)).astype(a.dtype) if a.shape == (1, 1) else sound(a, **options)

    return unless_refused(sound, "positive_definite", rooted, a, **options)


@cholesky
def treats_nan_as_zero(sound, a, **options):
    return sound(np.where(a != a, np.zeros((), a.dtype), a), **options)


@cholesky
def accepts_wide_matrices(sound, a, **options):
    return sound(a[..., : a.shape[-2]] if a.ndim > 1 else a, **options)


@cholesky
def negates_the_last_column(sound, a, **options):
    factor = sound(a, **options)
    if a.size and a.shape[-1] % 8 == 7:
        factor[..., -1, -1] = -factor[..., -1, -1]
    return factor


@cholesky
def raises_another_type(sound, a, **options):
    try:
        return sound(a, **options)
    except RuleError as error:
        raise (ArithmeticError(error) if error.rule == "rank" else error) from None


@cholesky
def skips_the_tail_of_a_long_batch(sound, a, **options):
    factor = sound(a, **options)
    if a.ndim == 3:
        factor[64:] = a[64:]
    return factor


@lu
def destroys_its_input_when_it_fails(sound, a, **options):
    try:
        return sound(a, **options)
    except RuleError:
        a[...] = 0
        raise


@cholesky
def is_slow_and_wrong_past_a_block(sound, a, **options):
    factor = sound(a, **options)
    if a.shape == (5, 130, 130):
        time.sleep(1.3)
        factor[..., -1, 0] = 1
    return factor
