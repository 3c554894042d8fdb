"""A program with ansible-playbook's options that prints a line of JSON for each host."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

# It sets Ansible up, so it comes first.
from ansible.cli import CLI

# isort: split
from ansible import context
from ansible.cli.arguments import option_helpers
from ansible.errors import AnsibleError
from ansible.template import Templar
from ansible.vars.hostvars import HostVars

from .routes import route

# The whole inventory, which every host would repeat.
OF_ALL_HOSTS = ("groups", "hostvars", "vars", "omit")


class Reader(CLI):
    name = "gpuready-inventory"

    def init_parser(self) -> None:
        super().init_parser()
        for group in ("inventory", "vault", "connect", "runas", "runtask", "fork", "basedir"):
            getattr(option_helpers, f"add_{group}_options")(self.parser)
        self.parser.add_argument("--variable", action="append", default=[])
        self.parser.add_argument("--routes", action="store_true")

    def post_process_args(self, options: Any) -> Any:
        return super().post_process_args(options)

    def run(self) -> int:
        # Whatever Ansible and its plugins print goes with the errors.
        with open(os.dup(1), "w", buffering=1) as output:
            os.dup2(2, 1)
            super().run()
            passwords = self.ask_passwords() if context.CLIARGS["routes"] else None
            loader, inventory, manager = self._play_prereqs()
            # Making it is what gives templates their `hostvars`.
            HostVars(inventory, manager, loader)
            hosts = self.get_host_list(inventory, context.CLIARGS["subset"])
            if not hosts:
                raise AnsibleError("It has no host.")
            for host in hosts:
                variables = manager.get_vars(host=host)
                templar = Templar(loader, variables)
                found = {
                    "name": host.name,
                    "groups": variables["group_names"],
                    **_resolved(variables, templar),
                    "route": passwords and route(variables, templar, *passwords),
                }
                print(json.dumps(found, default=str), file=output)
        return 0


def _resolved(variables: Mapping[str, Any], templar: Templar) -> dict[str, Any]:
    values, problems = {}, {}
    for name in variables.keys() - OF_ALL_HOSTS:
        if any(fnmatchcase(name, pattern) for pattern in context.CLIARGS["variable"]):
            try:
                values[name] = templar.template(variables[name])
            except AnsibleError as error:
                problems[name] = str(error)
    return {"variables": dict(sorted(values.items())), "problems": problems}


if __name__ == "__main__":
    Reader.cli_executor()
