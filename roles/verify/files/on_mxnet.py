"""MXNet. See backends.py."""

import backends
import mxnet as mx
import numpy
import timing
from models import LEARNING_RATE, MOMENTUM

RELEASE = "mxnet " + mx.__version__


def devices(kind, count):
    """It never falls back: on a GPU that it cannot use, the first operation fails with the reason."""
    return [getattr(mx, kind)(index) for index in range(count)]


def compute(device, image, kernel):
    image, kernel = (mx.nd.array(each[None, None], device) for each in (image, kernel))
    sums = mx.nd.Convolution(image, kernel, kernel=(3, 3), num_filter=1, no_bias=True).reshape((2, 2))
    return mx.nd.dot(sums, sums).asnumpy()


def remarks(device, capabilities):
    """The guide's own test."""
    twos = (mx.nd.ones((2, 3), device) * 2).asnumpy()
    shown = " ".join(str(twos).split()).replace("[ ", "[")
    if not (twos == 2).all():
        backends.fail("{} doubled ones to {}".format(device, shown))
    return ", and doubles ones to " + shown


class Network(object):
    def conv(self, x, filters, kernel, stride, padded):
        pad = tuple(side // 2 * padded for side in kernel)
        x = mx.sym.Convolution(x, num_filter=filters, kernel=kernel, stride=(stride, stride), pad=pad, no_bias=True)
        return mx.sym.BatchNorm(x, fix_gamma=False)

    def pool(self, x, kind, stride, padded):
        return mx.sym.Pooling(x, pool_type=kind, kernel=(3, 3), stride=(stride, stride), pad=(int(padded),) * 2)

    def dense(self, x, units):
        return mx.sym.FullyConnected(mx.sym.Flatten(x), num_hidden=units)

    def relu(self, x):
        return mx.sym.Activation(x, act_type="relu")

    def join(self, branches):
        return mx.sym.Concat(*branches)

    def average(self, x):
        return mx.sym.Pooling(x, pool_type="avg", kernel=(1, 1), global_pool=True)


def train(model, images, labels, devices, steps):
    if not hasattr(mx, "mod"):
        backends.cannot_run(RELEASE + " no longer has the guide's Module interface; add torch to gpuready_frameworks")
    # The module divides each batch among the devices by itself.
    labels = labels.reshape(len(labels), -1)
    images = images.reshape(labels.shape + model.shape).transpose(0, 1, 4, 2, 3)
    batches = [
        mx.io.DataBatch([mx.nd.array(pixels, devices[0])], [mx.nd.array(classes, devices[0])])
        for pixels, classes in zip(images, labels)
    ]
    chances = mx.sym.SoftmaxOutput(model.layers(Network(), mx.sym.Variable("data")), name="softmax")
    module = mx.mod.Module(chances, context=devices)
    module.bind([("data", images.shape[1:])], [("softmax_label", labels.shape[1:])])
    mx.random.seed(0)
    module.init_params(mx.init.Xavier(rnd_type="gaussian", factor_type="in", magnitude=2))
    module.init_optimizer("device", "sgd", (("learning_rate", LEARNING_RATE), ("momentum", MOMENTUM)))

    def step(batch):
        module.forward_backward(batches[batch])
        module.update()
        return labels[batch]

    def read(classes):
        mx.nd.waitall()
        right = module.get_outputs()[0].asnumpy()[numpy.arange(len(classes)), classes]
        return float(-numpy.log(right + 1e-30).mean())

    return timing.measure(step, read, len(batches), steps)
