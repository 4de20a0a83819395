"""Joins messages into tracks (section 4.1.2). An id is not enough: ids are used again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import hypot

import numpy as np

from edge_app.core.geometry import offset_m
from fleet_app.studies.actions.messages import Messages, clock_text
from fleet_app.studies.actions.trajectories import (
    FEWEST_MESSAGES,
    LONGEST_GAP_S,
    Doubles,
    Trajectory,
    cut,
)
from fleet_app.studies.scaling import Floats
from fleet_app.tables.ends import HIDDEN_END_M

JUMP_M = 25
# A track that starts or stops faster than this has only met the edge of radio range.
PARKING_MPS = 2


def reconstruct(files: Sequence[Messages], dropped: Counter[str]) -> list[Trajectory]:
    ids, senders = np.unique(np.concatenate([file.ids for file in files]), return_inverse=True)
    time_s = np.concatenate([file.time_s for file in files])
    places = np.concatenate([file.places for file in files])
    motion = np.concatenate([file.motion for file in files])
    order = np.lexsort((*places.T, time_s, senders))
    keys = np.column_stack((senders, time_s, places))[order]
    is_new = np.diff(keys, axis=0, prepend=np.nan).any(axis=1)
    dropped["repeated, or heard by a second roadside unit"] += int((~is_new).sum())
    order = order[is_new]
    trajectories: list[Trajectory] = []
    names: Counter[str] = Counter()
    for own in np.split(order, np.flatnonzero(np.diff(senders[order])) + 1):
        for members in _tracks(time_s[own], places[own], motion[own, 0]):
            rows = own[members]
            if len(rows) == 1:
                dropped["too far in place or time from the id's other messages"] += 1
                continue
            sender, start = str(ids[senders[rows[0]]]), clock_text(time_s[rows[0]])
            names[name := f"{sender} at {start}"] += 1
            name += f" ({names[name]})" if names[name] > 1 else ""
            elapsed_s = np.round(time_s[rows] - time_s[rows[0]], 3)
            shown = _without_trip_ends(places[rows], motion[rows, 0])
            track = Trajectory(name, sender, name, start[:7], elapsed_s, motion[rows], shown)
            trajectories += cut(track, FEWEST_MESSAGES, dropped)
    return trajectories


def _tracks(time_s: Doubles, places: Doubles, speed_mps: Floats) -> Iterator[list[int]]:
    """Each message joins the longest track from whose end the vehicle could have reached it."""
    times, points, speeds = time_s.tolist(), places.tolist(), speed_mps.tolist()
    running: list[list[int]] = []
    for row, now_s in enumerate(times):
        best: list[int] = []
        for track in list(running):
            last = track[-1]
            if (gap_s := now_s - times[last]) > LONGEST_GAP_S:
                running.remove(track)
                yield track
            elif gap_s > 0 and len(track) > len(best):
                reach_m = JUMP_M + gap_s * max(speeds[last], speeds[row])
                if hypot(*offset_m(points[last], points[row])) <= reach_m:
                    best = track
        if not best:
            running.append(best)
        best.append(row)
    yield from running


def _without_trip_ends(places: Doubles, speed_mps: Floats) -> Doubles:
    shown = places.copy()
    for end in (0, -1):
        if speed_mps[end] < PARKING_MPS:
            origin = places[end].tolist()
            shown[[hypot(*offset_m(origin, place)) < HIDDEN_END_M for place in places.tolist()]] = (
                np.nan
            )
    return shown
