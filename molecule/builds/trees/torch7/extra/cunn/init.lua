require "cutorch"
return {C = require("ffi").load(package.searchpath("libTHCUNN", package.cpath))}
