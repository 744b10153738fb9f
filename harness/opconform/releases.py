"""How each framework is installed, and the environment variables that it is run with."""

import dataclasses
from collections.abc import Callable, Mapping

from packaging.version import Version

DIRTY_HEAP = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
"""Makes glibc fill fresh memory with `POISON`, so that uninitialised output shows every time."""

POISON = b"\x5a"


@dataclasses.dataclass(frozen=True)
class Framework:
    """One installable framework."""

    default_version: str = ""
    """Empty if it runs under opconform's own interpreter unless a release is named."""
    pythons: Callable[[Version], str] = lambda version: ">=3.9"
    companions: Callable[[Version], list[str]] = lambda version: []
    """What a release needs beside itself and does not declare."""
    always: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Settings that change no answer."""
    sweeping: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Settings that make defects easier to see. A finding is confirmed without them."""


def _tensorflow_pythons(version: Version) -> str:
    ranges = {"2.20": ">=3.10,<3.14", "2.16": ">=3.9,<3.13", "2.12": ">=3.9,<3.12"}
    return next(
        (r for since, r in ranges.items() if version >= Version(f"{since}.dev0")), "==3.8.*"
    )


FRAMEWORKS = {
    "tensorflow": Framework(
        "2.22.1",
        _tensorflow_pythons,
        lambda version: ["protobuf<3.21"] if version < Version("2.12") else [],
        # Two threads reach the kernels' sharded paths, and the same ones on every machine.
        always={
            "TF_CPP_MIN_LOG_LEVEL": "2",
            "TF_NUM_INTRAOP_THREADS": "2",
            "TF_NUM_INTEROP_THREADS": "1",
        },
        # oneDNN's allocator reuses memory, and idles for ten seconds when it runs out.
        sweeping={"TF_ENABLE_ONEDNN_OPTS": "0"},
    ),
    "mxnet": Framework(
        "1.9.1",
        lambda version: ">=3.8,<3.13",
        lambda version: [
            "numpy==1.23.5; python_version < '3.12'",
            "numpy==1.26.4; python_version >= '3.12'",
            "setuptools; python_version >= '3.12'",
        ],
        # The threaded engine reports an error late and only once.
        sweeping={"MXNET_ENGINE_TYPE": "NaiveEngine", "MXNET_CPU_MEM_POOL_TYPE": "Unpooled"},
    ),
    "numpy": Framework(companions=lambda version: ["scipy"]),
    "file": Framework(),
}
