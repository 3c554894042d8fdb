"""Bazel: a conda prefix with its JDK or its makers' binary, and a launcher that works for every user."""

from __future__ import annotations

import os

from ...module_utils import layout
from ...module_utils.bazel_binaries import PROGRAM
from .. import bazels, recipes
from ..parts import ADOPTED, CONDA, UPSTREAM, Part
from ..sources import bazel as source
from ..vendor.folder import refuse_missing
from .change import BANNER, Change, Context

# conda-forge's own wrapper writes into the prefix and splits arguments at spaces. Like Bazel itself, this one gives
# each user a copy of the installation, dated far ahead so that Bazel does not take it for tampered with. It copies
# conda-forge's, whose programs find their libraries in ../../../../lib; those that Bazel would unpack find none.
CONDA_LAUNCHER = """\
#!/bin/sh -e
{banner}prefix={prefix}
[ "${{1-}}" != --version ] || exec "$prefix/bin/bazel-real" --version
root="${{XDG_CACHE_HOME:-$HOME/.cache}}/gpuready/${{prefix##*/}}"
shared=$(echo "$prefix"/share/bazel/install/*/)
base="$root/share/bazel/install/$(basename "$shared")"
if [ ! -d "$base" ]; then
  mkdir -p "${{base%/*}}"
  ln -sfn "$prefix/lib" "$root/lib"
  copy=$(mktemp -d "$base.XXXXXX")
  cp -R "$shared." "$copy"
  find "$copy" -exec touch -d '+30 years' {{}} +
  mv -T "$copy" "$base" || rm -r "$copy"
fi
exec "$prefix/bin/bazel-real" --install_base="$base" --server_javabase="$prefix/lib/jvm" "$@"
"""
BINARY_LAUNCHER = """\
#!/bin/sh
{banner}{java}exec {program} "$@"
"""


def bazel(context: Context) -> Change:
    change, part = Change(context), context.stack.get("bazel")
    if not part or part.origin == ADOPTED:
        return change
    launcher = bazels.launcher(part.version, part.origin)
    change.want_file(launcher, (_from_conda if part.origin == CONDA else _from_binary)(change, part), "0755")
    change.want_link(bazels.COMMAND, launcher)
    _want_names(change, part, launcher)
    return change


def _want_names(change: Change, part: Part, launcher: str) -> None:
    """bazel-VERSION for each. Someone else's program of that name does as well."""
    node = change.context.node
    found = {each.version: bazels.launcher(each.version, each.origin) for each in bazels.installed(node)}
    working = {version: path for version, path in found.items() if path in node.managed["files"]}
    for version, target in {**working, part.version: launcher}.items():
        name = f"{bazels.COMMAND}-{version}"
        present = node.managed["links"].get(name)
        if present is None or (target == launcher and present.startswith(layout.HOME)):
            change.want_link(name, target)


def _from_conda(change: Change, part: Part) -> str:
    """Returns its launcher."""
    recipe = recipes.bazel(part)
    change.want_packages(str(part), recipe, recipe.specs)
    return CONDA_LAUNCHER.format(banner=BANNER, prefix=recipe.prefix)


def _from_binary(change: Change, part: Part) -> str:
    """Returns its launcher."""
    context, home = change.context, bazels.home(part.version, part.origin)
    if why := _fault(context, part, home):
        change.why.append(why)
        if not context.offline:
            change.data["binary"] = {"path": home, **_delivery(change, part)}
    if jdk := recipes.jdk(part):
        change.want_packages("JDK 8", jdk, jdk.specs)
    java = f"export JAVA_HOME={jdk.prefix}\n" if jdk else ""
    return BINARY_LAUNCHER.format(banner=BANNER, java=java, program=f"{home}/{PROGRAM}")


def _fault(context: Context, part: Part, home: str) -> str:
    present = context.node.managed["bazel_binaries"].get(home)
    if not present:
        return f"install {part}"
    if not present["intact"]:
        return f"repair {part}"
    return "" if source.locked_hash(context.supply) in ("", present["sha256"]) else f"bring {part} to the locked file"


def _delivery(change: Change, part: Part) -> dict[str, str]:
    supply = change.context.supply
    if part.origin == UPSTREAM:
        url = source.url(supply, part)
        file = f"{layout.DOWNLOADS}/bazel/{os.path.basename(url)}"
        return {"url": url, "file": file, "sha256": source.upstream_hash(supply, part)}
    if local := source.local_file(supply, part):
        return {"file": change.want_upload(local), "sha256": supply.digest(local)}
    refuse_missing(supply, "bazel", source.wanted_name(supply, part), change.context.notes)
    return {}
