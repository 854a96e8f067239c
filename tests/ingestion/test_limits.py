from support.sheets import write_xlsx
from support.warehouses import install_plugin, query, sales, units, xlindy

UNRULY = """
    import os, signal, time
    from xlindy_dagster.stages.extracted_tables.rac import RacDetector

    class Unruly(RacDetector):
        def detect(self, layout):
            hoard = []
            while layout.sheet.name == "hang":
                time.sleep(1)
            while layout.sheet.name == "hoard":
                hoard.append(b"x" * 20_000_000)
                time.sleep(0.01 if len(hoard) < 100 else 100)
            if layout.sheet.name == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if layout.sheet.name == "raise":
                raise KeyError("no such thing")
            return super().detect(layout)
"""


def test_a_workbook_that_hangs_hoards_or_dies_fails_alone(tmp_path, drop, db, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", install_plugin(tmp_path / "site", UNRULY, detectors="unruly = Unruly"))
    for name in "a", "die", "hang", "hoard", "raise", "z":
        write_xlsx(drop / f"{name}.xlsx", sales(len(name)), name=name)
    run = xlindy("ingest", drop, "--db", db, "--detector", "unruly", limits_max_seconds=12, limits_max_memory_mb=500)

    assert (run.returncode, "Traceback" in run.stderr) == (1, False)
    errors = dict(query(db, "SELECT path, error FROM workbooks WHERE status = 'failed'"))
    assert len(errors) == 4
    assert "limits.max_seconds" in errors["hang.xlsx"]
    assert "limits.max_memory_mb" in errors["hoard.xlsx"]
    assert "exit code -9" in errors["die.xlsx"]
    assert "no such thing" in errors["raise.xlsx"]
    assert units(db, "a.xlsx") == units(db, "z.xlsx") == 33


def test_too_many_regions_are_refused_by_name_of_the_setting(drop, db):
    write_xlsx(drop / "a.xlsx", "\n".join(["1 | | 2 | | 3", "| |"] * 5))
    assert "limits.max_regions" in xlindy("ingest", drop, "--db", db, limits_max_regions=10).stderr


def test_what_one_workbook_leaves_in_a_cycle_does_not_count_against_the_next(tmp_path, drop, db, monkeypatch):
    source = """
        import weakref
        from xlindy_dagster.stages.extracted_tables.rac import RacDetector

        seen = weakref.WeakSet()

        class Cyclic(RacDetector):
            def detect(self, layout):
                assert not seen, "an earlier sheet is still in memory"
                seen.add(layout.sheet)
                cycle = [layout.sheet]
                cycle.append(cycle)
                return super().detect(layout)
    """
    monkeypatch.setenv("PYTHONPATH", install_plugin(tmp_path / "site", source, detectors="cyclic = Cyclic"))
    for name in "a", "b", "c":
        write_xlsx(drop / f"{name}.xlsx", sales(ord(name)))
    run = xlindy("ingest", drop, "--db", db, "--detector", "cyclic", "--workers", 1, "--fail-on", "never")
    assert query(db, "SELECT status FROM workbooks") == [("ingested",)] * 3, run.stderr
