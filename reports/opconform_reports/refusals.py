"""Each rule of an op beside what every target does with an input that breaks it."""

import collections
from typing import NamedTuple

from opconform_reports.index import Index, Shown
from opconform_reports.trail import Input, Sample


class Reply(NamedTuple):
    """What some targets do."""

    targets: list[str]
    bindings: list[str]
    shown: Shown


class Refusal(NamedTuple):
    """One invalid input."""

    rule: str
    given: str
    right: str
    replies: list[Reply]


def refusals(index: Index, op: str) -> list[Refusal]:
    """For each rule, the fewest small inputs that show every target, and every defect."""
    cases = {target.id: index.cases(target.id, op) for target in index.having(op)}
    samples: dict[str, dict[Input, tuple[int, Sample]]] = collections.defaultdict(dict)
    for own in cases.values():
        for case, sample in own.samples.items():
            if sample.right.startswith("RuleError: "):
                rule = sample.right.split(": ")[1]
                samples[rule][case] = own.steps[case[0]].weight, sample

    def teaches(case: Input) -> set[tuple[str, str]]:
        endings = [
            (name, call.ending) for name, own in cases.items() for call in own.calls_of(case)
        ]
        usable = [(name, e) for name, e in endings if not e.has("support") and not e.has("removal")]
        defects = {(name, note.finding) for name, e in usable for note in e.defects.values()}
        return {(name, "") for name, _ in usable} | defects

    found = []
    for rule, candidates in sorted(samples.items()):
        lessons = {
            case: teaches(case) for case in sorted(candidates, key=lambda c: candidates[c][0])
        }
        while learnt := lessons[case := max(lessons, key=lambda case: len(lessons[case]))]:
            lessons = {other: lesson - learnt for other, lesson in lessons.items()}
            sample = candidates[case][1]
            right = sample.right.split(": ", 2)[-1]
            found.append(Refusal(rule, sample.given, right, _replies(index, op, case)))
    return found


def _replies(index: Index, op: str, case: Input) -> list[Reply]:
    replies: dict[tuple[str, str], Reply] = {}
    for target in index.having(op):
        for call in index.cases(target.id, op).calls_of(case):
            if call.ending.has("removal"):
                continue
            shown = index.shown(target.id, op, case, call)
            key = shown.word, call.ending.text or repr(shown.says)
            reply = replies[key] = replies.get(key) or Reply([], [], shown)
            reply.targets.extend({target.id}.difference(reply.targets))
            reply.bindings.extend({call.way.binding}.difference(reply.bindings))
            if shown.text and not reply.shown.text:
                replies[key] = reply._replace(shown=shown)
    return list(replies.values())
