"""Whole processes side by side: `python benchmarks/speed.py [CASE...]`. Run it on an idle machine."""

import argparse
import os
import shutil
import statistics
import sys
import time
from pathlib import Path

import duckdb
import workloads
from processes import Cost, measure

from xlindy_dagster.warehouse.sql_text import literal

HERE = Path(__file__).parent
CASES = ["statsheets", "large", "csv", "families", "workbooks"]
MILLION = 1_000_000
QUERY = "SELECT region, sum(amount) FROM {} GROUP BY 1 ORDER BY 1"
QUERY_RUNS = 21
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

    def db(self, name: str) -> Path:
        return self.work / "warehouses" / name / "w.duckdb"

    def ingest(self, paths: list[Path], name: str, runs: int = 1, start_from: str | None = None) -> Cost:
        db = self.db(name)

        def reset() -> None:
            shutil.rmtree(db.parent, ignore_errors=True)
            if start_from:
                shutil.copytree(self.db(start_from).parent, db.parent)
                os.sync()  # or the commit waits for the copy to reach the disk

        return measure(
            [sys.executable, "-m", "xlindy_dagster", "ingest", *paths, "--db", db, "--fail-on=never"], reset, runs
        )

    def size(self, name: str) -> str:
        return f"{self.db(name).stat().st_size / 2**20:,.0f} MiB"

    def beside_peers(self, name: str, files: list[Path], runs: int) -> None:
        ours = self.ingest(files, name, runs)
        print(f"  xlindy ingest: {ours}; the warehouse has {self.size(name)}")
        pythons = {"pandas": sys.executable, "calamine": sys.executable, "docling": self.docling}
        for peer, python in pythons.items():
            if python:
                theirs = measure([python, HERE / "peers.py", peer, *files])
                print(f"  {peer}: {theirs}; xlindy takes {ours.against(theirs)}")

    def beside_a_native_table(self, name: str, relations: str) -> None:
        with duckdb.connect(str(self.db(name)), read_only=True) as con:
            [(relation,)] = con.execute(f"SELECT relation FROM {relations}").fetchall()
            native = self.db(name).with_name("native.duckdb")
            con.execute(f"ATTACH {literal(str(native))} AS native (READ_WRITE)")
            con.execute(f"CREATE TABLE native.orders AS SELECT COLUMNS('^[^_]') FROM {relation}; CHECKPOINT native")
            [(rows,)] = con.execute("SELECT count(*) FROM native.orders").fetchall()
            seconds: dict[str, list[float]] = {relation: [], "native.orders": []}
            for _ in range(QUERY_RUNS):
                for source, taken in seconds.items():
                    started = time.perf_counter()
                    con.execute(QUERY.format(source)).fetchall()
                    taken.append(time.perf_counter() - started)
        ours, theirs = (1000 * statistics.median(taken) for taken in seconds.values())
        print(f"  GROUP BY over {rows:,} rows: {ours:.1f} ms; a native table: {theirs:.1f} ms; {ours / theirs:.2f} x")

    def statsheets(self) -> None:
        """The xlsx files of statsheets"""
        if files := sorted((self.corpus / "statsheets" / "files").glob("*.xlsx")):
            self.beside_peers("statsheets", files, 1)
        else:
            print(f"  skipped: there is no corpus at {self.corpus}")

    def large(self) -> None:
        """One xlsx of 100,000 x 10"""
        self.beside_peers("large", [workloads.ledger(self.work, 100_000)], self.runs)

    def csv(self) -> None:
        """A CSV of 1,000,000 x 10"""
        cost = self.ingest([workloads.monthly_ledgers(self.work, MILLION, 1)], "csv")
        print(f"  xlindy ingest: {cost}; the warehouse has {self.size('csv')}")
        self.beside_a_native_table("csv", "extracted_tables")

    def families(self) -> None:
        """A family of 1,000,000 x 10"""
        for files in 4, 200:
            name = f"family_of_{files}"
            cost = self.ingest([workloads.monthly_ledgers(self.work, MILLION, files)], name)
            print(f"  in {files} CSV files: {cost}")
            self.beside_a_native_table(name, "families")

    def workbooks(self) -> None:
        """One small workbook into a warehouse of 10,000"""
        name = "workbooks_10000"
        if not (built := self.db(name).with_name("built")).exists():
            drop = workloads.small_reports(self.work, 10_000)
            print(f"  the 10,000: {self.ingest([drop], name)}")
            again = [sys.executable, "-c", FORBID_OPENING, "ingest", drop, "--db", self.db(name), "--fail-on=never"]
            print(f"  again, unchanged: {measure(again)}; no workbook opened")
            built.touch()
        print(f"  their warehouse has {self.size(name)}. It is kept: delete {built.parent} to build it anew")
        extra = [workloads.small_report(self.work / "extra" / "report.xlsx", 10_000)]
        empty = self.ingest(extra, "empty", self.runs)
        full = self.ingest(extra, "full", self.runs, start_from=name)
        print(f"  into an empty warehouse: {empty}\n  into 10,000: {full}; {full.against(empty)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument(
        "--work", type=Path, default=HERE.parent / "build" / "benchmarks", help="for outputs, and inputs that are kept"
    )
    parser.add_argument("--corpus", type=Path, default=HERE.parent.parent / "shared" / "corpus")
    parser.add_argument("--docling", type=Path, help="a Python that has docling-slim[format-xlsx]")
    parser.add_argument("--runs", type=int, default=3, help="the short cases give the median of this many")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    bench = Bench(options)
    for name in options.cases or CASES:
        case = getattr(bench, name)
        print(case.__doc__, flush=True)
        case()


if __name__ == "__main__":
    main()
