"""What a text looks like at a glance, for the models. The patterns are valid in both Python's `re` and RE2."""

import re

from xlindy_dagster.text.words import TOTAL_SIGNS, TOTAL_WORDS

_SPACE = " \u00a0\u202f\u2009"
TOTAL = re.compile(f"(?:^|[^a-zа-я])(?:{TOTAL_WORDS}|overall)(?:$|[^a-zа-я])|{TOTAL_SIGNS}", re.IGNORECASE)
NUMBER = re.compile(
    f"^[{_SPACE}]*[(<>~]?[-+−–]?(?:[$€£¥₹]|R\\$|USD|EUR|CHF)?[{_SPACE}]*[-−]?"
    f"(?:[0-9]{{1,3}}(?:[.,'’{_SPACE}][0-9]{{2,3}})*(?:[.,][0-9]+)?|[0-9]*[.,]?[0-9]+)"
    f"[{_SPACE}]*(?:[%$€£¥-]|EUR|USD|kr|zł|\\*+|[epr]|\\([a-z0-9]\\)|[¹²³])?\\)?[{_SPACE}]*$",
    re.IGNORECASE,
)
DATE = re.compile(
    r"^ *(?:[0-9]{1,4}[-/.](?:[0-9]{1,2}|[a-z]{3})[-/.][0-9]{2,4}(?:[ T][0-9:.]+ ?(?:[ap]m|z)?)?"
    r"|[0-9]{1,2}:[0-9:]{2,5}) *$",
    re.IGNORECASE,
)
PLACEHOLDER = re.compile(
    f"^[{_SPACE}]*(?:[-–—.…:*/_·]{{1,4}}|x|n[./]?[ad]\\.?|nan|null|[(\\[](?:[a-z]|na|-)[)\\]]|#[a-z/0]+[!?]?)[{_SPACE}]*$",
    re.IGNORECASE,
)
INDENTED = re.compile(f"^[{_SPACE}\t\u3000]")
# Looser, for the table detector, which only tells values from words. Python's `re` alone.
SHORT_VALUE = re.compile(
    r"(?P<PERIOD>(?:19|20)\d\d(?:\s?[-/–.qm]\s?[qm]?\d{1,4}){0,2}(?:[ t]\d\d:[\d:]+)?|\d\d?[-/.]\d\d?[-/.]\d{2,4})"
    r"|(?P<NUMBER>[-−+(<>$€£¥±\s]*\d[\d.,:'\s]*[%)*€\s]*(?:\(?[a-z]\)?)?)"
    r"|(?P<PLACEHOLDER>[\W_]+|\(?(?:n\.?/?[acds]\.?|[xdszfe])\)?)"
)
