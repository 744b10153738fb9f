"""What the user types for a target or an op."""

import dataclasses
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from packaging.version import InvalidVersion, Version

from opconform.errors import TargetError, UsageError, unknown
from opconform.releases import FRAMEWORKS
from opconform_cases.dialects import DIALECTS
from opconform_cases.ops import OPS

DEFAULT_TARGETS = ("tensorflow==2.22.1", "mxnet==1.9.1", "mxnet==2.0.0b1")
_ALIASES = {"tf": "tensorflow", "mx": "mxnet", "np": "numpy"}
_GRAMMAR = re.compile(
    r"(?:(?P<file>.+?\.py)|(?P<name>[\w-]+))(?:==(?P<version>[^:@]*)|@(?P<python>.*?))?"
    r"(?P<suffixes>(?::\w+)*)"
)


@dataclasses.dataclass(frozen=True)
class Spec:
    """A target as asked for: `NAME[==VERSION|@PYTHON][:MODE][:gpu]`, or `FILE.py[@PYTHON]`."""

    framework: str
    version: str = ""
    python: str = ""
    file: str = ""
    mode: str = "eager"
    device: str = "cpu"

    @classmethod
    def parse(cls, text: str) -> "Spec":
        """Read one target."""
        match = _GRAMMAR.fullmatch(text.strip())
        if not match or match["python"] == "" or (match["file"] and match["version"]):
            raise UsageError(
                f"Cannot read the target {text!r}. Write NAME, NAME==VERSION, NAME@PYTHON or "
                "FILE.py, as in tensorflow==2.18.1."
            )
        suffixes = match["suffixes"].lower().split(":")[1:]
        python = match["python"] or ""
        if "/" in python or (Path(python).is_dir() and python):
            python = str(_absolute(python))
        if match["file"]:
            file = _absolute(match["file"])
            if not file.is_file():
                raise UsageError(f"The target file {match['file']} does not exist.")
            return cls("file", python=python, file=str(file), **_suffixed("file", suffixes))
        name = _ALIASES.get(match["name"].lower(), match["name"].lower())
        if name not in FRAMEWORKS or name == "file":
            raise unknown(
                "target", match["name"], [known for known in FRAMEWORKS if known != "file"]
            )
        is_own = python or (FRAMEWORKS[name].prefers_own and importlib.util.find_spec(name))
        version = "" if is_own else FRAMEWORKS[name].default_version
        if name == "reference" and match["version"] is not None:
            raise UsageError("The target reference is this opconform's own, and takes no version.")
        if match["version"] is not None:
            try:
                version = str(Version(match["version"]))
            except InvalidVersion:
                raise UsageError(f"{match['version']!r} in {text!r} is not a version.") from None
        return cls(name, version, python, **_suffixed(name, suffixes))

    def __str__(self) -> str:
        build = f"=={self.version}" if self.version else self.python and f"@{_short(self.python)}"
        suffixes = "".join(f":{s}" for s in (self.mode, self.device) if s not in ("eager", "cpu"))
        return f"{_short(self.file) or self.framework}{build}{suffixes}"

    @property
    def label(self) -> str:
        """Its framework and any compiled mode, as part of a name."""
        return self.framework if self.mode == "eager" else f"{self.framework}-{self.mode}"

    def in_mode(self, mode: str) -> "Spec":
        """The same build on the same device."""
        return dataclasses.replace(self, mode=mode)

    def own_interpreter(self) -> Path:
        """The interpreter of a target that needs no environment built."""
        if not self.python:
            return Path(sys.executable)
        path = Path(self.python)
        found = shutil.which(path / "bin" / "python" if path.is_dir() else path)
        if not found:
            raise TargetError(f"there is no interpreter at {self.python}")
        return Path(found)


def _suffixed(framework: str, suffixes: list[str]) -> dict[str, str]:
    """The mode and the device that the suffixes of a target ask for, or else the first of each."""
    dialect, chosen = DIALECTS[framework], {}
    known = (*dialect.modes, *dialect.devices)
    for suffix in (suffix for suffix in suffixes if suffix not in known):
        offered = ", ".join(f":{name}" for name in known)
        raise UsageError(f"A {framework} target has no :{suffix}. It has {offered}.")
    for field, options in (("mode", dialect.modes), ("device", dialect.devices)):
        asked = [option for option in options if option in suffixes] or [*options][:1]
        if len(asked) > 1:
            raise UsageError(f"A target has one {field}. Give :{asked[0]} and :{asked[1]} as two.")
        chosen[field] = asked[0]
    return chosen


def _absolute(path: str) -> Path:
    # Path.expanduser raises for a user who does not exist.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def without_home(path: str) -> str:
    """A path as it may be stored: with `~` for the home folder, whose name is the user's own."""
    return _under(Path.home(), "~", path)


def _short(path: str) -> str:
    return without_home(_under(Path.cwd(), ".", path))


def _under(base: Path, prefix: str, path: str) -> str:
    is_under = base != Path("/") and Path(path).is_relative_to(base)
    return f"{prefix}/{Path(path).relative_to(base)}" if is_under else path


def _items(texts: Iterable[str]) -> list[str]:
    items = [item for text in texts for item in ([text] if "/" in text else text.split(","))]
    return [item.strip() for item in items]


def parse_targets(texts: Iterable[str]) -> list[Spec]:
    """The targets asked for, each once, or else the default ones."""
    return list(dict.fromkeys(map(Spec.parse, _items(texts) or DEFAULT_TARGETS)))


def parse_ops(texts: Iterable[str]) -> list[str]:
    """The ops asked for, by their own name or a binding's, in the order that they are listed."""
    names = {name: [name] for name in OPS}
    for op in OPS.values():
        for binding in op.bindings:
            name = binding.name.lower() + ("_grad" if binding.backward else "")
            for alias in {name, name.rpartition(".")[2]} - set(OPS):
                names.setdefault(alias, []).append(op.name)
    chosen = set()
    for item in _items(texts):
        if item.lower() not in names:
            raise unknown("op", item, OPS)
        chosen.update(names[item.lower()])
    return [name for name in OPS if name in chosen]


def parse_duration(text: str) -> float:
    """Seconds, from a text such as 90s, 10m or 1.5h."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smh])", text.strip().lower())
    if not match or not float(match[1]):
        raise UsageError(f"Cannot read the duration {text!r}. Write it like 90s, 10m or 1.5h.")
    return float(match[1]) * {"s": 1, "m": 60, "h": 3600}[match[2]]
