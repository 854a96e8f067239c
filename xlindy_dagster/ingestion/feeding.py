"""Keeping the warehouse in step with the feeds folder, and editing a feed."""

from pathlib import Path

from xlindy_dagster.errors import UsageError
from xlindy_dagster.feeds.folder import feed_file, load_feeds, with_header, write_feed
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import private_as
from xlindy_dagster.warehouse.connection import reading, transaction, writing
from xlindy_dagster.warehouse.feeds.definitions import Recorded, changed_files, recorded_feeds
from xlindy_dagster.warehouse.feeds.update import update_feeds
from xlindy_dagster.warehouse.migrations import version_of
from xlindy_dagster.warehouse.published_copy import publish_copy


def feeds_in_force(settings: Settings) -> dict[str, Recorded]:
    if not settings.db.exists():
        return {}
    with reading(settings.db, settings.wait, or_blank=True) as con:
        return recorded_feeds(con) if version_of(con, settings.db) else {}


def feeds_have_changed(settings: Settings) -> bool:
    feeds = load_feeds(settings.feeds_folder)
    return feeds.exists and bool(changed_files(feeds_in_force(settings), feeds))


def apply_feeds(settings: Settings) -> list[str]:
    """Evaluate new and edited feeds from the stored cells, and drop removed ones. Returns their names."""
    if not feeds_have_changed(settings):
        return []
    with writing(settings.db, settings.wait) as con, transaction(con):
        changed = update_feeds(con, [], settings)
    publish_copy(settings)
    return changed


def save_feed(name: str, text: str, settings: Settings, replaces: bool = False) -> Path:
    """Write a feed's file and evaluate it."""
    folder = settings.feeds_folder
    # A folder that held only the new file would delete the others.
    for other in () if folder.exists() else feeds_in_force(settings).values():
        if other.text is not None:
            with private_as(settings.db):
                write_feed(folder, other.name, other.text)
    feeds = load_feeds(folder)
    if not replaces and name.lower() in map(str.lower, (*feeds.by_name, *feeds.errors)):
        raise UsageError(f"{feed_file(folder, name)} exists already. Edit it, delete it, or choose another name.")
    with private_as(settings.db):
        file = write_feed(folder, name, text)
    apply_feeds(settings)
    return file


def add_header(name: str, column: str, header: str, settings: Settings) -> Path:
    """One more spelling of a column's header, such as a rejection's `closest_header`. Comments stay."""
    feeds = load_feeds(settings.feeds_folder)
    if name in feeds.errors:
        raise UsageError(feeds.errors[name])
    recorded = None if feeds.exists else feeds_in_force(settings).get(name)
    text = recorded.text if recorded else feeds.texts.get(name)
    if text is None:
        raise UsageError(f"{feeds.folder} has no feed {name!r}.")
    return save_feed(name, with_header(text, column, header), settings, replaces=True)
