"""What the operator can choose about the dashboard, and the headers that follow from it."""

import re
from dataclasses import dataclass

from edge_app.errors import SafeGapError

# Nothing but a host and a port, as it is written into a header.
TILES_ORIGIN = re.compile(r"(https?://[A-Za-z0-9.-]+(?::\d{1,5})?)/")


@dataclass(frozen=True)
class Settings:
    tiles_url: str | None = None

    def __post_init__(self) -> None:
        url = self.tiles_url
        if url is not None and not (
            TILES_ORIGIN.match(url) and all(f"{{{part}}}" in url for part in "zxy")
        ):
            raise SafeGapError(
                "--tiles is no tile address; give one host, as in https://HOST/{z}/{x}/{y}.png"
            )

    def headers(self, path: str) -> dict[str, str]:
        """Plotly styles what it draws inline, so styles may be inline. Scripts may not."""
        found = TILES_ORIGIN.match(self.tiles_url or "")
        tiles = f" {found[1]}" if found and not path.startswith("/d/") else ""
        return {
            "Content-Security-Policy": (
                "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
                f"img-src 'self' data:{tiles}; "
                "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
            ),
            "Referrer-Policy": "no-referrer" if path.startswith("/d/") else "same-origin",
            "X-Content-Type-Options": "nosniff",
            "X-Robots-Tag": "noindex",
        }
