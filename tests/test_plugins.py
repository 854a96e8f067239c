from support.sheets import write_xlsx
from support.warehouses import install_plugin, query, sales, xlindy

PLUGIN = """
    from xlindy_dagster.geometry import Box
    from xlindy_dagster.stage_results import DetectedTable

    class FixedRanges:
        def __init__(self, ranges=()):
            self.ranges = ranges

        def detect(self, layout):
            return [DetectedTable(Box.from_a1(a1), confidence=0.5) for a1 in self.ranges]
"""


def test_a_plugin_is_picked_by_name_with_its_options_and_a_broken_one_warns(tmp_path, drop, db, monkeypatch):
    folder = install_plugin(tmp_path / "site", PLUGIN, detectors="fixed = FixedRanges", readers="gone = Missing")
    monkeypatch.setenv("PYTHONPATH", folder)
    (tmp_path / "xlindy.toml").write_text('detector = "fixed"\n[options.fixed]\nranges = ["A1:B3"]\n')
    write_xlsx(drop / "a.xlsx", sales())
    run = xlindy("ingest", drop, "--db", db, cwd=tmp_path)

    assert run.returncode == 0
    assert run.stderr.count("The reader 'gone' is broken and left out") == 1
    assert query(db, "SELECT last_row, last_col, confidence FROM extracted_tables") == [(3, 2, 0.5)]

    overlapping = xlindy("ingest", drop, "--db", db, cwd=tmp_path, options='{"fixed": {"ranges": ["A1:B3", "B1:C4"]}}')
    assert (overlapping.returncode, "overlap" in overlapping.stderr) == (1, True)
