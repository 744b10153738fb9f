"""A fault wraps a sound function. PLANTED_FAULTS, a comma list, names those to switch on."""

import functools
import os


class Faults(dict):
    """Faults by name, each with its op and the functions that it wraps."""

    def of(self, op, *functions):
        def register(fault):
            name = f"{op}.{fault.__name__}"
            assert name not in self
            self[name] = (op, functions or (op,), fault)
            return fault

        return register

    def plant(self, owner_of):
        for name in self.keys() & os.environ.get("PLANTED_FAULTS", "").split(","):
            _, functions, fault = self[name]
            for dotted in functions:
                owner, attribute = owner_of(dotted), dotted.rpartition(".")[2]
                setattr(owner, attribute, functools.partial(fault, getattr(owner, attribute)))

    def rounds(self):
        """The names in groups with one fault for each op, so that one gate run tries them all."""
        by_op = {}
        for name, (op, _, _) in self.items():
            by_op.setdefault(op, []).append(name)
        longest = max(map(len, by_op.values()))
        return [[names[i] for names in by_op.values() if i < len(names)] for i in range(longest)]


IN_FILE = Faults()
IN_TENSORFLOW = Faults()
IN_XLA = Faults()
