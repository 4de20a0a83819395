"""Plausible tables for a very large fleet, drawn with no engine, to test speed and size."""

from collections.abc import Iterator
from datetime import UTC, datetime, time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from edge_app.core.units import DAY_S
from edge_app.schedule import PHASES
from fleet_app.simulation.bulk_columns import table_of, trip_detail
from fleet_app.simulation.drivers import Driver, choose_ends, make_driver
from fleet_app.simulation.enrolment import (
    CONSENT_VERSION,
    PHASE_DAYS,
    TRIAL_DAYS,
    first_day,
    participant_name,
    unit_name,
    vehicle_name,
)
from fleet_app.simulation.region import TOWNS, Way, way
from fleet_app.simulation.town import TIMEZONE
from fleet_app.tables.indicators import NIGHT_ENDS_S
from fleet_app.tables.rates import (
    DANGEROUS_ACCELERATIONS_PER_100KM,
    DANGEROUS_BRAKINGS_PER_100KM,
    rates_and_scores,
)
from fleet_app.tables.schema import SCHEMAS, TripTables

TRIPS_A_DRIVER, WAYS_A_DRIVER, BATCH_TRIPS = 356, 12, 20_000
WRONG_SHARE = 0.01
SENSORS = ("speed", "gap", "events", "obd", "lidar", "gps")
Columns = dict[str, Any]


def trip_counts(trip_count: int, drivers: int | None = None) -> list[int]:
    """Each driver's."""
    drivers = min(trip_count, drivers or max(4, trip_count // TRIPS_A_DRIVER))
    return [trip_count // drivers + (n < trip_count % drivers) for n in range(drivers)]


def bulk_tables(
    trip_count: int, seed: int = 0, drivers: int | None = None, effect: float = 0.3
) -> Iterator[TripTables]:
    """Many trips in each. Only each driver's last trip has rows, intervals and moments."""
    counts, now = trip_counts(trip_count, drivers), datetime.now(UTC)
    batch: list[dict[str, pa.Table]] = []
    for number, count in enumerate(counts):
        batch.append(_driver_tables(number, count, seed, effect, now))
        if len(batch) * count >= BATCH_TRIPS or number == len(counts) - 1:
            joined = {name: pa.concat_tables(each[name] for each in batch) for name in SCHEMAS}
            yield TripTables(**{name: table.combine_chunks() for name, table in joined.items()})
            batch = []


def _driver_tables(
    number: int, count: int, seed: int, effect: float, now: datetime
) -> dict[str, pa.Table]:
    driver, rng = make_driver(number, seed), np.random.default_rng([seed, number, 0, 2])
    known = [way(number % TOWNS, *choose_ends(driver, rng)) for _ in range(WAYS_A_DRIVER)]
    ways = [known[index] for index in rng.integers(len(known), size=count)]
    trips = _identities(number, count, now, rng)
    kept = np.where(trips["phase"] == "baseline", 1.0, 1 - effect)
    trips["distance_km"] = np.array([each.length_km for each in ways])
    trips["mean_speed_kmh"] = driver.pace * rng.uniform(30, 50, count)
    trips["duration_s"] = (3600 * trips["distance_km"] / trips["mean_speed_kmh"]).round()
    passes = _passes(trips, ways, driver, kept, rng)
    alerts, events = _alerts(passes, rng), _events(passes, rng)
    trips |= _figures(trips, passes, alerts, driver, kept, rng)
    tables = {"trips": table_of("trips", count, trips)}
    for name, columns in {"passes": passes, "alerts": alerts, "events": events}.items():
        owner = {key: tables["trips"][key].take(columns["of"]) for key in SCHEMAS[name].names[:3]}
        tables[name] = table_of(name, len(columns["of"]), columns | owner | {"near_end": False})
    last = tables["trips"].slice(count - 1).to_pylist()[0]
    its_alerts = tables["alerts"].filter(pc.field("trip") == last["trip"])
    return tables | trip_detail(last, ways[-1], its_alerts)


def _identities(number: int, count: int, now: datetime, rng: np.random.Generator) -> Columns:
    days = (np.arange(1, count + 1) * TRIAL_DAYS - 1) // count
    start_s = np.sort(days * DAY_S + rng.triangular(0, 0.6, 0.9, count) * DAY_S).astype(int)
    first_s = int(datetime.combine(first_day(now), time(), UTC).timestamp())
    unit = unit_name(number)
    names = [
        f"{unit}-{n:06d}-{tag:08x}" for n, tag in enumerate(rng.integers(2**32, size=count), 1)
    ]
    return {
        "trip": names,
        "file": [f"{name}.mcap" for name in names],
        "participant": participant_name(number),
        "phase": np.array(PHASES)[days // PHASE_DAYS],
        "is_night": start_s % DAY_S < NIGHT_ENDS_S,
        "number": np.arange(1, count + 1),
        "start_utc": 1000 * (first_s + start_s),
        "unit": unit,
        "vehicle": vehicle_name(number),
        "consent_version": CONSENT_VERSION,
        "timezone": TIMEZONE,
        "origin": "unit",
        "ended": "parked",
        "notes": pa.repeat(pa.scalar([], pa.list_(pa.string())), count),
        "valid_share": dict.fromkeys(SENSORS, 1.0),
    }


def _passes(
    trips: Columns, ways: list[Way], driver: Driver, kept: Any, rng: np.random.Generator
) -> Columns:
    """`of` is the index of each one's trip."""
    of = np.repeat(np.arange(len(ways)), [len(each.cell) for each in ways])
    at = {name: np.concatenate([getattr(each, name) for each in ways]) for name in Way._fields[1:]}
    chances = {
        "gap_alert": 0.04 * driver.close_share * kept[of] * at["danger"],
        "tailgating": 0.5 * driver.close_share * kept[of],
        "speeding": np.clip(2.5 * (driver.pace - 0.96), 0.01, 1),
        "harsh_acceleration": 0.2 * driver.harsh_share,
        "harsh_braking": 0.15 * driver.harsh_share * at["danger"],
    }
    return at | {
        "of": of,
        "time_s": (at["share"] * trips["duration_s"][of]).astype(int),
        "speed_kmh": (trips["mean_speed_kmh"][of] * rng.uniform(0.8, 1.5, len(of))).round(),
        "next_cell": pa.array(np.roll(at["cell"], -1), mask=np.diff(of, append=-1) != 0),
        "is_baseline": trips["phase"][of] == "baseline",
        **{name: rng.random(len(of)) < chance for name, chance in chances.items()},
    }


def _where(passes: Columns, chosen: Any) -> Columns:
    names = "of time_s speed_kmh latitude longitude is_baseline gap_alert harsh_braking"
    found = {name: passes[name][chosen] for name in names.split()}
    return found | {"start_s": found["time_s"], "end_s": found["time_s"] + 2}


def _alerts(passes: Columns, rng: np.random.Generator) -> Columns:
    chimes = passes["speeding"] & (rng.random(len(passes["of"])) < 0.15)
    alerts = _where(passes, passes["gap_alert"] | chimes)
    of, sounded = alerts["of"], ~alerts["is_baseline"]
    gap_kind = np.where(alerts["harsh_braking"], "collision", "headway")
    return alerts | {
        "alert": np.arange(len(of)) - np.searchsorted(of, of),
        "kind": np.where(alerts["gap_alert"], gap_kind, "speeding"),
        "reason": "drawn at random",
        "due": True,
        "sounded": sounded,
        "silenced": ~sounded,
        "marked_wrong": sounded & (rng.random(len(of)) < WRONG_SHARE),
        "gap_m": np.where(alerts["gap_alert"], (alerts["speed_kmh"] / 7).round(1), np.nan),
    }


def _events(passes: Columns, rng: np.random.Generator) -> Columns:
    brakings, accelerations = (
        np.flatnonzero(passes[f"harsh_{kind}"]) for kind in ("braking", "acceleration")
    )
    chosen = np.append(brakings, accelerations)
    order = np.argsort(chosen, kind="stable")
    return _where(passes, chosen[order]) | {
        "kind": np.where(order < len(brakings), "braking", "acceleration"),
        "peak_mps2": rng.uniform(2.5, 3.2, len(order)).round(2),
        "level": "low",
        "measured_by": "speed",
    }


def _figures(
    trips: Columns,
    passes: Columns,
    alerts: Columns,
    driver: Driver,
    kept: Any,
    rng: np.random.Generator,
) -> Columns:
    km, speed_kmh = trips["distance_km"], trips["mean_speed_kmh"]

    def total(rows: Columns, name: str) -> Any:
        return np.bincount(rows["of"][rows[name]], minlength=len(km))

    gap_km = km * rng.uniform(0.8, 1, len(km))
    speeding_share = 0.6 * total(passes, "speeding") / np.bincount(passes["of"])
    sums = {
        **dict.fromkeys(("limit_km", "events_km"), km),
        "gap_km": gap_km,
        "cornering_km": 0 * km,
        "tailgating_km": gap_km * driver.close_share * kept * rng.beta(2, 4, len(km)),
        "speeding_km": km * speeding_share,
        "harsh_accelerations": total(passes, "harsh_acceleration"),
        "harsh_brakings": total(passes, "harsh_braking"),
        "gap_alerts": total(passes, "gap_alert"),
    }
    rated = [
        rates_and_scores(dict(zip(sums, row, strict=True), harsh_cornerings=None))
        for row in np.transpose(list(sums.values())).tolist()
    ]
    rates = {name: np.array([row[name] for row in rated], float) for name in rated[0]}
    return (sums | rates) | {
        "driving_s": (0.9 * trips["duration_s"]).round(),
        "night_km": km * trips["is_night"],
        "mean_driving_speed_kmh": speed_kmh / 0.9,
        "max_speed_kmh": (1.8 * speed_kmh).round(),
        **{
            f"{n}_s": (3600 * sums[f"{n}_km"] / speed_kmh).round()
            for n in ("tailgating", "speeding")
        },
        "speeding_share": speeding_share,
        "speeding_excess_kmh": (speeding_share > 0) * rng.uniform(6, 12, len(km)),
        "over_limit_kmh": (speeding_share > 0) * rng.uniform(2, 6, len(km)),
        "dangerous_accelerations": rates["harsh_accelerations_per_100km"]
        > DANGEROUS_ACCELERATIONS_PER_100KM,
        "dangerous_brakings": rates["harsh_brakings_per_100km"] > DANGEROUS_BRAKINGS_PER_100KM,
        "alerts_due": np.bincount(alerts["of"], minlength=len(km)),
        "alerts_sounded": total(alerts, "sounded"),
        "alerts_marked_wrong": total(alerts, "marked_wrong"),
    }
