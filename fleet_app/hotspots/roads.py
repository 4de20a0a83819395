"""The roads that the fleet has driven, as a picture to lay under a map."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fleet_app.pages.maps import View, mercator_deg
from fleet_app.warehouse.warehouse import Warehouse

WIDTH = 2000  # The picture's own units, finer than a screen's pixels.
MOST_LINES = 40_000
STROKES = ((0.0, 1, 0.4), (0.5, 1.5, 0.55), (0.85, 2.5, 0.7))  # From quantile, width, opacity.


class Roads(NamedTuple):
    lines: NDArray[np.float64]  # Each is x, y, x, y, from one square's middle to the next's.
    passes: NDArray[np.float64]


def driven_roads(warehouse: Warehouse) -> Roads:
    steps = warehouse.arrow(
        "WITH steps AS MATERIALIZED (SELECT cell, next_cell, count(*) n, sum(latitude) north, "
        "sum(longitude) east FROM passes GROUP BY ALL), "
        "places AS (SELECT cell, sum(east) / sum(n) x, sum(north) / sum(n) y FROM steps GROUP BY 1)"
        "SELECT a.x, a.y, b.x, b.y, n FROM (SELECT least(cell, next_cell) one, "
        "greatest(cell, next_cell) other, sum(n)::DOUBLE n FROM steps GROUP BY ALL) "
        "JOIN places a ON a.cell = one JOIN places b ON b.cell = other"
    )
    x, y, to_x, to_y, passes = (np.asarray(column, np.float64) for column in steps.columns)
    return Roads(np.column_stack([x, mercator_deg(y), to_x, mercator_deg(to_y)]), passes)


def picture(roads: Roads, view: View) -> str:
    """SVG. A wide view joins neighbouring squares, so its size does not grow with the fleet."""
    scale = WIDTH / view.width
    height = (view.north - view.south) * scale
    x, y, to_x, to_y = roads.lines.T
    east = (x - view.west - view.width / 2 + 180) % 360 - 180 + view.width / 2
    to_east = east + (to_x - x + 180) % 360 - 180
    lines = scale * np.column_stack([east, view.north - y, to_east, view.north - to_y])
    starts, ends = lines[:, :2], lines[:, 2:]
    seen = (np.maximum(starts, ends) >= 0) & (np.minimum(starts, ends) <= (WIDTH, height))
    lines, passes = lines[seen.all(axis=1)], roads.passes[seen.all(axis=1)]
    grain = 1
    while len(lines) > MOST_LINES:
        grain *= 2
        lines, passes = _merged(lines, passes, grain)
    floors = np.quantile(passes if len(passes) else 0, [stroke[0] for stroke in STROKES])
    classes = np.searchsorted(floors[1:], passes)
    paths = []
    for number, (_, width, opacity) in enumerate(STROKES):
        steps = np.round(lines[classes == number]).astype(int).tolist()
        path = "".join("M{} {}L{} {}".format(*step) for step in steps)
        paths.append(
            f'<path d="{path}" stroke-width="{width}" opacity="{opacity}" '
            'vector-effect="non-scaling-stroke"/>'
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.1f}" fill="none" '
        f'stroke="#7d8894" stroke-linecap="round">{"".join(paths)}</svg>'
    )


def _merged(
    lines: NDArray[np.float64], passes: NDArray[np.float64], grain: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Snapped to a grid, with each line once. Four small numbers sort faster as one large one."""
    grid = np.clip(np.round(lines / grain), -(2**15), 2**15 - 1).astype(np.int16)
    keys, owners = np.unique(grid.view(np.int64).ravel(), return_inverse=True)
    busiest = np.zeros(len(keys))
    np.maximum.at(busiest, owners, passes)
    return keys.view(np.int16).reshape(-1, 4).astype(np.float64) * grain, busiest
