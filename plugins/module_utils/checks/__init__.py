"""Build and run real programs as an ordinary user in a new login shell. `suite` lists them."""

from __future__ import annotations

from typing import Any, Dict

PASSED, FAILED, PENDING, NOT_RUN = "passed", "failed", "pending", "not run"
Check = Dict[str, Any]


def check(name: str, status: str, detail: str, **figures: Any) -> Check:
    return {"name": name, "status": status, "detail": detail, **figures}


def failures(checks: list[Check]) -> dict[str, Any]:
    """What a task's result needs so as to fail, if one of the checks has."""
    failed = [f"{each['name']}: {each['detail']}" for each in checks if each["status"] == FAILED]
    return {"failed": True, "msg": "\n".join(["These checks failed:", *failed])} if failed else {}
