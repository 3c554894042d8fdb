package = "cudnn"
version = "scm-1"
source = {url = "."}
dependencies = {"cutorch"}
build = {type = "builtin", modules = {cudnn = "init.lua", ["cudnn.branch"] = "branch.lua"}}
