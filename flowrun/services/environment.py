"""The variables that choose and configure services: the process's own, over a `.env` file."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from flowrun.language.errors import ConfigError


class Environment(Mapping[str, str]):
    """Variables by name. One that is empty counts as unset."""

    def __init__(self, process: Mapping[str, str], file: Path | None = None) -> None:
        self.file = file
        self._process = {name: value for name, value in process.items() if value}
        self._values = {**(_read_dotenv(file) if file else {}), **self._process}

    @classmethod
    def near(cls, folder: Path) -> "Environment":
        """The process's variables, and those of the nearest `.env` from `folder` upwards."""
        return cls(os.environ, nearest(".env", folder))

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def path(self, name: str) -> Path | None:
        """A variable that names a file or folder. In `.env` it may be relative to that file."""
        if name not in self:
            return None
        path = Path(self[name]).expanduser()
        if path.is_absolute():
            return path
        if self.file and name not in self._process:
            return self.file.parent / path
        raise ConfigError(
            f"{name} is the relative path {path}, which would mean another place under cron",
            hint=f"Set {name}={path.resolve()}",
        )

    def seconds(self, name: str, default: float) -> float:
        """A variable that holds a time-out."""
        with suppress(ValueError):
            if 0 < (seconds := float(self.get(name, default))) <= 3600:
                return seconds
        raise ConfigError(
            f"{name} is not a number of seconds above 0 and up to 3600",
            hint=f"Unset it, or write it like {name}={default:g}",
        )

    @property
    def home(self) -> Path:
        """The state folder. It may not exist yet."""
        if chosen := self.path("FLOWRUN_HOME"):
            return chosen
        from platformdirs import user_data_path

        return user_data_path("flowrun", appauthor=False)


def nearest(name: str, folder: Path) -> Path | None:
    """The file of this name in the folder, or in the closest one above it."""
    folder = folder.resolve()
    candidates = (parent / name for parent in (folder, *folder.parents))
    return next((file for file in candidates if file.is_file()), None)


def listed_variables(folder: Path) -> set[str]:
    """The names in the nearest `.env` and `.env.example`, with or without a value."""
    files = filter(None, (nearest(name, folder) for name in (".env", ".env.example")))
    texts = (file.read_text(encoding="utf-8-sig", errors="replace") for file in files)
    return {name for text in texts for name in re.findall(r"(?m)^(?:export )?(\w+) *=", text)}


def _read_dotenv(file: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    values = {}
    try:
        with file.open(encoding="utf-8-sig") as stream:
            bindings = list(parse_stream(stream))
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8 text", hint="Save it as UTF-8.") from None
    except OSError as error:
        raise ConfigError(
            f"cannot read {file}: {error.strerror}", hint="Check the file's permissions."
        ) from None
    for binding in bindings:
        if binding.error:
            # The line is not shown, since it may hold a secret.
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise ConfigError(
                f"{file}:{line}: this line is not NAME=value",
                hint="Check its = sign, and that its quotes are closed.",
            )
        if binding.key:
            values[binding.key] = binding.value or ""
    return {name: value for name, value in values.items() if value}
