"""New public relations, whose names a first-release warehouse may have given to something else."""

import itertools
import warnings

from duckdb import DuckDBPyConnection

_TAKEN = """
    SELECT lower(table_name) FROM duckdb_tables() WHERE schema_name = 'main'
    UNION SELECT lower(view_name) FROM duckdb_views() WHERE schema_name = 'main' UNION SELECT name FROM _table_names"""


def create_public_view(con: DuckDBPyConnection, wanted: str, query: str) -> None:
    """The name may turn out another, so our own code reads the tables behind such a view."""
    taken = {name for (name,) in con.execute(_TAKEN).fetchall()}
    names = itertools.chain([wanted, f"xlindy_{wanted}"], (f"xlindy_{wanted}_{no}" for no in itertools.count(2)))
    name = next(name for name in names if name not in taken)
    con.execute(f"CREATE VIEW {name} AS {query}")
    if name != wanted:
        warnings.warn(f"This warehouse has a {wanted} already, which stays. The new one is {name}.", stacklevel=1)
