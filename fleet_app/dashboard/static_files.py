"""Styles and scripts: the shared ones, and those in any fleet package's static folder."""

import gzip
from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

from edge_app.upload.protocol import sha256_of
from fleet_app.pages.render import STATIC_FILES

MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}
FILES = {
    path.name: path
    for path in Path(__file__).parents[1].glob("*/static/*")
    if path.suffix in MEDIA_TYPES
} | STATIC_FILES

router = APIRouter()


@router.get("/static/{name}")
def static_file(request: Request, name: str) -> Response:
    if name not in FILES:
        raise HTTPException(404)
    content, tag = _read(name, zipped := "gzip" in request.headers.get("Accept-Encoding", ""))
    headers = {"Cache-Control": "public, max-age=3600", "ETag": tag, "Vary": "Accept-Encoding"}
    if request.headers.get("If-None-Match") == tag:
        return Response(status_code=304, headers=headers)
    if zipped:
        headers["Content-Encoding"] = "gzip"
    return Response(content, headers=headers, media_type=MEDIA_TYPES[FILES[name].suffix])


@cache
def _read(name: str, zipped: bool) -> tuple[bytes, str]:
    content = FILES[name].read_bytes()
    if zipped:
        content = gzip.compress(content, compresslevel=3, mtime=0)
    return content, f'"{sha256_of(content)[:32]}"'
