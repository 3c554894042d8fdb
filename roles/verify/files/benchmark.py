"""Train one model, and print its speed as JSON."""

import argparse
import json

import backends
import images
import numpy
from models import MODELS

# For the framework itself and cuDNN's workspace.
RESERVED_MIB = 1000
# The images lie on the devices before the clock starts, so that the figure is not the disk's.
MOST_BATCHES, MOST_PIXELS = 100, 32 << 20


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework")
    parser.add_argument("kind", choices=("cpu", "gpu"))
    parser.add_argument("count", type=int, help="of devices")
    parser.add_argument("model", choices=sorted(MODELS))
    parser.add_argument("--memory", type=int, help="the MiB of the smallest device")
    parser.add_argument("--data", help="a directory of images")
    parser.add_argument("--batch", type=int, help="for each device")
    parser.add_argument("--steps", type=int, help="in each timed round")
    return parser.parse_args()


def fitting_batch(model, memory):
    batch = model.batch
    while memory and batch > 2 and batch * model.mib_per_image + RESERVED_MIB > memory:
        batch //= 2
    return batch


def batches(model, directory, devices, batch):
    """Images and labels by step, device and place in the batch. Too few are repeated."""
    a_step = devices * batch
    if directory:
        most = max(1, min(MOST_BATCHES, MOST_PIXELS // (batch * int(numpy.prod(model.shape)))))
        pixels, labels = images.given(model, directory, most * a_step)
    else:
        pixels, labels = images.synthetic(model, a_step)
    order = numpy.arange(max(1, len(labels) // a_step) * a_step).reshape(-1, devices, batch) % len(labels)
    return pixels[order], labels[order].astype("int32")


def main():
    given = arguments()
    model = MODELS[given.model]
    batch = given.batch or fitting_batch(model, given.memory)
    pixels, labels = batches(model, given.data, given.count, batch)
    backend = backends.load(given.framework)
    devices = backends.require_devices(backend, given.kind, given.count)
    timed = backend.train(model, pixels, labels, devices, given.steps or model.steps)
    if not numpy.isfinite(timed["losses"]).all():
        backends.fail("the loss went from {} to {}".format(*timed["losses"]))
    result = {
        "model": given.model,
        "images_per_second": round(timed["steps_per_second"] * given.count * batch, 1),
        "device": given.kind,
        "framework": backend.RELEASE,
        "batch": batch,
        "data": given.data or "synthetic",
        "first_loss": round(timed["losses"][0], 3),
        "last_loss": round(timed["losses"][1], 3),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
