"""What a user may change about a family. Call inside a transaction."""

from xlindy_dagster.errors import UsageError
from xlindy_dagster.families.shapes import Shape, TableColumn
from xlindy_dagster.text.slugs import slug
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.relations import refresh_families
from xlindy_dagster.warehouse.families.stacking import load_stacks, save_stacks


def rename_family(con: Connection, old: str, wanted: str) -> str:
    """Returns the new name. Its relations are renamed after it, and stay available under their old names too."""
    family_id, name = _family_id(con, old), slug(wanted)
    if not name:
        raise UsageError(f"{wanted!r} cannot be a family's name. Use letters and digits.")
    if con.execute("FROM _families WHERE $1 IN (name, family_id) AND family_id <> $2", [name, family_id]).fetchall():
        raise UsageError(f"Another family is or was named {name!r}. Choose another name.")
    con.execute("UPDATE _families SET name = ? WHERE family_id = ?", [name, family_id])
    con.execute("UPDATE sheets SET family = ? WHERE family = ?", [name, old])
    refresh_families(con, [family_id], load_stacks(con, [family_id]), rename=True)
    return name


def keep_apart(con: Connection, family: str, header: str) -> None:
    """Give the column with this header its own place in the family's relations, instead of taking it for a rename."""
    family_id = _family_id(con, family)
    stacks = load_stacks(con, [family_id])
    typed = Shape((TableColumn(header, (header,), "VARCHAR"),)).keys[0].measure
    is_known = False
    for stack in stacks:
        measures = {
            key.measure
            for shape in stack.shapes
            for key, column in zip(shape.keys, shape.columns, strict=True)
            if typed == key.measure or header == column.name
        }
        stack.kept_apart = sorted(measures.union(stack.kept_apart))
        is_known |= bool(measures)
    if not is_known:
        raise UsageError(f"No table of the family {family!r} has a column {header!r}. Give it as the sheet spells it.")
    save_stacks(con, stacks)
    refresh_families(con, [family_id], stacks)


def _family_id(con: Connection, name: str) -> str:
    found = con.execute("SELECT family_id FROM _families WHERE name = ?", [name]).fetchall()
    if not found:
        raise UsageError(f"There is no family named {name!r}. `xlindy families` lists them.")
    return str(found[0][0])
