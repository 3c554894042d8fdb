"""The options of the commands that work on an inventory, which they receive as a `Fleet`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .shared import options

if TYPE_CHECKING:
    from ..access import Access
    from ..fleet import Fleet

FILE = click.Path(exists=True, dir_okay=False)
ACCESS = (
    click.option("-u", "--user", metavar="USER", help="Log in as this user."),
    click.option("--private-key", "--key-file", type=FILE, help="Log in with this SSH key."),
    click.option("-k", "--ask-pass", is_flag=True, help="Ask for the login password."),
    click.option("--connection-password-file", type=FILE, help="Read the login password."),
    click.option("-K", "--ask-become-pass", is_flag=True, help="Ask for the password of sudo or the like."),
    click.option("--become-password-file", type=FILE, help="Read that password."),
    click.option("-J", "--ask-vault-pass", "--ask-vault-password", is_flag=True, help="Ask for the vault's password."),
    click.option("--vault-password-file", "--vault-pass-file", multiple=True, type=FILE, help="Read that password."),
    click.option("--vault-id", multiple=True, metavar="[LABEL@]SOURCE", help="A file, a script or `prompt`."),
)
HOSTS = (
    click.option(
        "-i", "--inventory", multiple=True, type=click.Path(), metavar="INVENTORY", help="Ansible's; repeatable."
    ),
    click.option("-l", "--limit", metavar="PATTERN", help="Only these hosts."),
    click.option("-e", "--extra-vars", multiple=True, metavar="VARS", help="As for ansible-playbook; repeatable."),
    click.option("-f", "--forks", type=click.IntRange(min=1), metavar="N", help="Hosts to work on at once."),
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="The most to wait for a host's answer.",
)
NAMES = (
    *("inventory", "limit", "extra_vars", "forks", "user", "private_key", "ask_pass", "connection_password_file"),
    *("ask_become_pass", "become_password_file", "ask_vault_pass", "vault_password_file", "vault_id"),
)


def fleet_options(required: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The command gets `fleet`, which is None if the inventory is optional and was not given."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @options(*HOSTS, *ACCESS)
        @wraps(command)
        def with_fleet(**given: Any) -> None:
            own = {name: given.pop(name) for name in NAMES}
            if required and not own["inventory"]:
                raise click.UsageError("Name the hosts with --inventory.")
            for name in (name for name, value in own.items() if value and not own["inventory"]):
                raise click.UsageError(f"--{name.replace('_', '-')} needs --inventory.")
            command(fleet=_fleet(**own) if own["inventory"] else None, **given)

        return with_fleet

    return decorate


def watched(fleet: Fleet, changes: bool = False) -> AbstractContextManager[Fleet]:
    """The fleet, with its events shown until the block ends. With `changes`, each change leaves a line."""
    from . import progress

    return progress.shown(fleet, changes)


def _fleet(
    inventory: tuple[str, ...], limit: str | None, extra_vars: tuple[str, ...], forks: int | None, **access: Any
) -> Fleet:
    from ..fleet import Fleet

    return Fleet(inventory, limit, extra_vars, access=_access(**access), forks=forks)


def _access(
    ask_pass: bool,
    ask_become_pass: bool,
    ask_vault_pass: bool,
    vault_password_file: tuple[str, ...],
    vault_id: tuple[str, ...],
    **others: Any,
) -> Access:
    """A command may run Ansible many times, so what can be read only once is read here."""
    from ..access import Access

    login = _ask("SSH password") if ask_pass else _from_pipe(others["connection_password_file"])
    become = _ask("BECOME password", login) if ask_become_pass else _from_pipe(others["become_password_file"])
    sources, vaults = [], {}
    for each in (*vault_id, *(f"default@{path}" for path in vault_password_file), *["prompt"] * ask_vault_pass):
        label, source = each.split("@", 1) if "@" in each else ("default", each)
        if password := _ask(f"Vault password ({label})") if source == "prompt" else _from_pipe(source):
            vaults[label] = password
        else:
            sources.append(each)
    return Access(
        **others, vault_ids=sources, vault_passwords=vaults, become_password=become, connection_password=login
    )


def _ask(what: str, default: str | None = None) -> str:
    what += " [defaults to SSH password]" if default else ""
    return str(click.prompt(what, default=default, show_default=False, hide_input=True, err=True))


def _from_pipe(path: str | None) -> str | None:
    """Such as the shell makes of <(pass show sudo)."""
    return Path(path).read_text(encoding="utf-8").strip() if path and Path(path).is_fifo() else None
