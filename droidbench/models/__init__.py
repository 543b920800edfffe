"""Read a model's inputs, precision and kernels."""
