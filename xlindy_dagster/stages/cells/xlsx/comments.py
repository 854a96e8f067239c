"""The notes and the threaded comments of a worksheet."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from xml.etree.ElementTree import Element

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.geometry import Box
from xlindy_dagster.problems import Problem
from xlindy_dagster.stages.cells.archive import Archive
from xlindy_dagster.stages.cells.draft import SheetDraft
from xlindy_dagster.stages.cells.ooxml_package import Relationship
from xlindy_dagster.stages.cells.values import unescape_ooxml

_Related = Mapping[str, Relationship]


def add_comments(draft: SheetDraft, archive: Archive, of_sheet: _Related, of_workbook: _Related) -> None:
    try:
        comments = list(_threads(archive, of_sheet, of_workbook))
        # For older programs, Excel repeats each thread in a note.
        threaded = {reference for reference, _, _ in comments}
        comments += (note for note in _notes(archive, of_sheet) if note[0] not in threaded)
    except UnreadableFileError as error:
        draft.problems.append(Problem("unreadable_comments", f"Comments are left out, because the file {error}"))
        return
    for reference, text, author in comments:
        with suppress(ValueError):
            draft.add_comment(*Box.from_a1(reference)[:2], unescape_ooxml(text), unescape_ooxml(author))


def _parts(archive: Archive, related: _Related, kind: str) -> Iterator[Element]:
    return (archive.tree(each.part) for each in related.values() if each.kind == kind and each.part in archive)


def _threads(archive: Archive, of_sheet: _Related, of_workbook: _Related) -> Iterator[tuple[str, str, str]]:
    for part in _parts(archive, of_sheet, "threadedComment"):
        people = (person for listing in _parts(archive, of_workbook, "person") for person in listing)
        names = {person.get("id"): person.get("displayName", "") for person in people}
        for comment in part.iterfind("threadedComment"):
            yield comment.get("ref", ""), comment.findtext("text", ""), names.get(comment.get("personId"), "")


def _notes(archive: Archive, of_sheet: _Related) -> Iterator[tuple[str, str, str]]:
    for part in _parts(archive, of_sheet, "comments"):
        authors = {str(no): author.text or "" for no, author in enumerate(part.iterfind("authors/author"))}
        for note in part.iterfind("commentList/comment"):
            text = "".join(run.text or "" for run in [*note.iterfind("text/t"), *note.iterfind("text/r/t")])
            yield note.get("ref", ""), text, authors.get(note.get("authorId", ""), "")
