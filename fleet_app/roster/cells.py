"""The roster's other cells. Each ValueError says what is wrong, but never quotes the cell."""

import re
from functools import cache
from zoneinfo import available_timezones

from edge_app.config import UNIT_ID_PATTERN
from edge_app.core.private_zones import DEFAULT_RADIUS_M

VIN = re.compile(r"(?<![A-Z0-9])(?=\d*[A-Z])[A-HJ-NPR-Z0-9]{13}\d{4}(?![A-Z0-9])")
# Degrees need their decimals, or "50,93" would be read as a place in Siberia.
DEGREES = r"([-+]?\d{1,3}[.,]\d+)"
ZONE = re.compile(rf"{DEGREES}[,\s]+{DEGREES}(?:[,\s]+(\d+)(?:[.,]\d\d?)? ?m?)?")


def unit_id(text: str) -> str:
    _refuse_personal(text)
    if not re.fullmatch(UNIT_ID_PATTERN, text):
        raise ValueError("is no unit id; use 1 to 64 letters, digits, - or _")
    return text


def participant(text: str) -> str:
    return _code(text, r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", "a pseudonym with a digit, such as P017")


def vehicle(text: str) -> str:
    return _code(text, r"[A-Za-z0-9][A-Za-z0-9_ -]{0,31}", "a code with a digit, such as V07")


def consent_version(text: str) -> str:
    text = re.sub(r"^(\d+),(\d+)$", r"\1.\2", text)  # A spreadsheet took it for a number.
    return _code(text, r"[A-Za-z0-9][A-Za-z0-9_. /-]{0,31}", "the form's version, such as v2.1")


def timezone(text: str) -> str:
    if not (name := _timezones().get(text.lower().replace(" ", "_"))):
        raise ValueError("is no time zone; use a name such as Europe/Brussels")
    return name


def bluetooth(text: str) -> str:
    digits = re.sub(r"[-: ]", "", text.upper())
    if not re.fullmatch(r"[0-9A-F]{12}", digits):
        raise ValueError("is no Bluetooth address; write it as AA:BB:CC:DD:EE:FF")
    return ":".join(digits[start : start + 2] for start in range(0, 12, 2))


def private_zones(text: str) -> list[dict[str, float]]:
    zones = []
    for part in filter(str.strip, re.split(r"[;|\n]", text.replace("\N{MINUS SIGN}", "-"))):
        if not (found := ZONE.fullmatch(part.strip())):
            raise ValueError(
                "is not LATITUDE LONGITUDE [RADIUS_M]; write 50.9307 5.3378 300, with | between two"
            )
        latitude, longitude = (float(found[n].replace(",", ".")) for n in (1, 2))
        if abs(latitude) > 90 or abs(longitude) > 180:
            raise ValueError("is not on the globe; give the latitude first, in decimal degrees")
        radius_m = float(found[3] or DEFAULT_RADIUS_M)
        zones.append({"latitude": latitude, "longitude": longitude, "radius_m": radius_m})
    return zones


def _code(text: str, pattern: str, wanted: str) -> str:
    _refuse_personal(text)
    if not re.search(r"\d", text):
        raise ValueError(f"may be a name; use {wanted}")
    if not re.fullmatch(pattern, text):
        raise ValueError(f"is not a code of up to 32 letters, digits, - or _; use {wanted}")
    return text


def _refuse_personal(text: str) -> None:
    if "@" in text:
        raise ValueError("looks like an e-mail address; use a code, and keep its key elsewhere")
    if VIN.search(text.upper()) or VIN.search(re.sub(r"[\W_]", "", text.upper())):
        raise ValueError("looks like a VIN; use a code, and keep its key elsewhere")


@cache
def _timezones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
