"""What the rollout's action plugins share."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ...module_utils.rollout.claim import Run
from ..action import Action
from . import policy
from .run import VARIABLE


class RolloutAction(Action):
    def variable(self, name: str) -> Any:
        return self._templar.template(self.variables.get(name))

    @cached_property
    def chosen(self) -> policy.Variables:
        return policy.Variables(
            {name: self.variable(name) for name in (policy.PREFIX + each for each in policy.DEFAULTS)}
        )

    @cached_property
    def this_run(self) -> Run:
        given = self.variable(VARIABLE)
        return Run(given["id"], given["controller"], [*given["replaces"], *self.chosen.take_over()])
