"""A unit's own files: its config, what that names beside itself, and its token."""

import os
import tomllib
from pathlib import Path

from edge_app.config import PATH_KEYS, Config
from edge_app.errors import SafeGapError
from edge_app.field.install.files import Entries, File
from edge_app.field.install.layout import CONFIG, CONFIG_DIR, DATA_DIR, under
from edge_app.upload.link import Link, read_token

COPIED_KEYS = ("upload.ca_file", "map.file", "model.dir")


def unit_files(
    root: Path, source: Path, config: Config, ids: tuple[int, int], same_unit: bool
) -> Entries:
    """The config goes in unchanged, so each relative path must hold in its new folder too."""
    if config.log.dir != DATA_DIR:
        raise SafeGapError(f'the service can write only to {DATA_DIR}; set log.dir = "{DATA_DIR}"')
    if not config.sensors():
        raise SafeGapError(f"{source} fits no sensor; add a section such as [obd] or [range]")
    data = source.read_bytes()
    tables = tomllib.loads(data.decode("utf-8-sig"))
    written = {f"{s}.{k}": tables[s][k] for s, k in PATH_KEYS if k in tables.get(s, {})}
    entries: Entries = {CONFIG: File(data, 0o640, 0, ids[1])}
    for key, text in written.items():
        place = os.path.normpath(Path(CONFIG_DIR, text))
        if text.startswith("~") or place.startswith(("/home/", "/root/", "/tmp/")):
            raise SafeGapError(f"the service cannot see {text}; move it and correct {key}")
        if Path(text).is_absolute():
            continue
        if key not in (*COPIED_KEYS, "upload.token_file") or not place.startswith(f"{CONFIG_DIR}/"):
            raise SafeGapError(f"{key} would name {place} on the unit; give its full path")
        if key in COPIED_KEYS:
            original = source.parent / text
            for file in sorted(original.rglob("*")) if original.is_dir() else [original]:
                if not file.is_dir():
                    entries[str(place / file.relative_to(original))] = File(file.read_bytes())
    if upload := config.upload:
        named = written.get("upload.token_file")
        place = os.path.normpath(Path(CONFIG_DIR, named or f"{DATA_DIR}/token"))
        offered = [source.parent / (named if named and not Path(named).is_absolute() else "token")]
        offered += [under(root, place)] if same_unit else []
        if not (found := next(filter(Path.exists, offered), None)):
            raise SafeGapError(
                f"{offered[0]} is missing; put there what "
                f"`safegap fleet token add {config.unit.id}` prints"
            )
        token = read_token(found)
        ca_file = written.get("upload.ca_file", "")
        trusted = str(under(root, ca_file)) if ca_file.startswith("/") else upload.ca_file
        Link(upload.url, config.unit.id, token, trusted)  # Checks both, and connects to nothing.
        entries[place] = File(f"{token}\n".encode(), 0o600, *ids)
    return entries
