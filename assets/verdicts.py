"""The result of a check. It covers the whole warehouse, so it fails for as long as any file is at fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import dagster as dg

from xlindy_dagster.assets import markdown
from xlindy_dagster.assets.metadata import Metadata, review_link
from xlindy_dagster.problems import Severity
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.ids import digest
from xlindy_dagster.warehouse.summaries import LISTED_AT_MOST


class Finding(NamedTuple):
    severity: Severity
    cause: str
    path: str | None = None
    workbook_id: str | None = None
    place: str = ""

    def __str__(self) -> str:
        where = " ".join(filter(None, [self.path, self.place]))
        return f"{where}: {self.cause}" if where else self.cause


@dataclass(frozen=True)
class Verdict:
    findings: Sequence[Finding] = ()  # the gravest first
    unlisted: int = 0

    @property
    def stamp(self) -> str:
        return digest(self.findings, self.unlisted) if self.findings else ""

    def evaluation(self, key: dg.AssetCheckKey, settings: Settings) -> dg.AssetCheckEvaluation:
        result = self.result(key, settings)
        return dg.AssetCheckEvaluation(
            key.asset_key, key.name, result.passed, result.metadata, None, result.severity, result.description
        )

    def result(self, key: dg.AssetCheckKey, settings: Settings) -> dg.AssetCheckResult:
        listed, count = self.findings[:LISTED_AT_MOST], len(self.findings) + self.unlisted
        metadata: Metadata = {"count": count}
        if listed:
            metadata["found"] = "\n".join(map(str, listed))
        if first := next((finding.workbook_id for finding in listed if finding.workbook_id), None):
            metadata["review"] = dg.MetadataValue.url(review_link(first, settings))
        # The UI shows a description at once, and Markdown in metadata only after one more click.
        lines = [_line(finding, settings) for finding in listed]
        if count > len(listed):
            lines.append(f"\nAnd {count - len(listed):,} more.")
        is_error = any(finding.severity == "error" for finding in self.findings)
        return dg.AssetCheckResult(
            passed=not listed,
            asset_key=key.asset_key,
            check_name=key.name,
            metadata=metadata,
            severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
            description="\n".join(lines) or "Nothing to look at.",
        )


def _line(finding: Finding, settings: Settings) -> str:
    file = f"**{markdown.escaped(finding.path)}**" if finding.path else ""
    where = " ".join(filter(None, [file, markdown.escaped(finding.place)]))
    link = f" [Review](<{review_link(finding.workbook_id, settings)}>)" if finding.workbook_id else ""
    return f"- {where}{': ' if where else ''}{markdown.escaped(finding.cause, 600)}{link}"
