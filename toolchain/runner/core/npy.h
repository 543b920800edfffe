/* Arrays in NumPy's .npy form, one after another in a file, as numpy.save writes them and numpy.load reads them. */
#pragma once

#include "tensor.h"

/* Read the next array, whose type must be the tensor's, into its shape and data. Returns NULL, or what is wrong. */
const char *npy_read(FILE *file, Tensor *tensor, size_t *capacity);
/* A tensor that has no flat form is written as an empty array of bytes (S1). Returns whether all was written. */
bool npy_write(FILE *file, const Tensor *tensor);
