"""The report: one page that needs no server and no network."""

from __future__ import annotations

import html
from dataclasses import dataclass, field
from pathlib import Path

FRAME_PIXELS = 620


@dataclass(frozen=True)
class Report:
    """A notebook shows it in line. `path` is where it was written, if anywhere."""

    html: str = field(repr=False)
    path: Path | None = None

    def _repr_html_(self) -> str:
        """The frame keeps the page's script and styles apart from the notebook's."""
        return (
            f'<iframe title="Spanlight report" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            f'style="width: 100%; height: {FRAME_PIXELS}px; border: 0; resize: vertical"></iframe>'
        )
