"""The ways past each kind of reason. They are only guesses: the search proves or drops them."""

from collections.abc import Iterator, Mapping

from engine.findings.reservations import IdleReservation
from engine.fixes.edits import Move
from engine.fixes.moves.evictions import eviction_moves
from engine.fixes.moves.jobs import deletion_moves, job_moves
from engine.fixes.moves.limits import limit_moves
from engine.fixes.moves.node_groups import node_group_moves
from engine.fixes.moves.nodes import pool_moves
from engine.fixes.moves.setup import setup_moves
from engine.fixes.moves.topology import topology_moves
from engine.fixes.situation import Situation


def all_moves(idle: Mapping[str, IdleReservation], situation: Situation) -> Iterator[Move]:
    moves = (
        *setup_moves(situation),
        *node_group_moves(situation),
        *pool_moves(situation),
        *deletion_moves(situation, idle),
        *limit_moves(situation),
        *eviction_moves(situation),
        *job_moves(situation),
        *topology_moves(situation),
    )
    return filter(None, moves)
