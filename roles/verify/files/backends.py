"""The frameworks behind one interface. Like all the programs here, it runs on Python 2.7 too.

Each module on_NAME has
- RELEASE: its name and version,
- devices(kind, count): that many of the kind "cpu" or "gpu", or fewer if the framework sees no more,
- compute(device, image, kernel): their convolution, multiplied by itself as a matrix,
- train(model, images, labels, devices, steps), which returns what timing.measure does, and
- perhaps remarks(device, capabilities): more proof, as the end of a sentence.
"""

import importlib
import sys

CANNOT_RUN = 77


def load(name):
    """Keras computes with another framework, which its environment has too."""
    if name == "keras":
        name = importlib.import_module("keras").backend.backend()
    return importlib.import_module("on_" + name)


def require_devices(backend, kind, count):
    found = backend.devices(kind, count)
    if len(found) < count:
        outcome = "" if found else ", and would fall back to the CPU"
        fail("{} sees {} of {} {}(s){}".format(backend.RELEASE, len(found), count, kind.upper(), outcome))
    return found


def fail(message):
    sys.exit("error: " + message)


def cannot_run(reason):
    print(reason)
    sys.exit(CANNOT_RUN)
