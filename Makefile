PYTHON_VERSION := $(shell cat .python-version)
export BVLC_CAFFE ?= $(CURDIR)/.cache/bvlc-caffe
export OPENCV4 ?= $(CURDIR)/.cache/opencv4

# `make TARGET BIN=DIRECTORY` uses the environment whose programs are in DIRECTORY, and installs nothing.
BIN := .venv/bin
INSTALLED := $(if $(filter .venv/bin,$(BIN)),.venv/installed)
PYTEST := $(BIN)/pytest -q -n 2 --dist worksteal

.PHONY: install demo test test-full test-gpu lint benchmark bvlc opencv4 proto prototxt

install: $(INSTALLED)

# The interpreter on the PATH, or else one that uv finds or downloads. A new version replaces the environment.
.venv/python-$(PYTHON_VERSION):
	@if python$(PYTHON_VERSION) -c 'import ensurepip' 2>/dev/null; then python$(PYTHON_VERSION) -m venv --clear .venv; \
	else command -v uv >/dev/null || { python3 -m venv .cache/uv && .cache/uv/bin/pip install -q uv; } && \
		PATH="$$PATH:$(CURDIR)/.cache/uv/bin" uv venv --clear --seed --python $(PYTHON_VERSION) .venv; fi
	@touch $@

# An editable install records where each module is, so a new package needs a new install.
.venv/installed: .venv/python-$(PYTHON_VERSION) pyproject.toml CMakeLists.txt \
		$(wildcard cuda_layers/*.h cuda_layers/*/* caffe_nets/*/__init__.py caffe_nets/*/*/__init__.py)
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@

bvlc:
	@if command -v micromamba >/dev/null; then bash tests/install-bvlc-caffe "$(BVLC_CAFFE)"; \
	else echo "micromamba is not on the PATH, so BVLC Caffe is not installed."; fi

opencv4: install
	@PYTHON=$(BIN)/python bash tests/install-opencv4 "$(OPENCV4)"

demo: install
	$(BIN)/caffe-nets demo --out runs/demo

test: install bvlc opencv4
	$(PYTEST) -m 'not slow'

test-full: install bvlc opencv4
	$(PYTEST)

test-gpu: install
	$(BIN)/python benchmarks/check_gpu.py $(FLAGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

benchmark: install bvlc opencv4
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/pycaffe_calls.py

# Generated code needs a protobuf at least as new as its compiler, so the compiler is an old one.
proto: install
	test -x .cache/protoc/bin/python || \
		($(BIN)/python -m venv .cache/protoc && .cache/protoc/bin/pip install -q grpcio-tools==1.76.0)
	.cache/protoc/bin/python -m grpc_tools.protoc -I. --python_out=. --pyi_out=. caffe_nets/proto/caffe.proto

prototxt: install
	$(BIN)/python -c 'from caffe_nets.builders import write_defaults; write_defaults(".")'
