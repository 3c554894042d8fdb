# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..plugin_utils import catalog as tables
from ..plugin_utils import hardware, profiles
from ..plugin_utils.answer import answer
from ..plugin_utils.errors import InputError


def judge(options: Mapping[str, Any], catalog: str = "", *, solve: bool) -> dict[str, Any]:
    if not isinstance(options, Mapping):
        raise InputError("The input must be a mapping of the options of gpuready.stack.gpu_compat.")
    loaded = tables.load(catalog)
    return answer(loaded, profiles.request(loaded, options, solve)).as_dict()


def gpu(name: str, catalog: str = "") -> dict[str, str | None]:
    return hardware.describe(hardware.by_text(tables.load(catalog), str(name)))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"check": partial(judge, solve=False), "plan": partial(judge, solve=True), "gpu": gpu}
