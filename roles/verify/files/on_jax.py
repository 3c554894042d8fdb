"""JAX. See backends.py."""

import jax
import numpy
import timing
from jax import lax
from jax import numpy as jnp
from models import LEARNING_RATE, MOMENTUM, Weights

RELEASE = "jax " + jax.__version__


def devices(kind, count):
    # Where it cannot use the GPUs, this says why.
    return jax.devices(kind)[:count]


def compute(device, image, kernel):
    image, kernel = jax.device_put((image[None, None], kernel[None, None]), device)
    sums = lax.conv(image, kernel, (1, 1), "VALID")[0, 0]
    return numpy.asarray(jnp.dot(sums, sums))


class Network(object):
    def __init__(self, made):
        self.weights = Weights(made)

    def _filled(self, value, size):
        return self.weights.take(lambda: numpy.full(size, value, "float32"))

    def _random(self, *shape):
        deviation = (2.0 / numpy.prod(shape[:-1])) ** 0.5
        return self.weights.take(lambda: numpy.random.normal(0, deviation, shape).astype("float32"))

    def conv(self, x, filters, kernel, stride, padded):
        weights, padding = self._random(kernel[0], kernel[1], x.shape[-1], filters), "SAME" if padded else "VALID"
        x = lax.conv_general_dilated(x, weights, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))
        normal = (x - x.mean((0, 1, 2))) * lax.rsqrt(x.var((0, 1, 2)) + 1e-5)
        return normal * self._filled(1, filters) + self._filled(0, filters)

    def pool(self, x, kind, stride, padded):
        window = (1, 3, 3, 1), (1, stride, stride, 1), "SAME" if padded else "VALID"
        if kind == "max":
            return lax.reduce_window(x, -jnp.inf, lax.max, *window)
        return lax.reduce_window(x, 0.0, lax.add, *window) / 9

    def dense(self, x, units):
        x = x.reshape(len(x), -1)
        return jnp.dot(x, self._random(x.shape[1], units)) + self._filled(0, units)

    def relu(self, x):
        return jax.nn.relu(x)

    def join(self, branches):
        return jnp.concatenate(branches, 3)

    def average(self, x):
        return x.mean((1, 2))


def train(model, images, labels, devices, steps):
    def loss_of(weights, images, labels):
        chances = jax.nn.log_softmax(model.layers(Network(weights), images))
        return -jnp.sum(jax.nn.one_hot(labels, model.classes) * chances) / len(labels)

    def update(weights, speeds, images, labels):
        loss, gradients = lax.pmean(jax.value_and_grad(loss_of)(weights, images, labels), "devices")
        speeds = [MOMENTUM * speed + gradient for speed, gradient in zip(speeds, gradients)]
        return [weight - LEARNING_RATE * speed for weight, speed in zip(weights, speeds)], speeds, loss

    numpy.random.seed(0)
    made = []
    jax.eval_shape(lambda images: model.layers(Network(made), images), images[0, 0])
    spread = jax.pmap(lambda values: values, devices=devices)
    state = [spread([numpy.stack([each * factor] * len(devices)) for each in made]) for factor in (1, 0)]
    batches = [spread(each) for each in zip(images, labels)]
    update_all = jax.pmap(update, "devices", devices=devices, donate_argnums=(0, 1))

    def step(batch):
        state[0], state[1], loss = update_all(state[0], state[1], *batches[batch])
        return loss

    return timing.measure(step, lambda loss: float(numpy.asarray(loss)[0]), len(batches), steps)
