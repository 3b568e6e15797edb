# A thin front to CMakePresets.json. docs/development.md describes the targets.

BUILD := build/release
IMAGE := examples/paint/coffee.jpg
PREFIX := /usr/local
ROUNDS := 9
WORKLOADS :=
CUDA_ARCH := sm_90
JOBS ?= $(shell nproc)

export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)
export CTEST_PARALLEL_LEVEL ?= $(JOBS)

# A path as one shell word, whatever it holds. Some shells leave the ~ of IMAGE=~/photo.jpg to us.
quoted = $(subst <start>,,$(subst <start>'~/,~/',<start>'$(subst ','\'',$(value $1))'))

.PHONY: build configure packages demo test bench gpu-bundle gpu-registers install lint format asan tsan clean
.NOTPARALLEL:

build: configure
	cmake --build --preset release --target kernway_cli kernway_examples

configure:
	cmake --preset release

packages:
	@scripts/install_packages.sh scripts/packages/build.txt

demo: packages build
	$(BUILD)/examples/paint $(call quoted,IMAGE) build/demo.png

test: packages configure
	cmake --build --preset release
	ctest --preset release

bench: packages configure
	cmake --build --preset release --target kernway_bench
	$(BUILD)/bin/kernway-bench --rounds $(ROUNDS) $(WORKLOADS)

gpu-bundle: packages configure
	cmake --build --preset release --target kernway_cli kernway_conformance kernway_runtime_tests kernway_gpu_bench
	scripts/gpu_bundle/assemble.py $(BUILD)

gpu-registers: build
	benchmarks/gpu/registers.py $(BUILD)/bin/kernway build/gpu-registers --arch $(CUDA_ARCH)

install: build
	cmake --install $(BUILD) --prefix $(call quoted,PREFIX)

lint: packages configure
	scripts/lint.sh check

format:
	scripts/lint.sh format

asan tsan: build
	cmake --preset $@
	cmake --build --preset $@
	ctest --preset $@

clean:
	rm -rf build
