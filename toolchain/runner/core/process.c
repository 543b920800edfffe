#include "process.h"

#include "support.h"

#ifdef __APPLE__
#include <libproc.h>
#include <sys/resource.h>

/* macOS neither binds threads nor lists them by number, so a thread is known by its position. */
void bind_to_cores(const Settings *settings) { (void)settings; }

bool is_bound(const Settings *settings) { return settings != NULL; }

void list_threads(Threads *threads) {
    struct proc_taskinfo info = {0};
    proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &info, sizeof info);
    for (threads->count = 0; (int)threads->count < info.pti_threadnum && threads->count < MAX_TASKS; threads->count++)
        threads->ids[threads->count] = (int)threads->count;
}

void find_workers(const Threads *before, Workers *workers) {
    (void)before;
    *workers = (Workers){0};
}

double peak_rss_mb(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (double)usage.ru_maxrss / (1 << 20) : -1;
}

double swap_mb(void) { return -1; }

double major_faults(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (double)usage.ru_majflt : -1;
}
#endif

/* The thread's position in the list, or its length. */
static size_t position(const Threads *threads, int id) {
    size_t i = 0;
    while (i < threads->count && threads->ids[i] != id) i++;
    return i;
}

int threads_started_since(const Threads *before) {
    static Threads now;
    list_threads(&now);
    int started = 0;
    for (size_t i = 0; i < now.count; i++) started += position(before, now.ids[i]) == before->count;
    return started;
}

#ifndef __APPLE__
/* A pool's threads work about as much as the main one. Drivers' and loggers' threads work far less. */
enum { WORKER_SHARE_DIVISOR = 10, WORD_BITS = 8 * sizeof(unsigned long), WAKING_NS = 1000000000 };

typedef struct {
    unsigned long words[MAX_CORES / WORD_BITS];
} Mask;

static Mask mask_of(const Settings *settings) {
    Mask mask = {0};
    for (size_t i = 0; i < settings->core_count; i++)
        mask.words[settings->cores[i] / WORD_BITS] |= 1UL << settings->cores[i] % WORD_BITS;
    return mask;
}

bool is_bound(const Settings *settings) {
    Mask wanted = mask_of(settings), got = {0};
    return sched_getaffinity(0, sizeof got, (cpu_set_t *)&got) != 0 || memcmp(&wanted, &got, sizeof got) == 0;
}

void bind_to_cores(const Settings *settings) {
    static Threads threads;
    Mask mask = mask_of(settings);
    /* A parked core is refused, or left out without a word, until a load wakes it. This loop is that load. */
    for (int64_t end_ns = now_ns() + WAKING_NS; !is_bound(settings);) {
        if (now_ns() > end_ns) fail("cores_refused", "The device refused the power mode's cores, even under load.");
        list_threads(&threads);
        for (size_t i = 0; i < threads.count; i++) sched_setaffinity(threads.ids[i], sizeof mask, (cpu_set_t *)&mask);
        if (sched_setaffinity(0, sizeof mask, (cpu_set_t *)&mask) != 0 && errno != EINVAL) return; /* a sandbox */
    }
}

static int64_t cpu_time_ns(int thread) {
    /* The kernel's number for the clock of one thread, which pthread_getcpuclockid gives for a pthread_t alone. */
    clockid_t clock = (clockid_t)(~(unsigned)thread << 3 | 6);
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? (int64_t)time.tv_sec * 1000000000 + time.tv_nsec : 0;
}

void list_threads(Threads *threads) {
    threads->count = 0;
    DIR *folder = opendir("/proc/self/task");
    if (!folder) return;
    for (struct dirent *entry; threads->count < MAX_TASKS && (entry = readdir(folder));) {
        int id = (int)strtol(entry->d_name, NULL, 10);
        if (id <= 0) continue;
        threads->ids[threads->count] = id;
        threads->cpu_ns[threads->count++] = cpu_time_ns(id);
    }
    closedir(folder);
}

static int64_t spent_ns(const Threads *before, int id) {
    size_t i = position(before, id);
    return cpu_time_ns(id) - (i < before->count ? before->cpu_ns[i] : 0);
}

static void add_cores_of(int thread, Mask *all) {
    Mask mask = {0};
    if (sched_getaffinity(thread, sizeof mask, (cpu_set_t *)&mask) != 0) return;
    for (size_t i = 0; i < COUNT(mask.words); i++) all->words[i] |= mask.words[i];
}

void find_workers(const Threads *before, Workers *workers) {
    static Threads now;
    int main_id = getpid();
    int64_t enough_ns = spent_ns(before, main_id) / WORKER_SHARE_DIVISOR;
    list_threads(&now);
    *workers = (Workers){.threads = 1};
    Mask all = {0};
    add_cores_of(0, &all);
    for (size_t i = 0; i < now.count; i++) {
        if (now.ids[i] == main_id || spent_ns(before, now.ids[i]) <= enough_ns) continue;
        workers->threads++;
        add_cores_of(now.ids[i], &all);
    }
    for (int core = 0; core < MAX_CORES; core++)
        if (all.words[core / WORD_BITS] >> core % WORD_BITS & 1) workers->cores[workers->core_count++] = core;
}

static double status_mb(const char *key) {
    FILE *status = fopen("/proc/self/status", "r");
    if (!status) return -1;
    char line[256];
    double size = -1;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0) size = (double)strtol(line + strlen(key), NULL, 10) / 1024;
    fclose(status);
    return size;
}

/* Not getrusage, whose figure can be that of the process which started this one. */
double peak_rss_mb(void) { return status_mb("VmHWM:"); }

double swap_mb(void) { return status_mb("VmSwap:"); }

double major_faults(void) {
    FILE *stat = fopen("/proc/self/stat", "r");
    char line[512], *name_end = stat && fgets(line, sizeof line, stat) ? strrchr(line, ')') : NULL;
    long count = -1;
    if (name_end) sscanf(name_end, ") %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld", &count);
    if (stat) fclose(stat);
    return (double)count;
}
#endif
