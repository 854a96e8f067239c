"""The feeds that are in force in the warehouse, and bringing them in step with their folder."""

from typing import NamedTuple

from xlindy_dagster.feeds.folder import Feeds, parse_feed
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.feeds.relations import create_relations, drop_relations


class Recorded(NamedTuple):
    name: str
    text: str | None
    error: str | None
    view_name: str | None

    @property
    def feed(self) -> Feed | None:
        return parse_feed(self.name, self.text) if self.text is not None else None


def recorded_feeds(con: Connection) -> dict[str, Recorded]:
    return {row[0]: Recorded(*row) for row in con.execute("FROM _feeds ORDER BY name").fetchall()}


def changed_files(recorded: dict[str, Recorded], feeds: Feeds) -> list[str]:
    """The names of those added, edited or removed. A missing folder is no deletion."""
    if not feeds.exists:
        return []
    then = {name: (None, one.error) if one.error else (one.text, None) for name, one in recorded.items()}
    now = {name: (feeds.texts.get(name), feeds.errors.get(name)) for name in (*feeds.texts, *feeds.errors)}
    return sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))


def record_files(con: Connection, recorded: dict[str, Recorded], feeds: Feeds) -> list[str]:
    """Updates `recorded` too. Returns the feeds that now are empty and must be evaluated.

    A file with a mistake leaves its last good version in force.
    """
    emptied = []
    # Removals first, so that a feed that is renamed only in case finds its name free.
    for name in sorted(changed_files(recorded, feeds), key=lambda name: name in feeds.by_name):
        before, feed = recorded.pop(name, Recorded(name, None, None, None)), feeds.by_name.get(name)
        now = before._replace(text=feeds.texts.get(name, before.text), error=feeds.errors.get(name))
        if now.error is None and (feed and feed.digest) != (before.feed and before.feed.digest):
            drop_relations(con, name)
            for relation in "_feed_deliveries", "_feed_problems":
                con.execute(f"DELETE FROM {relation} WHERE feed = ?", [name])
            if feed:
                now = now._replace(view_name=create_relations(con, feed))
                emptied.append(name)
        con.execute("DELETE FROM _feeds WHERE name = ?", [name])
        if feed or now.error:
            recorded[name] = now
            con.execute("INSERT INTO _feeds VALUES (?, ?, ?, ?)", now)
    return emptied
