"""Generate, train, evaluate and export Caffe models. Importing this package does not import PyTorch."""

import os

__version__ = "0.3.0"

# ONNX Runtime and the Hugging Face Hub client send telemetry by default, and read these variables when they load.
# Every entry point imports this module before either library.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
