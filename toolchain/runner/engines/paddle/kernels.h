/* A .nb decides where it runs, whatever its config asks for, and Paddle Lite has no call that tells. */
#ifndef DROIDBENCH_PADDLE_KERNELS_H
#define DROIDBENCH_PADDLE_KERNELS_H

#include "core/engine.h"

/* Set the backend, the CPU's precision and the CPU's share from the kernels that the file names.
 * Fails if they are for another CPU, or for a GPU without `has_opencl`: those may be stubs that return at once. */
void paddle_kernels_effect(const char *path, bool has_opencl, Effect *effect);

#endif
