#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cuda_samples
short_description: Fetch the CUDA samples with git
description:
  - Puts the files of one commit in place of whatever is at O(path), with a list by which the probe finds drift.
author: The gpuready maintainers
extends_documentation_fragment:
  - gpuready.stack.common.planned
  - gpuready.stack.common.internal
  - gpuready.stack.common.proxy
options:
  path:
    description: The directory for the samples.
    type: path
    required: true
  repository:
    description: The repository's URL, without a password.
    type: str
    required: true
  commit:
    description: The commit's hash.
    type: str
    required: true
  gitconfig:
    description: git's settings. The action plugin makes them from C(gpuready_github).
    type: str
    default: ''
"""

EXAMPLES = r"""
- name: Fetch the CUDA samples
  gpuready.stack.cuda_samples:
    path: /opt/gpuready/samples-v12.2
    repository: https://github.com/NVIDIA/cuda-samples
    commit: "{{ gpuready_plan.changes.samples.fetch.commit }}"
"""

RETURN = r""" # """

import os
import tempfile
from functools import partial
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads, removal
from ..module_utils.commands import commands
from ..module_utils.probe.samples import LISTING


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "repository": {"type": "str", "required": True},
            "commit": {"type": "str", "required": True},
            "gitconfig": {"type": "str", "default": "", "no_log": True},
            "proxy": downloads.PROXY_OPTION,
        },
    )
    path, commit = module.params["path"], module.params["commit"]
    downloads.use_proxy(module.params["proxy"])
    with commands(module) as run:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".staging-", dir=os.path.dirname(path)) as home:
            Path(home, ".gitconfig").write_text(module.params["gitconfig"], encoding="utf-8")
            tree = Path(home, "tree")
            tree.mkdir()
            git = partial(run, "git", cwd=str(tree), HOME=home, GIT_TERMINAL_PROMPT="0")
            git("init", "--quiet", f"--separate-git-dir={home}/git")
            git("fetch", "--quiet", "--depth=1", "--", module.params["repository"], commit)
            git("checkout", "--quiet", commit)
            (tree / LISTING).write_text(git("ls-files", "-z"), encoding="utf-8")
            removal.delete([f"{tree}/.git", path])
            tree.rename(path)
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
