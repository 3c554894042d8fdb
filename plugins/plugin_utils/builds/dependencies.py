"""The wheels around a built one: those that it needs, and those that its build needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from ...module_utils.builds import store
from ...module_utils.environments import canonical, index_settings
from .. import recipes
from ..catalog import Catalog
from ..errors import GpureadyError
from ..memo import Memo
from ..parts import Build
from ..request import Host
from ..settings import Settings
from ..sources import wheels
from ..versions import covers
from .job import Job


def beside(catalog: Catalog, build: Build) -> list[str]:
    """A kernel, and the caps that the release's own wheels need, less the CUDA libraries that those bring."""
    rows = catalog.rows("wheels", framework=build.name)
    row = next((row for row in rows if any(covers(build.version, each) for each in row.words("releases"))), None)
    caps = row["requires"].split(";") if row else ["numpy"]
    return [*(each for each in caps if each and not each.startswith("nvidia-")), *recipes.kernel(build.python)]


def distribution(result: Mapping[str, Any]) -> str:
    return canonical(result["file"].partition("-")[0])


def named_by(result: Mapping[str, Any]) -> list[str]:
    """A node has written these and the controller resolves them, so they must be no more than names and versions."""
    try:
        found = [Requirement(each) for each in result["requires"]]
    except InvalidRequirement as error:
        raise GpureadyError(f"{result['file']} has a requirement that cannot be read: {error}") from error
    always = [each for each in found if "extra ==" not in str(each.marker)]
    for each in always:
        if each.url:
            raise GpureadyError(f"{result['file']} wants {each.name} from a URL, and not from the package index.")
    return list(map(str, always))


def resolve(
    requirements: Sequence[str], python: str, host: Host, settings: Settings, memo: Memo, preferred: Sequence[str] = ()
) -> dict[str, list[str]]:
    question = (requirements, python, host, index_settings(settings.pypi_index, None), preferred)
    return memo(("wheels", question), lambda: wheels.resolve(*question))


def for_users(job: Job, build: str, result: Mapping[str, Any], settings: Settings, memo: Memo) -> dict[str, Any]:
    """The arguments of wheel_environment."""
    name, path = distribution(result), f"{store.folder(build)}/{result['file']}"
    wanted = [*named_by(result), *job.requirements, *job.added, *job.locked]
    pins = resolve(wanted, job.inputs["python"], job.host, settings, memo, job.preferred) | dict(job.locked)
    # An added package, such as torchvision, may ask for the framework itself.
    listing = wheels.as_requirements(without(pins, name), job.added)
    return _arguments(
        job, job.environment, f"{listing}{name} @ file://{path} --hash=sha256:{result['sha256']}\n", settings
    )


def for_building(job: Job, path: str, settings: Settings, memo: Memo) -> dict[str, Any]:
    """The arguments of wheel_environment."""
    pins = resolve(list(job.recipe.needs().requirements), job.inputs["python"], job.host, settings, memo)
    return _arguments(job, path, wheels.as_requirements(pins), settings)


def without(pins: Mapping[str, list[str]], name: str) -> dict[str, list[str]]:
    return {pin: hashes for pin, hashes in pins.items() if canonical(pin.partition("==")[0]) != name}


def as_pins(versions: Mapping[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in versions.items()]


def _arguments(job: Job, path: str, requirements: str, settings: Settings) -> dict[str, Any]:
    python = job.inputs["python"]
    places = {"path": path, "prefix": recipes.python(python).prefix, "index": settings.pypi_index, "first_index": ""}
    return {**places, "python": python, "requirements": requirements}
