"""One partition a workbook. A key ends in the workbook's id, and once registered it is kept whatever its form."""

from collections.abc import Iterable, Mapping, Sequence

import dagster as dg

from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.text.slugs import slug

RANGE_START, RANGE_END = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"
_SURVIVING = 10  # the UI cuts a key in the middle, and leaves about this many characters at each end
_LONGEST_LEAD = 24


def new_keys(paths: Mapping[str, str], others: Iterable[str] = ()) -> dict[str, str]:
    """Keys by id, for paths by id. Each begins with what tells it from the others that begin alike."""
    alike: dict[str, set[str]] = {}
    for words in map(_words, [*paths.values(), *others]):
        alike.setdefault(words[:_SURVIVING], set()).add(words)
    shared = {
        start: set.intersection(*(set(words.split("_")) for words in group))
        for start, group in alike.items()
        if len(group) > 1
    }
    words_by_id = {workbook_id: _words(path) for workbook_id, path in paths.items()}
    return {i: f"{_lead(words, shared.get(words[:_SURVIVING]))}{slug(words)}-{i}" for i, words in words_by_id.items()}


def _words(path: str) -> str:
    """Dagster validates no dynamic key, and gives "|" and "..." a meaning, so the path goes in as a slug."""
    return slug(" ".join(reversed(path.split("/"))), 1000) or "workbook"


def _lead(words: str, shared: set[str] | None) -> str:
    """Numbers, then the words that its likes lack. A year or a first file's number is taken to vary later."""
    each = words.split("_")
    own = [word for word in each if shared is None or word not in shared or _is_year(word)]
    numbers = [word for word in own if any(map(str.isdigit, word))]
    telling = numbers + [word for word in own if shared is not None and word not in numbers]
    in_sight = f"{words}_"[: _SURVIVING + 1].split("_")[:-1]
    lead = slug(" ".join(dict.fromkeys(telling)), _LONGEST_LEAD)
    return "" if set(telling) <= set(in_sight) or words.startswith(lead) else f"{lead}__"


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isdigit() and word[:2] in ("19", "20")


def workbook_id_of(key: str) -> str:
    return key.partition("-")[2]


class Partitions:
    """The keys that an instance has."""

    def __init__(self, instance: dg.DagsterInstance, installation: Installation) -> None:
        self._instance, self._name = instance, installation.partitions_name
        self.key_by_id = {workbook_id_of(key): key for key in instance.get_dynamic_partitions(self._name)}

    def register(self, paths: Mapping[str, str], others: Iterable[str] = ()) -> dict[str, str]:
        """Add the workbooks that have no key yet, and return their keys by id."""
        missing = {workbook_id: path for workbook_id, path in paths.items() if workbook_id not in self.key_by_id}
        added = new_keys(missing, others) if missing else {}
        if added:
            self._instance.add_dynamic_partitions(self._name, list(added.values()))
            self.key_by_id |= added
        return added

    def delete(self, workbook_id: str) -> None:
        if key := self.key_by_id.pop(workbook_id, None):
            self._instance.delete_dynamic_partition(self._name, key)

    def as_range(self, workbook_ids: Sequence[str], may_move: bool) -> list[str]:
        """The ids that one run can take, in the order of their keys: all, or if keys must stay, the first few.

        A range follows the order in which keys were added. A key that is added again keeps its history.
        """
        order = list(self.key_by_id)
        place = {workbook_id: number for number, workbook_id in enumerate(order)}
        low = high = place[workbook_ids[0]]
        stretch = [order[low]]
        for count, workbook_id in enumerate(workbook_ids, 1):
            low, high = min(low, place[workbook_id]), max(high, place[workbook_id])
            if high - low + 1 == count:
                stretch = order[low : high + 1]
        if len(stretch) == len(workbook_ids) or not may_move:
            return stretch
        wanted, last = set(workbook_ids), list[str]()
        while order and order[-1] in wanted:
            last.insert(0, order.pop())
        moved = {workbook_id: self.key_by_id[workbook_id] for workbook_id in order if workbook_id in wanted}
        try:
            for workbook_id in moved:
                self.delete(workbook_id)
        finally:
            self._instance.add_dynamic_partitions(self._name, list(moved.values()))
            self.key_by_id |= moved
        return [*last, *moved]


def keys_of_run(context: dg.AssetExecutionContext) -> list[str]:
    return list(context.partition_keys) if context.has_partition_key or context.has_partition_key_range else []
