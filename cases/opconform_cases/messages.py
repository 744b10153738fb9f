"""Judging an error's message against the rules that the input broke."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from opconform_cases.op import Op
from opconform_cases.outcomes import Verdict
from opconform_reference.rules import RULES, Broken


def judge_message(op: Op[Any], message: str, broken: Sequence[Broken]) -> list[Verdict]:
    """Nothing if `message` truly names one of the `broken` rules; otherwise what is amiss."""
    matches = _matches(op, message)
    if not matches:
        return [Verdict("message", "differs", "refuses in words that name no rule", broken[0].rule)]
    false_numbers = None
    for one in broken:
        for numbers in matches.get(one.rule, ()):
            if all(_same(text, one.numbers[name]) for name, text in numbers.items()):
                return []
            false_numbers = one
    if false_numbers:
        says = "refuses with a message that gives false numbers"
        return [Verdict("message", "wrong_message", says, false_numbers.rule)]
    if not op.lists_every_rule:
        return [Verdict("message", "differs", "refuses in words of another rule", broken[0].rule)]
    says = "refuses with a message that blames a rule which the input keeps"
    return [Verdict("message", "wrong_message", says, broken[0].rule)]


def _own_pattern(rule: str) -> str:
    def group(field: re.Match[str]) -> str:
        return ".*" if field[2] else rf"(?P<{field[1]}>\[[-\d, ]*\]|-?\w+)"

    return re.sub(r"\\\{(\w+)(!r)?\\\}", group, re.escape(f"{rule}: {RULES[rule]}"))


@functools.cache
def _compiled(op: Op[Any]) -> list[tuple[str, re.Pattern[str]]]:
    """The frameworks' messages for each rule, and the reference's own."""
    return [
        (rule, re.compile(text))
        for rule in RULES
        for text in (*op.messages.get(rule, ()), _own_pattern(rule))
    ]


@functools.lru_cache(maxsize=4096)
def _matches(op: Op[Any], message: str) -> dict[str, list[dict[str, str]]]:
    found: dict[str, list[dict[str, str]]] = {}
    for rule, pattern in _compiled(op):
        if match := pattern.search(message):
            found.setdefault(rule, []).append({k: v for k, v in match.groupdict().items() if v})
    return found


def _same(text: str, number: object) -> bool:
    return text.replace(" ", "") == str(number).replace(" ", "")
