"""The corrections folder: a TOML file a correction, whose name without `.toml` is its id."""

import hashlib
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path, PurePath

from xlindy_dagster.corrections.decision_files import is_whole, write_decision
from xlindy_dagster.corrections.model import FORMAT_VERSION, Correction
from xlindy_dagster.corrections.plain import to_plain
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.util.validation import validated

_LIST = re.compile(r'\[\n((?:  ".*",\n)+)\]')  # of strings, as tomli_w writes it: one a line
_LONGEST_LINE = 100


@dataclass(frozen=True)
class Corrections:
    """Every file of the folder, as it was when it was read."""

    folder: Path
    by_id: Mapping[str, Correction] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)  # by id, for the files that cannot be used
    digests: Mapping[str, str] = field(default_factory=dict)  # by id, for both
    is_whole: bool = True  # if not, a file that is absent was not deleted
    is_lacking: bool = False  # some may be in force that neither the folder nor the warehouse could give

    @cached_property
    def _ids_by_path(self) -> dict[str | None, list[str]]:
        ids: dict[str | None, list[str]] = {}
        for correction_id, correction in self.by_id.items():
            ids.setdefault(None if correction.scope == "family" else correction.path, []).append(correction_id)
        return ids

    def candidates(self, path: str) -> dict[str, Correction]:
        """The corrections for a file of this path, and all those for families."""
        ids = self._ids_by_path.get(path, []) + self._ids_by_path.get(None, [])
        return {correction_id: self.by_id[correction_id] for correction_id in ids}

    def is_from(self, correction: Correction, source: str, fingerprint: str) -> bool:
        if correction.folder is None:
            return correction.source == source
        folder = os.path.normpath(self.folder / correction.folder)
        has_its_cells = correction.fingerprint == fingerprint
        # When the drop folder has moved away from the corrections, the same cells under the same path will do.
        if folder == source or (has_its_cells and not os.path.isdir(folder)):  # noqa: PTH112 - it never raises
            return True
        # When the two have moved together, the source still has the name of the old place.
        has_left = PurePath(source).is_absolute() and not os.path.isdir(source)  # noqa: PTH112
        return has_left and PurePath(folder).name == PurePath(source).name


def load_corrections(folder: Path, absent: Mapping[str, bytes] | None = None) -> Corrections:
    """`absent` are files that stand in for those of a missing folder, by name. They get no digest."""
    by_id, errors, digests = {}, {}, {}
    was_whole = is_whole(folder)
    for name, content in (absent or {}).items():
        if "/" not in name:
            with suppress(RecursionError, ValueError):
                by_id[name.removesuffix(".toml")] = _parse(content)
    for file in sorted(folder.glob("[!.]*.toml")):
        content = b""
        try:
            content = file.read_bytes()
            by_id[file.stem] = _parse(content)
        except OSError as error:
            errors[file.stem] = f"The correction {file.name} cannot be read: {error.strerror}. It is not applied."
        except (RecursionError, ValueError) as error:
            errors[file.stem] = f"The correction {file.name} is not applied: {error}. Mend or delete the file."
        digests[file.stem] = hashlib.sha256(content).hexdigest()
    return Corrections(folder.resolve(), by_id, errors, digests, was_whole and is_whole(folder))


@lru_cache(maxsize=4096)  # the review page reads the folder at every step
def _parse(content: bytes) -> Correction:
    values = tomllib.loads(content.decode("utf-8-sig"))
    version = values.pop("format_version", None)
    if version != FORMAT_VERSION:
        raise ValueError(f"its format_version is {version}, and this release reads {FORMAT_VERSION}")
    return validated(Correction, values)


def source_keys(folder: Path, source: str) -> tuple[str | None, str | None]:
    """A correction's `source` and `folder`. A relative folder still holds when the checkout moves."""
    if PurePath(source).is_absolute() and PurePath(source).drive == folder.drive:
        return None, PurePath(os.path.relpath(source, folder)).as_posix()
    return source, None


def new_id(correction: Correction) -> str:
    """Readable, safe as a file name on any system, and the same when the same sheet is corrected again."""
    words = re.findall(r"[a-z0-9]+", f"{PurePath(correction.path).stem} {correction.sheet}".lower())
    identity = [correction.source, correction.folder, correction.path, correction.sheet]
    if correction.scope == "family":
        identity.append(correction.fingerprint)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
    return "-".join(filter(None, [correction.scope, "-".join(words)[:48].strip("-"), digest]))


def write_correction(folder: Path, correction_id: str, correction: Correction) -> None:
    import tomli_w

    text = tomli_w.dumps({"format_version": FORMAT_VERSION, **to_plain(correction)}, indent=2)
    text = _LIST.sub(_on_one_line, text)
    try:
        write_decision(folder, f"{correction_id}.toml", text.encode())
    except OSError as error:
        raise XlindyError(f"The correction cannot be saved in {folder}: {error.strerror}.") from error


def _on_one_line(found: re.Match[str]) -> str:
    line = "[" + ", ".join(item.strip()[:-1] for item in found[1].split("\n")[:-1]) + "]"
    return line if len(line) <= _LONGEST_LINE else found[0]


def remove_correction(folder: Path, correction_id: str) -> None:
    try:
        (folder / f"{correction_id}.toml").unlink(missing_ok=True)
    except OSError as error:
        raise XlindyError(f"The correction {correction_id}.toml cannot be removed: {error.strerror}.") from error
