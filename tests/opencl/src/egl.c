/* LiteRT's accelerator makes an EGL context before it turns to OpenCL, and never draws. This is enough of one. */
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0x3000 };
typedef const void *Handle;

static const char OBJECT; /* the one display, configuration and context */
static Handle bound;

int android_eglBindAPI(unsigned api) {
    const char *fault = getenv("TEST_GPU_FAULT");
    return !fault || strcmp(fault, "no-egl") != 0;
}

int android_eglGetError(void) { return SUCCESS; }
Handle android_eglGetDisplay(Handle native) { return &OBJECT; }
int android_eglInitialize(Handle display, int *major, int *minor) { return 1; }
Handle android_eglCreateContext(Handle display, Handle config, Handle shared, const int *wanted) { return &OBJECT; }
Handle android_eglGetCurrentContext(void) { return bound; }
Handle android_eglGetCurrentDisplay(void) { return bound; }

const char *android_eglQueryString(Handle display, int name) {
    return "EGL_KHR_surfaceless_context EGL_KHR_create_context";
}

int android_eglChooseConfig(Handle display, const int *wanted, Handle *configs, int room, int *count) {
    configs[0] = &OBJECT;
    *count = 1;
    return 1;
}

int android_eglMakeCurrent(Handle display, Handle draw, Handle read, Handle context) {
    bound = context;
    return 1;
}

/* LiteRT uses these limits without asking whether the call worked, so they must be written. */
void android_glGetIntegerv(unsigned name, int *limit) { *limit = 0; }
void android_glGetIntegeri_v(unsigned name, unsigned index, int *limit) { *limit = 0; }
