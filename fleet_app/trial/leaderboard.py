"""Ranks the drivers who are in the gamification phase, under names that say nothing of them."""

import hmac
import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fleet_app.receiver.registry import Registry
from fleet_app.trial.game import GAME_PHASE, QUALIFYING_KM, game_marks
from fleet_app.trial.phases import Stage
from fleet_app.trial.scores import TOPICS, Topic, total_score
from fleet_app.trial.totals import Sums

SHOWN = 10
LEAST_PLAYERS = 3  # Of two, each would know whose the other score is.
MOODS = (
    "Bright Calm Cheery Clever Cosy Fair Gentle Happy Jolly Keen Kind Lucky Mellow Merry Nimble "
    "Noble Patient Plucky Quiet Serene Steady Sunny Tidy Trusty Wise"
)
COLOURS = (
    "Amber Azure Bronze Cedar Cobalt Copper Coral Crimson Golden Hazel Indigo Ivory Jade Lemon "
    "Lilac Maple Mint Misty Ochre Olive Pearl Plum Ruby Saffron Sage Sandy Scarlet Silver Teal"
)
ANIMALS = (
    "Badger Beaver Bison Crane Dolphin Eagle Elk Falcon Finch Fox Gazelle Gecko Hare Heron Ibex "
    "Kestrel Koala Lark Lynx Marten Orca Otter Owl Panda Puffin Raven Robin Seal Swan Tiger Wren"
)


class Place(NamedTuple):
    rank: int
    alias: str
    score: int
    is_viewer: bool


class Board(NamedTuple):
    """All that one driver learns of the others."""

    places: list[Place]
    players: int
    topics: list[Topic]
    why_unranked: str | None


def leaderboard(
    totals: Sequence[Sums], stages: Mapping[str, Stage], viewer: str, key: bytes
) -> Board:
    playing = Stage(GAME_PHASE, has_left=False)
    marks = {
        row["participant"]: found
        for row in totals
        if row["phase"] == GAME_PHASE and stages.get(row["participant"]) == playing
        if (found := game_marks([row]))
    }
    # Everyone is ranked on the same topics, and whoever lacks one is not ranked at all.
    topics = [t for t in TOPICS if 2 * sum(t in own for own in marks.values()) >= len(marks) > 0]
    scores = {
        name: round(score)
        for name, own in marks.items()
        if (score := total_score(own, topics)) is not None
    }
    why = None
    if stages[viewer].has_left:
        why = "You have left the trial, so you are no longer ranked."
    elif viewer not in marks:
        why = f"You join the board after {QUALIFYING_KM} km of measured driving in this phase."
    elif viewer not in scores:
        why = "You are not ranked, as a sensor missed much of your driving. Tell the trial's team."
    if len(scores) < LEAST_PLAYERS:
        return Board([], len(scores), topics, why)
    # Ties go by alias: the order of participant codes would hint at who is who.
    ranked = sorted((-score, alias(key, name), name == viewer) for name, score in scores.items())
    ranks: dict[int, int] = {}
    places = [
        Place(ranks.setdefault(score, index + 1), name, -score, is_viewer)
        for index, (score, name, is_viewer) in enumerate(ranked)
    ]
    shown = places[:SHOWN] + [place for place in places[SHOWN:] if place.is_viewer]
    return Board(shown, len(places), topics, why)


def alias(key: bytes, participant: str) -> str:
    """Worked out each time, so that there is nothing to erase."""
    number = int.from_bytes(hmac.digest(key, participant.encode(), "sha256"))
    words = []
    for choices in map(str.split, (MOODS, COLOURS, ANIMALS)):
        number, index = divmod(number, len(choices))
        words.append(choices[index])
    return " ".join(words)


def alias_key(registry: Registry) -> bytes:
    """The store's own, so that nobody can try participant codes against the board."""
    sql = "SELECT value FROM settings WHERE name = 'alias_key'"
    if not registry.query(sql):
        made = secrets.token_hex(32)
        registry.query("INSERT OR IGNORE INTO settings VALUES ('alias_key', ?)", made)
    return bytes.fromhex(registry.query(sql)[0]["value"])
