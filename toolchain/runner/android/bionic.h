/* What the runner uses of libc, libm and libdl on 64-bit Android, for builds without the NDK.
 * Declare functions only, never variables such as stderr, and only those that Android 6 has.
 * The build makes its stub libraries from this file: each function belongs to the library named above it. */
#pragma once

typedef long ssize_t;
typedef int pid_t;
typedef int clockid_t;
typedef struct FILE FILE;
typedef struct DIR DIR;

struct timespec {
    long tv_sec;
    long tv_nsec;
};

struct dirent {
    uint64_t d_ino;
    int64_t d_off;
    unsigned short d_reclen;
    unsigned char d_type;
    char d_name[256];
};

typedef struct cpu_set_t cpu_set_t;

enum { CLOCK_MONOTONIC = 1, RTLD_NOW = 2, RTLD_LOCAL = 0, SEEK_SET = 0, SEEK_END = 2, EINTR = 4, EINVAL = 22, ENOSPC = 28 };

/* libc.so */
_Noreturn void __libc_init(void *stack, void (*unused)(void), int (*main)(int, char **), const void *constructors);
int *__errno(void);
#define errno (*__errno())

void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *memory, size_t size);
int posix_memalign(void **memory, size_t alignment, size_t size);
void free(void *memory);
_Noreturn void exit(int status);
_Noreturn void _exit(int status);
char *getenv(const char *name);
int setenv(const char *name, const char *value, int overwrite);
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
int abs(int number);
long strtol(const char *text, char **end, int base);
long long strtoll(const char *text, char **end, int base);
double strtod(const char *text, char **end);
float strtof(const char *text, char **end);

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
void *memchr(const void *memory, int byte, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strlen(const char *text);
int strcmp(const char *left, const char *right);
int strncmp(const char *left, const char *right, size_t size);
char *strchr(const char *text, int character);
char *strrchr(const char *text, int character);
char *strstr(const char *text, const char *part);
size_t strspn(const char *text, const char *set);
size_t strcspn(const char *text, const char *set);
char *strtok_r(char *text, const char *separators, char **rest);
char *strerror(int number);
int snprintf(char *to, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
int vsnprintf(char *to, size_t size, const char *format, va_list arguments);
int sscanf(const char *text, const char *format, ...) __attribute__((format(scanf, 2, 3)));

FILE *fopen(const char *path, const char *mode);
size_t fread(void *to, size_t size, size_t count, FILE *file);
size_t fwrite(const void *from, size_t size, size_t count, FILE *file);
char *fgets(char *to, int size, FILE *file);
int fgetc(FILE *file);
int ungetc(int byte, FILE *file);
int fseek(FILE *file, long offset, int whence);
long ftell(FILE *file);
int fclose(FILE *file);
int remove(const char *path);
int rename(const char *from, const char *to);
ssize_t write(int descriptor, const void *from, size_t size);
ssize_t read(int descriptor, void *to, size_t size);
int pipe(int descriptors[2]);
int dup(int descriptor);
int dup2(int from, int to);
DIR *opendir(const char *path);
struct dirent *readdir(DIR *folder);
int closedir(DIR *folder);

pid_t getpid(void);
int clock_gettime(clockid_t clock, struct timespec *time);
int nanosleep(const struct timespec *time, struct timespec *left);
int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t *mask);
int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *mask);

/* libdl.so */
void *dlopen(const char *path, int flags);
void *dlsym(void *library, const char *name);
char *dlerror(void);

/* libm.so */
#ifndef INFINITY /* a newer float.h has both */
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#define isnan(x) __builtin_isnan(x)
#define isfinite(x) __builtin_isfinite(x)
float expf(float x);
float logf(float x);
float sqrtf(float x);
float fabsf(float x);
float floorf(float x);
float ceilf(float x);
float roundf(float x);
float fminf(float x, float y);
float fmaxf(float x, float y);
double exp(double x);
double floor(double x);
double ceil(double x);
