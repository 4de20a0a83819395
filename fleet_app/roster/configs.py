"""Makes a unit's config from a template and its row, and checks it by loading it."""

import tomllib
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import tomli_w

from edge_app.config import PATH_KEYS, load_config
from edge_app.errors import SafeGapError
from edge_app.field.install.layout import DATA_DIR
from edge_app.upload.link import Link
from fleet_app.receiver.placements import Terms
from fleet_app.roster.rows import Entry

DEFAULT_TEMPLATE = Path(__file__).with_name("wiring.toml")
CA_NAME = "ca.pem"
CARRIED_NAMES = {"map": "speed-limits.map", "model": "model"}
USB_OBD_PORT = "/dev/ttyUSB0"
HEADING = "# Made by `safegap fleet roster`. Change the roster or its template, not this file.\n"


class Configs:
    def __init__(self, url: str, ca_file: Path | None, template: Path | None) -> None:
        """Refuses now what the uploader would refuse in the car. It opens no connection."""
        try:
            Link(url, "unit", "", str(ca_file) if ca_file else None)
        except SafeGapError as error:
            problem = str(error).replace("upload.url", "--url")
            raise SafeGapError(problem.replace("upload.ca_file", "--ca-file")) from None
        self.ca = ca_file.read_bytes() if ca_file else None
        if self.ca and b"PRIVATE KEY" in self.ca:
            raise SafeGapError(f"{ca_file} holds a private key too; give the certificate alone")
        self._carried: dict[Path, dict[str, bytes]] = {}
        self._upload = {"url": url} | ({"ca_file": CA_NAME} if ca_file else {})
        self._templates: dict[Path, dict[str, Any]] = {}
        self._default = template or DEFAULT_TEMPLATE
        self._template(self._default)

    def text(self, entry: Entry, terms: Terms, revision: int) -> str:
        tables = deepcopy(self._template(entry.template or self._default))
        if entry.bluetooth:
            if "obd" not in tables:
                raise SafeGapError("it has a Bluetooth address, but its template no [obd]; add one")
            tables["obd"]["bluetooth"] = entry.bluetooth
        if "obd" in tables and "bluetooth" not in tables["obd"]:
            tables["obd"].setdefault("port", USB_OBD_PORT)
        if entry.private_zones:
            tables.setdefault("privacy", {}).setdefault("zones", []).extend(entry.private_zones)
        tables.setdefault("log", {}).setdefault("dir", DATA_DIR)
        schedule = msgspec.structs.asdict(terms.schedule())
        trial = {
            "participant": entry.participant,
            "vehicle": terms.vehicle,
            "consent_version": terms.consent_version,
            "revision": revision,
            "schedule": {key: value for key, value in schedule.items() if value},
        }
        own = {"unit": {"id": entry.unit}, "trial": trial, "upload": self._upload}
        text = HEADING + tomli_w.dumps(own | {k: v for k, v in tables.items() if k not in own})
        _check(text)
        return text

    def carried(self, entry: Entry) -> dict[str, bytes]:
        """The files that its config names, by their paths in the unit's folder."""
        return self._carried[entry.template or self._default]

    def _template(self, path: Path) -> dict[str, Any]:
        if path not in self._templates:
            if not path.is_file():
                raise SafeGapError(
                    "its template is no file; give its path from the roster's folder"
                )
            if not load_config(path).sensors():
                raise SafeGapError(f"{path} fits no sensor; add a section such as [obd] or [range]")
            self._templates[path] = tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            self._carried[path] = {}
            for section, key in PATH_KEYS:
                value = tables.get(section, {}).get(key)
                if value and section not in ("upload", "log") and not value.startswith(("/", "~")):
                    tables[section][key] = self._relocate(path, section, path.parent / value)
        return self._templates[path]

    def _relocate(self, template: Path, section: str, source: Path) -> str:
        """A relative path starts from the template's folder, and the config will lie elsewhere."""
        if not (name := CARRIED_NAMES.get(section)):
            return str(source.absolute())
        if not source.exists():
            raise SafeGapError(f"{template} names {source}, which is missing; correct its path")
        for file in filter(Path.is_file, [source, *source.glob("*")]):
            self._carried[template][str(name / file.relative_to(source))] = file.read_bytes()
        return name


def _check(text: str) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "config.toml"
        path.write_text(text, encoding="utf-8")
        try:
            load_config(path)
        except SafeGapError as error:
            raise SafeGapError(str(error).replace(str(path), "its config")) from None
