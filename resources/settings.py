"""The resources. Each field overrides the setting of the same name for one run."""

import dagster as dg
from pydantic import Field


class DropFolderResource(dg.ConfigurableResource[None]):
    """The folder that workbooks arrive in. Its files are never changed, moved or deleted."""

    drop_folder: str | None = Field(default=None, description="The folder or URL, searched recursively.")
    source: str | None = Field(default=None, description="The name of the source, in place of the folder's path.")


class WarehouseResource(dg.ConfigurableResource[None]):
    """The DuckDB file. It is opened only for the moment of a commit or a query."""

    db: str | None = Field(default=None, description="The warehouse file.")
    wait: float | None = Field(default=None, description="Seconds to wait while another process holds it.")


class ModelResource(dg.ConfigurableResource[None]):
    """What the classifier and the detector have learned."""

    model: str | None = Field(default=None, description="A folder made by `xlindy train`, in place of the shipped one.")


class ExecutorResource(dg.ConfigurableResource[None]):
    """Where the workbooks of a run are computed: in local processes, or on a Dask cluster."""

    workers: int | None = Field(default=None, description="The number of local processes; 0 for one a core.")
    dask_address: str | None = Field(default=None, description="The address of a Dask scheduler.")


RESOURCES: dict[str, type[dg.ConfigurableResource[None]]] = {
    "drop_folder": DropFolderResource,
    "warehouse": WarehouseResource,
    "model": ModelResource,
    "executor": ExecutorResource,
}
