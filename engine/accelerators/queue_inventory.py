"""Each queue's devices by kind and by model, beside its caps."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction

from engine.accelerators.convert import CLAIMED, Share
from engine.accelerators.counts import Model
from engine.accelerators.devices import NONE, ZERO, Amount, add_exact, add_up, by_kind, number
from engine.accelerators.model_accounts import ModelAccounts
from engine.accelerators.model_books import ModelCaps
from engine.accelerators.usage import DeviceUsage
from engine.model.inventory import ModelCapUse, ModelUse, QueueInventory
from engine.model.policy import Policy, queues_under
from engine.model.queue_tree import lineage
from engine.model.reach import Reach
from engine.model.snapshot import Queue

Key = tuple[str, str]  # queue and kind
Figures = tuple[Fraction, Fraction, Fraction]  # used, reserved, and both with the queues below


def queue_rows(
    usage: DeviceUsage, policy: Policy, models: Collection[Model], reach: Reach
) -> Iterator[QueueInventory]:
    shares = _shares_by_queue(usage)
    used = {
        (queue, kind): amount
        for queue, held in shares.items()
        for kind, amount in by_kind(add_up((s.devices, n) for s, n in held.items())).items()
    }
    reserved = add_up(
        ({(group.queue, kind): amount for kind, amount in by_kind(devices).items()}, 1)
        for group, devices in usage.reservations
    )
    queues = queues_under(usage.snapshot.queues, policy)
    below: dict[Key, Amount] = add_up(
        ({(name, kind): amount for name in lineage(queue, queues) or [""]}, 1)
        for (queue, kind), amount in (*used.items(), *reserved.items())
    )
    caps = {
        (queue, kind): cap
        for queue, override in policy.queues.items()
        for kind, cap in override.accelerator_caps.items()
    }
    kinds = {model.model: model.kind for model in sorted(models) if model.model}
    by_model = _by_model(usage, shares, queues, kinds) if kinds else {}
    model_caps = _model_caps(ModelAccounts(usage, ModelCaps.under(policy, queues), reach), kinds)
    for key in sorted(below.keys() | caps.keys() | model_caps.keys()):
        totals = used.get(key, NONE).low, reserved.get(key, NONE).low, below.get(key, NONE).low
        yield QueueInventory(
            queue=key[0],
            kind=key[1],
            used=number(totals[0]),
            reserved=number(totals[1]),
            unknown=not below.get(key, NONE).known,
            with_children=number(totals[2]),
            cap=number(caps[key]) if key in caps else None,
            models=tuple(_model_rows(by_model.get(key, {}), totals)),
            model_caps=tuple(model_caps.get(key, ())),
        )


def _shares_by_queue(usage: DeviceUsage) -> Mapping[str, Counter[Share]]:
    shares: dict[str, list[Share]] = defaultdict(list)
    outside = dict(usage.holdings.by_group)
    for group, held in usage.holders:
        shares[group.queue] += held
        outside.pop((group.namespace, group.name), None)
    shares[""] += (share for held in outside.values() for share in held)
    return {queue: Counter(held) for queue, held in shares.items()}


def _by_model(
    usage: DeviceUsage,
    shares: Mapping[str, Counter[Share]],
    queues: Mapping[str, Queue],
    kinds: Mapping[str, str],
) -> Mapping[Key, Mapping[str, Figures]]:
    used = {
        (queue, model): amount
        for queue, held in shares.items()
        for model, amount in add_exact((share.models, n) for share, n in held.items()).items()
    }
    reserved = add_exact(
        # Where the kind's figure is only a lower bound, so is this.
        ({(group.queue, min(models)): min(amount, sum((a.low for a in devices.values()), ZERO))}, 1)
        for group, devices in usage.reservations
        for models, amount in usage.claims(group).items()
        if len(models) == 1
    )
    below = add_exact(
        ({(name, model): amount for name in lineage(queue, queues) or [""]}, 1)
        for (queue, model), amount in (*used.items(), *reserved.items())
    )
    figures: dict[Key, dict[str, Figures]] = defaultdict(dict)
    for key, amount in sorted(below.items()):
        queue, model = key
        if model in kinds:
            figures[queue, kinds[model]][model] = (
                used.get(key, ZERO),
                reserved.get(key, ZERO),
                amount,
            )
    return figures


def _model_rows(named: Mapping[str, Figures], totals: Figures) -> Iterator[ModelUse]:
    rest = [max(ZERO, total - sum(f[n] for f in named.values())) for n, total in enumerate(totals)]
    for model, figures in (*named.items(), ("", rest)):
        if any(figures):
            used, reserved, below = map(number, figures)
            yield ModelUse(model=model, used=used, reserved=reserved, with_children=below)


def _model_caps(
    accounts: ModelAccounts, kinds: Mapping[str, str]
) -> Mapping[Key, list[ModelCapUse]]:
    rows = defaultdict(list)
    for cap, limit in accounts.caps.limits.items():
        queue, name = cap
        models = accounts.usage.offers.matching(name)
        row = ModelCapUse(
            name=name,
            models=models,
            cap=number(limit),
            used=number(accounts.books.used[cap]),
            reserved=number(accounts.books.reserved[cap]),
            enforced=accounts.enforced(cap),
        )
        rows[queue, next((kinds[m] for m in models if m in kinds), CLAIMED.kind)].append(row)
    return rows
