"""Groups for sheets that come with none, so that no near copy of a held-out sheet is trained on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import networkx as nx

from xlindy_dagster.corpus.labelled import LabelledSheet

_READ_STRINGS = 600
_COMMON = 150  # a text on this many sheets says nothing of their template
_NOT_WORDS = re.compile(r"[\W\d_]+")
# The corpus adds to a workbook's own name in a different way in each folder.
_ENRON_NUMBER = re.compile(r"__(\d+)__")
_ADDED_TO_NAME = re.compile(r"^euses_\d+_|__EUSES_.*|^[a-z0-9]+__(?!EUSES)|\.\w+$")


def grouped_with(labelled: Sequence[LabelledSheet], extra: Sequence[LabelledSheet]) -> list[LabelledSheet]:
    """The extra sheets, each in the group of its near copies. One that has them in several folds is left out."""
    sheets = [*extra, *labelled]
    links: nx.Graph[int | str] = nx.Graph(list(_alike(sheets, len(extra))))
    links.add_edges_from((index, _workbook(sheet.file)) for index, sheet in enumerate(sheets))
    groups: dict[int, str] = {}
    for component in nx.connected_components(links):
        members = [node for node in component if isinstance(node, int)]
        known = [sheets[index] for index in members if index >= len(extra)]
        if len({sheet.fold for sheet in known}) <= 1:
            groups |= dict.fromkeys(members, min(sheet.group for sheet in known or [sheets[i] for i in members]))
    return [replace(sheet, group=groups[index]) for index, sheet in enumerate(extra) if index in groups]


def _workbook(file: str) -> str:
    number = _ENRON_NUMBER.search(file)
    return f"#{number[1]}" if number else re.sub(r"[\W_]", "", _ADDED_TO_NAME.sub("", file).lower())


def _alike(sheets: Sequence[LabelledSheet], count: int) -> Iterator[tuple[int, int]]:
    """Each of the first `count` sheets, with every other that shares much of its wording."""
    wordings = [
        {
            words
            for text in s.sheet.strings[:_READ_STRINGS]
            if len(words := _NOT_WORDS.sub(" ", text.lower()).strip()) > 2
        }
        for s in sheets
    ]
    holders: dict[str, list[int]] = defaultdict(list)
    for index, wording in enumerate(wordings):
        for words in wording:
            holders[words].append(index)
    wordings = [{words for words in wording if len(holders[words]) < _COMMON} for wording in wordings]
    for index, wording in enumerate(wordings[:count]):
        for other, shared in Counter(other for words in wording for other in holders[words]).items():
            sizes = len(wording), len(wordings[other])
            is_copy = shared >= 3 and shared >= 0.3 * (sum(sizes) - shared)
            is_part = shared >= 6 and shared >= 0.6 * min(sizes)
            if is_copy or is_part:
                yield index, other
