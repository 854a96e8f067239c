"""A schedule's tick stands until a run has emptied the folder, however many runs or attempts that takes."""

import time

from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.ledger import read_state, write_state
from xlindy_dagster.assets.turns import have_had_a_turn
from xlindy_dagster.settings import Settings

_SECONDS_FOR_OWN_RUN = 90.0  # for the tick to end and its run to be created


def ask_for_scan(installation: Installation, settings: Settings) -> str:
    token = f"{time.time()} {_latest_turn(settings)}"
    write_state(settings, installation.name("scan_asked"), token)
    return token


def scan_owed(installation: Installation, settings: Settings) -> str | None:
    """What the schedule has left to others. Nothing while its own run may still be on the way."""
    asked = read_state(settings, installation.name("scan_asked"))
    if not asked or asked == read_state(settings, installation.name("scan_done")):
        return None
    moment, _, turn = asked.partition(" ")
    is_recent = abs(time.time() - float(moment)) < _SECONDS_FOR_OWN_RUN
    return None if is_recent and turn == _latest_turn(settings) else asked


def settle_scan(installation: Installation, settings: Settings, token: str | None) -> None:
    """`token` is from before the folder was listed, so a tick since then still stands."""
    if token:
        write_state(settings, installation.name("scan_done"), token)


def _latest_turn(settings: Settings) -> str:
    return "".join(have_had_a_turn(settings)[:1])
