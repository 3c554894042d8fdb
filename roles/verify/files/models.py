"""The guides' models, each written once. `net` is a framework's Network, which has these layers:

- conv(x, filters, (height, width), stride, padded): without a bias, and followed by batch normalisation,
- pool(x, "max" or "avg", stride, padded): over 3 x 3,
- dense(x, units), which flattens first,
- relu(x), join(branches) along the channels, and average(x) over each channel.

`padded` keeps the size, but for the stride.
"""

from collections import namedtuple

LEARNING_RATE, MOMENTUM = 0.01, 0.9

# `batch` is for each GPU, `mib_per_image` a generous guess at what training takes, and `steps` those of one timing.
Model = namedtuple("Model", "layers shape classes batch mib_per_image steps")


def mlp(net, x):
    for units in (128, 64):
        x = net.relu(net.dense(x, units))
    return net.dense(x, 10)


def unit(net, x, filters, kernel=(1, 1), stride=1, padded=True):
    return net.relu(net.conv(x, filters, kernel, stride, padded))


def resnet_110(net, x):
    x = unit(net, x, 16, (3, 3))
    for filters in (16, 32, 64):
        for block in range(18):
            stride = 2 if block == 0 and filters > 16 else 1
            shortcut = net.conv(x, filters, (1, 1), stride, True) if stride > 1 else x
            x = net.relu(shortcut + net.conv(unit(net, x, filters, (3, 3), stride), filters, (3, 3), 1, True))
    return net.dense(net.average(x), 10)


def resnet_50(net, x):
    x = net.pool(unit(net, x, 64, (7, 7), 2), "max", 2, True)
    for filters, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and filters > 64 else 1
            shortcut = net.conv(x, 4 * filters, (1, 1), stride, True) if block == 0 else x
            narrow = unit(net, unit(net, x, filters), filters, (3, 3), stride)
            x = net.relu(shortcut + net.conv(narrow, 4 * filters, (1, 1), 1, True))
    return net.dense(net.average(x), 1000)


def inception_v3(net, x):
    """Without the auxiliary classifier, as MXNet's example has it."""
    one, three, row, column = (1, 1), (3, 3), (1, 7), (7, 1)

    def chain(x, *layers):
        for filters, kernel in layers:
            x = unit(net, x, filters, kernel)
        return x

    def pooled(x, filters):
        return unit(net, net.pool(x, "avg", 1, True), filters)

    def halved(x, *branches):
        smaller = [unit(net, branch, filters, three, 2, False) for branch, filters in branches]
        smaller.append(net.pool(x, "max", 2, False))
        return net.join(smaller)

    def forked(x):
        return net.join([unit(net, x, 384, (1, 3)), unit(net, x, 384, (3, 1))])

    x = unit(net, unit(net, x, 32, three, 2, False), 32, three, 1, False)
    x = net.pool(unit(net, x, 64, three), "max", 2, False)
    x = net.pool(unit(net, unit(net, x, 80), 192, three, 1, False), "max", 2, False)
    for filters in (32, 64, 64):
        wide, deep = chain(x, (48, one), (64, (5, 5))), chain(x, (64, one), (96, three), (96, three))
        x = net.join([unit(net, x, 64), wide, deep, pooled(x, filters)])
    x = halved(x, (x, 384), (chain(x, (64, one), (96, three)), 96))
    for inner in (128, 160, 160, 192):
        wide = chain(x, (inner, one), (inner, row), (192, column))
        deep = chain(x, (inner, one), (inner, column), (inner, row), (inner, column), (192, row))
        x = net.join([unit(net, x, 192), wide, deep, pooled(x, 192)])
    x = halved(x, (unit(net, x, 192), 320), (chain(x, (192, one), (192, row), (192, column)), 192))
    for _ in range(2):
        wide, deep = forked(unit(net, x, 384)), forked(chain(x, (448, one), (384, three)))
        x = net.join([unit(net, x, 320), wide, deep, pooled(x, 192)])
    return net.dense(net.average(x), 1000)


MODELS = {
    "mnist-mlp": Model(mlp, (28, 28, 1), 10, batch=64, mib_per_image=1, steps=1000),
    "cifar10-resnet": Model(resnet_110, (32, 32, 3), 10, batch=128, mib_per_image=20, steps=20),
    "inception-v3": Model(inception_v3, (299, 299, 3), 1000, batch=32, mib_per_image=160, steps=20),
    "resnet-50": Model(resnet_50, (224, 224, 3), 1000, batch=64, mib_per_image=140, steps=10),
}


class Weights(object):
    """Made as the first pass through a model asks for them, and handed out in the same order to each later pass."""

    def __init__(self, made):
        self.made = made
        self.taken = 0

    def take(self, make):
        if self.taken == len(self.made):
            self.made.append(make())
        self.taken += 1
        return self.made[self.taken - 1]
