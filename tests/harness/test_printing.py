import numpy as np
import pytest

from opconform import printing
from opconform_cases.dtypes import EVERY
from opconform_cases.fill import Bits
from opconform_cases.measures import changed_entries
from opconform_cases.ops import OPS


@pytest.mark.parametrize("dtype", EVERY)
@pytest.mark.parametrize("shape", [(), (0, 3), (20, 30)])
def test_a_literal_reads_back_bit_for_bit(dtype, shape):
    array = Bits(1).values((1, *shape), dtype, "special")[0, ...]
    back = eval(printing.literal(array), {"np": np})
    assert (back.dtype, back.shape) == (array.dtype, array.shape)
    assert not changed_entries(back, array).any()


@pytest.mark.parametrize("op", OPS.values(), ids=OPS)
def test_every_measure_can_be_printed_to_stand_alone(op):
    for check in op.checks:
        namespace = {"np": np}
        exec("\n".join(printing.definitions([check.measure])), namespace)
        for name, printed in namespace.items():
            if callable(printed):
                outside = set(printed.__code__.co_names) & set(check.measure.__globals__)
                assert outside <= set(namespace), name
