"""Feeds. The schema `feeds` and a table for each feed's rows are made when a feed first exists."""

from duckdb import DuckDBPyConnection

from xlindy_dagster.warehouse.version_2.public_names import create_public_view

_STORAGE = """
    -- `text` is the last version of the file that had no mistake, and `error` the mistake of the latest.
    CREATE TABLE _feeds (name VARCHAR NOT NULL, text VARCHAR, error VARCHAR, view_name VARCHAR);

    -- When each version of a file arrived. `state` is stored, kept (overwritten, but a feed has its rows) or failed.
    CREATE TABLE _feed_arrivals (
        workbook_id VARCHAR NOT NULL, sha256 VARCHAR, state VARCHAR NOT NULL, run_id VARCHAR, run_no BIGINT NOT NULL,
        mtime_ns BIGINT NOT NULL
    );
    -- Which files shared a run was not recorded, but those of one commit have one time.
    INSERT INTO _feed_arrivals
    SELECT workbook_id, sha256, state, NULL, dense_rank() OVER (ORDER BY since), coalesce(mtime_ns, 0) FROM (
        SELECT w.workbook_id, w.sha256, 'stored' AS state, w.mtime_ns, coalesce((
            SELECT max(ingested_at) FROM workbook_history h
            WHERE h.workbook_id = w.workbook_id AND h.sha256 = w.sha256 AND h.status = 'ingested'
        ), w.ingested_at) AS since
        FROM _workbooks w WHERE w.sha256 IS NOT NULL
        UNION ALL
        SELECT workbook_id, attempted_sha256, 'failed', mtime_ns,
            (SELECT max(ingested_at) FROM workbook_history h WHERE h.workbook_id = w.workbook_id)
        FROM _workbooks w WHERE status = 'failed'
    );

    -- A file's latest version and, if that is rejected, its last good one. `delivery` and `rejection` are JSON.
    CREATE TABLE _feed_deliveries (
        delivery_no BIGINT NOT NULL, feed VARCHAR NOT NULL, workbook_id VARCHAR NOT NULL, sha256 VARCHAR,
        run_no BIGINT NOT NULL, mtime_ns BIGINT NOT NULL, delivery VARCHAR NOT NULL, period VARCHAR, branch VARCHAR,
        row_count BIGINT, rows_hash UBIGINT, has_passed BOOLEAN NOT NULL, former_period VARCHAR,
        status VARCHAR NOT NULL, reason VARCHAR, rejection VARCHAR, is_latest BOOLEAN NOT NULL
    );

    CREATE TABLE _feed_problems (
        feed VARCHAR NOT NULL, workbook_id VARCHAR, sheet_id VARCHAR, code VARCHAR NOT NULL, message VARCHAR NOT NULL,
        row_no INTEGER, col_no INTEGER, severity VARCHAR NOT NULL
    )"""

_DELIVERIES = """
    SELECT feed, workbook_id, path, period, status, reason,
        CASE WHEN status <> 'rejected' THEN row_count END AS row_count, branch,
        bool_or(status = 'accepted') OVER (PARTITION BY feed, workbook_id) AS is_counted
    FROM main._feed_deliveries JOIN (SELECT workbook_id, path FROM main._workbooks) USING (workbook_id)
    QUALIFY is_latest"""


def upgrade(con: DuckDBPyConnection) -> None:
    con.execute(_STORAGE)
    for relation in "sheets", "_sheet_looks", "_cells", "_cell_labels", "extracted_tables", "_applied_corrections":
        owner = "NULL::VARCHAR AS _workbook_id, NULL::VARCHAR AS _sha256"
        con.execute(f"CREATE TABLE _kept_{relation.lstrip('_')} AS SELECT {owner}, * FROM {relation} LIMIT 0")
    create_public_view(con, "feed_deliveries", _DELIVERIES)
