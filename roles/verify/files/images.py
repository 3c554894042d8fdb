"""What a benchmark trains on: images by height, width and channel, from 0 to 1, and their classes."""

import gzip
import itertools
import os

import backends
import numpy

PICTURES = (".jpg", ".jpeg", ".png")


def synthetic(model, count):
    random = numpy.random.RandomState(0)
    pixels = random.randint(256, size=(count,) + model.shape, dtype="uint8")
    return pixels.astype("float32") / 255, random.randint(model.classes, size=count)


def given(model, directory, count):
    """Up to `count` images of the first set that suits the model."""
    if not (os.path.isdir(directory) and os.access(directory, os.R_OK | os.X_OK)):
        backends.fail(directory + " is no directory that every user may read")
    for pixels, labels in itertools.chain(_packed(directory), _pictures(model, directory, count)):
        shape = pixels.shape[1:] if pixels.ndim == 4 else pixels.shape[1:] + (1,)
        if shape == model.shape and len(pixels) == len(labels) > 0 and labels.max() < model.classes:
            scale = 255 if pixels.dtype == "uint8" else 1
            return pixels[:count].reshape((-1,) + shape).astype("float32") / scale, labels[:count].ravel()
    return backends.cannot_run(directory + " holds no images for this model")


def _inside(folder):
    is_readable = os.path.isdir(folder) and os.access(folder, os.R_OK)
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder))] if is_readable else []


def _bytes(path):
    with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
        return numpy.frombuffer(file.read(), dtype="uint8")


def _packed(directory):
    """Keras's .npz, MNIST's own files and CIFAR-10's binary ones, in the directory or one below."""
    for path in (each for entry in _inside(directory) for each in _inside(entry) or [entry]):
        folder, name = os.path.split(path)
        if name.endswith(".npz"):
            arrays = numpy.load(path, allow_pickle=False)
            if {"x_train", "y_train"} <= set(arrays.files):
                yield arrays["x_train"], arrays["y_train"]
        elif name.startswith("train-images") and "idx3-ubyte" in name:
            labels = os.path.join(folder, name.replace("images", "labels").replace("idx3", "idx1"))
            yield _bytes(path)[16:].reshape(-1, 28, 28), _bytes(labels)[8:]
        elif name == "data_batch_1.bin":
            records = _bytes(path).reshape(-1, 1 + 3 * 32 * 32)
            yield records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), records[:, 0]


def _pictures(model, directory, count):
    """A folder for each class, as ImageNet has. The classes take turns."""
    folders = filter(os.path.isdir, _inside(os.path.join(directory, "train")) or _inside(directory))
    listings = ([path for path in _inside(folder) if path.lower().endswith(PICTURES)] for folder in folders)
    classes = itertools.islice(filter(None, listings), min(count, model.classes))
    turns = sorted((turn, label, path) for label, paths in enumerate(classes) for turn, path in enumerate(paths))
    if not turns:
        return
    try:
        from PIL import Image
    except ImportError:
        backends.cannot_run("to read pictures, add pillow to the framework's `packages`")
    height, width, channels = model.shape
    _, labels, paths = zip(*turns[:count])
    resized = (Image.open(path).convert("RGB" if channels == 3 else "L").resize((width, height)) for path in paths)
    yield numpy.stack([numpy.asarray(each) for each in resized]), numpy.array(labels)
