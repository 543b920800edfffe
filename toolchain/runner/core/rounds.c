#include "rounds.h"

#include "lines.h"

/* Times are printed when this many have gathered, so an ordinary launch prints nothing until its last round. */
enum { BATCH_ROUNDS = 1 << 14 };
enum { MOST_ADDED_WARMUP = 100000 }; /* each is recorded; half a second of a model that takes 5 us */

static struct {
    int64_t latency_ns[BATCH_ROUNDS];
    int64_t start_ns[BATCH_ROUNDS];
    size_t count;
    size_t warmup_count; /* the first so many are warm-up rounds */
} batch;

typedef struct {
    Workload *workload;
    const Settings *settings;
    int64_t origin_ns;
    int64_t clock_ns;
} Loop;

static void print_batch(const Settings *settings) {
    size_t skip = batch.warmup_count;
    if (skip) {
        line_begin("warmup");
        line_integers("ns", batch.latency_ns, skip);
        line_end();
    }
    if (batch.count > skip) {
        line_begin("rounds");
        line_integers("ns", batch.latency_ns + skip, batch.count - skip);
        if (settings->duration_s > 0 || settings->rate_hz > 0)
            line_integers("start_ns", batch.start_ns + skip, batch.count - skip);
        line_end();
    }
    batch.count = batch.warmup_count = 0;
}

/* Returns the time at which the round ended. */
static inline int64_t one_round(Loop *loop, bool measured) {
    Workload *workload = loop->workload;
    batch.start_ns[batch.count] = loop->clock_ns - loop->origin_ns;
    batch.latency_ns[batch.count++] = workload->round(workload, &loop->clock_ns);
    batch.warmup_count += !measured;
    int64_t end_ns = loop->clock_ns;
    if (loop->settings->profile || batch.count == BATCH_ROUNDS) {
        for (size_t i = 0; loop->settings->profile && engine.profile_round && i < workload->model_count; i++)
            engine.profile_round(workload->models[i], measured);
        if (batch.count == BATCH_ROUNDS) print_batch(loop->settings);
        loop->clock_ns = now_ns();
    }
    return end_ns;
}

static void sleep_until(Loop *loop, int64_t time_ns) {
    while (loop->clock_ns < time_ns) {
        int64_t left_ns = time_ns - loop->clock_ns;
        nanosleep(&(struct timespec){.tv_sec = (long)(left_ns / 1000000000), .tv_nsec = (long)(left_ns % 1000000000)},
                  NULL);
        loop->clock_ns = now_ns();
    }
}

static Tally run_back_to_back(Loop *loop) {
    Tally tally = {0};
    bool timed = loop->settings->duration_s > 0;
    int64_t end_ns = loop->clock_ns + (int64_t)(loop->settings->duration_s * 1e9);
    do {
        one_round(loop, true);
        tally.repeats++;
    } while (tally.repeats < (timed ? MAX_ROUNDS : loop->settings->repeats) && (!timed || loop->clock_ns < end_ns));
    return tally;
}

/* Frames arrive as a camera's do. Each is due when the next arrives; after a late one, the newest is taken. */
static Tally run_paced(Loop *loop) {
    const Settings *settings = loop->settings;
    double period_ns = 1e9 / settings->rate_hz;
    bool timed = settings->duration_s > 0;
    int64_t frames = timed ? (int64_t)(settings->duration_s * settings->rate_hz + 0.5) : INT64_MAX;
    int64_t begin_ns = loop->clock_ns, frame = 0, met = 0, repeats = 0;
    if (frames < 1) frames = 1;
    for (;;) {
        sleep_until(loop, begin_ns + (int64_t)((double)frame * period_ns));
        met += one_round(loop, true) <= begin_ns + (int64_t)((double)(frame + 1) * period_ns);
        repeats++;
        int64_t newest = (int64_t)((double)(loop->clock_ns - begin_ns) / period_ns);
        frame = newest > frame ? newest : frame + 1;
        if (frame >= frames || repeats == (timed ? MAX_ROUNDS : settings->repeats)) break;
    }
    int64_t deadlines = frame < frames ? frame : frames;
    return (Tally){.repeats = repeats, .deadlines = deadlines, .missed = deadlines - met};
}

int64_t run_warmup(Workload *workload, const Settings *settings, int64_t origin_ns) {
    memset(&batch, 0, sizeof batch); /* so that no page of it is first touched between rounds */
    Loop loop = {.workload = workload, .settings = settings, .origin_ns = origin_ns, .clock_ns = now_ns()};
    int64_t count = 0, end_ns = loop.clock_ns + (int64_t)(settings->warmup_s * 1e9);
    /* Whole cycles, so that every shape is seen, and the first measured round follows the shape that it always will. */
    int64_t sets = (int64_t)settings->set_count, least = sets > 1 && !settings->warmup ? sets : settings->warmup;
    for (; count < least || (loop.clock_ns < end_ns && count < MOST_ADDED_WARMUP) || count % sets; count++)
        one_round(&loop, false);
    if (workload->restart) workload->restart(workload);
    /* Or a full batch could be printed among the measured rounds. */
    if (batch.count > BATCH_ROUNDS / 2) print_batch(settings);
    return count;
}

Tally run_rounds(Workload *workload, const Settings *settings, int64_t origin_ns) {
    Loop loop = {.workload = workload, .settings = settings, .origin_ns = origin_ns, .clock_ns = now_ns()};
    for (size_t i = 0; i < workload->stage_count; i++) workload->stages[i].total_ns = 0;
    Tally tally = settings->rate_hz > 0 ? run_paced(&loop) : run_back_to_back(&loop);
    print_batch(settings);
    if (settings->duration_s > 0 && tally.repeats == MAX_ROUNDS) {
        line_begin("warning");
        line_text("code", "duration_cut");
        line_text("message", "The launch reached the runner's limit of rounds before --duration was over. Add --rate.");
        line_end();
    }
    return tally;
}
