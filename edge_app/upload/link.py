"""The connection to the receiver.

http.client follows no redirect and uses no proxy, so the token goes to the configured host alone.
No text of an answer is ever put in a message: whatever answered may have echoed the token.
"""

import http.client
import ipaddress
import ssl
from pathlib import Path
from urllib.parse import quote, urlsplit

from edge_app.config import Config
from edge_app.errors import SafeGapError
from edge_app.upload.backoff import parse_retry_after_s
from edge_app.upload.protocol import MAX_MESSAGE_BYTES, TOKEN

SILENCE_LIMIT_S = 30.0
REFUSALS = {
    400: "the receiver cannot understand it; update SafeGap on both sides",
    409: "the receiver holds other bytes under this name; copy the file off and compare them",
    413: "it is over the receiver's size limit; raise --max-trip-mb there",
}


class Unavailable(SafeGapError):
    """The same request may work in a moment."""

    def __init__(self, message: str, retry_after_s: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class Denied(SafeGapError):
    """Nothing will get through here until someone changes a token or a certificate."""


class Refused(SafeGapError):
    """This one trip will not be taken. Others may."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def token_path(config: Config) -> Path:
    named = config.upload.token_file if config.upload else None
    return Path(named) if named else Path(config.log.dir).expanduser() / "token"


def read_token(path: Path) -> str:
    with path.open("rb") as file:
        token = file.read(256).decode("utf-8-sig", "replace").strip()
    if not TOKEN.fullmatch(token):
        raise SafeGapError(f"{path} holds no token; make one with `safegap fleet token add UNIT`")
    return token


class Link:
    def __init__(self, url: str, unit: str, token: str, ca_file: str | None = None) -> None:
        try:
            parts = urlsplit(url)
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
            extras = parts.username or parts.password or parts.query or parts.fragment
            if parts.scheme not in ("http", "https") or not host or extras:
                raise ValueError
            if parts.scheme == "https":
                self._connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                    host, port or 443, timeout=SILENCE_LIMIT_S, context=_trust(ca_file)
                )
            elif is_loopback(host):
                self._connection = http.client.HTTPConnection(host, port or 80, SILENCE_LIMIT_S)
            else:
                raise SafeGapError("upload.url is plain HTTP to another machine; use https://")
        except (ValueError, http.client.InvalidURL):
            raise SafeGapError(
                "upload.url is not https://HOST[:PORT][/PATH] with no user or query; correct it"
            ) from None
        self._root = f"{quote(parts.path.rstrip('/'), safe='/%')}/v1/units/{unit}"
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "safegap"}
        self._unit = unit

    def close(self) -> None:
        self._connection.close()

    def request(self, method: str, path: str, body: bytes) -> bytes:
        """The body of a 2xx answer, which by itself proves nothing."""
        try:
            self._connection.request(method, f"{self._root}/{path}", body, self._headers)
            response = self._connection.getresponse()
            answer = response.read(MAX_MESSAGE_BYTES)
        except ssl.SSLCertVerificationError as error:
            self.close()
            raise Denied(
                f"the receiver's certificate is not trusted ({error.verify_message}); "
                "check upload.ca_file, upload.url and the unit's date"
            ) from None
        except (OSError, http.client.HTTPException) as error:
            self.close()
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise Unavailable(
                f"no answer from the receiver ({cause}); check the network and upload.url"
            ) from None
        status = response.status
        if status >= 300 or not response.isclosed():
            self.close()
        if 200 <= status < 300:
            return answer
        if status in (401, 403):
            raise Denied(
                f"the token is not accepted for unit {self._unit} (HTTP {status}); "
                "install a kit from a new `safegap fleet roster`, or see `safegap fleet token`"
            )
        if status in REFUSALS:
            raise Refused(REFUSALS[status])
        fix = "read its log" if status >= 429 else "check upload.url, or for a captive portal"
        raise Unavailable(
            f"the receiver answered HTTP {status}; {fix}",
            parse_retry_after_s(
                response.getheader("Retry-After", ""), response.getheader("Date", "")
            ),
        )


def _trust(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise SafeGapError(
            f"{ca_file} is not a readable PEM certificate; correct upload.ca_file"
        ) from None
