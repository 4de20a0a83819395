"""The steps of a de-install, in an order that can be begun again after a cut in any of them."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from edge_app.errors import SafeGapError
from edge_app.field.deinstall.last_upload import LastUpload, TokenFate
from edge_app.field.deinstall.site import Site, has_config
from edge_app.field.install import services
from edge_app.field.install.layout import CONFIG, DATA_DIR, EARLIER_DIR, is_live, under
from edge_app.field.install.memory import Originals, Pending, recall, sole_installer
from edge_app.field.install.tools import attempt, run
from edge_app.field.install.undo import undo
from edge_app.field.visit import visiting
from edge_app.upload.sender import Progress
from edge_app.upload.stick import unit_folder


class Outcome(msgspec.Struct):
    wiped: bool = False
    received: list[str] = []  # Each has a receipt whose signature and hash were checked.
    confirmed_by_receiver: list[str] = []
    unsent: dict[str, str] = {}
    discarded: list[str] = []
    token: TokenFate | None = None
    uninstalled: bool = False
    notes: list[str] = []


class Deinstall:
    def __init__(self, config_path: Path, root: Path) -> None:
        """Only looks. The system is touched only if this is the config that was installed."""
        self._root = root
        is_units_own = config_path.resolve() == under(root, CONFIG).resolve()
        self.is_installed = is_units_own and recall(root, Originals) is not None
        paths = [config_path]
        if self.is_installed:
            if recall(root, Pending):
                raise SafeGapError("an install was cut short; run it again, and then this")
            # What installs over other installs set aside. Nothing could send it afterwards.
            paths += [path / "config.toml" for path in sorted(under(root, EARLIER_DIR).glob("*"))]
        self.sites = [Site(path, root) for path in paths if has_config(path)]
        self._config_path = config_path
        if not self.sites and not self.is_installed:
            raise SafeGapError(
                f"{config_path} does not exist, so nothing is left to de-install; "
                "if the config is elsewhere, name it with --config"
            )
        boot_line = root / "proc/cmdline"
        if (
            self.is_installed
            and boot_line.exists()
            and "overlayroot=tmpfs" in boot_line.read_text()
        ):
            raise SafeGapError(
                "the root is an overlay in RAM, so deleted files would come back; "
                "switch it off with `sudo raspi-config` and reboot"
            )

    def run(self, stick: Path | None, discard_unsent: bool, progress: Progress) -> Outcome:
        outcome = Outcome()
        with ExitStack() as stack:
            if self.is_installed:
                stack.enter_context(sole_installer(self._root))
            uploads = [LastUpload(site, stick, progress) for site in self.sites]
            for site in self.sites:
                if stick:  # One that is not mounted, or read-only, must not stop the unit.
                    unit_folder(stick, site.config.unit.id)
                stack.enter_context(visiting(site.config, limit_s=None))
                site.park_config()
            if self.is_installed:
                services.stop(self._root)
            for upload in uploads:
                upload.deliver()
                outcome.received += upload.safe
                outcome.confirmed_by_receiver += [] if stick else upload.report.sent
                outcome.unsent |= upload.unsent
            if outcome.unsent and not discard_unsent:
                return outcome
            self._wipe_and_revoke(uploads, outcome)
        if self.is_installed:
            self._clear_system(outcome)
        return outcome

    def _wipe_and_revoke(self, uploads: list[LastUpload], outcome: Outcome) -> None:
        for upload in uploads:
            same_token = [other for other in uploads if other.token == upload.token]
            upload.write_farewell([name for other in same_token for name in other.unsent])
        outcome.discarded = sorted({n for u in uploads if u.farewell for n in u.farewell.discarded})
        outcome.unsent = {}
        for upload in uploads:
            upload.site.wipe_data()
        fates: dict[str, TokenFate] = {}
        for upload in uploads:  # A unit is in one car at a time, so one farewell speaks for it.
            if upload.unit not in fates:
                fates[upload.unit] = upload.revoke()
        outcome.token = next(iter(fates.values()), "none")
        for upload in reversed(uploads):
            upload.site.wipe_data()  # An uploader run by hand may have taken a schedule since.
            upload.site.wipe_identity()
        outcome.wiped = True

    def _clear_system(self, outcome: Outcome) -> None:
        root, earlier = self._root, under(self._root, EARLIER_DIR)
        for folder in earlier.glob("*"):
            (folder / "ca.pem").unlink(missing_ok=True)
        for folder in [*earlier.glob("*"), earlier]:
            with suppress(OSError):
                folder.rmdir()
        if earlier.exists():
            outcome.notes.append(f"{earlier} holds data that has no config, and was left.")
        # journald keeps every service's lines in the same files.
        if services.is_running(root):
            run("journalctl", "--rotate")
            run("journalctl", "--vacuum-size=1")
        elif not is_live(root):
            for file in under(root, "/var/log/journal/_").parent.glob("*/*.journal*"):
                under(root, str(file.relative_to(root))).unlink()
        undo(root)
        # Undo puts back a config and a token that were there before the install.
        for path in (self._config_path, *(site.token_path for site in self.sites)):
            if path.exists():  # On a read-only root, even deleting nothing fails.
                path.unlink()
        os.sync()
        # The data may have a partition of its own.
        places = filter(
            Path.exists, (under(root, DATA_DIR), root) if services.is_running(root) else ()
        )
        if sum(attempt("fstrim", str(place)).returncode != 0 for place in places):
            outcome.notes.append("The card could not be told to erase its free blocks.")
        outcome.wiped = outcome.uninstalled = True
