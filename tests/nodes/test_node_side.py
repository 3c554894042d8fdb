"""Node-side code that the lab cannot reach, or reaches only on its happy path."""

import hashlib
import os
import subprocess

import pytest
from support import serving

from ansible_collections.gpuready.stack.plugins.module_utils import downloads, layout
from ansible_collections.gpuready.stack.plugins.module_utils.packages import apt_sources
from ansible_collections.gpuready.stack.plugins.module_utils.probe.machine import Machine, find
from ansible_collections.gpuready.stack.plugins.plugin_utils.memo import SharedMemo


def test_download_is_checked_cached_and_never_left_half_done(tree, monkeypatch):
    monkeypatch.setattr(layout, "DOWNLOADS", str(tree.root / "cache"))
    served = tree.write("/channel/noarch/a.conda", "altered")
    wanted = [{"file": "noarch/a.conda", "sha256": hashlib.sha256(b"right").hexdigest()}]
    with serving(tree.root / "channel") as url:
        with pytest.raises(downloads.DownloadError, match="does not have the SHA-256"):
            downloads.fetch_all(url, wanted)
        assert os.listdir(tree.root / "cache/noarch") == []
        served.write_text("right")
        tree.write("/cache/noarch/a.conda", "corrupt")
        downloads.fetch_all(url, wanted)
    assert [open(path).read() for path in downloads.fetch_all(url, wanted)] == ["right"]  # noqa: SIM115


def test_workers_share_one_answer(tmp_path):
    assert [SharedMemo(str(tmp_path))("question", lambda each=each: each) for each in ("first", "second")] == [
        "first"
    ] * 2


@pytest.mark.skipif(not Machine().which("apt-get"), reason="needs apt")
@pytest.mark.parametrize(
    ("name", "entries"),
    [
        (
            "a.list",
            "# comment\ndeb [trusted=yes] {other} {suite} main\ndeb [trusted=yes] {debian} {suite} main contrib # x\n",
        ),
        (
            "a.sources",
            "# comment\n\nTypes: deb\nURIs: {other}\nSuites: {suite}\nComponents: main\nTrusted: yes\n\n\n"
            "Types: deb\n# comment\nURIs: {debian}\nSuites: {suite}\nComponents: main\n contrib\nTrusted: yes\n",
        ),
    ],
    ids=["one-line", "deb822"],
)
def test_real_apt_accepts_the_components_added_to_debians_entry_alone(tree, name, entries):
    suite = find(r"^VERSION_CODENAME=(\w+)", Machine().read("/etc/os-release"))
    for origin in ("Debian", "Other"):
        listed = ""
        for component in ("main", "contrib", "non-free"):
            index = f"Package: {origin.lower()}-{component}\nVersion: 1\nArchitecture: all\n\n".encode()
            tree.write(f"/{origin}/dists/{suite}/{component}/binary-amd64/Packages", index)
            listed += f" {hashlib.sha256(index).hexdigest()} {len(index)} {component}/binary-amd64/Packages\n"
        release = f"Origin: {origin}\nCodename: {suite}\nDate: Thu, 01 Jan 2026 00:00:00 UTC\nSHA256:\n{listed}"
        tree.write(f"/{origin}/dists/{suite}/Release", release)
    tree.write(
        f"/etc/apt/sources.list.d/{name}",
        entries.format(debian=f"file:{tree.root}/Debian", other=f"file:{tree.root}/Other", suite=suite),
    )
    tree.write("/var/lib/apt/lists/partial/keep")
    settings = tree.write("/apt.conf", f'Dir "{tree.root}"; APT::Architecture "amd64"; APT::Sandbox::User "root";')

    def apt(*words, program="apt-get"):
        done = subprocess.run(
            [program, *words], env={**os.environ, "APT_CONFIG": str(settings)}, capture_output=True, text=True
        )
        assert (done.returncode, "multiple times" in done.stderr) == (0, False), done.stderr
        return done.stdout

    apt("update")
    apt_sources.append(
        str(tree.root / "etc/apt/sources.list.d"), apt_sources.missing_entries(apt, ["contrib", "non-free"])
    )
    apt("update")
    assert sorted(apt("pkgnames", program="apt-cache").split())[:4] == [
        "debian-contrib",
        "debian-main",
        "debian-non-free",
        "other-main",
    ]
    assert "other-non-free" not in apt("pkgnames", program="apt-cache")
    assert apt_sources.missing_entries(apt, ["contrib", "non-free"]) == {}
