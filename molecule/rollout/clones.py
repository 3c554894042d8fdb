"""Start a fleet of mixed hardware on Debian's driver 470.

Its nodes are clones of one that has 535 downloaded and built already, so that each module is compiled once. That image
stays for the next run. GPUREADY_NODES sets another size than 20.
"""

import json
import os
import tempfile
from itertools import cycle

from shared.start import save

from gpuready import Fleet
from gpuready.lab.nodes import Lab, parse
from gpuready.lab.programs import podman

IMAGE = "localhost/gpuready-fleet:470"
# Each takes both drivers.
HARDWARE = ("P4", "2xT4", "V100")
RACKS = ("a", "b", "c", "d")
DRIVER_ONLY = {"gpuready_cuda": "none", "gpuready_bazel": "none", "gpuready_lock": "none"}
NEVER_IDLE = {"drain": "touch /run/out", "resume": "rm /run/out", "is_drained": "test -e /run/out", "is_idle": "false"}


def make_image(lab):
    lab.up(parse(["seed=P4"]))
    seed = f"{lab.name}.seed"
    # An initramfs with no modules takes a second to rebuild, and not half a minute.
    podman("exec", seed, "sh", "-c", r"printf 'MODULES=list\nCOMPRESSLEVEL=1\n' > /etc/initramfs-tools/conf.d/small")
    fleet = Fleet(lab.folder / "inventory.json", extra_vars=DRIVER_ONLY)
    assert not (failed := fleet.apply(driver="470").failed), failed
    with tempfile.TemporaryDirectory() as folder:
        # It is staged, and then passed over for being busy.
        done = fleet.rollout(
            journal=f"{folder}/journal", driver="535", scheduler="hooks", hooks=NEVER_IDLE, drain_timeout="0s"
        )
    assert "Still running" in done.hosts["seed"].detail, done
    podman("exec", seed, "rm", "/var/lib/gpuready/rollout.json")
    podman("commit", "--quiet", seed, IMAGE)
    lab.down(keep_image=True)


def start(lab, size):
    lab.down(keep_image=True)
    if not podman("images", "--quiet", IMAGE):
        make_image(lab)
    names = [f"n{number:02}" for number in range(size)]
    lab.up(parse([f"{name}={gpus}" for name, gpus in zip(names, cycle(HARDWARE))]), IMAGE)
    for name, rack in zip(names, cycle(RACKS)):
        save(lab.folder / f"host_vars/{name}.json", {"rack": rack})
    staged = podman("exec", f"{lab.name}.{names[0]}", "sh", "-c", "cat /var/lib/gpuready/drivers/*-535.*/driver.json")
    # Named in full, it is found on the node, and twenty nodes need not read Debian's lists.
    driver = {"driver": json.loads(staged)["release"], "driver_source": "distro", "kernel_module": "proprietary"}
    save(lab.folder / "group_vars/lab.json", DRIVER_ONLY | {f"gpuready_{name}": each for name, each in driver.items()})


if __name__ == "__main__":
    start(Lab(say=print), int(os.environ.get("GPUREADY_NODES", "20")))
