"""How Ansible logs in, becomes root and opens vaults."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Access:
    """What the inventory and ansible.cfg do not say. The names are those of ansible-playbook's options."""

    user: str | None = None
    private_key: str | None = None
    vault_ids: Sequence[str] = ()  # each a password file or script, after an optional LABEL@
    become_password_file: str | None = None
    connection_password_file: str | None = None
    vault_passwords: Mapping[str, str] = field(default_factory=dict, repr=False)  # by label, such as "default"
    become_password: str | None = field(default=None, repr=False)
    connection_password: str | None = field(default=None, repr=False)

    @contextmanager
    def arguments(self, folder: Path) -> Iterator[list[str]]:
        """For one run of Ansible, which reads the passwords from named pipes in `folder`, a private one."""
        with ExitStack() as pipes:

            def served(name: str, password: str | None) -> Path | None:
                return pipes.enter_context(_pipe(folder / name, password)) if password else None

            vaults = {label: served(f"vault-{n}", each) for n, (label, each) in enumerate(self.vault_passwords.items())}
            options = [
                ("user", self.user),
                ("private-key", self.private_key),
                ("become-password-file", served("become", self.become_password) or self.become_password_file),
                (
                    "connection-password-file",
                    served("login", self.connection_password) or self.connection_password_file,
                ),
                *(("vault-id", f"{label}@{path}") for label, path in vaults.items() if path),
                *(("vault-id", each) for each in self.vault_ids),
            ]
            yield [f"--{name}={value}" for name, value in options if value]


@contextmanager
def _pipe(path: Path, password: str) -> Iterator[Path]:
    """Readable once. Unlike a file it holds nothing after this process has gone, however that ended."""

    def serve() -> None:
        with suppress(BrokenPipeError):
            path.write_text(password, encoding="utf-8")

    os.mkfifo(path, 0o600)
    server = threading.Thread(target=serve, daemon=True)
    server.start()
    try:
        yield path
    finally:
        # The server waits for a reader, and Ansible may have stopped before it came that far.
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        server.join()
        os.close(reader)
        path.unlink()
