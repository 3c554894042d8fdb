"""TensorFlow 1 and 2, by the graphs that both have. See backends.py."""

import backends
import numpy
import tensorflow
import timing
from models import LEARNING_RATE, MOMENTUM, Weights
from tensorflow.python.client import device_lib

RELEASE = "tensorflow " + tensorflow.__version__
tf = getattr(tensorflow.compat, "v1", tensorflow)


def _session(cpus=1, may_move_operations=False):
    config = tf.ConfigProto(device_count={"CPU": cpus}, allow_soft_placement=may_move_operations)
    config.gpu_options.allow_growth = True
    return tf.Session(config=config)


def devices(kind, count):
    if kind == "gpu":
        # The first session decides for the whole process whether all memory is taken at once.
        with tf.Graph().as_default(), _session():
            count = min(count, sum(each.device_type == "GPU" for each in device_lib.list_local_devices()))
    return ["/{}:{}".format(kind, index) for index in range(count)]


def compute(device, image, kernel):
    with tf.Graph().as_default():
        # Constants would be folded on the CPU.
        values = image[None, :, :, None], kernel[:, :, None, None]
        inputs = [tf.placeholder(tf.float32, each.shape) for each in values]
        with tf.device(device):
            sums = tf.reshape(tf.nn.conv2d(inputs[0], inputs[1], [1, 1, 1, 1], "VALID"), [2, 2])
            result = tf.matmul(sums, sums)
        with _session() as session:
            return session.run(result, dict(zip(inputs, values)))


def remarks(device, capabilities):
    if not tf.test.is_built_with_cuda():
        backends.fail(RELEASE + " was built without CUDA")
    return ""


class Network(object):
    def __init__(self, made, home):
        self.weights = Weights(made)
        self.home = home

    def _variable(self, initial, shape):
        with tf.device(self.home):
            return self.weights.take(lambda: tf.Variable(initial(shape)))

    def _random(self, *shape):
        deviation = (2.0 / numpy.prod(shape[:-1])) ** 0.5
        return self._variable(lambda shape: tf.random_normal(shape, stddev=deviation), shape)

    def conv(self, x, filters, kernel, stride, padded):
        weights = self._random(kernel[0], kernel[1], x.get_shape().as_list()[-1], filters)
        x = tf.nn.conv2d(x, weights, [1, stride, stride, 1], "SAME" if padded else "VALID")
        return tf.nn.fused_batch_norm(x, self._variable(tf.ones, [filters]), self._variable(tf.zeros, [filters]))[0]

    def pool(self, x, kind, stride, padded):
        pool = tf.nn.max_pool if kind == "max" else tf.nn.avg_pool
        return pool(x, [1, 3, 3, 1], [1, stride, stride, 1], "SAME" if padded else "VALID")

    def dense(self, x, units):
        size = int(numpy.prod(x.get_shape().as_list()[1:]))
        return tf.matmul(tf.reshape(x, [-1, size]), self._random(size, units)) + self._variable(tf.zeros, [units])

    def relu(self, x):
        return tf.nn.relu(x)

    def join(self, branches):
        return tf.concat(branches, 3)

    def average(self, x):
        return tf.reduce_mean(x, [1, 2])


def train(model, images, labels, devices, steps):
    """Each device has a copy of the model's operations, and the first has the weights."""
    wanted = numpy.eye(model.classes, dtype="float32")[labels]
    with tf.Graph().as_default():
        tf.set_random_seed(0)
        batch, made, losses, initial = tf.placeholder(tf.int32, []), [], [], {}

        def batch_of(values):
            source = tf.placeholder(tf.float32, values.shape)
            initial[source] = values
            return tf.gather(tf.Variable(source, trainable=False), batch)

        for index, device in enumerate(devices):
            with tf.device(device):
                scores = model.layers(Network(made, devices[0]), batch_of(images[:, index]))
                losses.append(-tf.reduce_sum(batch_of(wanted[:, index]) * tf.nn.log_softmax(scores)))
        with tf.device(devices[0]):
            loss = tf.add_n(losses) / labels[0].size
            optimizer = tf.train.MomentumOptimizer(LEARNING_RATE, MOMENTUM)
            update = optimizer.minimize(loss, colocate_gradients_with_ops=True)
        # The GPUs are known to be there, so only operations that have no kernel for them will move.
        with _session(len(devices), may_move_operations=True) as session:
            session.run(tf.global_variables_initializer(), initial)
            return timing.measure(lambda each: session.run([loss, update], {batch: each})[0], float, len(images), steps)
