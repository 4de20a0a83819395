"""`safegap calibrate`."""

import sys
from collections.abc import Callable
from pathlib import Path

import click

from edge_app.cli.options import Command, json_option, unit_config_option
from edge_app.errors import SafeGapError
from edge_app.field.calibrate import lengths

IMUS = ["imu", "steering_imu"]


def length_option(
    flag: str, name: str, kind: lengths.Length, help: str, has_default: bool = False
) -> Callable[[Command], Command]:
    default = kind.show(kind.example_m) if has_default else None
    return click.option(
        flag,
        name,
        type=kind.parse_m,
        metavar="LENGTH",
        default=default,
        show_default=True,
        help=help,
    )


@click.command()
@unit_config_option
@length_option(
    "--board-m", "board_m", lengths.BOARD_DISTANCE, "From the bumper to the board, by tape."
)
@length_option("--board-size-cm", "size_m", lengths.BOARD_SIZE, "The square board's side.", True)
@length_option(
    "--setback-m",
    "setback_m",
    lengths.LIDAR_SETBACK,
    "From the bumper back to the lidar, roughly.",
    True,
)
@length_option("--height-cm", "height_m", lengths.LIDAR_HEIGHT, "From the floor up to the lidar.")
@click.option(
    "--skip", type=click.Choice(["lidar", *IMUS]), multiple=True, help="Leave a sensor out."
)
@click.option(
    "--moved", type=click.Choice(IMUS), multiple=True, help="It was refitted: forget its axes."
)
@json_option
def calibrate(
    config_path: Path,
    board_m: float | None,
    size_m: float,
    setback_m: float,
    height_m: float | None,
    skip: tuple[str, ...],
    moved: tuple[str, ...],
    as_json: bool,
) -> None:
    """Aim the lidar, measure its offset, and check the IMUs at rest.

    Bring a tape and a matt board, 12 cm square. At a terminal it guides you. Off one, or with
    --json, it asks nothing and needs --board-m. A length may carry a unit: 5,0 or 500cm or 16ft.
    """
    import msgspec

    from edge_app.config import load_config
    from edge_app.field.calibrate.dialogue import Terminal, Unattended
    from edge_app.field.calibrate.guide import Guide
    from edge_app.field.calibrate.lidar_steps import Taped
    from edge_app.field.visit import become_unit_user, visiting

    config = load_config(config_path)
    attended = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    if config.range and "lidar" not in skip and board_m is None and not attended:
        raise SafeGapError(
            "the board's distance cannot be asked for without a terminal, or with --json; "
            "give --board-m, or --skip lidar, or connect with ssh -t"
        )
    become_unit_user(config)
    with visiting(config, until_driven=True):
        guide = Guide(config, Terminal() if attended else Unattended(as_json))
        report = guide.run(Taped(board_m, size_m, setback_m, height_m), skip, moved)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(report)).decode())
    if failed := [step for step in report.steps if step.result == "FAIL"]:
        causes = ". ".join(f"{step.name}: {step.text}" for step in failed)
        raise SafeGapError(f"{causes}. Then calibrate again")
    if not as_json:
        nothing = "This unit has no lidar and no IMU, so there is nothing to calibrate."
        click.echo("Calibrated." if report.steps else nothing)
