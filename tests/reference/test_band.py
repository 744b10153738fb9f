import itertools

import numpy as np
import pytest

import opconform_reference as ref
from opconform_cases.dtypes import EVERY
from opconform_cases.fill import Bits
from opconform_reference.band import ALIGNMENTS


def packed_by_hand(a, low, high, align):
    diagonals = {d: a.diagonal(d).tolist() for d in range(high, low - 1, -1)}
    width = max(map(len, diagonals.values()))
    rows = []
    for d, entries in diagonals.items():
        padding = [-1] * (width - len(entries))
        rows.append(entries + padding if align.split("_")[d < 0] == "LEFT" else padding + entries)
    return rows if low < high else rows[0]


@pytest.mark.parametrize("align", ALIGNMENTS)
def test_every_small_band_packs_and_unpacks(align):
    for rows, cols in itertools.product(range(1, 5), repeat=2):
        a = np.arange(rows * cols).reshape(rows, cols)
        for k in itertools.combinations_with_replacement(range(1 - rows, cols), 2):
            packed = ref.matrix_diag_part(a, k, -1, align)
            assert packed.tolist() == packed_by_hand(a, *k, align)
            inside = np.triu(np.tril(np.ones_like(a), k[1]), k[0])
            unpacked = ref.matrix_diag(packed, k, rows, cols, -2, align)
            assert unpacked.tolist() == np.where(inside, a, -2).tolist()


@pytest.mark.parametrize("dtype", EVERY)
def test_no_bit_changes_on_the_way_there_and_back(dtype):
    values = Bits(0).values((3, 40), dtype, "special")
    back = ref.matrix_diag_part(ref.matrix_diag(values, k=-2), k=-2)
    assert (back.dtype, back.tobytes()) == (values.dtype, values.tobytes())


@pytest.mark.parametrize(
    ("sizes", "shape"),
    [({}, (3, 3)), ({"num_rows": 5}, (5, 3)), ({"num_cols": 5}, (2, 5)), ({"num_rows": 2}, (2, 3))],
)
def test_sizes_that_are_not_given_take_their_least_value(sizes, shape):
    assert ref.matrix_diag([1, 2], k=1, **sizes).shape == shape


def test_eye_is_numpys_in_every_small_shape():
    for rows, cols, k in itertools.product(range(4), range(4), range(-5, 6)):
        expected = np.broadcast_to(np.eye(rows, cols, k, "complex64"), (2, 1, rows, cols))
        actual = ref.eye(rows, cols, [2, 1], np.complex64, k=k)
        np.testing.assert_array_equal(actual, expected, strict=True)
