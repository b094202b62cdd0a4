"""Which worker reads which partition: evenly, moving as few as can be, and in two steps.

A partition that must move is first given to nobody. Its owner sees that it is gone, writes a last
checkpoint, and asks for a second rebalance, which finds the partition free. All others flow on.
"""

from collections.abc import Mapping
from typing import NamedTuple

Partition = tuple[str, int]


class Claim(NamedTuple):
    """What a member holds or was last assigned, and in which generation of the group."""

    generation: int
    partitions: frozenset[Partition]
    stopping: bool = False
    """Such a member is given nothing."""


def assign(counts: Mapping[str, int], claims: Mapping[str, Claim]) -> dict[str, set[Partition]]:
    """Share out topics of `counts` partitions among the members. Each topic is spread evenly.

    >>> both = frozenset({("t", 0), ("t", 1)})
    >>> assign({"t": 2}, {"old": Claim(1, both), "new": Claim(-1, frozenset())})
    {'old': {('t', 0)}, 'new': set()}
    """
    # Of two claims to a partition the later one stands.
    by_age = sorted(claims, key=lambda member: claims[member].generation)
    owners = {partition: member for member in by_age for partition in claims[member].partitions}
    shares: dict[str, set[Partition]] = {member: set() for member in claims}
    load = {member: 0 for member, claim in claims.items() if not claim.stopping}
    for topic, count in sorted(counts.items()) if load else ():
        owned: dict[str, list[Partition]] = {member: [] for member in claims}
        free: list[Partition] = []
        for partition in ((topic, number) for number in range(count)):
            (owned[owners[partition]] if partition in owners else free).append(partition)
        even, odd = divmod(count, len(load))
        ranked = sorted(load, key=lambda member: (len(owned[member]) <= even, load[member], member))
        for rank, member in enumerate(ranked):
            quota = even + (rank < odd)
            kept = owned[member][:quota]
            wanted = quota - len(kept)
            shares[member].update(kept, free[:wanted])
            del free[:wanted]
            load[member] += quota
    return shares
