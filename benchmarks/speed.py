"""Whole processes side by side: `python benchmarks/speed.py [CASE...]`. Run it on an idle machine."""

import argparse
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import workloads
from processes import Cost, measure

HERE = Path(__file__).parent
# Runs the CLI in a process that exits with status 3 if it opens a workbook.
FORBID_OPENING = """
import os, sys
sys.addaudithook(lambda event, args: event == "open" and str(args[0]).endswith(".xlsx") and os._exit(3))
from xlindy_dagster.cli import main
main()
"""


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.work: Path = options.work.resolve()
        self.corpus: Path = options.corpus
        self.docling: Path | None = options.docling
        self.runs: int = options.runs

    def ingest(self, paths: list[Path], name: str, runs: int = 1, start_from: str | None = None) -> Cost:
        folder = self.work / "warehouses" / name

        def reset() -> None:
            shutil.rmtree(folder, ignore_errors=True)
            if start_from:
                shutil.copytree(folder.with_name(start_from), folder)

        return measure(
            [sys.executable, "-m", "xlindy_dagster", "ingest", *paths, "--db", folder / "w.duckdb", "--fail-on=never"],
            reset,
            runs,
        )

    def beside_peers(self, name: str, files: list[Path], runs: int) -> None:
        ours = self.ingest(files, name, runs)
        print(f"  xlindy ingest: {ours}")
        pythons = {"pandas": sys.executable, "calamine": sys.executable, "docling": self.docling}
        for peer, python in pythons.items():
            if python:
                theirs = measure([python, HERE / "peers.py", peer, *files], runs=1 if peer == "docling" else runs)
                print(f"  {peer}: {theirs}; xlindy takes {ours.seconds / theirs.seconds:.2f} x that time")

    def large(self) -> None:
        """One xlsx of 100,000 x 10"""
        self.beside_peers("large", [workloads.ledger(self.work, 100_000)], self.runs)

    def statsheets(self) -> None:
        """The xlsx files of statsheets"""
        if files := sorted((self.corpus / "statsheets" / "files").glob("*.xlsx")):
            self.beside_peers("statsheets", files, 1)
        else:
            print(f"  skipped: there is no corpus at {self.corpus}")

    def rows(self) -> None:
        """Ten times the rows"""
        self._tenfold("rows", 100_000, workloads.ledger)

    def workbooks(self) -> None:
        """Ten times the workbooks; then one more, and none"""
        self._tenfold("workbooks", 1_000, workloads.small_reports)
        extra = [workloads.small_report(self.work / "extra" / "report.xlsx", 10_000)]
        empty = self.ingest(extra, "empty", self.runs)
        full = self.ingest(extra, "full", self.runs, start_from="workbooks_10000")
        print(
            f"  one into an empty warehouse: {empty}\n  one into 10,000: {full}; {full.seconds / empty.seconds:.2f} x"
        )
        db = self.work / "warehouses" / "workbooks_10000" / "w.duckdb"
        again = [sys.executable, "-c", FORBID_OPENING, "ingest", workloads.small_reports(self.work, 10_000), "--db", db]
        print(f"  the unchanged 10,000: {measure(again)}; no workbook opened")
        print(f"  their warehouse: {db.stat().st_size / 2**20:,.0f} MiB")

    def _tenfold(self, noun: str, count: int, make: Callable[[Path, int], Path]) -> None:
        few, many = (self.ingest([make(self.work, n)], f"{noun}_{n}") for n in (count, 10 * count))
        print(
            f"  {count:,} {noun}: {few}\n  {10 * count:,} {noun}: {many}; {many.seconds / few.seconds:.1f} x the time"
        )


def main() -> None:
    cases = ["large", "statsheets", "rows", "workbooks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(cases)}; all by default")
    parser.add_argument(
        "--work", type=Path, default=HERE.parent / "build" / "benchmarks", help="for inputs and outputs"
    )
    parser.add_argument("--corpus", type=Path, default=HERE.parent.parent / "shared" / "corpus")
    parser.add_argument("--docling", type=Path, help="a Python that has docling-slim[format-xlsx]")
    parser.add_argument("--runs", type=int, default=3, help="the short cases give the median of this many")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"no such case: {', '.join(unknown)}")
    bench = Bench(options)
    for name in options.cases or cases:
        case = getattr(bench, name)
        print(case.__doc__, flush=True)
        case()


if __name__ == "__main__":
    main()
