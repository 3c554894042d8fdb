---
all:
  vars:
    ansible_user: admin
    gpuready_frameworks: [torch]
  children:
    # What these build from source is installed on the other nodes too, so they are trusted with all of them.
    gpuready_builders:
      hosts:
        train01.example.com:
    training:
      hosts:
        train[01:04].example.com:
      vars:
        gpuready_cuda: "12.4"
        gpuready_frameworks: ["torch==2.6"]
    inference:
      hosts:
        infer[01:08].example.com:
      vars:
        # PyTorch's wheels bring their own CUDA libraries, so these need only the driver beneath them.
        gpuready_cuda: none
        gpuready_bazel: none
