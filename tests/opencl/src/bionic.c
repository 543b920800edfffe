/* The functions of Android's libc and liblog that glibc lacks, or whose arguments it lays out otherwise.
 * relink.py sends the library's import NAME to android_NAME wherever one is defined. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ANDROID(name) android_##name

/* For what a benchmark never needs: assets, system properties' handles, and logcat, which droidbench does not read. */
long ANDROID(unused)(void) { return 0; }

int *ANDROID(__errno)(void) { return &errno; }

int ANDROID(__system_property_get)(const char *key, char *value) {
    value[0] = '\0';
    return 0;
}

long ANDROID(sysconf)(int key) {
    static const struct {
        int android, glibc;
    } KEYS[] = {
        {0x06, _SC_CLK_TCK},          {0x27, _SC_PAGESIZE},   {0x28, _SC_PAGESIZE},     {0x60, _SC_NPROCESSORS_CONF},
        {0x61, _SC_NPROCESSORS_ONLN}, {0x62, _SC_PHYS_PAGES}, {0x63, _SC_AVPHYS_PAGES},
    };
    for (size_t i = 0; i < sizeof KEYS / sizeof *KEYS; i++)
        if (KEYS[i].android == key) return sysconf(KEYS[i].glibc);
    errno = EINVAL;
    return -1;
}

/* Before Android 6, the three standard streams were the members of this array. */
struct {
    char opaque[152];
} ANDROID(__sF)[3];

static FILE *stream(void *file) {
    FILE *standard[] = {stdin, stdout, stderr};
    for (int i = 0; i < 3; i++)
        if (file == &ANDROID(__sF)[i]) return standard[i];
    return file;
}

int ANDROID(fflush)(void *file) { return fflush(stream(file)); }
int ANDROID(fputc)(int byte, void *file) { return fputc(byte, stream(file)); }
size_t ANDROID(fwrite)(const void *from, size_t size, size_t n, void *file) { return fwrite(from, size, n, stream(file)); }
int ANDROID(vfprintf)(void *file, const char *format, va_list list) { return vfprintf(stream(file), format, list); }

int ANDROID(fprintf)(void *file, const char *format, ...) {
    va_list list;
    va_start(list, format);
    int length = vfprintf(stream(file), format, list);
    va_end(list);
    return length;
}

/* A set of signals is one word on Android and sixteen in glibc, so the library's handlers and masks are ignored. */
typedef uint64_t Signals;
typedef struct {
    uint64_t words[4];
} Action;

int ANDROID(sigaction)(int signal, const Action *wanted, Action *before) {
    if (before) *before = (Action){0};
    return 0;
}

int ANDROID(pthread_sigmask)(int how, const Signals *wanted, Signals *before) {
    if (before) *before = 0;
    return 0;
}

int ANDROID(sigfillset)(Signals *set) {
    *set = UINT64_MAX;
    return 0;
}

int ANDROID(sigdelset)(Signals *set, int signal) {
    *set &= ~((Signals)1 << (signal - 1));
    return 0;
}

/* Android's plain strerror_r is POSIX's, and glibc's is GNU's. */
char *ANDROID(__gnu_strerror_r)(int error, char *to, size_t size) { return strerror_r(error, to, size); }

int ANDROID(strerror_r)(int error, char *to, size_t size) {
    snprintf(to, size, "%s", strerror(error));
    return 0;
}

/* Fortified calls. The sizes to check against come last, and are left unread. */
size_t ANDROID(__strlen_chk)(const char *text) { return strlen(text); }
char *ANDROID(__strchr_chk)(const char *text, int byte) { return strchr(text, byte); }
char *ANDROID(__strncpy_chk2)(char *to, const char *from, size_t size) { return strncpy(to, from, size); }
ssize_t ANDROID(__write_chk)(int file, const void *from, size_t size) { return write(file, from, size); }
size_t ANDROID(__fread_chk)(void *to, size_t size, size_t n, FILE *file) { return fread(to, size, n, file); }
