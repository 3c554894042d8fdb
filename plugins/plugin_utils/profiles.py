"""Named sets of settings, from catalog/profiles.yml. What a user sets overrules them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from . import wishes
from .catalog import BUILT_IN, Catalog
from .request import Request, Wish


@dataclass(frozen=True)
class Profile:
    settings: Mapping[str, Any] = field(default_factory=dict)
    machine: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)

    def beneath(self, catalog: Catalog, given: Mapping[str, Any]) -> dict[str, Any]:
        """`given`, and the profile's settings where it says nothing."""
        given = {name: value for name, value in given.items() if _is_said(value)}
        # A source was chosen for the profile's release, and may not have another.
        settings = {name: value for name, value in self.settings.items() if name.removesuffix("_source") not in given}
        if self.settings and (items := wishes.items(given.get("frameworks"))):
            given["frameworks"] = _joined(catalog, self._frameworks(given), items)
        elif "frameworks" in settings:
            settings["frameworks"] = self._frameworks(given)
        return settings | given

    def naming_files(self, request: Request) -> Request:
        """Only where the release, its source and the toolkit that it is for are still the profile's."""
        pins = {wish.layer: wish.version for wish in request.wishes}

        def named(wish: Wish) -> Wish:
            is_alike = all(pins.get(layer) == self.settings.get(layer) for layer in ("cuda", wish.layer))
            is_file = wish.origin == self.settings.get(f"{wish.layer}_source")
            return replace(wish, files=self.files.get(wish.layer, "")) if is_alike and is_file else wish

        return request.wishing(list(map(named, request.wishes)))

    def _frameworks(self, given: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The options `python` and `from` speak for all frameworks."""
        return [{key: each[key] for key in each.keys() - given.keys()} for each in self.settings["frameworks"]]


@cache
def known() -> dict[str, Profile]:
    import yaml  # slow to import, and most commands name no profile

    return {name: Profile(**each) for name, each in yaml.safe_load((BUILT_IN / "profiles.yml").read_bytes()).items()}


def named(value: Any) -> Profile:
    name = wishes.text(value).replace("_", "-")
    return Profile() if name in ("", wishes.NONE, wishes.AUTO) else known()[wishes.choice("profile", name, known())]


def request(catalog: Catalog, options: Mapping[str, Any], solve: bool) -> Request:
    """For `check` and `plan` offline, where a guide's machine stands in for what is not said of the user's."""
    given = dict(options)
    profile = named(given.pop("profile", None))
    if not profile.settings:
        return wishes.request(catalog, given, solve)
    machine = dict(profile.machine)
    if wishes.system(catalog, given.get("os")) not in ("", machine.get("os")):
        machine.pop("driver", None)
    merged = machine | profile.beneath(catalog, given)
    chosen = {name: value for name, value in merged.items() if name in wishes.OPTIONS or name in given}
    return profile.naming_files(wishes.request(catalog, chosen, solve))


def _joined(catalog: Catalog, of_profile: list[dict[str, Any]], items: list[Any]) -> list[Any]:
    """An item with a version replaces the profile's of that name. One without adds to it."""
    own, added = {each["name"]: each for each in of_profile}, []
    for item in items:
        wish = wishes.framework(catalog, item, {}, solve=False)
        base = own.pop(wish.layer, {})
        added.append({**({} if wish.version else base), **(item if isinstance(item, Mapping) else {"name": item})})
    return [*own.values(), *added]


def _is_said(value: Any) -> bool:
    """The command line gives an empty tuple for a repeatable option that is not used."""
    return value != () and bool(wishes.text(value))
