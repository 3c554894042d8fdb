export PATH := $(CURDIR)/.venv/bin:$(PATH)

UV := .cache/uv/bin/uv
LAB_PACKAGES := podman runc slirp4netns uidmap fuse-overlayfs mmdebstrap debian-archive-keyring openssh-client git
# The roles take turns on one node, each by itself; `default` then runs the whole playbook on the whole lab.
SCENARIOS := bazel driver nouveau doctor cuda cudnn nccl pytorch verify default builds
# These have labs of their own.
PLATFORMS := python amazon ubuntu el runfile sources
FRAMEWORKS := frameworks checks workstation
FLEET := schedulers bundle rollout
MOLECULE := molecule --base-config .config/molecule/config.yml test
each_scenario = set -e; for scenario in $(1); do $(MOLECULE) -s $$scenario; done

.PHONY: setup lab-packages lab demo test lint unit molecule platforms frameworks builds fleet debian qemu requirements docs bench

setup: .venv/.installed ## Create .venv with gpuready and ansible-playbook in it

lab-packages: setup
	@scripts/install-packages $(LAB_PACKAGES)

lab: lab-packages ## Start the lab
	gpuready lab up

demo: lab ## Provision the lab
	ansible-playbook site.yml -i inventory/lab

test: lint unit molecule ## Run everything that CI runs

lint: setup
	ruff check
	ruff format --check
	mypy
	ansible-lint

unit: setup
	@scripts/install-packages gcc libc6-dev kmod chromium chromium-driver openssh-client git
	pytest

molecule: lab-packages
	$(MOLECULE) $(addprefix -s ,$(SCENARIOS))

platforms: lab-packages ## Run the other platforms' and sources' scenarios
	$(call each_scenario,$(PLATFORMS))

frameworks: lab-packages ## Install and verify every framework's real wheels, the samples and a workstation
	$(call each_scenario,$(FRAMEWORKS))

builds: lab-packages ## Run every test of source builds
	BUILD_TESTS="slow or not slow" $(MOLECULE) -s builds

fleet: lab-packages ## Test real schedulers, bundles, and rollouts over 20 nodes
	@scripts/install-packages openssl
	$(call each_scenario,$(FLEET))

debian: lab-packages ## Take Debian 11, 12 and 13 through the driver's life, with real packages
	$(MOLECULE) -s debian

qemu: lab-packages ## Test what needs a kernel of its own: nouveau, reboots, reloads, Secure Boot
	@scripts/install-packages qemu-system-x86 qemu-utils ovmf openssl
	pytest qemu

requirements: $(UV) ## Pin the newest versions of what `make setup` installs
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --generate-hashes --no-header --no-annotate \
		--group dev pyproject.toml -o requirements/dev.txt

docs: setup ## Write the pages that are generated from the catalog
	scripts/compatibility-page > docs/compatibility.md

bench: setup ## Time check and plan
	python bench/planning.py

$(UV):
	@scripts/install-packages python3-venv ca-certificates
	@echo "Installing uv into .cache/uv"
	python3 -m venv .cache/uv
	.cache/uv/bin/pip install --quiet --disable-pip-version-check 'uv>=0.14'

.venv/.installed: pyproject.toml requirements/dev.txt | $(UV)
	@echo "Installing gpuready and its Python dependencies into .venv"
	$(UV) venv --quiet --allow-existing --python '>=3.11' .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode --require-hashes -r requirements/dev.txt
	$(UV) pip install --quiet --python .venv --no-deps --editable .
	@touch $@
