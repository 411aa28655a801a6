"""The C++ and CUDA losses of cuda_layers/, as PyTorch operators."""
