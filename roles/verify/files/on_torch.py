"""PyTorch. See backends.py."""

import os
import re
import tempfile

import backends
import timing
import torch
from models import LEARNING_RATE, MOMENTUM, Weights
from torch import nn
from torch.nn import functional

RELEASE = "torch " + torch.__version__


def devices(kind, count):
    if kind == "cpu":
        return ["cpu"] * count
    # Where it cannot use the GPUs, this says why.
    torch.cuda.init()
    return ["cuda:{}".format(index) for index in range(torch.cuda.device_count())][:count]


def compute(device, image, kernel):
    sums = functional.conv2d(*(torch.from_numpy(each[None, None]).to(device) for each in (image, kernel)))[0, 0]
    return sums.mm(sums).cpu().numpy()


def remarks(device, capabilities):
    """From 1.6 on it can tell what it was compiled for, though torch.cuda.get_arch_list() will not without a GPU."""
    if not torch.version.cuda:
        backends.fail(RELEASE + " was built without CUDA")
    flags = torch._C._cuda_getArchFlags() if hasattr(torch._C, "_cuda_getArchFlags") else None
    return "".join(", has " + _code_for(each, flags) for each in capabilities) if flags else ""


def _code_for(capability, flags):
    gpu = tuple(map(int, capability.split(".")))
    built = [(kind, int(major), int(minor)) for kind, major, minor in re.findall(r"(sm|compute)_(\d+)(\d)", flags)]
    usable = [each for each in built if each[1:] <= gpu and (each[0] == "compute" or each[1] == gpu[0])]
    if not usable:
        backends.fail("{} has no code for compute capability {}, only {}".format(RELEASE, capability, flags))
    return "{}_{}{}".format(*max(usable))


class Network(nn.Module):
    def __init__(self, model):
        super(Network, self).__init__()
        self.model = model
        self.made = nn.ModuleList()
        with torch.no_grad():
            self(torch.zeros((2,) + model.shape).permute(0, 3, 1, 2).contiguous())

    def forward(self, images):
        self.weights = Weights(self.made)
        return self.model.layers(self, images)

    def conv(self, x, filters, kernel, stride, padded):
        padding = tuple(side // 2 * padded for side in kernel)
        x = self.weights.take(lambda: nn.Conv2d(x.shape[1], filters, kernel, stride, padding, bias=False))(x)
        return self.weights.take(lambda: nn.BatchNorm2d(filters))(x)

    def pool(self, x, kind, stride, padded):
        return (functional.max_pool2d if kind == "max" else functional.avg_pool2d)(x, 3, stride, int(padded))

    def dense(self, x, units):
        x = x.reshape(len(x), -1)
        return self.weights.take(lambda: nn.Linear(x.shape[1], units))(x)

    def relu(self, x):
        return functional.relu(x, inplace=True)

    def join(self, branches):
        return torch.cat(branches, 1)

    def average(self, x):
        return functional.adaptive_avg_pool2d(x, 1)


def train(model, images, labels, devices, steps):
    """Several devices get a process each."""
    work = (model, images.transpose(0, 1, 2, 5, 3, 4), labels.astype("int64"), devices, steps)
    if len(devices) == 1:
        return _train(0, *work)
    if not hasattr(torch.multiprocessing, "get_context") or not torch.distributed.is_available():
        backends.cannot_run(RELEASE + " cannot spread training over processes; set gpuready_benchmark_gpus to 1")
    results = torch.multiprocessing.get_context("spawn").SimpleQueue()
    meeting = "file://" + os.path.join(tempfile.mkdtemp(dir=os.getcwd()), "ranks")
    torch.multiprocessing.spawn(_train_with_others, (meeting, results, work), len(devices))
    return results.get()


def _train_with_others(rank, meeting, results, work):
    devices = work[3]
    library = "gloo" if devices[rank] == "cpu" else "nccl"
    torch.distributed.init_process_group(library, meeting, rank=rank, world_size=len(devices))
    result = _train(rank, *work)
    if rank == 0:
        results.put(result)
    torch.distributed.destroy_process_group()


def _train(rank, model, images, labels, devices, steps):
    device = torch.device(devices[rank])
    if device.type == "cuda":
        torch.cuda.set_device(device.index)
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    network = Network(model).to(device)
    if len(devices) > 1:
        network = nn.parallel.DistributedDataParallel(network, None if device.index is None else [device.index])
    optimizer = torch.optim.SGD(network.parameters(), LEARNING_RATE, MOMENTUM)
    images, labels = (torch.from_numpy(each[:, rank].copy()).to(device) for each in (images, labels))

    def step(batch):
        optimizer.zero_grad()
        loss = functional.cross_entropy(network(images[batch]), labels[batch])
        loss.backward()
        optimizer.step()
        return loss.detach()

    return timing.measure(step, float, len(images), steps)
