import functools
import http.server
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from ansible_collections.gpuready.stack.plugins.plugin_utils import catalog, profiles
from ansible_collections.gpuready.stack.plugins.plugin_utils.answer import answer

PROJECT = Path(__file__).parents[1]
SHARED = PROJECT.parent / "shared"
DATA = PROJECT / "tests/data"
CATALOG = catalog.load("")


def check(**options):
    return answer(CATALOG, profiles.request(CATALOG, options, solve=False)).as_dict()


def plan(**options):
    return answer(CATALOG, profiles.request(CATALOG, options, solve=True)).as_dict()


def coming(result):
    """The driver's packages that a plan installs, by name."""
    return result["changes"]["driver"]["switch"]["new"]["packages"]["install"]


def rules(result, severity):
    return {finding["rule"] for finding in result["findings"] if finding["severity"] == severity}


def run(program, *arguments, cwd=PROJECT, **environment):
    command = [str(Path(sys.executable).parent / program), *map(str, arguments)]
    settings = {**os.environ, "COLUMNS": "400", **environment}
    return subprocess.run(command, cwd=cwd, env=settings, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def run_json(*arguments):
    done = run("gpuready", *arguments, "--json")
    return done.returncode, json.loads(done.stdout)


@contextmanager
def serving(folder):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Tree:
    """The files of a machine."""

    def __init__(self, root):
        self.root = root

    def write(self, path, content=""):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def link(self, path, target):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.symlink_to(target)

    def device(self, address, vendor, device, kind, driver=None):
        """Linked from the bus, as in a real sysfs."""
        home = f"/sys/devices/pci0000:00/{address}"
        for name, value in {"vendor": vendor, "device": device, "class": kind}.items():
            self.write(f"{home}/{name}", f"0x{value}\n")
        self.link(f"/sys/bus/pci/devices/{address}", f"../../../devices/pci0000:00/{address}")
        if driver:
            self.link(f"{home}/driver", f"../../../bus/pci/drivers/{driver}")

    def kernel(self, release, headers=False, module=None, name="nvidia", licence="NVIDIA"):
        folder = f"/lib/modules/{release}"
        self.write(f"/boot/vmlinuz-{release}")
        listed = ["kernel/drivers/platform/x86/nvidia-wmi-ec-backlight.ko:"]
        if headers:
            self.write(f"{folder}/build/Makefile")
        if module:
            source = f'const char info[] __attribute__((section(".modinfo"))) = "version={module}\\0license={licence}";'
            target = self.write(f"{folder}/updates/dkms/{name}.ko")
            subprocess.run(["gcc", "-c", "-xc", "-", "-o", target], input=source, text=True, check=True)
            self.write(f"{folder}/updates/dkms/{name}-uvm.ko")
            listed += [f"updates/dkms/{name}-uvm.ko: updates/dkms/{name}.ko", f"updates/dkms/{name}.ko:"]
        self.write(f"{folder}/modules.dep", "\n".join(listed))
