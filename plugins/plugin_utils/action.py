"""What this collection's action plugins share."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure
from ansible.module_utils import basic
from ansible.plugins.action import ActionBase

from . import report, settings
from .builds.site import BUILDERS
from .choice import LOCK, UPGRADE, VERIFY
from .errors import GpureadyError, InputError
from .findings import REFUSE
from .memo import SharedMemo
from .parts import CONDA
from .private_python import bundle
from .private_python.stand_in import PRIVATE, StandIn
from .request import Host

INTERPRETER = "ansible_python_interpreter"


class Action(ActionBase):
    """Subclasses implement `act`. The errors that users can put right become plain failures.

    Where the configured Python is missing or too old, modules run under another. If the result has a `todo` for later
    tasks, that Python stays on the node, and the result names it as `python`.
    """

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = dict(super().run(tmp, task_vars))
        self.variables = task_vars or {}
        self._is_python_settled = False
        self._stand_in: StandIn | None = None
        try:
            result.update(self.act())
            if self._stand_in and not result.get("failed") and result.get("verdict") != REFUSE:
                result.update(self._hand_on(self._stand_in, result))
        except GpureadyError as error:
            result = {"changed": False, "failed": True, "msg": str(error), "error": type(error).__name__}
        finally:
            if self._stand_in:
                self._stand_in.give_back()
        if result.get("verdict") == REFUSE:
            result.update(failed=True, msg=report.refusal(result))
        return result

    def act(self) -> dict[str, Any]:
        raise NotImplementedError

    def read_settings(self, roles: Collection[str] = ()) -> settings.Settings:
        names = [
            name for name in self.variables if name.startswith(settings.PREFIX) and name not in settings.OWN_VARIABLES
        ]
        given = {name: self._templar.template(self.variables[name]) for name in names}
        # A rollout plans for the stack that it has staged, or for the one before, whatever --extra-vars say.
        overrides = self._templar.template(self.variables.get("_gpuready_overrides", {}))
        return settings.read({**given, **overrides}, roles)

    @property
    def builders(self) -> tuple[str, ...]:
        return tuple(self.variables["groups"].get(BUILDERS, ()))

    @property
    def in_step(self) -> list[str]:
        """The hosts that all end a task before any starts the next, this one among them."""
        is_linear = self._task.get_play().strategy.endswith("linear")
        return list(self.variables["ansible_play_batch"]) if is_linear else [self.variables["inventory_hostname"]]

    @property
    def proxy(self) -> str | None:
        return self._templar.template(self.variables.get("gpuready_proxy")) or None

    def call(self, module: str, **arguments: Any) -> dict[str, Any]:
        try:
            result = self._execute(module, arguments)
        except AnsibleConnectionFailure as error:
            # This is how SSH can report a missing Python, when it has a module to feed to it.
            if "Data could not be sent" not in str(error) or not self._replace_python():
                raise
            result = self._execute(module, arguments)
        if result.get("failed") and self._replace_python():
            result = self._execute(module, arguments)
        self._is_python_settled = True
        if result.get("failed"):
            raise AnsibleActionFail(result.get("msg", f"{module} failed"), result=result)
        return result

    def folder_on_node(self) -> str:
        """The task's temporary one, which is the login user's."""
        return str(self._connection._shell.tmpdir or self._make_tmp_path())

    def probe(self, **arguments: Any) -> dict[str, Any]:
        return dict(self.call("gpu_facts", **arguments)["ansible_facts"]["gpuready"])

    def _execute(self, module: str, arguments: dict[str, Any]) -> dict[str, Any]:
        variables = self.variables
        if self._stand_in:
            chosen = {INTERPRETER: self._stand_in.path}
            delegates = {name: {**each, **chosen} for name, each in variables.get("ansible_delegated_vars", {}).items()}
            variables = {**variables, **chosen, "ansible_delegated_vars": delegates}
        return dict(self._execute_module(f"gpuready.stack.{module}", dict(arguments), task_vars=variables))

    def _replace_python(self) -> bool:
        """Asked only once a module has failed, so that a node with a good Python pays nothing."""
        if self._is_python_settled or not self._used_interpreter:
            return False
        self._is_python_settled = True
        configured = self._used_interpreter.removeprefix("#!")
        others = constants.config.get_config_value("INTERPRETER_PYTHON_FALLBACK", variables=self.variables)
        stand_in = StandIn(self._run_on_node, self._upload, self._bundle, minimum=basic._PY_MIN)
        if not stand_in.find([configured, PRIVATE, *others]) or stand_in.path == configured:
            return False
        self._stand_in = stand_in
        if not stand_in.path:
            stand_in.borrow()
        return True

    def _hand_on(self, stand_in: StandIn, result: dict[str, Any]) -> dict[str, Any]:
        if "todo" not in result or result.get("purpose") in (VERIFY, LOCK, UPGRADE):
            return {}
        # A rehearsal has no `todo`, and says instead that it would change the node.
        has_work = result["todo"] or result.get("changed")
        if has_work and INTERPRETER in self._task.get_variable_manager().extra_vars:
            raise InputError(
                f"The {INTERPRETER} of --extra-vars is missing on this node or too old, and tasks cannot overrule it. "
                "Leave it out, or set it in the inventory."
            )
        if not stand_in.is_borrowed:
            return {"python": stand_in.path}
        if not has_work and not stand_in.is_provisioned:
            return {}
        stand_in.require_room()
        if self._task.check_mode:
            note = {"prepared": f"install a private Python in {bundle.PREFIX}\n"}
            return {"changed": True, "diff": [note, *result.get("diff", [])]}
        stand_in.install()
        self._display.display(f"{self.variables['inventory_hostname']}: installed a private Python in {bundle.PREFIX}")
        return {"changed": True, "python": stand_in.path}

    def _run_on_node(self, command: str) -> tuple[int, str]:
        done = self._low_level_execute_command(command)
        # With a terminal, the program's errors are in stdout and stderr only has SSH's farewell.
        errors = [line for line in done["stderr_lines"] if "onnection to " not in line]
        return done["rc"], "\n".join([done["stdout"], *errors])

    def _upload(self, path: str) -> str:
        folder = self.folder_on_node()
        copy = self._connection._shell.join_path(folder, os.path.basename(path))
        self._transfer_file(path, copy)
        self._fixup_perms2([folder, copy], execute=False)
        return str(copy)

    def _bundle(self, host: Host) -> bundle.Bundle:
        channel = str(self._templar.template(self.variables.get("gpuready_conda_channel")) or CONDA).strip()
        folder = constants.DEFAULT_LOCAL_TMP
        return SharedMemo(folder)(("python", channel, host), lambda: bundle.build(channel, host, folder))
