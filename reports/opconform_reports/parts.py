"""The parts of a page that are shown on demand. Beyond a certain size they are compressed."""

from markupsafe import Markup

from opconform_reports import packing

# What a browser parses in a moment, and the size beyond which a bundle compresses no better.
_PLAIN_CHARACTERS = 2_500_000
_BUNDLE_CHARACTERS = 500_000


class Parts:
    """Collects HTML by name."""

    def __init__(self) -> None:
        self._room = _PLAIN_CHARACTERS
        self._bundles: list[dict[str, str]] = [{}]
        self._filled = 0

    def keep(self, name: str, html: str) -> Markup | None:
        """Return `html` if there is room for it in the page, and else put it in a bundle."""
        if len(html) <= self._room:
            self._room -= len(html)
            return Markup(html)
        if self._filled > _BUNDLE_CHARACTERS:
            self._bundles.append({})
            self._filled = 0
        self._bundles[-1][name] = str(html)
        self._filled += len(html)
        return None

    def bundles(self) -> list[tuple[list[str], Markup]]:
        """The names in each bundle, and its packed text."""
        return [([*bundle], Markup(packing.pack(bundle))) for bundle in self._bundles if bundle]
