"""On PYTHONPATH, this turns a TensorFlow interpreter into a faulty build of it."""

import builtins
import functools
import sys
from pathlib import Path

_import = builtins.__import__


def _import_and_plant(name, *arguments, **options):
    if name != "tensorflow":
        return _import(name, *arguments, **options)
    builtins.__import__ = _import
    tf = _import(name, *arguments, **options)
    sys.path.append(str(Path(__file__).parents[2]))
    from planted.tensorflow_faults import IN_TENSORFLOW
    from planted.xla_faults import IN_XLA

    for faults in (IN_TENSORFLOW, IN_XLA):
        faults.plant(lambda dotted: functools.reduce(getattr, dotted.split(".")[:-1], tf))
    return tf


builtins.__import__ = _import_and_plant
