"""Column names that are unique and easy to type."""

import re
import sys
from collections.abc import Sequence
from functools import lru_cache

from xlindy_dagster.text.slugs import slug

_MAX_LENGTH = 60
_MAX_LEVELS = 5
_SPELLED = str.maketrans(
    {"%": " pct ", "&": " and ", "#": " no ", "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}
    | {"+": " plus ", "<": " under ", ">": " over ", "€": " eur ", "£": " gbp ", "'": "", "’": ""}
)
# The words that DuckDB does not take as a column name without quotes.
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check
        collate collation column concurrently constraint create cross default deferrable desc describe distinct do else
        end except false fetch for foreign freeze from full glob group having ilike in initially inner intersect into is
        isnull join lambda lateral leading left like limit natural not notnull null offset on only or order outer
        overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning right select
        semi show similar some summarize symmetric table tablesample then to trailing true union unique unpack unpivot
        using variadic verbose when where window with""",
    )
)


@lru_cache(maxsize=1 << 14)
def _slug(text: str) -> str:
    return slug(text.lower().translate(_SPELLED), sys.maxsize)


def _name(path: Sequence[str], position: int) -> str:
    parts = [part for part in dict.fromkeys(map(_slug, path)) if part]
    # A long name loses the ends of its longest parts, since the short ones tend to tell columns apart.
    while len("_".join(parts)) > _MAX_LENGTH and len(longest := max(parts, key=len)) > 8:
        parts[parts.index(longest)] = longest[:_MAX_LENGTH].rpartition("_")[0] or longest[: min(len(longest) - 1, 40)]
    name = "_".join(parts) or f"column_{position}"
    if name[0].isdigit():
        return f"c_{name}"
    return f"{name}_" if name in _RESERVED else name


def _shortened(paths: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """Of a very deep header, only as many of the outer levels as tell the columns apart."""
    depth = max(map(len, paths))
    for levels in range(1, depth) if depth > _MAX_LEVELS else []:
        if len({tuple(path[:levels]) for path in paths}) == len(paths):
            return [path[:levels] for path in paths]
    return paths


def column_names(paths: Sequence[Sequence[str]], chosen: Sequence[str | None]) -> list[str]:
    """A name for each header path. Names that a user chose come first, and are kept as far as they can be."""
    paths = _shortened(paths)
    given = [(name or "").strip().lstrip("_") for name in chosen]
    wanted = [name or _name(path, position) for position, (path, name) in enumerate(zip(paths, given, strict=True), 1)]
    spoken_for = {name.lower() for name in wanted}
    counts: dict[str, int] = {}
    for index in sorted(range(len(wanted)), key=lambda index: not given[index]):
        base = wanted[index]
        key = base.lower()
        counts[key] = counts.get(key, 0) + 1
        while counts[key] > 1:
            wanted[index] = f"{base.rstrip('_')}_{counts[key]}"
            if wanted[index].lower() not in spoken_for:
                spoken_for.add(wanted[index].lower())
                break
            counts[key] += 1
    return wanted
