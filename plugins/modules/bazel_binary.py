#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: bazel_binary
short_description: Install one of Bazel's own releases
description:
  - Takes the program from a release's binary or installer, which it downloads unless that has been uploaded.
author: The gpuready maintainers
extends_documentation_fragment:
  - gpuready.stack.common.planned
  - gpuready.stack.common.internal
  - gpuready.stack.common.proxy
options:
  path:
    description: The directory of this release.
    type: path
    required: true
  file:
    description: Where the node has, or is to keep, the binary or installer. An uploaded one is deleted afterwards.
    type: path
    required: true
  sha256:
    description: The hash of that file.
    type: str
    required: true
  url:
    description: Where to download it.
    type: str
"""

EXAMPLES = r"""
- name: Install Bazel 0.15.2
  gpuready.stack.bazel_binary:
    path: /opt/gpuready/bazel-0.15.2-upstream
    file: /var/cache/gpuready/downloads/bazel/bazel-0.15.2-linux-x86_64
    sha256: 3e18f78e194acc5d05968a0c1d7708bd6fb6b99a2bcc1a3cd46e642f51d0a277
    url: https://github.com/bazelbuild/bazel/releases/download/0.15.2/bazel-0.15.2-linux-x86_64
"""

RETURN = r""" # """

import os
import zipfile

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import bazel_binaries, downloads
from ..module_utils.commands import StepError, commands


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "file": {"type": "path", "required": True},
            "sha256": {"type": "str", "required": True},
            "url": {"type": "str", "no_log": True},
            "proxy": downloads.PROXY_OPTION,
        },
    )
    file, url, sha256 = (module.params[name] for name in ("file", "url", "sha256"))
    downloads.use_proxy(module.params["proxy"])
    with commands(module):
        if url:
            downloads.fetch(url, file, sha256)
        try:
            bazel_binaries.install(file, sha256, module.params["path"])
        except (KeyError, zipfile.BadZipFile) as error:
            raise StepError(f"{os.path.basename(file)} is not an installer of Bazel: {error}") from error
        if not url:
            os.remove(file)
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
