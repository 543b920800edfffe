/* A .nb decides where it runs, whatever its config asks for, and Paddle Lite has no call that tells. */
#pragma once

#include "core/engine.h"

/* Paddle Lite's numbers for the places where a kernel runs. A Backend's number is one; the CPU's is PLACE_HOST. */
enum { PLACE_HOST = 1, PLACE_X86 = 2, PLACE_ARM = 4, PLACE_OPENCL = 5, PLACE_ANY = 6 };

/* Set the backend, the CPU's precision and the CPU's share from the kernels that the file names.
 * Fails if they are for another CPU, or for a backend that is not in use: those may be stubs that return at once. */
void paddle_kernels_effect(const char *path, const Backend *in_use, Effect *effect);
