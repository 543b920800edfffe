/* The C library, for every file of the runner. Include this, and no system header.
 *
 * A build without the NDK has no system headers, so android/bionic.h declares what may be called. To use another
 * function, add its declaration there.
 * That build has no compiler runtime either: no long double, 128-bit division, _Float16 or thread-local variables. */
#pragma once

#if defined(__linux__) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif

#include <float.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef RUNNER_WITHOUT_NDK
#include "android/bionic.h"
#else
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))
