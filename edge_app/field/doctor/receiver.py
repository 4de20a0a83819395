"""Whether the fleet's receiver knows this unit. It sends a heartbeat, and never a trip."""

from contextlib import closing
from pathlib import Path
from threading import Event

from edge_app.config import Config
from edge_app.errors import SafeGapError
from edge_app.field.doctor.finding import Finding, failed, from_message, passed, warned
from edge_app.upload.backoff import Backoff
from edge_app.upload.link import Link, Unavailable, read_token, token_path
from edge_app.upload.protocol import signing_key
from edge_app.upload.sender import Sender

NO_NETWORK = "with no network, trips wait for one; otherwise check upload.url and the receiver"


def check_receiver(config: Config, log_dir: Path) -> Finding:
    if not (settings := config.upload):
        if config.trial:
            return failed("receiver", "none is configured for the trial's trips", "add [upload]")
        return passed("receiver", "none is configured, so trips stay on the unit")
    unit, token_file = config.unit.id, token_path(config)
    try:
        token = read_token(token_file)
        with closing(Link(settings.url, unit, token, settings.ca_file)) as link:
            key = signing_key(token)
            Sender(log_dir, unit, key, link, Event(), Backoff(), trial=config.trial).heartbeat()
    except Unavailable as error:
        return warned("receiver", str(error).partition("; ")[0], NO_NETWORK)
    except SafeGapError as error:
        return from_message("receiver", "FAIL", error, "check [upload]")
    except OSError as error:
        detail = f"the token cannot be read: {token_file}: {error.strerror}"
        return failed("receiver", detail, "install again from the kit, which holds the token")
    return passed("receiver", f"accepts the token of {unit}")
