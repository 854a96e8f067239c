"""Keeping the converted records of the tables whose values must change to fit their family's columns."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence

import pyarrow as pa

from xlindy_dagster.families.alignment import Alignment
from xlindy_dagster.families.conversions import Conversion, Converted, convert
from xlindy_dagster.families.members import Member
from xlindy_dagster.families.shapes import Shape
from xlindy_dagster.problems import Problem
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.rows import AMONG, replace_rows, select
from xlindy_dagster.warehouse.inserts import insert_rows, insert_table


class Converter:
    def __init__(self, con: Connection, table_ids: Collection[str]) -> None:
        """`table_ids` are all that may be converted now, or have been."""
        self._con = con
        query = f"SELECT table_id, plan, findings FROM _family_conversions WHERE table_id {AMONG}"
        self._unused = {table_id: (plan, findings) for table_id, plan, findings in select(con, query, table_ids)}

    def convert(self, alignment: Alignment) -> dict[tuple[Shape, int], list[str]]:
        """Returns the types that the converted columns have."""
        types: defaultdict[tuple[Shape, int], list[str]] = defaultdict(list)
        for shape, conversions in alignment.conversions.items():
            for member in alignment.members[shape]:
                for conversion, found in zip(conversions, self._findings(member, conversions), strict=True):
                    if found.data_type not in types[shape, conversion.index]:
                        types[shape, conversion.index].append(found.data_type)
                    if found.lost and member.state == "counted":
                        message = (
                            f"The column {shape.columns[conversion.index].header!r} holds {conversion.kind}s in other "
                            f"files, but {found.lost} of its cells in {member.sheet.label} cannot be read so, such as "
                            f"{found.example[:60]!r}. They are NULL in the family's relation."
                        )
                        member.problems.append(Problem("column_retyped", message))
        return dict(types)

    def keep(self, members: Sequence[Member]) -> None:
        for member in members:
            self._unused.pop(member.table_id, None)

    def finish(self) -> None:
        self._drop(self._unused)

    def _drop(self, table_ids: Collection[str]) -> None:
        for relation in "_family_conversions", "_family_values":
            replace_rows(self._con, relation, "table_id", table_ids)

    def _findings(self, member: Member, conversions: Sequence[Conversion]) -> list[Converted]:
        plan = json.dumps([conversions, member.period])
        if stored := self._unused.pop(member.table_id, None):
            if stored[0] == plan:
                return [Converted(*found) for found in json.loads(stored[1])]
            self._drop([member.table_id])
        query = "SELECT line, fields FROM _records WHERE table_id = ? AND NOT is_derived ORDER BY line"
        records = self._con.execute(query, [member.table_id]).fetchall()
        for _, fields in records:
            fields += [None] * (len(member.shape.columns) - len(fields))
        findings = []
        for conversion in conversions:
            values, found = convert([fields[conversion.index] for _, fields in records], conversion, member.period)
            findings.append(found)
            for (_, fields), value in zip(records, values, strict=True):
                fields[conversion.index] = value
        owners = {"table_id": member.table_id, "workbook_id": member.sheet.workbook_id}
        columns = {name: pa.repeat(value, len(records)) for name, value in owners.items()}
        columns["line"] = pa.array([line for line, _ in records], pa.int32())
        columns["fields"] = pa.array([fields for _, fields in records], pa.list_(pa.string()))
        insert_table(self._con, "_family_values", pa.table(columns))
        insert_rows(self._con, "_family_conversions", [owners | {"plan": plan, "findings": json.dumps(findings)}])
        return findings
