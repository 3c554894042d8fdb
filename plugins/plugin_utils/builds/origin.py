"""Where a build's source comes from: a git ref, or an archive on the controller."""

from __future__ import annotations

import base64
import os
import re
import subprocess
from urllib.parse import unquote, urlsplit

from ..errors import InputError, SourceError
from ..hashes import sha256
from .recipe import Step

COMMIT = re.compile(r"[0-9a-f]{40}")
GITHUB = ("https://github.com/", "http://github.com/", "git://github.com/", "git@github.com:")
TIMEOUT = 120
# A release's archive has one directory, and one made inside a checkout has several.
UNPACK = 'tar -xf "$2" && only="./$(ls -A)" && { [ ! -d "$only" ] || cd "$only"; }'
# Only git's second protocol is sure to give one commit alone. Old gits, and mirrors that are plain files, lack it.
FETCH = (
    'git init -q && git remote add origin "$2" && { git fetch --depth 1 origin "$3" || git fetch --tags origin; }'
    ' && git checkout -q "$3"'
)


def without_password(url: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def git_settings(github: str, repository: str) -> list[tuple[str, str]]:
    """Passwords go into headers, since git shows a URL to every user in the process list."""
    mirror = f"{without_password(github).rstrip('/')}/"
    settings = [(f"url.{mirror}.insteadOf", each) for each in (*GITHUB, mirror)]
    for url in (github, repository):
        if url != without_password(url):
            parts = urlsplit(url)
            token = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
            # An empty one takes back those of a shorter URL.
            key = f"http.{without_password(url)}.extraHeader"
            settings += [(key, ""), (key, f"Authorization: Basic {token}")]
    if any(url.startswith(("file:", "/")) for url in (github, repository)):
        settings.append(("protocol.file.allow", "always"))
    return settings


def commit_of(repository: str, ref: str, github: str) -> str:
    """Ask the repository. As for git, a tag comes before a branch."""
    if COMMIT.fullmatch(ref):
        return ref
    url, names = without_password(repository), [ref, f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}"]
    settings = git_settings(github, repository)
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    try:
        done = subprocess.run(
            ["git", "ls-remote", "--", url, *names, f"{ref}^{{}}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=environment,
            timeout=TIMEOUT,
        )
    except FileNotFoundError as error:
        raise SourceError(f"The controller needs git to look up {ref}. Install it, or give a commit.") from error
    except subprocess.TimeoutExpired as error:
        raise SourceError(f"{url} did not answer in {TIMEOUT} seconds. Set gpuready_github to a mirror.") from error
    if done.returncode:
        cause = " ".join(done.stderr.split())
        raise SourceError(
            f"Cannot look up {ref} in {url}: {cause} Set gpuready_github to a mirror, or give an archive."
        )
    commits = {name: commit for commit, name in map(str.split, done.stdout.splitlines())}
    for name in (f"{ref}^{{}}", *names):
        if name in commits:
            return commits[name]
    raise SourceError(f"{url} has no tag or branch {ref!r}. Give one as `ref`, or all 40 digits of a commit.")


def digest(archive: str) -> str:
    try:
        return sha256(archive)
    except OSError as error:
        raise InputError(f"Cannot read the archive {archive}: {error.strerror}.") from error


def gitconfig(github: str, repository: str) -> str:
    """For the build's user, to whom a mirror in a directory is someone else's."""

    def quoted(text: str) -> str:
        return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'

    lines = []
    for key, value in [*git_settings(github, repository), ("safe.directory", "*"), ("advice.detachedHead", "false")]:
        section, *middle, name = key.split(".")
        subsection = f" {quoted('.'.join(middle))}" if middle else ""
        lines.append(f"[{section}{subsection}]\n{name} = {quoted(value)}\n")
    return "".join(lines)


def from_git(repository: str, commit: str, has_submodules: bool, tree: str) -> Step:
    submodules = " && git submodule update --init --recursive" * has_submodules
    return _step("fetch the source", FETCH + submodules, tree, without_password(repository), commit)


def from_archive(archive: str, tree: str) -> Step:
    return _step("unpack the source", UNPACK, tree, archive)


def _step(title: str, script: str, tree: str, *arguments: str) -> Step:
    """The tree gets its name only once it is whole, so a build that finds one can go on with it."""
    whole = f'[ -d "$1" ] || {{ rm -rf "$1~" && mkdir "$1~" && cd "$1~" && {script} && mv -T "$PWD" "$1"; }}'
    return Step(title, ["sh", "-c", whole, "sh", tree, *arguments])
