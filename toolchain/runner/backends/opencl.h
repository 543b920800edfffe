/* Find and load the device's OpenCL library, wherever its vendor keeps it. */
#pragma once

#include "core/libc.h"

typedef struct {
    const char *path;
    void *platform; /* a cl_platform_id */
    void *device;   /* a cl_device_id: the first GPU, else the first device of any kind */
    void *handle;
    void *(*find)(const char *name); /* where the library hands out its functions itself */
} OpenCL;

/* Loads once. Without a library that has a device, it returns NULL and points `*why` at the reason.
 * DROIDBENCH_OPENCL_LIBRARY names a library to use in place of the usual ones. */
const OpenCL *opencl_load(const char **why);

/* A function, such as "clCreateContext", or NULL. */
void *opencl_function(const OpenCL *opencl, const char *name);

/* Whether the device computes in half precision. */
bool opencl_has_fp16(const OpenCL *opencl);
