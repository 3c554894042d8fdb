"""Where gpuready puts things on a node."""

from __future__ import annotations

BANNER = "# Written by gpuready, which undoes any edit at its next run.\n"

HOME = "/opt/gpuready"
ENVIRONMENTS = f"{HOME}/envs"
CACHE = "/var/cache/gpuready"
DOWNLOADS = f"{CACHE}/downloads"
UPLOADS = f"{CACHE}/files"

STATE = "/var/lib/gpuready"
ADDED_PACKAGES = f"{STATE}/packages.json"
EARLIER_STACKS = f"{STATE}/stacks.json"
MIG_LAYOUT = f"{STATE}/mig.json"
# A folder each for the present driver and the one before: its packages or runfile, and its built modules.
DRIVERS = f"{STATE}/drivers"
DRIVER_MANIFEST = "driver.json"
# These two have no content, hence no format. The first exists from a failed or pending check until a verification
# without one; the second for as long as the loaded module is not the one that would be loaded now.
UNVERIFIED = f"{STATE}/unverified"
STALE_MODULE = "/run/gpuready-stale-module"

DEFAULT_TOOLKIT = "/usr/local/cuda"
BLACKLIST = "/etc/modprobe.d/gpuready-nouveau.conf"
LOGIN_SCRIPT = "/etc/profile.d/gpuready-cuda.sh"
LOADER_CONFIG = "/etc/ld.so.conf.d/gpuready-cuda.conf"
LAUNCHERS = "/usr/local/bin"
KERNELS = "/usr/local/share/jupyter/kernels"

MODULE_OPTIONS = "/etc/modprobe.d/gpuready-nvidia.conf"
MODULES_AT_BOOT = "/etc/modules-load.d/gpuready.conf"
UNATTENDED_UPGRADES = "/etc/apt/apt.conf.d/90gpuready-driver"
DRACUT_SETTINGS = "/etc/dracut.conf.d/gpuready.conf"
SIGN_TOOL = "/etc/dkms/gpuready-sign"
UNITS = "/etc/systemd/system"
PERSISTENCE, FABRIC_MANAGER, DCGM = "nvidia-persistenced.service", "nvidia-fabricmanager.service", "nvidia-dcgm.service"
CDI, OWN_PERSISTENCE = "gpuready-cdi.service", "gpuready-persistenced.service"
# In the order to start them.
SERVICES = (PERSISTENCE, OWN_PERSISTENCE, FABRIC_MANAGER, DCGM, CDI)
DRIVER_FILES = (
    *(MODULE_OPTIONS, MODULES_AT_BOOT, UNATTENDED_UPGRADES, DRACUT_SETTINGS, SIGN_TOOL),
    *(f"{UNITS}/{CDI}", f"{UNITS}/{OWN_PERSISTENCE}"),
)
WORKSTATION_UNITS = {name: f"gpuready-{name}.service" for name in ("jupyterlab", "code-server")}
WORKSTATION_FILES = tuple(f"{UNITS}/{unit}" for unit in WORKSTATION_UNITS.values())
# While this exists, packages do not build their modules. Ours holds the banner.
NO_DKMS_BUILDS = "/etc/dkms/no-autoinstall"


def prefix(name: str, version: str) -> str:
    """The conda prefix that holds one version of the toolkit, Bazel or Python."""
    return f"{HOME}/{name}-{version}"


def toolkit(series: str) -> str:
    """The conventional directory of a toolkit."""
    return f"{DEFAULT_TOOLKIT}-{series}"
