"""One partition a workbook."""

import dagster as dg

from xlindy_dagster.text.slugs import slug

PARTITIONS_NAME = "workbooks"
workbook_partitions = dg.DynamicPartitionsDefinition(name=PARTITIONS_NAME)


def partition_key(workbook_id: str, path: str) -> str:
    """Dagster validates no dynamic key, and gives "|" and "..." a meaning, so the path goes in as a slug."""
    name_first = " ".join(reversed(path.split("/")))  # the UI and the slug both cut a long key short
    return f"{slug(name_first) or 'workbook'}-{workbook_id}"


def workbook_id_of(key: str) -> str:
    return key.partition("-")[2]


def registered_keys(instance: dg.DagsterInstance) -> list[str]:
    return list(instance.get_dynamic_partitions(PARTITIONS_NAME))


def has_partitions(context: dg.AssetExecutionContext) -> bool:
    return bool(context.has_partition_key or context.has_partition_key_range)
