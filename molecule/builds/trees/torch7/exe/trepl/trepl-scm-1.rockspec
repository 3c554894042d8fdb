package = "trepl"
version = "scm-1"
source = {url = "."}
dependencies = {"torch"}
build = {type = "none", install = {bin = {"th"}}}
