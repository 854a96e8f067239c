"""A drop folder, a warehouse and a Dagster instance, with ticks and runs made by hand in this process."""

import dagster as dg
import tomli_w

from support.sheets import write_xlsx
from support.warehouses import query

# Fixed, so that these tests do not move with the trained model.
PLUG_INS = {"classifier": "rules", "detector": "rac"}
# A partition's status in `workbooks` and in `tuples`.
GREEN, RED, RED_WITH_OLD_ROWS = ("MATERIALIZED", "MATERIALIZED"), ("FAILED", None), ("FAILED", "MATERIALIZED")
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
SALES_FEED = """
files = ["**/sales*"]
every = "month"

[columns.region]
headers = ["Region"]
type = "VARCHAR"

[columns.units]
headers = ["Units", "Sold"]
type = "BIGINT"
"""


def write_sales(path, north=10, total=None, units="Units"):
    picture = f"""
        *Region* | *{units}* | *Returns*
        North    | {north} | 1
        South    | 7       | 2
        West     | 5       | 3
        *Total*  | {total or north + 12} | 6
    """
    return write_xlsx(path, picture, name="Sales")


def write_broken(path):
    path.write_bytes(b"PK\x03\x04" + bytes(100))


def slug_of(key):
    return key and key.split("-")[0].split("__")[-1]


def partitions(prefix=()):
    return dg.DynamicPartitionsDefinition(name="_".join([*prefix, "workbooks"]))


def statuses(instance, prefix=()):
    """By each partition's slug."""
    keys = instance.get_dynamic_partitions(partitions(prefix).name)
    assets = [dg.AssetKey([*prefix, asset]) for asset in ("workbooks", "tuples")]
    found = [instance.get_status_by_partition(asset, keys, partitions(prefix)) or {} for asset in assets]
    return {slug_of(key): tuple(each.get(key) and each[key].name for each in found) for key in keys}


class Project:
    def __init__(self, defs, settings, instance, prefix=()):
        self.defs, self.settings, self.instance, self.prefix = defs, settings, instance, prefix
        self.drop = settings.drop_folder
        self.cursors = {}

    def named(self, name):
        return "_".join([*self.prefix, name])

    def asset(self, name):
        return dg.AssetKey([*self.prefix, *name.split("/")])

    def tick(self, name="drop_folder_sensor"):
        """The run request, or the reason why there is none."""
        repository = self.defs.get_repository_def()
        given = {"instance": self.instance, "repository_def": repository, "resources": self.defs.resources}
        if name.endswith("schedule"):
            with dg.build_schedule_context(**given) as context:
                result = repository.get_schedule_def(self.named(name)).evaluate_tick(context)
        else:
            with dg.build_sensor_context(cursor=self.cursors.get(name), **given) as context:
                result = repository.get_sensor_def(self.named(name)).evaluate_tick(context)
            self.cursors[name] = result.cursor
            for event in result.asset_events:
                self.instance.report_runless_asset_event(event)
        return result.run_requests[0] if result.run_requests else result.skip_message

    @property
    def job(self):
        return self.defs.resolve_job_def(self.named("ingest_workbooks"))

    def run(self, request):
        assert isinstance(request, dg.RunRequest), request
        run_config = _QUIET | request.run_config
        return self.job.execute_in_process(run_config, self.instance, tags=request.tags, raise_on_error=False)

    def tick_and_run(self, name="drop_folder_sensor"):
        return self.run(self.tick(name))

    def is_idle(self):
        return all(isinstance(self.tick(name), str) for name in ("drop_folder_sensor", "warehouse_sensor"))

    def materialise(self, assets, first=None, last=None, **config):
        """As the UI does, for the partitions from one slug to another."""
        ends = {"start": first, "end": last or first} if first else {}
        return self.defs.resolve_implicit_global_asset_job_def().execute_in_process(
            run_config=_QUIET | ({"ops": {self.named("stages"): {"config": config}}} if config else {}),
            instance=self.instance,
            asset_selection=[self.asset(asset) for asset in assets],
            tags={f"dagster/asset_partition_range_{end}": self.key(slug) for end, slug in ends.items()},
            raise_on_error=False,
        )

    def key(self, slug):
        (key,) = (key for key in self.instance.get_dynamic_partitions(self.named("workbooks")) if slug_of(key) == slug)
        return key

    def statuses(self):
        return statuses(self.instance, self.prefix)

    def query(self, sql):
        return query(self.settings.db, sql)

    def write_feed(self, name, text=SALES_FEED):
        self.settings.feeds_folder.mkdir(exist_ok=True)
        (self.settings.feeds_folder / f"{name}.toml").write_text(text)


def materialised(result):
    """The last part of the asset's key and the partition's slug, for each materialisation in order."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return [(event.asset_key.path[-1], slug_of(event.partition)) for event in events]


def shown(result, asset):
    """The metadata of the run's last materialisation of an asset."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    latest = [event for event in events if event.asset_key.path[-1] == asset][-1]
    return {name: entry.value for name, entry in latest.metadata.items()}


def verdicts(result, asset=None):
    return {e.check_name: e for e in result.get_asset_check_evaluations() if asset in (None, e.asset_key.path[-1])}


def findings(result, asset=None):
    """For each check that failed, its severity and what it found."""
    failed = [verdict for verdict in verdicts(result, asset).values() if not verdict.passed]
    return {verdict.check_name: (verdict.severity.name, verdict.metadata["found"].value) for verdict in failed}


def failure(result):
    return result.get_step_failure_events()[0].step_failure_data.error.message


def write_correction(folder, path, sheet, box):
    """Gives a sheet of a workbook in the folder `drop` beside `folder` one table, at `box`."""
    folder.mkdir(exist_ok=True)
    values = {"format_version": 1, "scope": "sheet", "folder": "../drop", "path": path, "sheet": sheet}
    (folder / "box.toml").write_text(tomli_w.dumps(values | {"cells": {"tables": [{"range": box}]}}))
