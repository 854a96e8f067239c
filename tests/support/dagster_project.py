"""A drop folder, a warehouse and a Dagster instance, with ticks and runs made by hand in this process."""

import dagster as dg
import tomli_w

from support.sheets import write_xlsx
from support.warehouses import query
from xlindy_dagster.assets.partitions import registered_keys, workbook_partitions
from xlindy_dagster.ingestion.jobs import STAGES

# Fixed, so that these tests do not move with the trained model.
PLUG_INS = {"classifier": "rules", "detector": "rac"}
GREEN, RED = ["MATERIALIZED"] * len(STAGES), ["FAILED"] * len(STAGES)
_QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def write_sales(path, north=10, total=None):
    picture = f"""
        *Region* | *Units* | *Returns*
        North    | {north} | 1
        South    | 7       | 2
        West     | 5       | 3
        *Total*  | {total or north + 12} | 6
    """
    return write_xlsx(path, picture, name="Sales")


def write_broken(path):
    path.write_bytes(b"PK\x03\x04" + bytes(100))


def statuses(instance):
    """For each partition's slug, its status in each stage."""
    keys = registered_keys(instance)
    by_stage = [instance.get_status_by_partition(dg.AssetKey(stage), keys, workbook_partitions) for stage in STAGES]
    return {key.split("-")[0]: [found[key] and found[key].name for found in by_stage] for key in keys}


class Project:
    def __init__(self, settings, instance):
        from xlindy_dagster.definitions import defs

        self.settings, self.instance, self.defs = settings, instance, defs
        self.drop = settings.drop_folder
        self._cursors = {}

    def tick(self, name="drop_folder_sensor"):
        """The run request, or the reason why there is none."""
        repository = self.defs.get_repository_def()
        given = {"instance": self.instance, "repository_def": repository, "resources": self.defs.resources}
        if name.endswith("schedule"):
            with dg.build_schedule_context(**given) as context:
                result = repository.get_schedule_def(name).evaluate_tick(context)
        else:
            with dg.build_sensor_context(cursor=self._cursors.get(name), **given) as context:
                result = repository.get_sensor_def(name).evaluate_tick(context)
            self._cursors[name] = result.cursor
        return result.run_requests[0] if result.run_requests else result.skip_message

    def run(self, request):
        assert isinstance(request, dg.RunRequest), request
        job = self.defs.resolve_job_def("ingest_workbooks")
        return job.execute_in_process(request.run_config, self.instance, raise_on_error=False)

    def tick_and_run(self, name="drop_folder_sensor"):
        return self.run(self.tick(name))

    def is_idle(self):
        return all(isinstance(self.tick(name), str) for name in ("drop_folder_sensor", "warehouse_sensor"))

    def materialise(self, assets, first=None, last=None, **config):
        """As the UI does, for the partitions from one slug to another."""
        ends = {"start": first, "end": last or first} if first else {}
        return self.defs.get_implicit_global_asset_job_def().execute_in_process(
            run_config=_QUIET | ({"ops": {"stages": {"config": config}}} if config else {}),
            instance=self.instance,
            asset_selection=[dg.AssetKey(asset) for asset in assets],
            tags={f"dagster/asset_partition_range_{end}": self.key(slug) for end, slug in ends.items()},
            raise_on_error=False,
        )

    def key(self, slug):
        (key,) = (key for key in registered_keys(self.instance) if key.split("-")[0] == slug)
        return key

    def statuses(self):
        return statuses(self.instance)

    def query(self, sql):
        return query(self.settings.db, sql)


def materialised(result):
    """The asset and the partition's slug of each materialisation, in order."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return [(event.asset_key.path[0], event.partition and event.partition.split("-")[0]) for event in events]


def shown(result, asset):
    """The metadata of the run's last materialisation of an asset."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    latest = [event for event in events if event.asset_key.path == [asset]][-1]
    return {name: entry.value for name, entry in latest.metadata.items()}


def verdicts(result):
    return {(e.check_name, e.partition and e.partition.split("-")[0]): e for e in result.get_asset_check_evaluations()}


def failure(result):
    return result.get_step_failure_events()[0].step_failure_data.error.message


def write_correction(folder, path, sheet, box):
    """Gives a sheet of a workbook in the folder `drop` beside `folder` one table, at `box`."""
    folder.mkdir()
    values = {"format_version": 1, "scope": "sheet", "folder": "../drop", "path": path, "sheet": sheet}
    (folder / "box.toml").write_text(tomli_w.dumps(values | {"cells": {"tables": [{"range": box}]}}))
