"""The search for the edges to keep: exhaustive, or mu+lambda on DEAP (section 6.4.6)."""

import math
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import TypeAlias

import numpy as np
from deap import algorithms, base, tools

from xlindy_dagster.plugins import check_option
from xlindy_dagster.util.arrays import Bools, Floats

Objective: TypeAlias = Callable[[Bools], Floats]  # a score for each row of genes; lower is better

_MAX_EXHAUSTIVE_EDGES = 16
_FLIP_CHANCE = 0.1  # of each gene, in a mutation
_TOURNAMENT_SIZE = 3
_MIN_POPULATION = 4
_MIN_GENERATIONS = 10  # where work is short, the population shrinks to leave room for these
_GLOBAL_RANDOM = threading.Lock()


@dataclass(frozen=True)
class SearchSettings:
    exhaustive_edges: int = 10  # every partitioning is tried on graphs of at most this many edges
    generations: int = 200
    patience: int = 20  # generations without a better partitioning that end the search
    crossover_rate: float = 0.5  # the other children are mutants
    max_work: int = 1_000_000  # partitionings scored, times the cost of one in edges
    seed: int = 0

    def __post_init__(self) -> None:
        highest = {"exhaustive_edges": _MAX_EXHAUSTIVE_EDGES, "crossover_rate": 1}
        for option in fields(SearchSettings):
            value, high = getattr(self, option.name), highest.get(option.name, np.inf)
            check_option(option.name, value, int(option.name == "patience"), high, is_whole=option.type is int)


class _Fitness(base.Fitness):  # type: ignore[misc]
    weights = (-1.0,)


class _Individual:
    """Genes are replaced and never changed in place, so a clone can share them."""

    def __init__(self, genes: Bools) -> None:
        self.genes = genes
        self.fitness = _Fitness()


def search(objective: Objective, start: Bools, cost: int, settings: SearchSettings) -> Bools:
    """The best genes found. `start` seeds the search and wins ties."""
    if len(start) <= settings.exhaustive_edges and cost << len(start) <= settings.max_work:
        candidates = start ^ (np.arange(1 << len(start))[:, None] >> np.arange(len(start)) & 1).astype(bool)
        best: Bools = candidates[objective(candidates).argmin()]
        return best
    affordable = settings.max_work // cost
    size = min(math.ceil(100 * math.log10(max(len(start), 1))), affordable // _MIN_GENERATIONS)
    if size < _MIN_POPULATION:
        return start
    with _seeded(settings.seed):
        return _evolve(objective, start, size, min(settings.generations, affordable // size - 1), settings)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """DEAP draws from the global generator, so that is borrowed and then put back as it was."""
    with _GLOBAL_RANDOM:
        state = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(state)


def _evolve(objective: Objective, start: Bools, size: int, generations: int, settings: SearchSettings) -> Bools:
    """Algorithm 6.3. Half of the first generation is the seed and its mutants, and half is random."""
    generator = np.random.default_rng(settings.seed)
    mutants = start ^ (generator.random((size // 2 - 1, len(start))) < _FLIP_CHANCE)
    strangers = generator.random((size - size // 2, len(start))) < 0.5
    population = [_Individual(genes) for genes in (start, *mutants, *strangers)]
    toolbox, fittest = _toolbox(objective, generator), tools.HallOfFame(1)

    def advance(steps: int) -> float:
        rates = settings.crossover_rate, 1 - settings.crossover_rate
        algorithms.eaMuPlusLambda(population, toolbox, size, size, *rates, steps, halloffame=fittest, verbose=False)
        return float(fittest[0].fitness.values[0])

    record, improved_at = advance(0), 0
    for generation in range(1, generations + 1):
        if record == 0 or generation - improved_at > settings.patience:
            break
        if (score := advance(1)) < record:
            record, improved_at = score, generation
    best: Bools = fittest[0].genes
    return best


def _toolbox(objective: Objective, generator: np.random.Generator) -> base.Toolbox:
    """DEAP's own operators loop over genes and score individuals one by one. These do the same with arrays."""

    def mate(a: _Individual, b: _Individual) -> tuple[_Individual, _Individual]:
        swaps = (a.genes ^ b.genes) & (generator.random(len(a.genes)) < 0.5)
        a.genes, b.genes = a.genes ^ swaps, b.genes ^ swaps
        return a, b

    def mutate(individual: _Individual) -> tuple[_Individual]:
        individual.genes = individual.genes ^ (generator.random(len(individual.genes)) < _FLIP_CHANCE)
        return (individual,)

    def score_all(evaluate: Objective, individuals: Sequence[_Individual]) -> list[list[float]]:
        return evaluate(np.array([each.genes for each in individuals]))[:, None].tolist() if individuals else []

    toolbox = base.Toolbox()
    toolbox.register("clone", lambda individual: _Individual(individual.genes))
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    toolbox.register("select", tools.selTournament, tournsize=_TOURNAMENT_SIZE)
    toolbox.register("evaluate", objective)
    toolbox.register("map", score_all)
    return toolbox
