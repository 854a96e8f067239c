"""Remove and Conquer: rules that cut the region graph into tables (Koci, section 6.3)."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.plugins import check_option
from xlindy_dagster.stage_results import DetectedTable, Direction, Layout, RegionLabel
from xlindy_dagster.stages.extracted_tables.proposals import around, as_tables, overlapping_pairs
from xlindy_dagster.stages.regions.non_strict import components

# Each invalid header costs a walk over all that lies below it. Past this many visits a region, only the topmost
# header of a group is still tried.
_VISITS_A_REGION = 100


@dataclass(frozen=True)
class RacDetector:
    min_alignment: float = 0.5  # the share of the columns below it that a valid header spans
    max_inner_gap: int = 0  # left and right edges over more columns than this are removed
    max_pairing_gap: int = 2  # a region left over joins a table at most this many columns away

    def __post_init__(self) -> None:
        check_option("min_alignment", self.min_alignment, 0, 1)
        check_option("max_inner_gap", self.max_inner_gap, 0, is_whole=True)
        check_option("max_pairing_gap", self.max_pairing_gap, 0, is_whole=True)

    def detect(self, layout: Layout) -> list[DetectedTable]:
        return as_tables(layout, self.boxes(layout))

    def boxes(self, layout: Layout) -> list[Box]:
        """They may overlap."""
        return [around(layout.regions.boxes[sorted(table)].tolist()) for table in self.partition(layout)]

    def partition(self, layout: Layout) -> list[set[int]]:
        """The regions of each proposed table (algorithm 6.1)."""
        graph = _Graph(layout, self.max_inner_gap)
        tables = [table for group in graph.horizontal_groups for table in self._vertical_groups(graph, group)]
        tables = _handle_overlaps(graph, tables)
        self._pair_left_and_right(graph, tables)
        return tables

    def _vertical_groups(self, graph: "_Graph", group: list[int]) -> list[set[int]]:
        """From the bottom up, each valid header takes what lies below it."""
        boxes, unpaired, visits_left = graph.boxes, set(group), _VISITS_A_REGION * len(group)
        headers = sorted(filter(graph.is_header.__getitem__, group), key=lambda v: (-boxes[v].last_row, boxes[v]))
        topmost = min(headers, key=boxes.__getitem__, default=None)
        tables: list[set[int]] = []
        last_cols: set[int] = set()
        for header in headers:
            if header not in unpaired or (visits_left < 0 and header != topmost):
                continue
            reached = graph.reach_downwards(header, unpaired)
            visits_left -= len(reached)
            if self._is_valid(graph, header, reached):
                tables.append(reached)
                last_cols = graph.cols(reached)
            elif len(reached) == 1 and not last_cols.isdisjoint(graph.cols(reached)):
                tables[-1].add(header)
                last_cols |= graph.cols(reached)
            else:
                continue
            unpaired -= reached
        return tables

    def _is_valid(self, graph: "_Graph", header: int, reached: set[int]) -> bool:
        """Algorithm 6.2."""
        level = {v for v in reached if graph.boxes[v].first_row <= graph.boxes[header].last_row}
        if len(level) == len(reached):
            return False
        composite = {v for v in level if graph.is_header[v]}
        above, below = graph.cols(composite), graph.cols(reached - composite)
        return len(above) > 1 and len(below) > 1 and len(above & below) / len(below) >= self.min_alignment

    def _pair_left_and_right(self, graph: "_Graph", tables: list[set[int]]) -> None:
        """A region that joins a table may bring its own neighbours within reach, so those are tried again."""
        table_of = {v: number for number, table in enumerate(tables) for v in table}
        waiting = deque(v for v in graph.beside if v not in table_of)
        while waiting:
            vertex = waiting.popleft()
            if vertex in table_of:
                continue
            near = {(gap, table_of[v]) for v, gap in graph.beside[vertex] if v in table_of}
            least = min((gap for gap, _ in near), default=np.inf)
            nearest = [number for gap, number in near if gap == least]
            if len(nearest) == 1 and least <= self.max_pairing_gap:
                table_of[vertex] = nearest[0]
                tables[nearest[0]].add(vertex)
                waiting.extend(v for v, _ in graph.beside[vertex] if v not in table_of)


class _Graph:
    """The region graph without its long left and right edges."""

    def __init__(self, layout: Layout, max_inner_gap: int) -> None:
        regions, edges = layout.regions, layout.edges
        self.boxes = [Box(*box) for box in regions.boxes.tolist()]
        self.is_header: list[bool] = (regions.labels == RegionLabel.HEADER).tolist()
        is_sideways = edges.directions >= Direction.LEFT
        is_kept = ~is_sideways | (edges.distances <= max_inner_gap)
        self.neighbours: list[list[int]] = [[] for _ in self.boxes]
        for source, target in zip(edges.sources[is_kept].tolist(), edges.targets[is_kept].tolist(), strict=True):
            self.neighbours[source].append(target)
        self.beside: dict[int, list[tuple[int, int]]] = defaultdict(list)
        sideways = (column[is_sideways].tolist() for column in (edges.sources, edges.targets, edges.distances))
        for source, target, gap in zip(*sideways, strict=True):
            self.beside[source].append((target, gap))
        groups: dict[int, list[int]] = defaultdict(list)
        for vertex, group in enumerate(
            components(len(regions), edges.sources[is_kept], edges.targets[is_kept]).tolist()
        ):
            groups[group].append(vertex)
        self.horizontal_groups = [group for group in groups.values() if len(group) > 1]

    def reach_downwards(self, start: int, allowed: set[int]) -> set[int]:
        """All that paths from `start` reach without passing a region that begins above it."""
        top, reached, stack = self.boxes[start].first_row, {start}, [start]
        while stack:
            for vertex in self.neighbours[stack.pop()]:
                if vertex in allowed and vertex not in reached and self.boxes[vertex].first_row >= top:
                    reached.add(vertex)
                    stack.append(vertex)
        return reached

    def cols(self, vertices: Iterable[int]) -> set[int]:
        spans = {(self.boxes[v].first_col, self.boxes[v].last_col + 1) for v in vertices}
        return set().union(*(range(*span) for span in spans))

    def bounds(self, vertices: Iterable[int]) -> Box:
        return around(self.boxes[v] for v in vertices)


def _handle_overlaps(graph: _Graph, tables: list[set[int]]) -> list[set[int]]:
    """An upper table gives up the regions that reach down beside a lower one. Tables side by side are merged."""
    bounds = [graph.bounds(table) for table in tables]
    for upper, lower in list(overlapping_pairs(bounds)):
        if not (tables[upper] and tables[lower] and bounds[upper].overlaps(bounds[lower])):
            continue
        above = {v for v in tables[upper] if graph.boxes[v].last_row < bounds[lower].first_row}
        if len({graph.is_header[v] for v in above}) == 2:
            tables[upper] = above
        else:
            tables[upper], tables[lower] = tables[upper] | tables[lower], set()
        bounds[upper] = graph.bounds(tables[upper])
    return [table for table in tables if table]
