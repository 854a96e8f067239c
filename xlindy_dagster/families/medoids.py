"""k-medoids over a matrix of distances."""

import numpy as np

from xlindy_dagster.util.arrays import Floats, Ints


def k_medoids(distances: Floats, k: int) -> Ints:
    """A cluster number for each item. Stops when an iteration gives a partition that was seen before."""
    if not 1 <= k <= len(distances):
        raise ValueError(f"{len(distances)} items cannot be split into {k} clusters.")
    medoids = _seeds(distances, k)
    seen: set[bytes] = set()
    while True:
        clusters: Ints = distances[:, medoids].argmin(axis=1)
        clusters[medoids] = np.arange(k)  # a medoid's exact copy must not empty its cluster
        if clusters.tobytes() in seen:
            return clusters
        seen.add(clusters.tobytes())
        medoids = [_medoid(distances, np.flatnonzero(clusters == cluster)) for cluster in range(k)]


def _medoid(distances: Floats, members: Ints) -> int:
    among = distances[np.ix_(members, members)]
    return int(members[(among.sum(axis=1) - among.diagonal()).argmin()])


def _seeds(distances: Floats, k: int) -> list[int]:
    """One at a time, the item that most lowers the total distance to the nearest seed. Needs no random start."""
    seeds: list[int] = []
    nearest = np.full(len(distances), np.inf)
    for _ in range(k):
        totals = np.minimum(distances, nearest).sum(axis=1)
        totals[seeds] = np.inf
        seeds.append(int(totals.argmin()))
        nearest = np.minimum(nearest, distances[seeds[-1]])
    return seeds
