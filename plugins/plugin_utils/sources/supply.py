"""Exact packages for a node: from the lock file where it has them, else from the sources. Nothing is asked twice."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...module_utils.environments import index_settings
from .. import catalog, recipes
from ..builds.site import Site
from ..drivers import kernels
from ..drivers.installed import releases
from ..errors import SourceError
from ..memo import Memo, Result
from ..node import Node
from ..request import Offer
from ..settings import Settings
from . import files, wheels
from .drivers import UPDATE_LOCK, Drivers
from .files import LocalFile

if TYPE_CHECKING:
    from .conda import Channel

# Runs package_offers_info on the node, with these packages and sources.
AskNode = Callable[[list[str], dict[str, Any]], dict[str, Any]]


class Supply:
    MANAGERS = ("apt", "dnf")

    def __init__(
        self, facts: dict[str, Any], settings: Settings, memo: Memo, ask_node: AskNode, site: Site | None = None
    ) -> None:
        self.node = Node(catalog.load(settings.catalog), facts, settings.request.host.gpus)
        self.settings = settings
        self.memo = memo
        self.site = site or Site()
        self.drivers = Drivers(self)
        self.locked: dict[str, Any] = {}  # the `packages` of the node's entry in the lock file
        self.preferred: dict[str, Any] | None = None  # an entry that no longer fits, to stay close to
        self.keeps_installed = True
        self.has_asked_node = False
        self.from_nvidia: set[str] = set()  # of the packages on offer, as NAME=VERSION
        self.problems = ""  # what the package manager said of its sources
        self._ask_node = ask_node
        self._packages: dict[bool, dict[str, dict[str, str]]] = {}
        self._components: set[str] = set()

    def conda_offers(self) -> list[Offer]:
        return self._conda(("offers",), lambda channel: channel.offers())

    def conda_job(self) -> dict[str, Any]:
        """What conda_prefix needs besides the packages."""
        return self._conda(("job",), lambda channel: {"channel": channel.url(), "installer": channel.installer()})

    def locked_builds(self, recipe: recipes.Recipe) -> dict[str, tuple[str, str]]:
        return recipes.builds(self.locked.get("conda", {}).get(recipe.name, ()))

    def conda_packages(self, recipe: recipes.Recipe) -> list[dict[str, Any]]:
        if builds := self.locked_builds(recipe):
            specs = _exactly(builds)
            found = self._conda(("find", specs), lambda channel: channel.find(specs))
            listed = {(package["file"], package["sha256"]) for package in found}
            if dropped := [
                file for file, sha256 in self.locked["conda"][recipe.name].items() if (file, sha256) not in listed
            ]:
                raise SourceError(f"The conda channel no longer has the locked {', '.join(dropped)}. {UPDATE_LOCK}")
            return found
        installed = self.node.packages(recipe.prefix) if self.keeps_installed else {}
        builds = recipes.builds(self._preferred("conda").get(recipe.name, ()))
        keep = _exactly(builds or {name: (state["version"], state["build"]) for name, state in installed.items()})
        return self._conda(("solve", recipe, keep), lambda channel: channel.solve(recipe, keep))

    def wheel_pins(self, environment: recipes.Environment) -> wheels.Pins:
        """As near as its requirements allow to those of the lock file, or else to those that the node has."""
        state = self.node.managed["environments"].get(environment.path, {}) if self.keeps_installed else {}
        made_from = [f"{name}=={version}" for name, version in state.get("required", {}).items()]
        earlier = self.locked_wheels(environment) or self._preferred("wheels").get(environment.name, ())
        return self._wheels(environment, [*environment.requirements, *environment.added], list(earlier or made_from))

    def locked_wheels(self, environment: recipes.Environment) -> wheels.Pins:
        return dict(self.locked.get("wheels", {}).get(environment.name, {}))

    def wheels_to_install(self, environment: recipes.Environment) -> wheels.Pins:
        if not (locked := self.locked_wheels(environment)):
            return self.wheel_pins(environment)
        try:
            listed = self._wheels(environment, list(locked), [])
        except SourceError as error:
            raise SourceError(f"A locked wheel cannot be had. {error} {UPDATE_LOCK}") from error
        if altered := [pin for pin, hashes in locked.items() if not {*hashes} & {*listed.get(pin, ())}]:
            raise SourceError(
                f"The package index no longer has the locked files of {', '.join(altered)}. {UPDATE_LOCK}"
            )
        return locked

    @cached_property
    def files(self) -> list[LocalFile]:
        return files.listed(self.settings.files, self.node.host)

    def digest(self, file: LocalFile) -> str:
        found = self.memo(("sha256", file.path), lambda: files.sha256(file))
        locked = self.locked.get("vendor", {}).get(file.layer, {}).get("sha256") or self.locked.get("files", {})
        if locked.get(file.name, found) != found:
            raise SourceError(f"{file.path} is not the locked file of that name. {UPDATE_LOCK}")
        return found

    @cached_property
    def site_certificate(self) -> bytes | None:
        if not self.settings.signing_key:
            return None
        from ..drivers import site_key

        return site_key.certificate(self.settings.signing_key, self.settings.signing_certificate)

    @property
    def wants_fabric(self) -> bool:
        chosen = self.settings.fabric_manager
        return bool(self.node.facts["nvswitches"]) if chosen is None else chosen

    @property
    def nvidia_repository(self) -> dict[str, str] | None:
        """None if the node has it already, as a second entry with another key would break apt."""
        row, host = self.node.repository, self.node.host
        if self.node.facts["system"]["nvidia_repository"]:
            return None
        if not row:
            raise SourceError(f"NVIDIA has no repository for {host.system}.")
        url = f"{self.settings.nvidia_repository.rstrip('/')}/{row['directory']}/{host.arch.replace('aarch64', 'sbsa')}"
        if not row["fingerprint"] and not url.startswith("https:"):
            raise SourceError(
                f"The catalog has no fingerprint of NVIDIA's key for {host.system}, so its repository is used over "
                "HTTPS alone. Add the fingerprint to repositories.csv in gpuready_catalog."
            )
        return {"url": url, "key": row["key"], "fingerprint": row["fingerprint"]}

    def packages(
        self, names: Sequence[str], nvidia: bool = False, components: Sequence[str] = ()
    ) -> dict[str, dict[str, str]]:
        """By name and version, the newest first, the hashes of those that the node's package manager can get."""
        known = self._packages.setdefault(nvidia, {})
        if not known.keys() >= {*names} or not self._components >= {*components}:
            # A question costs seconds however long it is, so it takes in all that a driver's plan may go on to ask.
            asked = sorted({*names, *known, *self._likely_packages()})
            self._components |= {*components}
            self.has_asked_node = True
            sources = {"components": sorted(self._components), "nvidia": self.nvidia_repository if nvidia else None}
            answer = self._ask_node(asked, sources)
            known.update({name: answer["offers"].get(name, {}) for name in asked})
            self.from_nvidia.update(answer["from_nvidia"])
            self.problems = answer["problems"]
        return {name: known[name] for name in names if known[name]}

    def _likely_packages(self) -> list[str]:
        facts = self.node.facts
        if facts["system"]["package_manager"] != "apt":
            return list(releases(facts))
        headers = (name for kernel in facts["kernel"]["installed"] for name in kernels.headers(facts, kernel))
        return [*releases(facts), *headers, *(kernels.for_building(facts) if facts["kernel"]["next_boot"] else ())]

    def _preferred(self, kind: str) -> dict[str, Any]:
        return dict(self.preferred["packages"].get(kind, {})) if self.preferred else {}

    def _conda(self, question: tuple[object, ...], ask: Callable[[Channel], Result]) -> Result:
        def work() -> Result:
            from .conda import Channel

            return ask(Channel(self.settings.conda_channel, host))

        host = self.node.host
        return self.memo(("conda", self.settings.conda_channel, host.arch, host.glibc, *question), work)

    def _wheels(self, environment: recipes.Environment, requirements: list[str], preferred: list[str]) -> wheels.Pins:
        host, python = self.node.host, environment.python
        indexes = index_settings(self.settings.pypi_index, environment.first_index)
        key = ("wheels", requirements, preferred, python, host.arch, host.glibc, indexes)
        return self.memo(key, lambda: wheels.resolve(requirements, python, host, indexes, preferred))


def _exactly(builds: dict[str, tuple[str, str]]) -> list[str]:
    return [f"{name} =={version} {build}" for name, (version, build) in sorted(builds.items())]
