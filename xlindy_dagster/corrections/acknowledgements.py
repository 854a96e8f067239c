"""Problems that a person has seen: a file each in `acknowledged/`, whose name is the problem's id."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import tomli_w

from xlindy_dagster.corrections.decision_files import write_decision
from xlindy_dagster.corrections.model import FORMAT_VERSION
from xlindy_dagster.errors import XlindyError

_FOLDER = "acknowledged/"


def acknowledged_ids(names: Iterable[str]) -> set[str]:
    """From paths under the corrections folder."""
    return {name.removeprefix(_FOLDER).removesuffix(".toml") for name in names if name.startswith(_FOLDER)}


def write_acknowledgement(corrections_folder: Path, problem_id: str, about: Mapping[str, object]) -> None:
    """`about` only tells a reader of the file what it stands for."""
    text = tomli_w.dumps({"format_version": FORMAT_VERSION} | {key: value for key, value in about.items() if value})
    try:
        write_decision(corrections_folder, f"{_FOLDER}{problem_id}.toml", text.encode())
    except OSError as error:
        raise XlindyError(f"The acknowledgement cannot be saved in {corrections_folder}: {error.strerror}.") from error


def remove_acknowledgement(corrections_folder: Path, problem_id: str) -> None:
    try:
        (corrections_folder / f"{_FOLDER}{problem_id}.toml").unlink(missing_ok=True)
    except OSError as error:
        raise XlindyError(f"The acknowledgement {problem_id}.toml cannot be removed: {error.strerror}.") from error
