# The everyday commands. CMake does the building, and packages.txt lists what each target installs if it is missing.
BUILD ?= build
CMAKE_FLAGS ?=
DEMO ?= /usr/bin/yes
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

export DECANT = $(abspath $(BUILD))/decant

.PHONY: all configure demo install package test lint conformance bench clean

all: configure
	cmake --build $(BUILD) --parallel $(JOBS)

configure:
	@scripts/install-packages build
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)

demo: all
	$(BUILD)/decant decompile $(DEMO) -o $(BUILD)/demo.c
	$(BUILD)/decant decompile $(DEMO) -f main
	@echo "That was main. All of $(DEMO) is in $(BUILD)/demo.c."

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

package: all
	@scripts/install-packages package
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

test: all
	@scripts/install-packages package test
	cmake --build $(BUILD) --parallel $(JOBS) --target unit_tests
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

lint: configure
	@scripts/install-packages package test lint
	scripts/lint $(BUILD)

conformance: all
	@scripts/install-packages package test conformance
	cmake --build $(BUILD) --parallel $(JOBS) --target unit_tests
	python3 conformance/run.py

bench: all
	@scripts/install-packages package test bench
	cmake --build $(BUILD) --parallel $(JOBS) --target obfuscator ssa_timing
	python3 bench/run.py

clean:
	rm -rf $(BUILD)
