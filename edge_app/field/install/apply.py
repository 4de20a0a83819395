"""Carries out an install. Until its start check has passed, it can be rolled back."""

import shutil
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import msgspec

from edge_app.config import parked_path
from edge_app.errors import SafeGapError
from edge_app.field.install import account, ownership, services, system
from edge_app.field.install.boot_files import uses_bluetooth
from edge_app.field.install.files import Link, read_entry, write_entry
from edge_app.field.install.layout import (
    CMDLINE_TXT,
    CONFIG,
    CONFIG_TXT,
    CURRENT,
    DATA_DIR,
    EARLIER_DIR,
    ORIGINALS,
    PENDING,
    RELEASES,
    under,
)
from edge_app.field.install.memory import Originals, Pending, as_file, recall, sole_installer
from edge_app.field.install.pairing import pair
from edge_app.field.install.plan import Plan, Request, make_plan
from edge_app.field.install.rollback import OWNER, roll_back
from edge_app.field.install.system_files import RFCOMM
from edge_app.field.install.tools import attempt
from edge_app.field.visit import visiting

REBOOT_MARK = "/run/safegap-reboot-needed"  # So that a second run still says so.
READ_AT_BOOT = ("/boot/", "/etc/modules-load.d/", "/etc/systemd/system.conf.d/", "/etc/udev/")


class Outcome(msgspec.Struct):
    unit: str  # With its participant and vehicle, to be checked against the car.
    board: int
    os: str
    release: str | None
    changes: list[str]
    reboot_needed: bool
    diff: str = ""
    started: bool | None = None  # None if it was not tried.
    warnings: list[str] = []
    problem: str | None = None


def preview(request: Request) -> Outcome:
    plan = make_plan(request)
    outcome = _outcome(request.root, plan)
    outcome.diff, outcome.warnings = plan.diff(), _warnings(request.root, plan)
    return outcome


def install(request: Request, say: Callable[[str], None]) -> Outcome:
    root = request.root
    if not under(root, PENDING).exists():
        make_plan(request)  # Bad input is refused before anything is touched.
    with sole_installer(root):
        if under(root, PENDING).exists():
            say("Rolling back an install that was cut short")
            _return_to_service(root)
        if (parked := parked_path(under(root, CONFIG))).exists():
            parked.replace(under(root, CONFIG))  # A de-install that wiped nothing is called off.
        plan = make_plan(request)
        outcome = _outcome(root, plan)
        _prepare(root, plan, say)
        plan = make_plan(request)  # The user's ids are known only now.
        if plan.new or plan.leaving:
            outcome.problem = _switch(root, plan, say)
        elif services.is_running(root):
            services.start(root)
            outcome.problem = services.start_problem(root, 0)
        if services.is_running(root):
            outcome.started = not outcome.problem
            if outcome.reboot_needed:
                Path(REBOOT_MARK).touch()
        outcome.warnings = _warnings(root, plan)
        obd = plan.config.obd
        if outcome.started and obd and obd.bluetooth:
            say(f"Pairing with {obd.bluetooth}")
            attempt("systemctl", "start", RFCOMM)  # It pairs too, and two at once would clash.
            outcome.warnings += filter(None, [pair(obd.bluetooth)])
    return outcome


def _outcome(root: Path, plan: Plan) -> Outcome:
    reboot = services.is_running(root) and Path(REBOOT_MARK).exists()
    reboot |= any(path.startswith(READ_AT_BOOT) for path in plan.new)
    release = plan.release.name if plan.release else None
    who = str(ownership.owner_in(plan.config))
    return Outcome(who, plan.board, plan.os_name, release, plan.changes(), reboot)


def _prepare(root: Path, plan: Plan, say: Callable[[str], None]) -> None:
    """The steps that cannot disturb a running release."""
    originals = recall(root, Originals) or Originals(
        made_user=not account.user_ids(root), made_groups=account.absent_groups(root)
    )
    for path, entry in plan.old.items():
        if path not in originals.entries:
            originals.entries[path] = entry
        absent = (
            str(up) for up in Path(path).parents if not under(root, f"{up}/-").parent.exists()
        )
        originals.made_folders = sorted({*originals.made_folders, *absent})
    if as_file(originals) != read_entry(root, ORIGINALS):
        write_entry(root, ORIGINALS, as_file(originals))
    if plan.account:
        account.create_account(root)
    if plan.debs:
        say("Installing the kit's Debian packages")
        system.install_debs(root, plan.debs)


def _switch(root: Path, plan: Plan, say: Callable[[str], None]) -> str | None:
    """Why a first install does not start. An update that does not is rolled back, and raises."""
    previous, ids = read_entry(root, CURRENT), account.user_ids(root) or (0, 0)
    aside = ownership.free_folder(root, plan.leaving) if plan.leaving else None
    before = {OWNER: read_entry(root, OWNER)} | plan.old
    # A running unit does not stand aside while the car moves.
    with visiting(plan.config, None) if services.is_running(root) else nullcontext():
        write_entry(root, PENDING, as_file(Pending(before, plan.leaving, aside)))
        services.stop(root)
    problem = None
    try:
        owner = ownership.owner_in(plan.config)
        account.give_folder(under(root, DATA_DIR), ids)
        if aside:
            ownership.set_aside(root, aside, owner)
        ownership.note_owner(root, owner)
        # The boot files come last: they are on FAT, and nothing reads them before a reboot.
        for path in sorted(plan.new, key=lambda path: path in (CONFIG_TXT, CMDLINE_TXT)):
            write_entry(root, path, plan.new[path])
        account.give_folder(under(root, DATA_DIR), ids)
        if services.is_running(root):
            say("Starting the unit")
            services.reload(root)
            services.start(root)
            problem = services.start_problem(root, services.STEADY_S)
        if problem and previous:
            raise SafeGapError(
                f"the update was rolled back, as {problem}; correct that and install again"
            )
    except BaseException:
        _return_to_service(root)
        raise
    write_entry(root, PENDING, None)
    if aside:
        ownership.drop_if_sent(root, aside)
    if CURRENT in plan.new and plan.release and isinstance(previous, Link):
        for release in under(root, RELEASES).glob("*"):
            if release.name not in (plan.release.name, Path(previous.target).name):
                (release / "unpacked").unlink(missing_ok=True)
                shutil.rmtree(release)
    return problem and f"it is installed, but {problem}; correct that and install again"


def _return_to_service(root: Path) -> None:
    services.stop(root)
    roll_back(root)
    services.start(root)


def _warnings(root: Path, plan: Plan) -> list[str]:
    config, warnings = plan.config, []
    if not plan.release:
        warnings.append("no release is unpacked here; on the Pi, run `sudo sh KIT/install`")
    if not config.outputs.trace and (problem := system.gpio_problem(root, plan.release)):
        warnings.append(problem)
    if config.obd and uses_bluetooth(config) and not config.obd.bluetooth:
        warnings.append(f"nothing binds {config.obd.port}; set obd.bluetooth to its address")
    for folder in sorted(under(root, EARLIER_DIR).glob("*")):
        if unsent := ownership.count_unsent(folder):
            place = f"{EARLIER_DIR}/{folder.name}"
            has_config = (folder / "config.toml").exists()
            fix = f"send them with `sudo safegap upload --config {place}/config.toml`"
            warnings.append(
                f"{place} holds unsent trips ({unsent}); {fix if has_config else 'copy them off'}"
            )
    return warnings
