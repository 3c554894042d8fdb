"""An ordinary user's new login shell, in a home of its own."""

from __future__ import annotations

import shutil
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..commands import Result
from .session import TIME_LIMIT

USER = "nobody"


def shell(module: AnsibleModule, home: str, command: str) -> Result:
    login = ["env", "-i", f"HOME={home}", f"USER={USER}", "bash", "-lc", f"cd ~/project || exit; {command}"]
    argv = ["timeout", "-k", "10", str(TIME_LIMIT), "runuser", "-u", USER, "--", *login]
    return Result(*module.run_command(argv, expand_user_and_vars=False))


def lay_out(home: str, programs: dict[str, str]) -> None:
    # Bazel will not have its cache, which is in the home, inside the project.
    project = Path(home, "project")
    project.mkdir()
    for name, source in programs.items():
        (project / name).write_text(source, encoding="utf-8")
    for folder in (home, project):
        shutil.chown(folder, USER)
