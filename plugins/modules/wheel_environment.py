#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: wheel_environment
short_description: Install exact wheels into a virtual environment
description:
  - Creates the environment and installs the wheels that are missing, damaged or at another version. Each is checked
    against its hash. Those that are no longer required go, and packages that were added by hand stay.
  - Below Python 3.10 it also takes source archives, and builds them with the environment's own setuptools.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common, gpuready.stack.common.internal, gpuready.stack.common.proxy]
options:
  path:
    description: The environment.
    type: path
    required: true
  prefix:
    description: A conda prefix with Python. From 3.7 on it has uv too, and for 2.7 virtualenv.
    type: path
    required: true
  python:
    description: The version of that Python, such as V(3.12).
    type: str
    required: true
  requirements:
    description: Pins with hashes, in pip's format. By default, those that the environment was made from.
    type: str
  index:
    description: URL of the package index. By default, PyPI.
    type: str
  first_index:
    description: URL of an index to look in before that one.
    type: str
"""

EXAMPLES = r"""
- name: Install the wheels
  gpuready.stack.wheel_environment: "{{ gpuready_plan.changes.pytorch.wheels[0] }}"
"""

RETURN = r"""
installed:
  description: Names of the wheels that were installed.
  returned: success
  type: list
  elements: str
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads, environments
from ..module_utils.probe.machine import Machine

CERTIFICATES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")


class Installer:
    def __init__(self, module: AnsibleModule, staging: str) -> None:
        self.module, self.staging = module, staging
        self.path, self.prefix, self.python = (module.params[name] for name in ("path", "prefix", "python"))


class Uv(Installer):
    def create(self) -> None:
        self._uv("venv", "--allow-existing", "--python", f"{self.prefix}/bin/python", self.path)

    def install(self, *arguments: str) -> None:
        # Users cannot write bytecode here, and without it every import of a framework takes many seconds.
        self._uv("pip", "install", "--python", self.path, "--compile-bytecode", "--link-mode=hardlink", *arguments)

    def uninstall(self, *names: str) -> None:
        self._uv("pip", "uninstall", "--python", self.path, *names)

    def _uv(self, *arguments: str) -> None:
        settings = {
            "UV_CACHE_DIR": self.staging,
            "UV_SYSTEM_CERTS": "1",
            "UV_NATIVE_TLS": "1",
            "UV_HTTP_TIMEOUT": "300",
        }
        settings.update(environments.index_settings(self.module.params["index"], self.module.params["first_index"]))
        argv = [f"{self.prefix}/bin/uv", "--no-config", "--no-python-downloads", "--quiet", *arguments]
        self.module.run_command(argv, check_rc=True, environ_update=settings)
        # uv leaves a lock file that anyone may write.
        Path(self.path, ".lock").unlink(missing_ok=True)


class Pip(Installer):
    """For the Pythons that uv cannot install for."""

    def create(self) -> None:
        # It comes with a pip of its own, to install the pinned one with.
        site = Path(environments.site_packages(self.path, self.python))
        for folder in (*site.glob("pip"), *site.glob("pip-*.dist-info")):
            shutil.rmtree(folder)
        virtualenv = ("virtualenv", "--no-download", "--no-setuptools", "--no-wheel")
        self._python(self.prefix, *(virtualenv if self.python.startswith("2.") else ("venv",)), self.path)

    def install(self, *arguments: str) -> None:
        self._python(self.path, "pip", "--quiet", "install", *arguments)

    def uninstall(self, *names: str) -> None:
        self._python(self.path, "pip", "uninstall", "--yes", *names)

    def _python(self, home: str, *arguments: str) -> None:
        settings = {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_CACHE_DIR": self.staging,
            "TMPDIR": self.staging,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_PYTHON_VERSION_WARNING": "1",
            "PIP_TIMEOUT": "300",
            "PIP_CERT": next(filter(os.path.exists, CERTIFICATES), ""),
            "PIP_INDEX_URL": self.module.params["index"],
            "PIP_EXTRA_INDEX_URL": self.module.params["first_index"],
        }
        urls = [urlsplit(self.module.params[name] or "") for name in ("index", "first_index")]
        settings["PIP_TRUSTED_HOST"] = " ".join(url.netloc.rpartition("@")[2] for url in urls if url.scheme == "http")
        argv = [f"{home}/bin/python", "-s", "-m", *arguments]
        self.module.run_command(argv, check_rc=True, environ_update={k: v for k, v in settings.items() if v})


def converge(installer: Uv | Pip, state: dict[str, Any], requirements: str) -> None:
    tools, listing = environments.tools(installer.python), Path(installer.path, environments.REQUIREMENTS)
    # Without its metadata a package counts as missing, and is installed over what is left of it.
    for name, _, info in environments.distributions(Machine(), installer.path):
        if name in state["damaged"]:
            shutil.rmtree(info)
    if not state["python"] or ("pip" in tools and "pip" in state["damaged"]):
        installer.create()
    sound = state["installed"].keys() - set(state["damaged"])
    if dropped := (state["required"].keys() & sound) - environments.pins(requirements).keys():
        installer.uninstall(*sorted(dropped))
    listing.write_text(requirements, encoding="utf-8")
    exactly = ("--require-hashes", "--no-deps")
    if tools:
        first = Path(installer.staging, "tools.txt")
        lines = [line for line in requirements.splitlines() if environments.pins(line).keys() & set(tools)]
        first.write_text("\n".join(lines), encoding="utf-8")
        installer.install(*exactly, "--requirement", str(first))
    # An isolated build would fetch tools of its own, unchecked.
    builds = "--no-build-isolation" if tools else "--only-binary=:all:"
    installer.install(*exactly, builds, "--requirement", str(listing))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "prefix": {"type": "path", "required": True},
            "python": {"type": "str", "required": True},
            "requirements": {"type": "str"},
            "index": {"type": "str"},
            "first_index": {"type": "str"},
            "proxy": downloads.PROXY_OPTION,
        },
        supports_check_mode=True,
    )
    os.umask(0o022)
    downloads.use_proxy(module.params["proxy"])
    path, python = module.params["path"], module.params["python"]
    state = environments.describe(Machine(), path)
    made_from = Machine().read(f"{path}/{environments.REQUIREMENTS}") or ""
    requirements = module.params["requirements"] or made_from
    wanted = environments.pins(requirements)
    needed = [name for name in wanted if state["installed"].get(name) != wanted[name] or name in state["damaged"]]
    changed = bool(needed) or not state["python"] or requirements != made_from
    if changed and not module.check_mode:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        # Beside the environment, so that unpacked files are linked into it rather than copied.
        with tempfile.TemporaryDirectory(prefix=".staging-", dir=os.path.dirname(path)) as staging:
            installer = Pip if "pip" in environments.tools(python) else Uv
            converge(installer(module, staging), state, requirements)
    module.exit_json(changed=changed, installed=sorted(needed))


if __name__ == "__main__":
    main()
