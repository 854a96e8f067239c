"""The learned table detector."""

from xlindy_dagster.extracted_tables.learned.detector import LearnedDetector

__all__ = ["LearnedDetector"]
