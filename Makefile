# A thin front to CMakePresets.json. docs/development.md describes the targets.

BUILD := build/release
IMAGE := examples/paint/coffee.jpg
KEYS :=
VALUES :=
OUT :=
PREFIX := /usr/local
ROUNDS := 9
WORKLOADS :=
PEERS :=
SECTIONS :=
PEER_TOOLS := build/bench-peers
PYTHON := $(firstword $(wildcard $(PEER_TOOLS)/python/bin/python3) /usr/bin/python3)
ACCURACY :=
CUDA_ARCH := sm_90
TEST_PYTHON = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kernway-dev/test-python
CLUSTER_PYTHON = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kernway-dev/cluster-python
# Ray starts only in this sandbox.
WITH_RAY = PYTHONPATH="$$PWD/$(BUILD)/python:$$PWD/examples/common" examples/common/ray_sandbox.py "$(CLUSTER_PYTHON)/bin/python3"
SYSTEM_PYTHON = $(if $(filter Darwin,$(shell uname -s)),$(shell brew --prefix)/opt/python@3.12/bin/python3.12,/usr/bin/python3)
JOBS ?= $(shell nproc 2>/dev/null || sysctl -n hw.ncpu)

export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)
export CTEST_PARALLEL_LEVEL ?= $(JOBS)

# A path as one shell word, whatever it holds. Some shells leave the ~ of IMAGE=~/photo.jpg to us.
quoted = $(subst <start>,,$(subst <start>'~/,~/',<start>'$(subst ','\'',$(value $1))'))

.PHONY: build configure packages python python-packages cluster-packages emulation demo cluster-demo test test-cluster accuracy bench bench-docs bench-python bench-cluster bench-cluster-docs bench-peers gpu-bundle gpu-registers install wheel deb lint macos-check format asan tsan clean
.NOTPARALLEL:

build: configure
	cmake --build --preset release --target kernway_cli kernway_silo kernway_examples

# The Python package is a part of the build once python-packages has run.
configure:
	cmake --preset release -DPython_EXECUTABLE="$(TEST_PYTHON)/bin/python3" --no-warn-unused-cli \
	  -DKERNWAY_BUILD_PYTHON=$$(cmp -s scripts/packages/test-python.txt "$(TEST_PYTHON)/installed.txt" && echo ON || echo OFF)

packages:
ifeq ($(shell uname -s),Darwin)
	@scripts/install_macos_packages.sh
else
	@scripts/install_packages.sh scripts/packages/build.txt
endif

python-packages: packages
	scripts/make_venv.sh "$(SYSTEM_PYTHON)" scripts/packages/test-python.txt "$(TEST_PYTHON)"

python: python-packages configure
	cmake --build --preset release --target kernway_python kernway_cli kernway_silo

cluster-packages: packages
	scripts/make_venv.sh "$(SYSTEM_PYTHON)" scripts/packages/cluster-python.txt "$(CLUSTER_PYTHON)"

emulation:
	scripts/install_packages.sh scripts/packages/emulation.txt
	scripts/fetch_arm_sleef.sh

demo: packages build
	$(BUILD)/examples/paint $(call quoted,IMAGE) build/demo.png

test: python-packages configure
	cmake --build --preset release
	ctest --preset release

cluster-demo: cluster-packages python
	$(WITH_RAY) examples/twins/on_cluster.py $(if $(KEYS)$(VALUES)$(OUT),$(call quoted,KEYS) $(call quoted,VALUES) $(call quoted,OUT))

test-cluster: cluster-packages python
	cmake --build --preset release --target kernway_example_twins
	KERNWAY_TEST_TWINS="$$PWD/$(BUILD)/examples/twins" $(WITH_RAY) -m pytest -q -rs tests/ray

accuracy: packages configure
	cmake --build --preset release --target kernway_accuracy
	$(BUILD)/bin/kernway-accuracy $(ACCURACY)

bench bench-docs: packages configure
	@scripts/install_packages.sh scripts/packages/bench.txt
	cmake --build --preset release --target kernway_bench
	PATH="$$PATH:$$PWD/$(PEER_TOOLS)/ispc/bin" $(PYTHON) benchmarks/compare.py --build $(BUILD) --output build/bench \
	  --rounds $(ROUNDS) $(if $(PEERS),--peers '$(PEERS)') $(if $(SECTIONS),--sections '$(SECTIONS)') \
	  $(if $(filter bench-docs,$@),--publish) $(WORKLOADS)

bench: $(if $(WORKLOADS)$(SECTIONS),,bench-python)
bench-python: python
	PYTHONPATH=$(BUILD)/python "$(TEST_PYTHON)/bin/python3" benchmarks/python/against_numba.py --rounds $(ROUNDS)

bench-cluster bench-cluster-docs: cluster-packages python
	$(WITH_RAY) benchmarks/cluster/against_ray.py $(if $(filter bench-cluster-docs,$@),--publish)

bench-peers:
	@scripts/install_packages.sh scripts/packages/bench.txt
	/usr/bin/python3 -m venv $(PEER_TOOLS)/python
	$(PEER_TOOLS)/python/bin/pip install --quiet --requirement scripts/packages/bench-python.txt
	micromamba create --yes --quiet --prefix "$$PWD/$(PEER_TOOLS)/ispc" --channel conda-forge ispc

gpu-bundle: packages configure
	cmake --build --preset release --target kernway_cli kernway_conformance kernway_runtime_tests kernway_bridge_tests \
	  kernway_algorithm_tests kernway_grain_tests kernway_test_driver kernway_gpu_bench kernway_bridge_bench \
	  kernway_grain_bench
	scripts/gpu_bundle/assemble.py $(BUILD)

gpu-registers: build
	benchmarks/gpu/registers.py $(BUILD)/bin/kernway build/gpu-registers --arch $(CUDA_ARCH)

install: build
	cmake --install $(BUILD) --prefix $(call quoted,PREFIX)

wheel: packages
	/usr/bin/python3 -m venv build/pip
	build/pip/bin/pip wheel --no-deps --wheel-dir build/dist .

deb: packages build
	cpack --config $(BUILD)/CPackConfig.cmake -B build/deb
	mkdir -p build/dist && mv build/deb/*.deb build/dist/

lint: python-packages configure
	scripts/lint.sh check

macos-check: packages
	@scripts/install_packages.sh scripts/packages/lint.txt
	scripts/macos_check.py --jobs $(JOBS)

format:
	scripts/lint.sh format

asan tsan: build
	cmake --preset $@
	cmake --build --preset $@
	ctest --preset $@

clean:
	rm -rf build
