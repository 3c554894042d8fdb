"""`FRAMEWORK cpu|gpu COUNT [CAPABILITY...]`: get the right result of a small computation on each device."""

import sys

import backends
import numpy

IMAGE = numpy.arange(16, dtype="float32").reshape(4, 4)
KERNEL = numpy.ones((3, 3), dtype="float32")
RESULT = [[6399, 7290], [10935, 12474]]


def prove(backend, kind, count):
    devices = backends.require_devices(backend, kind, count)
    for device in devices:
        result = backend.compute(device, IMAGE, KERNEL)
        if not numpy.allclose(result, RESULT, rtol=1e-3):
            backends.fail("{} computed {} for {}".format(device, result.tolist(), RESULT))
    return devices


def main(name, kind, count, *capabilities):
    backend = backends.load(name)
    devices = prove(backend, kind, int(count))
    place = "the CPU" if kind == "cpu" else count + " GPU(s)"
    remarks = backend.remarks(devices[-1], capabilities) if hasattr(backend, "remarks") else ""
    print(backend.RELEASE + " computes on " + place + remarks)


if __name__ == "__main__":
    main(*sys.argv[1:])
