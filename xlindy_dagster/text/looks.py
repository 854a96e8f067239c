"""What a text looks like at a glance, for the models. The patterns are valid in both Python's `re` and RE2."""

import re

from xlindy_dagster.text.words import TOTAL_SIGNS, TOTAL_WORDS

TOTAL = re.compile(f"(?:^|[^a-zа-я])(?:{TOTAL_WORDS}|overall)(?:$|[^a-zа-я])|{TOTAL_SIGNS}", re.IGNORECASE)
INDENTED = re.compile("^[ \u00a0\u202f\u2009\t\u3000]")
