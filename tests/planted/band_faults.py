"""Slips in the band ops."""

import ctypes

import numpy as np

from opconform_reference import RuleError
from opconform_reference.rules import broken
from planted.factor_faults import unless_refused
from planted.registry import IN_FILE

diag, part = IN_FILE.of("matrix_diag"), IN_FILE.of("matrix_diag_part")


def ends(options):
    k = np.ravel(options.get("k", 0))
    return (int(k[0]), int(k[-1])) if k.size else (0, 0)


@diag
def mixes_up_one_alignment(sound, a, **options):
    if options.get("align") == "RIGHT_RIGHT":
        options["align"] = "RIGHT_LEFT"
    return sound(a, **options)


@diag
def has_the_wrong_default_alignment(sound, a, **options):
    return sound(a, **{"align": "LEFT_RIGHT", **options})


@diag
def adds_into_zeros(sound, a, **options):
    result = sound(a, **options)
    return result + 0.0 if a.dtype == np.float64 else result


@diag
def passes_int64_through_doubles(sound, a, **options):
    result = sound(a, **options)
    return result.astype(float).astype(a.dtype) if a.dtype == np.int64 else result


@diag
def drops_the_imaginary_part_of_padding(sound, a, **options):
    return sound(a, **options | {"padding_value": np.real(options.get("padding_value", 0))})


@diag
def ignores_num_cols_alone(sound, a, **options):
    sound(a, **options)
    if "num_rows" not in options:
        options.pop("num_cols", None)
    return sound(a, **options)


@diag
def accepts_one_row_too_few(sound, a, **options):
    def grown():
        return sound(a, **options | {"num_rows": options["num_rows"] + 1})[..., :-1, :]

    return unless_refused(sound, "too_few_rows", grown, a, **options)


@diag
def blames_rows_for_columns(sound, a, **options):
    def blame():
        raise RuleError(broken("too_few_rows", least=1, rows=0))

    return unless_refused(sound, "too_few_cols", blame, a, **options)


@diag
def stops_at_a_tile_edge(sound, a, **options):
    result = sound(a, **options)
    result[..., 64:, 64:] = 0
    return result


@diag
def loses_the_shape_of_empty_input(sound, a, **options):
    result = sound(a, **options)
    return result[..., :0, :0] if a.shape[-1] == 0 else result


@diag
def flushes_subnormal_halves(sound, a, **options):
    result = sound(a, **options)
    return np.where(abs(result) < 6e-5, result * 0, result) if a.dtype == np.float16 else result


@diag
def crashes_on_an_empty_k(sound, a, **options):
    return sound(a, **options) if np.size(options.get("k", 0)) else ctypes.string_at(0)


@diag
def truncates_k_to_32_bits(sound, a, **options):
    if "k" in options:
        options["k"] = np.array(options["k"], "int64").astype("int32")
    return sound(a, **options)


@part
def ignores_padding_for_uint16(sound, a, **options):
    sound(a, **options)
    return sound(a, **options | ({"padding_value": 0} if a.dtype == np.uint16 else {}))


@part
def misaligns_subdiagonals_of_tall_matrices(sound, a, **options):
    if a.ndim > 1 and a.shape[-2] > a.shape[-1] and options.get("align") == "LEFT_RIGHT":
        options["align"] = "LEFT_LEFT"
    return sound(a, **options)


@part
def keeps_an_axis_for_equal_ends(sound, a, **options):
    result, (low, high) = sound(a, **options), ends(options)
    return result[..., None, :] if np.size(options.get("k")) == 2 and low == high else result


@part
def refuses_the_corner(sound, a, **options):
    result, (low, _) = sound(a, **options), ends(options)
    if low and low == 1 - a.shape[-2]:
        raise RuleError(broken("k_low_range", low=low, rows=a.shape[-2], cols=a.shape[-1]))
    return result


@part
def accepts_one_diagonal_too_far(sound, a, **options):
    def widened():
        return sound(np.concatenate([a, a[..., :1]], -1), **options)

    return unless_refused(sound, "k_high_range", widened, a, **options)


@part
def sorts_a_reversed_band(sound, a, **options):
    def again():
        return sound(a, **options | {"k": sorted(options["k"])})

    return unless_refused(sound, "k_order", again, a, **options)


@part
def masks_by_multiplying(sound, a, **options):
    result = sound(a, **options)
    infinite = a.dtype == np.float32 and np.isinf(a).any() and result.ndim == a.ndim
    return np.where(result == 0, np.float32("nan"), result) if infinite else result


@part
def saturates_the_least_int8(sound, a, **options):
    result = sound(a, **options)
    return np.maximum(result, -127) if a.dtype == np.int8 else result


@part
def returns_bool_as_bytes(sound, a, **options):
    result = sound(a, **options)
    return result.astype("uint8") if a.dtype == bool else result


@part
def repeats_the_first_matrix_at_batch_rank_three(sound, a, **options):
    result = sound(a, **options)
    if a.ndim == 5:
        result[1:] = result[:1]
    return result


@part
def gives_a_false_number(sound, a, **options):
    def miscount():
        raise RuleError(broken("k_size", size=np.size(options["k"]) + 4))

    return unless_refused(sound, "k_size", miscount, a, **options)


@part
def indexes_with_int8(sound, a, **options):
    result = sound(a, **options)
    result[..., 128:] = result[..., :1]
    return result


@part
def leaves_padding_unwritten(sound, a, **options):
    result, (low, high) = sound(a, **options), ends(options)
    if "padding_value" in options or a.dtype != np.int32 or low == high:
        return result
    written = sound(np.ones(a.shape, bool), **options)
    return np.where(written, result, np.int32(0x5A5A5A5A))


@part
def loses_the_sign_of_zero_padding_in_float16(sound, a, **options):
    if a.dtype == np.float16 and "padding_value" in options:
        options["padding_value"] = np.asarray(options["padding_value"], a.dtype) + np.float16(0)
    return sound(a, **options)


@diag
def counts_matrices_in_a_byte(sound, a, **options):
    result = sound(a, **options)
    if result.size:
        result.reshape(-1, *result.shape[-2:])[256:] = 0
    return result
