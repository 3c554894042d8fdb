"""On a node: write a set of images whose pixels all equal their class, and read it as the benchmark does."""

import gzip
import sys
from pathlib import Path

import images
import numpy
from models import MODELS

LABELS = numpy.arange(6, dtype="uint8") % 3
DIGITS = numpy.tile(LABELS[:, None, None], (1, 28, 28))


def npz(folder):
    numpy.savez(folder / "mnist.npz", x_train=DIGITS, y_train=LABELS)


def idx(folder):
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + DIGITS.tobytes()))
    (folder / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + LABELS.tobytes()))


def cifar(folder):
    npz(folder)
    (folder / "z").mkdir()
    numpy.tile(LABELS[:, None], (1, 3073)).tofile(folder / "z/data_batch_1.bin")


def pictures(folder):
    from PIL import Image

    for number, label in enumerate(LABELS):
        (folder / f"train/n{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(DIGITS[number]).save(folder / f"train/n{label}/{number}.png")


name, model = sys.argv[1:]
Path(name).mkdir()
globals()[name](Path(name))
pixels, labels = images.given(MODELS[model], name, 100)
print(f"{len(labels)} images, right: {numpy.allclose(pixels.T * 255, labels)}")
