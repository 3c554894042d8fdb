"""Have Ansible's own plugins say how they would reach a host, so that its settings and host keys count as they do."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import become_loader, connection_loader
from ansible.template import Templar

# A long command would fill sudo's log and the process list.
RUN_INPUT = shlex.join(["/bin/sh", "-c", 'eval "$(cat)"'])
# Logins that take a dialogue or an agent of Ansible's.
INTERACTIVE = ("password", "private_key", "pkcs11_provider")


def route(
    variables: Mapping[str, Any], templar: Templar, login_password: str | None, become_password: str | None
) -> dict[str, Any] | None:
    """The fields of a `Route`. None unless it is SSH with a key or this machine, and sudo or nothing."""

    def setting(name: str, default: Any) -> Any:
        return templar.template(variables.get(f"ansible_{name}", default))

    def configured(plugin: Any, **keywords: Any) -> Any:
        names = constants.config.get_plugin_vars(plugin.plugin_type, plugin._load_name)
        own = {name: templar.template(variables[name]) for name in names if name in variables}
        plugin.set_options(task_keys={name: value for name, value in keywords.items() if value}, var_options=own)
        return plugin

    given = context.CLIARGS
    try:
        transport = _builtin(setting("connection", given["connection"]))
        becomes = boolean(setting("become", True))
        if transport not in ("ssh", "local"):
            return None
        if becomes and _builtin(setting("become_method", given["become_method"])) != "sudo":
            return None
        connection = connection_loader.get(transport, PlayContext())
        configured(connection, password=login_password, remote_user=given["remote_user"])
        if transport == "ssh" and any(map(connection.get_option, INTERACTIVE)):
            return None
        python = constants.config.get_config_value("INTERPRETER_PYTHON", variables=variables)
        found = {"python": _interpreter(templar.template(python)), "greeting": "", "prompt": "", "password": ""}
        line = RUN_INPUT
        sudo = configured(become_loader.get("sudo"), become_pass=become_password)
        user = connection.get_option("remote_user") if transport == "ssh" else connection.default_user
        if becomes and (user != sudo.get_option("become_user") or constants.BECOME_ALLOW_SAME_USER):
            line = sudo.build_become_command(RUN_INPUT, connection._shell)
            found.update(greeting=sudo.success, prompt=sudo.prompt, password=str(sudo.get_option("become_pass") or ""))
        shell = ["/bin/sh", "-c", line]
        return {**found, "command": _ssh(connection, shlex.join(shell)) if transport == "ssh" else shell}
    except (AnsibleError, TypeError, ValueError):
        # Ansible will meet the same fault, and words it well.
        return None


def _builtin(plugin: str) -> str:
    return str(plugin).removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")


def _interpreter(configured: str) -> str:
    return "python3" if configured.startswith("auto") else configured


def _ssh(connection: Any, line: str) -> list[str]:
    connection.host = connection.get_option("host")
    command = connection._build_command(connection.get_option("ssh_executable"), "ssh", "--", connection.host, line)
    return [word.decode() for word in command]
