"""Puts what msgspec finds wrong with a config in the config's own terms, with a fix."""

import re
from difflib import get_close_matches
from typing import Any, get_args, get_type_hints

import msgspec


def explain(problem: str, schema: type[msgspec.Struct]) -> str:
    message, _, location = problem.partition(" - at `$.")
    keys = location.rstrip("`").split(".") if location else []
    expected: Any = schema
    for key in keys:
        name, is_item, _ = key.partition("[")
        expected = get_type_hints(expected)[name]
        if is_item or type(None) in get_args(expected):
            expected = get_args(expected)[0]
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", message):
        known = expected.__struct_fields__
        close = get_close_matches(unknown[1].lower(), known, n=1)
        fix = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"
        return f"unknown key {'.'.join([*keys, unknown[1]])}; {fix}"
    if message.startswith("Invalid enum value"):
        allowed = " or ".join(msgspec.json.encode(v).decode() for v in get_args(expected))
        return f"{'.'.join(keys)} cannot be {message.split(maxsplit=3)[3]}; use {allowed}"
    message = message.replace("`", "").replace(" | null", "").replace("object", "a [table]")
    where = f"{'.'.join(keys)}: " if keys else ""
    return f"{where}{message[0].lower()}{message[1:]}; correct that setting"
