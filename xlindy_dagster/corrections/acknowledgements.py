"""Problems that a person has seen: a file each in `acknowledged/`, whose name is the problem's id."""

from collections.abc import Mapping
from pathlib import Path

import tomli_w

from xlindy_dagster.corrections.model import FORMAT_VERSION
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.util.files import replacing


def acknowledged_ids(corrections_folder: Path) -> set[str] | None:
    """None where the folder is missing, which withdraws nothing."""
    folder = corrections_folder / "acknowledged"
    return {file.stem for file in folder.glob("[!.]*.toml")} if folder.is_dir() else None


def write_acknowledgement(corrections_folder: Path, problem_id: str, about: Mapping[str, object]) -> None:
    """`about` only tells a reader of the file what it stands for."""
    text = tomli_w.dumps({"format_version": FORMAT_VERSION} | {key: value for key, value in about.items() if value})
    try:
        with replacing(corrections_folder / "acknowledged" / f"{problem_id}.toml") as unfinished:
            unfinished.write_text(text, encoding="utf-8")
    except OSError as error:
        raise XlindyError(f"The acknowledgement cannot be saved in {corrections_folder}: {error.strerror}.") from error
