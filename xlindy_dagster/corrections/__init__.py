"""Users' corrections: text files that outlive the warehouse and the model."""

from xlindy_dagster.corrections.folder import Corrections, load_corrections

__all__ = ["Corrections", "load_corrections"]
