#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: package_closure
short_description: Download packages with all that they need, whatever is installed
description:
  - Uses a throwaway copy of the node's sources, and installs nothing.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common.internal, gpuready.stack.common.proxy]
options:
  jobs:
    description: Each as for M(gpuready.stack.system_packages).
    type: list
    elements: dict
    required: true
  folder:
    description: Where to leave the files, named by their hashes.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Download a compiler
  gpuready.stack.package_closure:
    jobs: [{install: {g++: ""}}]
    folder: /srv/packages
"""

RETURN = r"""
packages:
  description: Each one's C(name), C(version), C(file) and C(sha256).
  returned: success
  type: list
  elements: dict
"""

import os
import tempfile

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads
from ..module_utils.commands import StepError, commands
from ..module_utils.packages.job import job
from ..module_utils.packages.native import manager


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "jobs": {"type": "list", "elements": "dict", "required": True},
            "folder": {"type": "path", "required": True},
            "proxy": downloads.PROXY_OPTION,
        },
    )
    found, folder = [], module.params["folder"]
    with commands(module) as run, tempfile.TemporaryDirectory(dir=folder) as scratch:
        packages = manager(run)
        for each in module.params["jobs"]:
            packages.gather(job(each), scratch)
        for path in packages.files_in(scratch):
            (name, version), sha256 = packages.identify(path), downloads.sha256(path)
            found.append({"name": name, "version": version, "file": os.path.basename(path), "sha256": sha256})
            os.replace(path, os.path.join(folder, sha256))
        if not found:
            raise StepError("Nothing was downloaded. apt leaves the packages of a file: source where they are.")
    module.exit_json(changed=True, packages=found)


if __name__ == "__main__":
    main()
