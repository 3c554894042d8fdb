"""JupyterLab and code-server, as services of one user that listen on loopback and ask for a token."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils import layout
from ..recipes import Recipe
from .change import BANNER, Change, Context

# The token is made on the node and read from its file, so that it is in no log and no process list.
UNIT = """{banner}[Unit]
Description={title} for {user}, on 127.0.0.1:{port}
After=network.target remote-fs.target nss-user-lookup.target

[Service]
User={user}
WorkingDirectory=~
ExecStartPre=/bin/sh -ec 'umask 077; mkdir -p .config/gpuready; \\
  [ -s {token} ] || od -An -N24 -tx1 /dev/urandom | tr -dc 0-9a-f > {token}'
ExecStart=/bin/bash -lc 'exec {launcher}'
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target
"""
# As arguments, these overrule a configuration of the user's that turns the token off.
JUPYTERLAB = """#!{prefix}/bin/python
{banner}from pathlib import Path

from jupyterlab.labapp import main

token = Path("~/{token}").expanduser().read_text().strip()
if not token:
    raise SystemExit("~/{token} is empty")
listen = ["--ip=127.0.0.1", "--port={port}", "--port-retries=0"]
main(argv=[*listen, "--no-browser", "--allow-root", f"--IdentityProvider.token={{token}}"])
"""
# conda-forge's own script takes any `node` on the path, and keeps extensions where only root may write.
CODE_SERVER = """#!/bin/sh -e
{banner}PASSWORD=$(cat "$HOME/{token}")
export PASSWORD
exec {prefix}/bin/node {prefix}/share/code-server/out/node/entry.js \\
  --bind-addr 127.0.0.1:{port} --auth password --disable-telemetry --disable-update-check
"""


class Tool(NamedTuple):
    title: str
    major: str
    port: int
    launcher: str


TOOLS = {
    "jupyterlab": Tool("JupyterLab", "4", 8888, JUPYTERLAB),
    "code-server": Tool("code-server", "4", 8080, CODE_SERVER),
}


def prefixes(names: Iterable[str]) -> list[Recipe]:
    return [Recipe(name, layout.prefix(name, TOOLS[name].major), (f"{name}={TOOLS[name].major}",)) for name in names]


def workstation(context: Context) -> Change:
    change, names = Change(context), context.supply.settings.workstation
    if names and not context.node.facts["system"]["systemd"]:
        message = f"{' and '.join(names)} would run as a service, and the node has no systemd"
        context.notes.warn("left-out", "workstation", message, "Set gpuready_workstation to none.")
    elif names and (user := _user(context)):
        change.data.update(user=user, services=[])
        for recipe in prefixes(names):
            _want_tool(change, recipe, user)
    return change


def _user(context: Context) -> str | None:
    """Unless one is named, the services stay with their user when another administrator runs this."""
    present = (_served_user(context, unit) for unit in layout.WORKSTATION_UNITS.values())
    login = context.node.facts["workstation"]["login"]
    user = context.supply.settings.workstation_user or next(filter(None, present), None if login == "root" else login)
    if not user or not re.fullmatch(r"\w[\w.@-]*", user):
        message = f"{user!r} cannot be a service's user" if user else "the workstation's tools need a user to run as"
        context.notes.refuse("no-user", "workstation", message, "Name one in gpuready_workstation_user.")
        return None
    return user


def _served_user(context: Context, unit: str) -> str | None:
    match = re.search(r"^User=(.+)", context.node.managed["files"].get(f"{layout.UNITS}/{unit}") or "", re.MULTILINE)
    return match[1] if match else None


def _want_tool(change: Change, recipe: Recipe, user: str) -> None:
    tool, unit = TOOLS[recipe.name], layout.WORKSTATION_UNITS[recipe.name]
    launcher, token = f"{recipe.prefix}/launcher", f".config/gpuready/{recipe.name}-token"
    words = {"banner": BANNER, "token": token, "port": tool.port}
    change.want_packages(
        f"{tool.title} on 127.0.0.1:{tool.port}, with its token in ~{user}/{token}", recipe, recipe.specs
    )
    change.want_file(launcher, tool.launcher.format(prefix=recipe.prefix, **words), "0755")
    change.want_file(f"{layout.UNITS}/{unit}", UNIT.format(title=tool.title, user=user, launcher=launcher, **words))
    state = change.context.node.facts["workstation"]["services"].get(unit, {})
    if lacking := [verb for verb, key in (("enable", "enabled"), ("start", "running")) if not state.get(key)]:
        change.why.append(f"{' and '.join(lacking)} {unit}")
    # A restart ends the user's kernels and terminals, so only a change of user causes one.
    is_handed_over = _served_user(change.context, unit) not in (None, user)
    change.data["services"].append(
        {"unit": unit, "port": tool.port, "state": "restarted" if is_handed_over else "started"}
    )
