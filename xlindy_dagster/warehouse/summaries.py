"""What a person wants to know about a batch of workbooks, in a fixed number of queries."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Label
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.problem_rows import ListedProblem
from xlindy_dagster.warehouse.sql_text import identifier, literal

PREVIEW_ROWS = 5
PREVIEW_COLUMNS = 12
LISTED_AT_MOST = 20


@dataclass
class TableSummary:
    name: str
    sheet: str
    box: Box
    title: str | None
    confidence: float
    relation: str
    row_count: int
    reconciliation: str
    columns: list[tuple[str, str, list[str]]] = field(default_factory=list)  # name, type, header path
    first_rows: list[list[str | None]] = field(default_factory=list)


@dataclass
class WorkbookSummary:
    workbook_id: str
    source: str
    path: str
    status: str
    error: str | None
    sha256: str | None
    format: str | None
    model: str | None
    settings: str | None
    sheets: list[tuple[str, int, str | None]] = field(default_factory=list)  # name, cells read, family
    tables: list[TableSummary] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    problems: list[ListedProblem] = field(default_factory=list)  # the gravest few


_COUNTS = """
    SELECT workbook_id, 'cells', count(*) FROM _cells JOIN s USING (sheet_id) GROUP BY 1 UNION ALL
    SELECT workbook_id, 'formulas', count(formula) FROM _cells JOIN s USING (sheet_id) GROUP BY 1 UNION ALL
    SELECT workbook_id, 'unlabelled', count(*)
    FROM (FROM _cells JOIN s USING (sheet_id))
    ANTI JOIN (FROM _cell_labels SEMI JOIN s USING (sheet_id)) USING (sheet_id, row_no, col_no) GROUP BY 1 UNION ALL
    SELECT workbook_id, 'corrected', count(corrected) FROM _cell_labels JOIN s USING (sheet_id) GROUP BY 1 UNION ALL
    SELECT workbook_id, 'cell_features', count(*) FROM _scored_cells JOIN s USING (sheet_id) GROUP BY 1 UNION ALL
    SELECT workbook_id, 'regions', count(*) FROM _regions JOIN s USING (sheet_id) GROUP BY 1 UNION ALL
    SELECT workbook_id, 'region_edges', count(*) FROM _region_edges JOIN s USING (sheet_id) GROUP BY 1 UNION ALL
    SELECT workbook_id, 'tuples', count(*) FROM _value_cells JOIN t USING (table_id) GROUP BY 1 UNION ALL
    SELECT workbook_id, 'derived', count(*) FROM _value_cells JOIN t USING (table_id) WHERE is_derived GROUP BY 1
    UNION ALL
    SELECT workbook_id, 'overlaps', count(*) FROM t JOIN t other USING (workbook_id, sheet_id)
    WHERE t.table_id < other.table_id AND t.first_row <= other.last_row AND other.first_row <= t.last_row
        AND t.first_col <= other.last_col AND other.first_col <= t.last_col GROUP BY 1 UNION ALL
    SELECT workbook_id, 'problems', count(*) FROM problems SEMI JOIN w USING (workbook_id) GROUP BY 1
"""
_LABELS = """
    SELECT s.workbook_id, coalesce(corrected, predicted), t.table_id IS NOT NULL, count(*)
    FROM _cell_labels l JOIN s USING (sheet_id)
    LEFT JOIN t ON t.sheet_id = l.sheet_id
        AND row_no BETWEEN first_row AND last_row AND col_no BETWEEN first_col AND last_col
    GROUP BY ALL ORDER BY ALL
"""
_LISTED_PROBLEM = """
    problem_id, severity, code, message, p.workbook_id, path, sheets.name, row_no, col_no, is_acknowledged
    FROM problems p LEFT JOIN _workbooks USING (workbook_id) LEFT JOIN sheets USING (sheet_id)
"""
_GRAVEST_AND_LATEST = (
    "list_position(['error', 'warning'], severity), read_ns DESC, path, sheet_no, row_no, col_no, code, message"
)
_PROBLEMS = f"""
    SELECT row_number() OVER (PARTITION BY p.workbook_id ORDER BY {_GRAVEST_AND_LATEST}) AS place, {_LISTED_PROBLEM}
    WHERE p.workbook_id IN (SELECT workbook_id FROM w) QUALIFY place <= {LISTED_AT_MOST} ORDER BY place
"""
_TABLES = """
    SELECT workbook_id, table_id, name, sheet, first_row, first_col, last_row, last_col,
        title, confidence, relation, row_count, reconciliation
    FROM t ORDER BY sheet_no, table_no
"""
_COLUMNS = """
    SELECT table_id, name, data_type, header_path FROM table_columns SEMI JOIN t USING (table_id) ORDER BY position
"""
_FIRST_ROWS = f"""
    SELECT table_id, min_by(fields[:{PREVIEW_COLUMNS}], line, {PREVIEW_ROWS})
    FROM _records SEMI JOIN t USING (table_id) WHERE NOT is_derived GROUP BY 1
"""


def summarise(con: Connection, workbook_ids: Sequence[str]) -> dict[str, WorkbookSummary]:
    """By id. A workbook that the warehouse does not hold is left out."""
    if not workbook_ids:
        return {}
    batch = f"""
        WITH w AS (FROM _workbooks WHERE workbook_id IN ({", ".join(map(literal, workbook_ids))})),
        s AS (FROM sheets SEMI JOIN w USING (workbook_id)),
        t AS (SELECT e.*, workbook_id, s.name AS sheet, sheet_no FROM extracted_tables e JOIN s USING (sheet_id))
    """

    def rows(query: str) -> list[Any]:
        return con.execute(batch + query).fetchall()

    heads = rows("SELECT workbook_id, source, path, status, error, sha256, format, model, settings FROM w")
    summaries = {row[0]: WorkbookSummary(*row) for row in heads}
    for row in rows("SELECT workbook_id, name, cell_count, family FROM s ORDER BY sheet_no"):
        summaries[row[0]].sheets.append(row[1:])
    for workbook_id, what, count in rows(_COUNTS):
        summaries[workbook_id].counts[what] = count
    for workbook_id, label, is_in_table, count in rows(_LABELS):
        summary = summaries[workbook_id]
        summary.labels[Label(label).name.lower()] += count
        summary.counts["in_tables" if is_in_table else "loose_data" if label == Label.DATA else "context"] += count
    for _, *row in rows(_PROBLEMS):
        summaries[row[4]].problems.append(ListedProblem(*row))

    tables = {}
    for workbook_id, table_id, name, sheet, *rest in rows(_TABLES):
        tables[table_id] = TableSummary(name, sheet, Box(*rest[:4]), *rest[4:])
        summaries[workbook_id].tables.append(tables[table_id])
    for row in rows(_COLUMNS):
        tables[row[0]].columns.append(row[1:])
    for table_id, first_rows in rows(_FIRST_ROWS):
        tables[table_id].first_rows = first_rows
    return summaries


def columns_of(con: Connection, relation: str) -> list[tuple[str, str]]:
    return [row[:2] for row in con.execute(f"DESCRIBE {identifier(relation)}").fetchall()]


@dataclass(frozen=True)
class FamiliesSummary:
    sizes: list[tuple[str, int]] = field(default_factory=list)  # name, sheets; the largest first
    relations: list[tuple[str, str]] = field(default_factory=list)  # family, relation


def summarise_families(con: Connection) -> FamiliesSummary:
    sizes = "SELECT family, count(*) FROM sheets WHERE family IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    relations = "SELECT family, relation FROM families ORDER BY ALL"
    return FamiliesSummary(con.execute(sizes).fetchall(), con.execute(relations).fetchall())


@dataclass
class OpenProblems:
    count: int = 0
    listed: list[ListedProblem] = field(default_factory=list)  # the gravest and latest few


def open_problems(con: Connection, subject: str) -> dict[str, OpenProblems]:
    """The warnings and errors that nobody has acknowledged, by what the SQL expression `subject` gives for each."""
    rows = con.execute(f"""
        SELECT {subject} AS subject, count(*) OVER (PARTITION BY subject),
            row_number() OVER (PARTITION BY subject ORDER BY {_GRAVEST_AND_LATEST}) AS place, {_LISTED_PROBLEM}
        WHERE severity <> 'info' AND NOT is_acknowledged QUALIFY place <= {LISTED_AT_MOST} ORDER BY place
    """).fetchall()
    found: dict[str, OpenProblems] = {}
    for name, count, _, *row in rows:
        found.setdefault(name, OpenProblems(count)).listed.append(ListedProblem(*row))
    return found


def workbooks_without_table(con: Connection) -> list[tuple[str, str]]:
    """Ids and paths, the latest first. One whose sheets a person has all marked as having no table is left out."""
    return con.execute("""
        SELECT workbook_id, path FROM _workbooks
        WHERE workbook_id IN (SELECT workbook_id FROM sheets WHERE no_table_reason IS NULL AND cell_count > 0)
            AND workbook_id NOT IN (SELECT workbook_id FROM sheets SEMI JOIN extracted_tables USING (sheet_id))
        ORDER BY arrival DESC
    """).fetchall()


class Commit(NamedTuple):
    stamp: str  # when its file was last read, a space, and when its rows last changed
    path: str
    has_failed: bool


def latest_commits(con: Connection) -> dict[str, Commit]:
    """By workbook, in order of arrival."""
    rows = con.execute("""
        SELECT workbook_id, concat(read_ns, ' ', epoch_us(ingested_at)), path, status = 'failed'
        FROM _workbooks ORDER BY arrival
    """).fetchall()
    return {row[0]: Commit(*row[1:]) for row in rows}
