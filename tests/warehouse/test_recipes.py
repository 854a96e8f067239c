import re
from pathlib import Path

import pytest

from support.warehouses import query

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = re.findall(r"```sql\n(.*?);\n(.*?)```", PAGE, re.DOTALL)


def test_no_recipe_is_missed():
    assert len(RECIPES) == PAGE.count("```sql") > 10


@pytest.mark.parametrize(("sql", "shown"), RECIPES, ids=range(len(RECIPES)))
def test_a_recipe_gives_what_the_page_shows(example_warehouse, sql, shown):
    assert ["-- " + " | ".join(map(str, row)) for row in query(example_warehouse, sql)] == shown.splitlines()
