"""The warehouse's copy of the files under the corrections folder, which stand in while the folder is missing."""

import hashlib
import os
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from duckdb import DuckDBPyConnection

from xlindy_dagster.corrections.decision_files import MARK, is_whole, read_decisions, rebased, write_decision
from xlindy_dagster.warehouse.landing import Landing

MISSING = "corrections_missing"
# In force with no text here: the warehouse is older than this table, or the workbook it was made on is forgotten.
_WITHOUT_TEXT = """
    SELECT correction_id FROM _applied_corrections
    EXCEPT SELECT name[:-6] FROM _kept_decisions WHERE content IS NOT NULL"""


def decisions_in_force(con: DuckDBPyConnection, folder: Path) -> dict[str, bytes]:
    """The folder's files by their paths under it, with the kept ones that it lacks through no deletion."""
    return absent_decisions(con, folder) | read_decisions(folder)


def absent_decisions(con: DuckDBPyConnection, folder: Path) -> dict[str, bytes]:
    if is_whole(folder):
        return {}
    present = read_decisions(folder)
    kept = con.execute("SELECT name, folder, content FROM _kept_decisions WHERE content IS NOT NULL").fetchall()
    return {name: rebased(content, Path(was), folder.resolve()) for name, was, content in kept if name not in present}


def absent_without_text(con: DuckDBPyConnection, folder: Path) -> list[str]:
    """The ids of the corrections that are in force, were not deleted, and cannot be had."""
    if is_whole(folder):
        return []
    present = read_decisions(folder)
    return sorted(name for (name,) in con.execute(_WITHOUT_TEXT).fetchall() if f"{name}.toml" not in present)


def kept_names(con: DuckDBPyConnection) -> list[str]:
    return [name for (name,) in con.execute("SELECT name FROM _kept_decisions").fetchall()]


def are_decisions_behind(con: DuckDBPyConnection, folder: Path) -> bool:
    """Whether `keep_decisions` has anything to do."""
    files = _digests(read_decisions(folder))
    kept = dict(con.execute("SELECT name, sha256 FROM _kept_decisions").fetchall())
    said = con.execute("SELECT message FROM _problems WHERE code = ?", [MISSING]).fetchall()
    if said != _missing_notices(con, folder):
        return True
    if is_whole(folder):
        return files != kept or _is_text_due(con, folder)
    can_be_filled = _is_marked(folder) and os.access(folder, os.W_OK) and not absent_without_text(con, folder)
    return can_be_filled or not files.items() <= kept.items()


def keep_decisions(con: DuckDBPyConnection, folder: Path) -> None:
    """Fill a folder that was made anew, then take the copy. Call inside a transaction."""
    if _is_marked(folder):
        with suppress(OSError):  # the kept ones go on standing in
            for name, content in absent_decisions(con, folder).items():
                write_decision(folder, name, content)
            if not absent_without_text(con, folder):
                (folder / MARK).unlink()
    is_complete = is_whole(folder)
    files = read_decisions(folder)
    con.execute(
        "DELETE FROM _kept_decisions WHERE $1 OR name IN (SELECT unnest($2::VARCHAR[]))", [is_complete, [*files]]
    )
    # A file quotes the workbook that it was made on, so its text is kept only while that workbook is.
    con.execute(
        """INSERT INTO _kept_decisions
        SELECT name, $1, sha256, md5(path),
            CASE WHEN path IS NULL OR path IN (SELECT path FROM _workbooks) THEN content END
        FROM (SELECT unnest($2::VARCHAR[]) AS name, unnest($3::VARCHAR[]) AS sha256, unnest($4::VARCHAR[]) AS path,
            unnest($5::BLOB[]) AS content)""",
        [
            str(folder.resolve()),
            [*files],
            [*_digests(files).values()],
            [*map(_made_on, files.values())],
            [*files.values()],
        ],
    )
    con.execute("DELETE FROM _problems WHERE code = ?", [MISSING])
    for (message,) in _missing_notices(con, folder):
        con.execute(
            "INSERT INTO _problems (code, message, stage, severity) VALUES (?, ?, 'corrections', 'warning')",
            [MISSING, message],
        )


def drop_decisions_on(con: DuckDBPyConnection, quoting: Sequence[str], paths: Sequence[str]) -> None:
    """For workbooks that are forgotten: the text of these files, and of any that was made on these paths."""
    con.execute(
        """UPDATE _kept_decisions SET content = NULL, path_hash = coalesce(path_hash, md5($2[1]))
        WHERE name IN (SELECT unnest($1::VARCHAR[])) OR path_hash IN (SELECT md5(unnest($2::VARCHAR[])))""",
        [list(quoting), list(paths)],
    )
    con.execute("UPDATE _corrections SET path = NULL, sheet = NULL WHERE path IN (SELECT unnest($1))", [list(paths)])


def held_back(con: DuckDBPyConnection, landings: Sequence[Landing], folder: Path) -> dict[str, Landing]:
    """Of landings that were made without the missing corrections: by id, a failure for each that one may bear on."""
    in_force = con.execute(
        """SELECT DISTINCT workbook_id, scope = 'family'
        FROM _applied_corrections JOIN _corrections USING (correction_id) JOIN sheets USING (sheet_id)"""
    ).fetchall()
    corrected, is_any_of_a_family = {row[0] for row in in_force}, any(row[1] for row in in_force)
    stored = set(con.execute("SELECT workbook_id, sha256 FROM _workbooks").fetchall())
    reason = (
        f"is held back, since corrections that may bear on it are missing from {folder}. Put them back, or name "
        "their folder in the setting corrections, and run `xlindy ingest` again."
    )
    return {
        landing.workbook_id: landing.crashed(reason)
        for landing in landings
        if landing.error is None
        if landing.workbook_id in corrected
        or (is_any_of_a_family and (landing.workbook_id, landing.sha256) not in stored)
    }


def _missing_notices(con: DuckDBPyConnection, folder: Path) -> list[tuple[str]]:
    if absent_without_text(con, folder) or (not _is_marked(folder) and absent_decisions(con, folder)):
        way_out = f"delete {MARK} in it" if _is_marked(folder) else "make an empty folder there"
        message = (
            f"The corrections in force are missing from {folder}, and stay in force. Put them back, or name their "
            f"folder in the setting corrections. To withdraw them, {way_out}."
        )
        return [(message,)]
    return []


def _is_marked(folder: Path) -> bool:
    return os.access(folder / MARK, os.F_OK)


def _is_text_due(con: DuckDBPyConnection, folder: Path) -> bool:
    """The folder has moved, or the workbook that a file was made on has arrived."""
    query = """FROM _kept_decisions
        WHERE folder <> ? OR (content IS NULL AND path_hash IN (SELECT md5(path) FROM _workbooks)) LIMIT 1"""
    return bool(con.execute(query, [str(folder.resolve())]).fetchall())


def _digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _made_on(content: bytes) -> str | None:
    try:
        return str(tomllib.loads(content.decode("utf-8-sig")).get("path") or "") or None
    except (RecursionError, ValueError):
        return None
