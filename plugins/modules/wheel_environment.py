#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: wheel_environment
short_description: Install exact wheels into a virtual environment
description:
  - Creates the environment and installs, with uv, the wheels that are missing, damaged or at another version. Each is
    checked against its hash. Packages that were added by hand stay.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common, gpuready.stack.common.internal, gpuready.stack.common.proxy]
options:
  path:
    description: The environment.
    type: path
    required: true
  prefix:
    description: A conda prefix with Python and uv.
    type: path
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
import tempfile
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads, environments
from ..module_utils.probe.machine import Machine


def install(module: AnsibleModule, has_python: bool, needed: list[str]) -> None:
    path, prefix = module.params["path"], module.params["prefix"]
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # Beside the environment, so that unpacked files are linked into it rather than copied.
    with tempfile.TemporaryDirectory(prefix=".staging-", dir=os.path.dirname(path)) as cache:
        settings = {"UV_CACHE_DIR": cache, "UV_SYSTEM_CERTS": "1", "UV_NATIVE_TLS": "1", "UV_HTTP_TIMEOUT": "300"}
        settings.update(environments.index_settings(module.params["index"], module.params["first_index"]))

        def uv(*arguments: str) -> None:
            argv = [f"{prefix}/bin/uv", "--no-config", "--no-python-downloads", "--quiet", *arguments]
            module.run_command(argv, check_rc=True, environ_update=settings)

        if not has_python:
            uv("venv", "--allow-existing", "--python", f"{prefix}/bin/python", path)
        listing = Path(path, environments.REQUIREMENTS)
        if module.params["requirements"]:
            listing.write_text(module.params["requirements"], encoding="utf-8")
        # Users cannot write bytecode here, and without it every import of a framework takes many seconds.
        options = [
            "--require-hashes",
            "--no-deps",
            "--only-binary",
            ":all:",
            "--compile-bytecode",
            "--link-mode=hardlink",
        ]
        again = [f"--reinstall-package={name}" for name in needed]
        uv("pip", "install", "--python", path, *options, *again, "--requirement", str(listing))
    # uv leaves a lock file that anyone may write.
    Path(path, ".lock").unlink(missing_ok=True)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "prefix": {"type": "path", "required": True},
            "requirements": {"type": "str"},
            "index": {"type": "str"},
            "first_index": {"type": "str"},
            "proxy": downloads.PROXY_OPTION,
        },
        supports_check_mode=True,
    )
    os.umask(0o022)
    downloads.use_proxy(module.params["proxy"])
    state = environments.describe(Machine(), module.params["path"])
    wanted = environments.pins(module.params["requirements"] or "")
    moved = [name for name, version in wanted.items() if state["installed"].get(name) != version]
    needed = sorted({*state["damaged"], *moved})
    changed = bool(needed) or not state["python"] or (bool(wanted) and wanted != state["required"])
    if changed and not module.check_mode:
        install(module, state["python"], needed)
    module.exit_json(changed=changed, installed=needed)


if __name__ == "__main__":
    main()
