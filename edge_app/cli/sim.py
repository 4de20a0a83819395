"""`safegap sim`."""

import shlex
import signal
import sys
from pathlib import Path

import click

from edge_app.cli.options import FOLDER
from edge_app.errors import SafeGapError

PROGRESS_PERIOD_S = 5


@click.command()
@click.argument("drive_or_scenario")
@click.option(
    "--dir",
    "folder",
    type=FOLDER,
    default="safegap-sim",
    show_default=True,
    help="Where the ports, config, pin trace and trip logs go.",
)
@click.option(
    "--without",
    type=click.Choice(["obd", "range", "imu", "mobileye", "gps"]),
    multiple=True,
    help="Leave a device out. May be repeated.",
)
@click.option(
    "--lidar-reach-m",
    type=click.IntRange(1, 600),
    default=40,
    show_default=True,
    help="The lidar sees no target beyond this.",
)
@click.option("--obstacles", is_flag=True, help="The Mobileye sends its obstacle frames too.")
@click.option(
    "--faults", "fault_seed", type=int, metavar="SEED", help="Break the devices at random."
)
@click.option("--no-wait", is_flag=True, help="Play at once, without waiting for a unit.")
def sim(
    drive_or_scenario: str,
    folder: Path,
    without: tuple[str, ...],
    lidar_reach_m: int,
    obstacles: bool,
    fault_seed: int | None,
    no_wait: bool,
) -> None:
    """Play a drive through emulated devices, in real time.

    Give a drive CSV, a trip log, or a scenario: demo, stopped-car, tailgating, empty-road, commute,
    garage.
    Then start the `safegap run` that it prints, in another terminal.
    """
    from edge_app.drives.files import read_drive
    from edge_app.sim.faults import Outage, RandomFaults
    from edge_app.sim.rig import DEVICES, Rig
    from edge_app.sim.scenarios import SCENARIOS
    from edge_app.sim.world import World

    speed_limit_kmh = None
    if scenario := SCENARIOS.get(drive_or_scenario):
        world, speed_limit_kmh = scenario.world(), scenario.speed_limit_kmh
    elif Path(drive_or_scenario).is_file():
        world = World.of(read_drive(Path(drive_or_scenario)))
    else:
        raise SafeGapError(
            f"{drive_or_scenario} is neither a file nor a scenario; "
            f"name a drive, or one of {', '.join(SCENARIOS)}"
        )
    devices = [device for device in DEVICES if device not in without]
    if not devices:
        raise SafeGapError("no device is left; drop a --without")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # So that the ports are cleaned up.
    with Rig(folder, world, devices, lidar_reach_m) as rig:
        if speed_limit_kmh:
            rig.tables["rules"] = {"speed_limit_kmh": speed_limit_kmh}
        if rig.mobileye:
            rig.mobileye.sends_obstacles = obstacles
        rig.write_config()
        click.echo(f"In another terminal: safegap run --config {shlex.quote(str(rig.config_path))}")
        click.echo(
            f"To press a button: touch {shlex.quote(str(rig.folder / 'buttons'))}/mute (or wrong)"
        )
        stage = rig.stage
        if not no_wait:
            click.echo("Waiting for the unit to connect...")
            stage.run_until(rig.is_unit_connected)
        stage.play()

        def show_progress() -> None:
            speed_kmh, gap_m = world.speed_kmh(stage.time_s), world.gap_m(stage.time_s)
            speed = "no speed" if speed_kmh is None else f"{speed_kmh:.0f} km/h"
            gap = "no target" if gap_m is None else f"gap {gap_m:.1f} m"
            click.echo(f"{stage.time_s:4.0f} of {world.duration_s:.0f} s: {speed}, {gap}")

        def show_outage(outage: Outage) -> None:
            click.echo(
                f"{outage.start_s:4.0f} to {outage.end_s:.0f} s: {outage.device} {outage.fault}"
            )

        if fault_seed is not None:
            RandomFaults(rig, fault_seed, show_outage)
        stage.every(PROGRESS_PERIOD_S, show_progress)
        stage.run_until(lambda: stage.time_s >= world.duration_s)
    click.echo(f"The drive is over. Stop the unit; its trip log is in {rig.folder / 'log/trips'}")
