#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: conda_prefix
short_description: Install exact conda packages into a prefix
description:
  - Installs those of the packages that are missing, damaged or at another build. It solves nothing.
  - Every file is downloaded and checked against its hash before the prefix is touched.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common, gpuready.stack.common.internal, gpuready.stack.common.proxy]
options:
  path:
    description: The prefix.
    type: path
    required: true
  channel:
    description: URL of the channel.
    type: str
    required: true
  packages:
    description: Each has a C(name), C(version), C(build), C(depends), C(file) and C(sha256), in install order.
    type: list
    elements: dict
    required: true
  absent:
    description: Names of packages to remove.
    type: list
    elements: str
    default: []
  installer:
    description: The micromamba package, as a C(.tar.bz2).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Install the toolkit
  gpuready.stack.conda_prefix: "{{ gpuready_plan.changes.cuda.conda[0] }}"
"""

RETURN = r"""
installed:
  description: Names of the packages that were installed.
  returned: success
  type: list
  elements: str
"""

import json
import os
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads, prefixes
from ..module_utils.probe.machine import Machine


def install(module: AnsibleModule, remove: list[str], packages: list[dict[str, str]]) -> None:
    prefix = module.params["path"]
    installer, *archives = downloads.fetch_all(module.params["channel"], [module.params["installer"], *packages])
    os.makedirs(f"{prefix}/conda-meta", exist_ok=True)
    Path(prefix, "conda-meta", "history").touch()
    # Beside the prefix, so that unpacked files are linked into it rather than copied.
    with tempfile.TemporaryDirectory(prefix=".staging-", dir=os.path.dirname(prefix)) as staging:
        program, listing = Path(staging, "micromamba"), Path(staging, "explicit.txt")
        with tarfile.open(installer) as archive:
            member = archive.extractfile("bin/micromamba")
            program.write_bytes(member.read() if member else b"")
        program.chmod(0o700)
        listing.write_text("\n".join(["@EXPLICIT", *(Path(each).as_uri() for each in archives), ""]), encoding="utf-8")

        def micromamba(command: str, *arguments: str) -> None:
            options = ["--yes", "--quiet", "--no-rc", "--no-env", "--root-prefix", staging, "--prefix", prefix]
            module.run_command(
                [str(program), command, *options, *arguments], check_rc=True, environ_update={"HOME": staging}
            )

        if remove:
            micromamba("remove", "--force", *remove)
        if packages:
            micromamba("install", "--file", str(listing))
    module.run_command(["chmod", "-R", "go-w", prefix], check_rc=True)


def outdated_records(prefix: str, packages: list[dict[str, Any]]) -> dict[Path, dict[str, Any]]:
    """A channel corrects dependencies after publishing. The probe needs those that the prefix was solved with."""
    records = {record["name"]: record for record in prefixes.records(Machine(), prefix)}
    outdated = {}
    for package in packages:
        record = records.get(package["name"])
        if record and set(prefixes.dependencies(record["depends"])) != set(package["depends"]):
            name = "{name}-{version}-{build}.json".format(**record)
            outdated[Path(prefix, "conda-meta", name)] = {**record, "depends": package["depends"]}
    return outdated


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "channel": {"type": "str", "required": True},
            "packages": {"type": "list", "elements": "dict", "required": True},
            "absent": {"type": "list", "elements": "str", "default": []},
            "installer": {"type": "dict", "required": True},
            "proxy": downloads.PROXY_OPTION,
        },
        supports_check_mode=True,
    )
    os.umask(0o022)
    downloads.use_proxy(module.params["proxy"])
    present = prefixes.describe(Machine(), module.params["path"], None)
    sound = {(name, state["version"], state["build"]) for name, state in present.items() if state["intact"]}
    needed = [each for each in module.params["packages"] if (each["name"], each["version"], each["build"]) not in sound]
    names = [package["name"] for package in needed]
    remove = [name for name in (*names, *module.params["absent"]) if name in present]
    if (needed or remove) and not module.check_mode:
        try:
            install(module, remove, needed)
        except downloads.DownloadError as error:
            module.fail_json(msg=str(error))
    outdated = outdated_records(module.params["path"], module.params["packages"])
    for path, record in () if module.check_mode else outdated.items():
        path.write_text(json.dumps(record, indent=2), encoding="utf-8")
    module.exit_json(changed=bool(needed or remove or outdated), installed=names)


if __name__ == "__main__":
    main()
