"""One stack, made ready for any number of targets."""

import functools
import hashlib
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opconform import printing
from opconform.records import About, Key, Record, Source, Swept
from opconform.session import Request
from opconform_cases.calls import Call
from opconform_cases.devices import HOST, Device
from opconform_cases.judge import NEAR_LIMIT, Judge
from opconform_cases.op import Binding, Op, Role
from opconform_cases.outcomes import Outcome, Returned, Verdict
from opconform_cases.sources import options_with_defaults, source_of
from opconform_cases.stack import Stack


def expand(op: Op[Any], source: Source) -> tuple[Stack, int | None]:
    """The stack of a source, and the turn at which its members start on the bindings."""
    return (source, None) if isinstance(source, Stack) else (op.expand(source), source.seed)


def request(op: Op[Any], stack: Stack, calls: Sequence[Call]) -> Request:
    """What a worker needs to make `calls`."""
    sources = {way: source_of(op, stack, *way) for way in {call[1:] for call in calls}}
    options = options_with_defaults(op, stack)
    straying = {binding.corrupts for binding, _ in sources}
    alone = any(corrupts and corrupts(op.complete(stack)) for corrupts in straying)
    return Request(stack.arrays, options, [(c.member, sources[c[1:]]) for c in calls], alone)


@functools.cache
def _places(op: Op[Any]) -> dict[Binding, int]:
    return {binding: place for place, binding in enumerate(op.all_bindings)}


class Prepared:
    """One stack, with what all targets can share."""

    def __init__(
        self, op: Op[Any], source: Source, device: Device = HOST, near: float = NEAR_LIMIT
    ) -> None:
        self.op, self.source, self._device, self._near = op, source, device, near
        self.stack, self.turn = expand(op, source)
        self.judge = Judge(op, self.stack, near=near)

    def siblings(self) -> list["Prepared"]:
        """Further stacks that can use this one's compilation."""
        if isinstance(self.source, Stack) or not self.judge.is_plain:
            return []
        recipes = map(self.source.sibling, range(1, self.op.stacks_per_compilation))
        return [Prepared(self.op, recipe, self._device, self._near) for recipe in recipes]

    @functools.cached_property
    def prints(self) -> list[bytes]:
        """The fingerprint of each member."""
        return self.stack.fingerprints()

    @functools.cached_property
    def input_class(self) -> str:
        """What a crash on its first member would be filed under."""
        return self.judge.cause(0)

    @functools.cached_property
    def about(self) -> About:
        """Its description."""
        stack, broken = self.stack, self.judge.broken
        parts = [f"{k}: {printing.kind_of(a[0, ...])}" for k, a in stack.arrays.items()]
        parts += [
            f"{k}: {printing.kind_of(v)}" if isinstance(v, np.ndarray) else f"{k} = {v!r}"
            for k, v in stack.options.items()
        ]
        traits = [("rank", str(array.ndim - 1)) for array in stack.arrays.values()][:1]
        traits += [
            (name, str(value))
            for name, value in stack.options.items()
            if self.op.arguments[name] is Role.LITERAL and isinstance(value, str | bool)
        ]
        return About(
            hashlib.blake2b(b"".join(self.prints), digest_size=6).hexdigest(),
            stack.dtype,
            broken[0].rule if broken else "",
            stack.weight(),
            ", ".join(parts),
            tuple(traits),
            any(not array.size for array in stack.arrays.values()),
            stack.can_recur(),
        )

    @functools.cached_property
    def _device_judge(self) -> Judge:
        return Judge(self.op, self.stack, self._device, self._near)

    def verdicts(self, calls: Sequence[Call], outcomes: Sequence[Outcome]) -> list[list[Verdict]]:
        """A device may only pass answers that are clearly right, so it never changes a verdict."""
        calls = calls[: len(outcomes)]
        if self._device is not HOST and all(isinstance(o, Returned) for o in outcomes):
            verdicts = self._device_judge.judge(calls, outcomes)
            if not any(verdicts):
                return verdicts
        return self.judge.judge(calls, outcomes)

    def keys(self, calls: Sequence[Call]) -> list[Key]:
        """What makes each of `calls` distinct."""
        prints, places = self.prints, _places(self.op)
        return [(prints[member], places[binding], form) for member, binding, form in calls]

    def records(
        self, calls: Sequence[Call], outcomes: Sequence[Outcome], verdicts: list[list[Verdict]]
    ) -> list[Record]:
        """The records of those `calls` that have an outcome."""
        members = [call.member for call in calls]
        return list(
            map(
                functools.partial(Record.of, self.judge),
                self.keys(calls),
                members,
                verdicts,
                outcomes,
            )
        )

    def swept(self, place: int, calls: Sequence[Call], records: list[Record]) -> Swept:
        """The report on `calls`."""
        ways = [(call.member, call.binding.name, call.form) for call in calls]
        layout = repr((ways, [check.name for check in self.op.checks])).encode()
        digest = f"{zlib.crc32(b''.join(self.prints), zlib.crc32(layout)):08x}"
        return Swept(place, self.about, digest, records)


class Made(NamedTuple):
    """Calls that were made of one stack."""

    one: Prepared
    calls: Sequence[Call]
    outcomes: Sequence[Outcome]
    verdicts: list[list[Verdict]]
