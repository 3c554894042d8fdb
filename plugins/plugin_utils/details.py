"""What users say about a framework that does not bear on the choice of versions."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from . import wishes
from .errors import InputError


@dataclass(frozen=True)
class Details:
    packages: tuple[str, ...] = ()  # more requirements for its environment
    repository: str = ""
    ref: str = ""
    archive: str = ""  # on the controller
    options: tuple[tuple[str, str], ...] = ()  # of its build, in its makers' terms
    from_package: bool = False


def read(name: str, item: Any) -> Details:
    """`item` is the entry of gpuready_frameworks that asks for `name`."""
    fields = item if isinstance(item, Mapping) else {}
    repository, ref, archive = (_word(name, fields, key) for key in ("repository", "ref", "archive"))
    if archive and (repository or ref):
        raise InputError(f"{name}: give either an archive, or a repository and a ref.")
    return Details(
        packages=tuple(_requirement(name, each) for each in _requirements(fields.get("packages"))),
        repository=repository,
        ref=ref,
        archive=archive and str(Path(archive).expanduser().absolute()),
        options=_options(name, fields.get("options") or {}),
        from_package=wishes.text(fields.get("from")) == "package",
    )


def _word(name: str, fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    if value is not None and not isinstance(value, str):
        raise InputError(f"{name}: the {key} {value!r} is not text. Quote it.")
    if (word := (value or "").strip()).startswith("-"):
        raise InputError(f"{name}: {word!r} is not a {key}.")
    return word


def _requirements(value: Any) -> list[Any]:
    if not isinstance(value, str):
        return wishes.items(value)
    # Commas also lie between a requirement's bounds, and between its extras.
    return [each for each in re.split(r",(?!\s*[<>=!~])(?![^\[]*\])", value) if each.strip()]


def _requirement(name: str, value: Any) -> str:
    try:
        requirement = Requirement(str(value).strip())
    except InvalidRequirement as error:
        raise InputError(f"{name}: {value!r} is not a requirement. Write one such as 'h5py<3'.") from error
    if requirement.url:
        raise InputError(f"{name}: {requirement.name} must come from the package index, not from a URL.")
    return str(requirement)


def _options(name: str, given: Any) -> tuple[tuple[str, str], ...]:
    if not isinstance(given, Mapping):
        raise InputError(f"{name}: options is a mapping, as in {{USE_OPENCV: 0}}.")
    for key, value in given.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", str(key)) or not isinstance(value, str | int) or "\n" in str(value):
            raise InputError(f"{name}: the option {key!r} needs a plain name, and one line of quoted text or a number.")
    return tuple(sorted((key, str(int(each) if isinstance(each, bool) else each)) for key, each in given.items()))
