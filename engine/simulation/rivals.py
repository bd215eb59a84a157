"""Who may take what is freed for a preemptor, where the cycles that would tell are too dear.

A nominated node is not kept free: allocate gives it to whoever comes first. So the next allocate
is rehearsed roughly, on a copy of the nodes' room, with the real order of queues and their limits
but without scores. It errs towards doubt.
"""

import heapq
from collections.abc import Collection, Sequence
from typing import get_args

import numpy as np
from msgspec import Struct

from engine.model.results import EvictingAction
from engine.simulation.contenders import Contender, NextAllocate, Shares, promised_tasks
from engine.simulation.timeline import Cycle
from engine.volcano.cycle.heap import LiveHeap
from engine.volcano.cycle.jobs import PIPELINED, Job, Task
from engine.volcano.cycle.vectors import Floats, Mask, Request, fits

_PLACING = ("allocate", *get_args(EvictingAction))


def rivals_of(cycle: Cycle, preemptors: Collection[Job]) -> dict[str, Job | None]:
    """By key, those that may not start in the next cycle, each with a rival if one can be named."""
    if not _allocates_first(cycle.ledger.conf.actions):
        return {job.key: None for job in preemptors}
    found: dict[str, Job | None] = {
        job.key: None
        for job in preemptors
        # In a second cycle, the pods of newly admitted jobs may have taken its place already.
        if cycle.endings[job].verdict != "preempts" or _has_own_rules(cycle, job)
    }
    if plain := [job for job in preemptors if job.key not in found]:
        shares = Shares(cycle.session)
        with shares.borrowed():
            found |= _Rehearsal(cycle, shares).contested(plain)
    return found


def _allocates_first(actions: Sequence[str]) -> bool:
    """An action that evicts before allocate pipelines the job again, and allocate then skips it."""
    return next((name for name in actions if name in _PLACING), None) == "allocate"


def _has_own_rules(cycle: Cycle, job: Job) -> bool:
    """Rules that depend on other pods. Reclaim does not ask them all, and allocate will."""
    asked = (cycle.session.filter.needs(task.pod) for task in _one_of_each(promised_tasks(job)))
    return job in cycle.ledger.topologies or any(n.checks or n.ports or n.shared for n in asked)


class _Guess(Struct):
    """A pod without a node of its own. Scores may send it to any node on which it fits."""

    job: Job
    request: Request
    node: int
    fitted: int  # a bit for each node


class _Rehearsal:
    def __init__(self, cycle: Cycle, shares: Shares) -> None:
        self._session, self._shares = cycle.session, shares
        self._next = NextAllocate(cycle, shares)
        self._room = self._next.room
        self._guesses: list[_Guess] = []
        self._evicting = {victim.preemptor for victim in cycle.ledger.victims.values()}

    def contested(self, preemptors: Collection[Job]) -> dict[str, Job | None]:
        tiers, rank = self._session.tiers, self._next.rank
        lines = {name: [(rank(c), c) for c in line] for name, line in self._next.lines.items()}
        queues = LiveHeap(tiers.queue_before, (self._session.ledger.queues[n] for n in lines))
        undecided = dict.fromkeys(preemptors)
        tight = {job for job in preemptors if not self._has_plenty(job)}
        found: dict[str, Job | None] = {}
        while queues and undecided:
            queue = queues.pop()
            # Those with plenty of room can only fail at their own queue's limit.
            matters = tight or any(job.queue is queue for job in undecided)
            if not matters or tiers.overused(queue):
                continue
            # Without a placement the queue's share stays, and so does its place.
            line, placed = lines[queue.name], False
            while line and not placed:
                _, contender = heapq.heappop(line)
                job = contender.job
                rival = self._close_rival(job) if job in tight else None
                placed = self._turn(contender)
                if job in undecided:
                    del undecided[job]
                    tight.discard(job)
                    if rival or not placed:
                        found[job.key] = rival or self._in_the_way(job)
                if placed and contender.pods:
                    heapq.heappush(line, (rank(contender), contender))
            if line:
                self._shares.refresh(queue)
                queues.push(queue)
        return found | {job.key: self._in_the_way(job) for job in undecided}

    def _turn(self, contender: Contender) -> bool:
        """Place the rest of the job's minimum, or else one more pod, or nothing."""
        job, tiers = contender.job, self._session.tiers
        needed = max(1, job.group.min_member - contender.ready) if tiers.gangs else 1
        placed: list[tuple[Request, int]] = []
        guesses, tried, hopeless = len(self._guesses), 0, None
        for request, task in contender.pods:
            if len(placed) == needed:
                break
            tried += 1
            allowed = request is not hopeless and tiers.allocatable(job, request)
            if allowed and (node := self._node_for(job, request, task)) is not None:
                self._book(job, request, node, 1)
                placed.append((request, node))
            else:
                hopeless = request
        if len(placed) < needed:
            del self._guesses[guesses:]
            for request, node in placed:
                self._book(job, request, node, -1)
            return False
        contender.ready += needed
        del contender.pods[:tried]
        return True

    def _book(self, job: Job, request: Request, node: int, sign: int) -> None:
        for dim, amount in request.items:
            self._room[dim, node] -= sign * amount
        self._shares.book(job.queue, request.items, sign)

    def _nominated(self, task: Task | None) -> int | None:
        ledger = self._session.ledger
        if task is None or not ledger.release.prefers_nominated_node:
            return None
        if task.status is PIPELINED and task in self._evicting:
            return task.node
        return ledger.nodes.index.get(task.pod.nominated_node)

    def _node_for(self, job: Job, request: Request, task: Task | None) -> int | None:
        """Its nominated node, or the emptiest: that breaks up the most room for larger pods."""
        node = self._nominated(task)
        if node is not None and fits(request.items, self._room[:, node].tolist()):
            return node
        slots = self._slots(request, task)
        node = int(slots.argmax())
        if slots[node] < 1:
            return None
        self._guesses.append(_Guess(job, request, node, _bits(slots >= 1)))
        return node

    def _slots(self, request: Request, task: Task | None) -> Floats:
        """How many such pods each node has room for, with the fraction of one more."""
        (dim, amount), *others = [item for item in request.items if item[1]]
        slots: Floats = self._room[dim] / amount
        for dim, amount in others:
            np.minimum(slots, self._room[dim] / amount, out=slots)
        if task:
            slots *= self._session.filter.needs(task.pod).eligible
        return slots

    def _whole_slots(self, task: Task) -> Floats:
        return np.maximum(np.floor(self._slots(task.demand, task)), 0)

    def _has_plenty(self, job: Job) -> bool:
        """Whether other queues cannot stop it, wherever their pods go."""
        if self._session.ledger.conf.hierarchical:
            return False
        asked = self._next.asked
        for task in _one_of_each(promised_tasks(job)):
            slots = self._whole_slots(task).sum()
            if slots < asked.shape[1]:
                return False
            # A pod takes as many slots as its largest part fills, rounded up.
            parts = [asked[dim] / amount for dim, amount in task.demand.items if amount]
            if slots < np.ceil(np.max(parts, axis=0)).sum():
                return False
        return True

    def _close_rival(self, job: Job) -> Job | None:
        """A job that came first, unless there is a slot to spare for each guess that matters."""
        tasks = promised_tasks(job)
        promised = {task.node for task in tasks}
        own = sum(1 << node for node in promised)
        on_own = [guess for guess in self._guesses if guess.fitted & own]
        if not on_own and None not in map(self._nominated, tasks):
            return None
        for task in _one_of_each(tasks):
            slots = self._whole_slots(task)
            nodes, eligible = own | _bits(slots > 0), self._session.filter.needs(task.pod).eligible
            threats = [
                guess
                for guess in self._guesses
                if guess.fitted & nodes
                # Another preemptor's equal pod has brought a slot, and has taken one.
                and not (
                    guess.job.pipelined and guess.request is task.demand and eligible[guess.node]
                )
            ]
            if threats and slots.sum() - len(tasks) < len(threats):
                took = [guess for guess in on_own if guess.node in promised]
                return (took or on_own or threats)[0].job
        return None

    def _in_the_way(self, job: Job) -> Job | None:
        """A job that took one of its nodes, or else the last to draw on its queue's limit."""
        promised = {task.node for task in promised_tasks(job)}
        others = [guess for guess in self._guesses if guess.job is not job]
        took = [guess.job for guess in others if guess.node in promised]
        drew = [guess.job for guess in reversed(others) if guess.job.queue is job.queue]
        return next(iter(took or drew), None)


def _one_of_each(tasks: list[Task]) -> Collection[Task]:
    return {task.pod.shape: task for task in tasks}.values()


def _bits(nodes: Mask) -> int:
    return int.from_bytes(np.packbits(nodes, bitorder="little").tobytes(), "little")
