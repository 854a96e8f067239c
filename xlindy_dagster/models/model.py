"""A model is a folder of parts, each an .npz of plain arrays with a JSON header. Nothing in it is pickled."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlindy_dagster.errors import UsageError
from xlindy_dagster.util.files import replacing

FORMAT_VERSION = 1
SHIPPED_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class ModelPart:
    """What one plug-in learned."""

    header: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]

    def to_bytes(self) -> bytes:
        header = json.dumps({**self.header, "format_version": FORMAT_VERSION}, sort_keys=True).encode()
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, array in {"header": np.frombuffer(header, np.uint8), **self.arrays}.items():
                content = io.BytesIO()
                np.save(content, array, allow_pickle=False)
                # A bare ZipInfo has a fixed date, so the same training gives the same bytes.
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content.getvalue(), zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> "ModelPart":
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                arrays = {key: archive[key] for key in archive.files}
            header = json.loads(arrays.pop("header").tobytes())
        except (EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile) as error:
            raise UsageError(f"{name}.npz is not part of an xlindy model. Make one with `xlindy train`.") from error
        if header.get("format_version", 0) > FORMAT_VERSION:
            raise UsageError(f"The model part {name}.npz comes from a newer release. Upgrade xlindy.")
        return cls(header, arrays)


@dataclass(frozen=True)
class Model:
    """The parts that a user trained. Any other part is the shipped one."""

    own_parts: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path | None) -> "Model":
        if folder is None:
            return cls()
        parts = {path.stem: path.read_bytes() for path in sorted(folder.glob("*.npz"))}
        if not parts:
            raise UsageError(f"{folder} holds no model. Make one with `xlindy train`, or unset the setting model.")
        return cls(parts)

    def with_part(self, name: str, part: ModelPart) -> "Model":
        return Model({**self.own_parts, name: part.to_bytes()})

    def part(self, name: str) -> ModelPart:
        content = self.own_parts.get(name) or _shipped_parts().get(name)
        if content is None:
            raise UsageError(f"The model has no part {name}.npz. Make one with `xlindy train`.")
        return ModelPart.from_bytes(content, name)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.own_parts.items():
            with replacing(folder / f"{name}.npz") as unfinished:
                unfinished.write_bytes(content)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, content in sorted({**_shipped_parts(), **self.own_parts}.items()):
            digest.update(name.encode() + content)
        return digest.hexdigest()[:12]


@cache
def _shipped_parts() -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in SHIPPED_FOLDER.glob("*.npz")}
