from collections.abc import Callable
from pathlib import Path

import click

from xlindy_dagster.cli.options import config_option, db_option
from xlindy_dagster.cli.output import counted
from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.settings import Settings, load_settings


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="export", show_default=True, help="The folder."
)
@click.option(
    "--format", "file_format", type=click.Choice(["csv", "json", "parquet"]), default="csv", show_default=True
)
@click.option("--force", is_flag=True, help="Replace files that an export did not write, or that were edited since.")
@db_option
@config_option
def command(
    names: tuple[str, ...], out: Path, file_format: str, force: bool, db: Path | None, config: Path | None
) -> None:
    """Write tables to files, one each.

    NAMES are tables, family relations or relations such as `tuples`. Without any, every extracted table is written.
    """
    settings = load_settings(config, db=db)
    try:
        count = _export(names, out, file_format, force, settings)
    except OSError as error:
        raise XlindyError(f"{out} cannot be written: {error.strerror or error}.") from error
    click.echo(f"Wrote {counted(count, 'file')} to {out}.")


def _export(names: tuple[str, ...], out: Path, file_format: str, force: bool, settings: Settings) -> int:
    import os

    import duckdb

    from xlindy_dagster.text.slugs import slug
    from xlindy_dagster.util.access import private_as
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.export import write_relation
    from xlindy_dagster.warehouse.sql_text import identifier

    with private_as(settings.db), reading(settings.db, settings.wait) as con:
        tables = dict(con.execute("SELECT name, relation FROM extracted_tables").fetchall())
        known = {name: identifier(name) for (name,) in con.execute("SHOW TABLES").fetchall()} | tables
        if unknown := [name for name in names if name not in known]:
            raise UsageError(f"There is no relation named {unknown[0]!r}. `xlindy tables` lists the tables.")
        targets: dict[Path, str] = {}
        for name in names or tables:
            target = out / f"{slug(name, 120) or 'data'}.{file_format}"
            if targets.setdefault(target, name) != name:
                raise UsageError(
                    f"{targets[target]!r} and {name!r} would both be {target}. Export them to two folders."
                )
        sources = {os.fsdecode(location) for (location,) in con.execute("SELECT location FROM _workbooks").fetchall()}
        if clashes := [path for path in targets if str(path.resolve()) in sources]:
            raise UsageError(f"{clashes[0]} is an ingested file, and is never overwritten. Choose another --out.")

        def write(target: Path, scratch: Path) -> None:
            try:
                write_relation(con.sql(f"FROM {known[targets[target]]}"), scratch, file_format)
            except duckdb.Error as error:
                raise XlindyError(f"{targets[target]} cannot be written to {target}: {error}") from error

        _write_all(list(targets), write, out, force)
    return len(targets)


def _write_all(targets: list[Path], write: Callable[[Path, Path], None], out: Path, force: bool) -> None:
    import filecmp
    import os

    from xlindy_dagster.util.files import replacing, scratch_beside
    from xlindy_dagster.warehouse.exported_files import ExportedFiles

    def would_be_lost(target: Path) -> bool:
        if not os.path.lexists(target) or exported.is_ours(target):
            return False
        with scratch_beside(target) as scratch:
            write(target, scratch)
            return not (target.is_file() and filecmp.cmp(scratch, target, shallow=False))

    exported = ExportedFiles(out)
    if not force and (theirs := list(filter(would_be_lost, targets))):
        others = f" (and {len(theirs) - 1:,} more)" * (len(theirs) > 1)
        raise UsageError(
            f"{theirs[0]}{others} is not from an earlier export, or was edited since, so nothing was written. "
            "Move it, choose another --out, or add --force to replace it."
        )
    for target in targets:
        with replacing(target) as unfinished:
            write(target, unfinished)
            exported.announce(target, unfinished)
    exported.drop_replaced()
