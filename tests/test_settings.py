import pytest

from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import as_environment, load_settings


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "xlindy.toml"
    path.write_text(
        'db = "data/w.duckdb"\ndetector = "rac"\nworkers = 3\nwait = 5\nrevisers = ["patterns"]\nday_first = true\n'
        "[limits]\nmax_cells = 1000\n[options.rac]\nalignment = 0.4\n"
    )
    return path


def test_flags_override_the_environment_which_overrides_the_file(config, monkeypatch):
    monkeypatch.setenv("XLINDY_WORKERS", "4")
    monkeypatch.setenv("XLINDY_DETECTOR", "tirs")
    settings = load_settings(config, detector="genetic", wait=None)
    assert (settings.detector, settings.workers, settings.wait, settings.limits.max_cells) == ("genetic", 4, 5, 1000)
    assert settings.db == config.parent / "data" / "w.duckdb"


def test_a_child_process_gets_the_same_settings(config, monkeypatch):
    settings = load_settings(config)
    for name, value in as_environment(settings).items():
        monkeypatch.setenv(name, value)
    assert load_settings() == settings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("detecter = 1", "no setting detecter"),
        ('workers = "many"', "workers in .* must be a whole number"),
        ("[limits]\nmax_cells = -1", "limits.max_cells"),
        ("db = ", "not valid TOML"),
        ("format_version = 2", "Upgrade xlindy"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(config, text, cause):
    config.write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_settings(config)
