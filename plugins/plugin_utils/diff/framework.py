"""A framework: from wheels, an environment per release with the CUDA libraries that it lacks; or a build."""

from __future__ import annotations

from ...module_utils import environments
from .. import recipes
from ..parts import Build, Wheel
from .build import want_build
from .change import Change, Context
from .environment import want_environment
from .torch7_packages import want_packages
from .ways_in import want_ways_in

# By framework and package manager. MXNet draws networks with Graphviz, and links these libraries of GCC's.
SYSTEM_PACKAGES = {
    ("mxnet", "apt"): ("graphviz", "libgomp1", "libquadmath0"),
    ("mxnet", "dnf"): ("graphviz", "libgomp", "libquadmath"),
}


def framework(context: Context, name: str) -> Change:
    """Keras has no change of its own, as it comes with its backend."""
    change, part = Change(context), context.stack.get(name)
    if isinstance(part, Wheel):
        _want_wheel(change, part)
    elif isinstance(part, Build) and context.supply.settings.details_of(name).from_package:
        want_packages(change)
    elif isinstance(part, Build):
        want_build(change, part)
    return change


def _want_wheel(change: Change, wheel: Wheel) -> None:
    context = change.context
    environment = recipes.environment(wheel, context.stack, context.supply.settings)
    packages = want_environment(change, environment, str(wheel))
    libraries = ""
    if runtime := recipes.runtime(wheel):
        change.want_packages(f"the CUDA {wheel.cuda} libraries for {wheel.name}", runtime, runtime.specs)
        libraries = f"{runtime.prefix}/lib"
    elif wheel.package == "tensorflow[and-cuda]":
        # Some releases overlook what that extra installs, and then use the toolkit's libraries or the CPU.
        libraries = f"{environments.site_packages(environment.path, wheel.python)}/nvidia/*/lib"
    want_ways_in(change, wheel, environment.path, "ipykernel" in packages, libraries=libraries)
    facts = context.node.facts
    needed = SYSTEM_PACKAGES.get((wheel.name, facts["system"]["package_manager"]), ())
    if missing := [name for name in needed if name not in facts["packages"]]:
        change.why.append(f"install {', '.join(missing)}")
        change.want_system_packages(dict.fromkeys(missing, ""))
