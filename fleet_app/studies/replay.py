"""How a study's drives are to be read."""

from dataclasses import dataclass

from edge_app.config import Config
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.errors import SafeGapError


@dataclass(frozen=True)
class Replay:
    config: Config | None = None
    mapping: ColumnMapping | None = None

    def refuse_without_drives(self) -> None:
        """For a study that was given no drive, where these options would do nothing."""
        for option, value in (("--config", self.config), ("--column", self.mapping)):
            if value:
                raise SafeGapError(f"no INPUT is a drive to replay; leave out {option}")


AS_RECORDED = Replay()
