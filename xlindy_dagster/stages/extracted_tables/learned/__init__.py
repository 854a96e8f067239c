"""The learned table detector."""

from xlindy_dagster.stages.extracted_tables.learned.detector import LearnedDetector

__all__ = ["LearnedDetector"]
