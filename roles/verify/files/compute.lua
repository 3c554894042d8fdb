-- `cpu|gpu COUNT`: Torch7's share of compute.py. On GPUs it uses cunn, and the binding of cuDNN if that is installed.
local kind, count = arg[1], tonumber(arg[2])

local function prove(library, place)
  local convolution = library.SpatialConvolution(1, 1, 3, 3)
  convolution.weight:fill(1)
  convolution.bias:zero()
  local image = torch.range(0, 15):view(1, 1, 4, 4)
  local sums = convolution:type(place):forward(image:type(place)):view(2, 2)
  local result = (sums * sums):double()
  local wrong = (result - torch.DoubleTensor({{6399, 7290}, {10935, 12474}})):abs():sum()
  assert(wrong < 1, place .. " computed a wrong result")
end

local function is_installed(name)
  return package.searchpath(name, package.path) ~= nil
end

local function main()
  require("nn")
  if kind == "cpu" then
    prove(nn, "torch.FloatTensor")
    return "Torch7 computes on the CPU"
  end
  require("cunn")
  local has_cudnn = is_installed("cudnn") and require("cudnn")
  assert(cutorch.getDeviceCount() >= count, "Torch7 sees " .. cutorch.getDeviceCount() .. " of " .. count .. " GPU(s)")
  for gpu = 1, count do
    cutorch.setDevice(gpu)
    prove(nn, "torch.CudaTensor")
    if has_cudnn then prove(cudnn, "torch.CudaTensor") end
  end
  return "Torch7 computes on " .. count .. " GPU(s) with cunn" .. (has_cudnn and " and cuDNN" or "")
end

local is_right, said = pcall(main)
-- th's own print adds colours.
io.write(is_right and said or "error: " .. tostring(said), "\n")
os.exit(is_right and 0 or 1)
