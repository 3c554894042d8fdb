"""`tensorflow|keras cpu|gpu COUNT`: train the guide's Keras model on made-up digits. Its loss must fall."""

import importlib
import sys

import backends
import compute
import numpy

DIGITS, SAMPLES = 10, 512


def digits():
    """A pattern for each digit, with noise."""
    random = numpy.random.RandomState(0)
    labels = random.randint(DIGITS, size=SAMPLES)
    images = (random.rand(DIGITS, 28, 28)[labels] + random.rand(SAMPLES, 28, 28)) / 2
    return images.astype("float32"), labels


def losses(keras):
    image = keras.layers.Input(shape=(28, 28))
    hidden = keras.layers.Dense(512, activation="relu")(keras.layers.Flatten()(image))
    digit = keras.layers.Dense(DIGITS, activation="softmax")(keras.layers.Dropout(0.2)(hidden))
    model = keras.models.Model(image, digit)
    model.compile(optimizer="adam", loss="sparse_categorical_crossentropy")
    images, labels = digits()
    return model.fit(images, labels, batch_size=32, epochs=4, verbose=0).history["loss"]


def main(name, kind, count):
    backend = backends.load(name)
    # Keras trains on the first GPU that its backend can use, and else on the CPU without a word.
    compute.prove(backend, kind, int(count))
    package = importlib.import_module(name)
    found = losses(package if name == "keras" else package.keras)
    course = "from {:.2f} to {:.2f}".format(found[0], found[-1])
    if not found[-1] < found[0] / 2:
        backends.fail("the loss did not halve: it went " + course)
    title = "keras " + package.__version__ if name == "keras" else "Keras"
    print("{} with {} learns on the {}: the loss fell {}".format(title, backend.RELEASE, kind.upper(), course))


if __name__ == "__main__":
    main(*sys.argv[1:])
