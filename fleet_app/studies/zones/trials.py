"""Which models are fitted on which intervals, or why they cannot be."""

import re
from dataclasses import dataclass, replace
from itertools import repeat
from math import ceil

import msgspec
import numpy as np

from edge_app.core.zones import ZONE_NAMES
from edge_app.errors import SafeGapError
from edge_app.schedule import PHASES
from fleet_app.studies.splitting import Indices, Parts, assign_groups, group_split, stratified_split
from fleet_app.studies.zones.fitting import STAGES, Task
from fleet_app.studies.zones.intervals import Rows, Selection, Texts, windows
from fleet_app.studies.zones.results import SAVED, Plan

LEAST_TRAINING, LEAST_OF_A_ZONE, LEAST_HELD_OUT = 40, 6, 10
MOST_PHASES = 8
SEQUENCE_MODELS = ("CNN-LSTM", "RNN-AdaBoost")


@dataclass(frozen=True)
class Design:
    """In place of a task, a text says why there is none."""

    splits: dict[str, Task | str]
    main_split: str
    sequences: Task | str
    phases: dict[str, Task | str]
    notes: list[str]

    def jobs(self) -> dict[tuple[str, str], Task]:
        """By trial and model."""
        wanted = [
            *((split, name, task) for name in STAGES for split, task in self.splits.items()),
            *((f"phase {phase}", SAVED, task) for phase, task in self.phases.items()),
        ]
        wanted[:0] = [("sequences", name, self.sequences) for name in SEQUENCE_MODELS]
        return {(trial, name): task for trial, name, task in wanted if isinstance(task, Task)}


def design_trials(rows: Rows, selection: Selection, plan: Plan, seed: int) -> Design:
    pool = np.flatnonzero(selection.is_used & ~rows.is_evaluation_only)
    apart = np.flatnonzero(selection.is_used & rows.is_evaluation_only)
    examples = rows.matrix(selection.predictors)
    phases, notes = _phases(rows.phase[pool])

    def task_of(within_pool: Parts) -> Task | str:
        parts = {part: pool[members] for part, members in within_pool.items()}
        tests = {phase: parts["test"][rows.phase[parts["test"]] == phase] for phase in phases}
        return _checked(
            Task(examples, rows.zone, selection.predictors, parts, tests, apart, plan, seed)
        )

    def grouped(kind: str, names: Texts, groups: list[str]) -> Task | str:
        if (names[pool] == "").any():
            return f"a table has no {kind} column"
        if len(set(groups)) < 3:
            return f"it needs 3 {kind}s, and there are {len(set(groups))}"
        sizes = zip(rows.dataset[pool], groups, repeat(1))
        return task_of(group_split(groups, assign_groups(sizes, seed)))

    splits = {"random": task_of(stratified_split(rows.zone[pool], seed))}
    if isinstance(splits["random"], str):
        counts = zip(zone_counts(rows.zone[pool]), ZONE_NAMES, strict=True)
        raise SafeGapError(
            f"too little to study ({', '.join(f'{n:,} {name}' for n, name in counts)} intervals): "
            f"{splits['random']}; add more driving"
        )
    splits["by_driver"] = grouped("driver", rows.driver, rows.driver[pool].tolist())
    if isinstance(splits["by_driver"], str):
        trips = rows.trip_numbers()[pool].astype(str).tolist()
        splits["by_trip"] = grouped("trip", rows.trip, trips)
    main_split, main = [(name, t) for name, t in splits.items() if isinstance(t, Task)][-1]
    splits[main_split] = replace(main, is_explained=True)
    alone = {phase: _phase_alone(main, rows.phase, phase) for phase in phases}
    return Design(splits, main_split, _sequences(rows, main, main_split), alone, notes)


def zone_counts(zones: Indices) -> list[int]:
    return [int((zones == zone).sum()) for zone in range(len(ZONE_NAMES))]


def _checked(task: Task) -> Task | str:
    train = zone_counts(task.zones[task.parts["train"]])
    if sum(train) < LEAST_TRAINING or sorted(train)[-2] < LEAST_OF_A_ZONE:
        return (
            f"training needs {LEAST_TRAINING} intervals, with {LEAST_OF_A_ZONE} of two zones each"
        )
    if min(map(len, task.parts.values())) < LEAST_HELD_OUT:
        return f"the validation and test parts need {LEAST_HELD_OUT} intervals each"
    return task


def _sequences(rows: Rows, main: Task, main_split: str) -> Task | str:
    if (rows.trip == "").any():
        return "a table has no trip column"
    if main_split == "random":
        return "windows overlap, so they need a split by driver or trip"
    members = windows(rows, main.predictors, main.plan.sequence_intervals)
    train = main.parts["train"]
    if (members[train, 0] == train).all():
        return "no training interval follows another"
    return replace(main, examples=main.examples[members])


def _phases(named: Texts) -> tuple[list[str], list[str]]:
    """In a trial's order, or else by their numbers. Also a note, if they cannot be compared."""

    def place(phase: str) -> tuple[int, str]:
        known = PHASES.index(phase) if phase in PHASES else len(PHASES)
        return known, re.sub(r"\d+", lambda digits: digits[0].zfill(9), phase)

    phases = sorted(set(named) - {""}, key=place)
    if len(phases) > MOST_PHASES:
        return [], [f"Phases are not compared: there are {len(phases)}, over {MOST_PHASES}."]
    return phases if len(phases) > 1 else [], []


def _phase_alone(main: Task, phase_of: Texts, phase: str) -> Task | str:
    """Within the main split, so that every model of the phase table meets the same intervals."""
    parts = {part: members[phase_of[members] == phase] for part, members in main.parts.items()}
    plan = main.plan
    if plan.most_tree_examples:  # A tree draws the same share of its data as a pooled one does.
        share = len(parts["train"]) / len(main.parts["train"])
        pooled = len(ZONE_NAMES) * max(zone_counts(main.zones[main.parts["train"]]))
        if pooled > plan.most_tree_examples:
            most = ceil(share * plan.most_tree_examples)
            plan = msgspec.structs.replace(plan, most_tree_examples=most)
    return _checked(replace(main, parts=parts, plan=plan))
