"""The files that a tick found, as text in the config of its run."""

import json
from dataclasses import asdict

from xlindy_dagster.ingestion.jobs import Job
from xlindy_dagster.util.validation import validated


def job_to_text(job: Job) -> str:
    return json.dumps(asdict(job))


def job_from_text(text: str) -> Job:
    return validated(Job, json.loads(text))
