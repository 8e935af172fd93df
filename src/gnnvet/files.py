"""Reading users' files with clear errors, and writing results so that a failure loses nothing."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from gnnvet.errors import InputError

MAX_BYTES = 1_000_000_000


@contextmanager
def blamed_on(source: object) -> Iterator[None]:
    """Turn what goes wrong while a file or an argument is read into one error that names it."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{source}: {where}{first['msg'].removeprefix('Value error, ')}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{source}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from error
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error


def require_size(path: Path, limit: int = MAX_BYTES) -> None:
    if (size := path.stat().st_size) > limit:
        raise InputError(f"it has {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB")


def read_text(path: Path) -> str:
    require_size(path)
    return path.read_text(encoding="utf-8-sig")


def read_toml(path: Path) -> dict[str, Any]:
    content = tomllib.loads(read_text(path))
    if not content:
        raise InputError("it is empty")
    return content


def require_folder(path: Path) -> None:
    """Refuse, before any long work, a place where no folder can be."""
    existing = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise InputError(f"cannot write into {path}: {existing} is a file")


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write every file in full before any takes the place of an earlier one. Other files stay."""
    with blamed_on(f"cannot write into {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".partial-") as staging:
            for name, content in files.items():
                if (folder / name).is_dir():
                    raise InputError(f"{name} is a folder")
                staged = Path(staging, name)
                staged.parent.mkdir(parents=True, exist_ok=True)
                staged.write_bytes(content.encode() if isinstance(content, str) else content)
            for name in files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
            for name in files:
                Path(staging, name).replace(folder / name)


def require_format(found: object, supported: int) -> None:
    if str(found) != str(supported):
        raise InputError(f"format {found!r} is not one that this release reads ({supported}); upgrade gnnvet")
