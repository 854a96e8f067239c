"""Feed files: their mistakes, their patterns and their JSON Schema."""

import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from support.feeds import MONTHLY
from xlindy_dagster.feeds.folder import load_feeds
from xlindy_dagster.feeds.model import json_schema
from xlindy_dagster.feeds.patterns import PathPattern, matches_glob

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MONTHLY.replace("headers", "header"), "there is no key columns.store.header. Write headers"),
        (MONTHLY + 'every = "month"', "columns.revenue.every belongs to the feed"),
        (MONTHLY.replace('"month"', '"monthly"'), "every must be 'day', 'week', 'month'"),
        (MONTHLY.replace("DECIMAL(18,2)", "MONEY); DROP"), "columns.revenue.type cannot be 'MONEY); DROP'. Write one"),
        (MONTHLY.replace('["store"]', '["shop"]'), "key names 'shop', which is no column. They are store, revenue"),
        (MONTHLY.replace("columns.revenue", "columns._path"), "columns._path needs another name"),
        (MONTHLY.replace('type = "VARCHAR"', ""), "columns.store.type must be given"),
        (MONTHLY.replace("= 1", "= 2"), "format_version is 2"),
        (MONTHLY.replace('"month"', "month"), "not valid TOML"),
        (MONTHLY + 'minimum = "0"', "columns.revenue.minimum must be a number or a date"),
        (MONTHLY + "minimum = { value = 0, level = 1 }", "no key columns.revenue.minimum.level"),
        ('one_per = "*/"\n' + MONTHLY, "one_per must mark the part to take"),
        ('unpivot = "revenue"\n' + MONTHLY, "each of its headers needs {period}"),
        ('files = ["*"]\n[[columns]]\ntype = "DATE"', "Write [columns.NAME]"),
        ("", "files must be given"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, text, words):
    (tmp_path / "bad.toml").write_text(text)
    (tmp_path / "good.toml").write_text(MONTHLY, encoding="utf-8-sig")
    feeds = load_feeds(tmp_path)
    assert list(feeds.by_name) == ["good"]
    assert "bad.toml" in feeds.errors["bad"] and words in feeds.errors["bad"]


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("**/*sales*", "SALES.xlsx", True),
        ("**/*sales*", "mail.zip/jan/my sales.csv", True),
        ("**/*sales*", "sales/stock.csv", False),
        ("*.csv", "a/b.csv", False),
        ("north/**", "North/a/b.csv", True),
        ("q[1-4] (a+b).csv", "Q2 (a+b).csv", True),
        ("a [final].csv", "a [final].csv", True),
    ],
)
def test_globs(glob, path, matches):
    assert matches_glob(glob, path) == matches


def test_a_part_of_the_path():
    assert PathPattern("{region}/*").taken_from("mail.zip/north/report.xlsx") == "north"
    assert PathPattern("sales_{region}_{period}.*").taken_from("in/Sales_East_2026_03.xlsx") == "East"
    assert PathPattern("{region}/*").taken_from("report.xlsx") is None


def test_the_published_schema_is_current_and_takes_what_the_loader_takes():
    schema = json.loads((ROOT / "docs/feed.schema.json").read_text())
    assert schema == json_schema(), "xlindy feeds schema > docs/feed.schema.json"
    rules = 'minimum = 0\nmaximum = { value = 9, severity = "warning" }\nnot_null = { severity = "info" }'
    for text in 'sheets = "Summary"\n' + MONTHLY + rules, (ROOT / "examples/feeds/sales.toml").read_text():
        jsonschema.validate(tomllib.loads(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(MONTHLY.replace("every", "evry")), schema)
