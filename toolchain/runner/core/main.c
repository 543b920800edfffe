/* The runner: load a model or a pipeline, time its rounds, and say what took effect. See ../README.md. */
#include "lines.h"
#include "process.h"
#include "rounds.h"
#include "support.h"

static const char *agreed(const char *left, const char *right) {
    return left && right && strcmp(left, right) == 0 ? left : NULL;
}

/* For several models: what they agree on, the largest pool, and the fallback of all their operators together.
 * Where those are not counted, the worst model's fallback stands. */
static Effect joint_effect(const Workload *workload) {
    Effect joint = {.cpu_op_share = -1};
    const char *taker = "cpu"; /* the backend of those that are not wholly on the CPU */
    double ops = 0, cpu_ops = 0;
    bool are_counted = true;
    for (size_t i = 0; i < workload->model_count; i++) {
        Effect effect = {.cpu_op_share = -1};
        if (engine.examine) engine.examine(workload->models[i]);
        engine.observe(workload->models[i], &effect);
        if (i == 0) joint = effect;
        joint.backend = agreed(joint.backend, effect.backend);
        joint.precision = agreed(joint.precision, effect.precision);
        if (effect.threads > joint.threads) joint.threads = effect.threads;
        if (effect.cpu_op_share > joint.cpu_op_share) joint.cpu_op_share = effect.cpu_op_share;
        if (effect.cpu_op_share < 1) taker = effect.backend;
        are_counted &= effect.op_count > 0;
        ops += (double)effect.op_count;
        cpu_ops += (double)effect.op_count * effect.cpu_op_share;
    }
    if (are_counted && workload->model_count > 1) joint.backend = taker, joint.cpu_op_share = cpu_ops / ops;
    return joint;
}

static void print_effect(const Workload *workload, const Workers *workers) {
    Effect effect = joint_effect(workload);
    int threads = effect.count_busy ? workers->threads : effect.threads;
    line_begin("effective");
    line_text("backend", effect.backend);
    line_text("precision", effect.precision);
    line_text("power_mode", effect.power_mode);
    line_number("threads", threads > 0 ? threads : -1);
    line_number("cpu_op_share", effect.cpu_op_share);
    if (workers->core_count) line_integers("cores", workers->cores, workers->core_count);
    line_end();
}

static void print_stages(const Workload *workload, int64_t repeats) {
    for (size_t i = 0; i < workload->stage_count; i++) {
        const Stage *stage = &workload->stages[i];
        line_begin("stage");
        line_text("name", stage->name);
        line_integer("level", stage->level);
        line_number("mean_ms", stage->unknown ? -1 : (double)stage->total_ns / (double)repeats / 1e6);
        if (stage->source) line_text("source", stage->source);
        line_end();
    }
}

static void print_outputs(Workload *workload, const Settings *settings, size_t set) {
    size_t count = 0;
    bool save = settings->save_outputs;
    const Tensor *outputs = workload->outputs(workload, &count);
    for (size_t i = 0; i < count; i++) {
        const Tensor *output = &outputs[i];
        bool flat = output->dtype != DTYPE_COUNT;
        char file[64];
        if (set) snprintf(file, sizeof file, "output-%zu-set%zu.bin", i, set);
        else snprintf(file, sizeof file, "output-%zu.bin", i);
        if (save && flat) write_file(file, output->data, tensor_bytes(output));
        line_begin("output");
        line_text("name", output->name ? output->name : "");
        line_text("dtype", dtype_name(output->dtype));
        line_integers("shape", output->dims, (size_t)output->rank);
        if (flat) line_integer("nan_count", (int64_t)tensor_nan_count(output));
        if (save && flat) line_text("file", file);
        if (settings->set_count > 1) line_integer("input_set", (int64_t)set);
        line_end();
    }
}

static bool has_nan(Workload *workload) {
    size_t count = 0;
    const Tensor *outputs = workload->outputs(workload, &count);
    while (count && !tensor_nan_count(&outputs[count - 1])) count--;
    return count > 0;
}

/* Where rounds differ, the outputs are those of the second cycle after a restart. So they follow a change of shape and
 * a carry, and do not depend on how many rounds were run. But a profiler would count those cycles, and a NaN that a
 * state has gathered must be seen. */
static void print_results(Workload *workload, const Settings *settings, int64_t repeats) {
    size_t sets = settings->set_count;
    if (!workload->restart || settings->profile || (settings->carry_count && has_nan(workload))) {
        print_outputs(workload, settings, repeats ? (size_t)(repeats - 1) % sets : 0);
        return;
    }
    workload->restart(workload);
    for (size_t i = 0; i < 2 * sets; i++) {
        int64_t clock_ns = now_ns();
        workload->round(workload, &clock_ns);
        if (i >= sets) print_outputs(workload, settings, i - sets);
    }
}

static Workload *open_workload(const Settings *settings) {
    if (settings->generates) return generation_open(settings);
    if (!engine.run) fail("usage", "The %s engine only generates: give --generate FILE.", engine.name);
    if (settings->samples) return samples_open(settings);
    return settings->model ? single_open(settings) : pipeline_open(settings);
}

int main(int argc, char **argv) {
    static Settings settings;
    static Threads threads;
    static Workers workers;
    int64_t origin_ns = now_ns();
    lines_take_stdout();
    parse_settings(argc, argv, &settings);
    bool binds = settings.core_count && !(engine.binds_itself && engine.binds_itself(&settings));
    if (binds) bind_to_cores(&settings);

    const char *version = engine.start(&settings);
    line_begin("start");
    line_text("runtime", engine.name);
    line_flag("profiled", settings.profile);
    line_end();

    int64_t opening_ns = now_ns();
    Workload *workload = open_workload(&settings);
    int64_t init_ns = now_ns() - opening_ns - workload->preparing_ns;
    line_begin("init");
    line_integer("ns", init_ns);
    line_text("runtime_version", version);
    line_end();

    list_threads(&threads);
    int64_t warmup = 0;
    Tally tally = {0};
    double faults = -1;
    if (workload->run_untimed) {
        workload->run_untimed(workload);
    } else {
        warmup = run_warmup(workload, &settings, origin_ns);
        if (binds) bind_to_cores(&settings); /* a core may have been parked while the model loaded */
        faults = major_faults();
        tally = run_rounds(workload, &settings, origin_ns);
        if (faults >= 0) faults = major_faults() - faults;
        /* Between paced rounds a phone parks its cores as it would for an app. */
        if (binds && settings.rate_hz <= 0 && !is_bound(&settings))
            fail("cores_refused", "The device took the power mode's cores away during the rounds.");
    }
    find_workers(&threads, &workers);
    double peak_mb = peak_rss_mb(), swapped_mb = swap_mb();

    print_effect(workload, &workers);
    print_stages(workload, tally.repeats);
    if (workload->report) workload->report(workload, tally.repeats);
    print_results(workload, &settings, tally.repeats);
    for (size_t i = 0; settings.profile && engine.profile_end && i < workload->model_count; i++)
        engine.profile_end(workload->models[i]);

    /* The result is whole before the runtime is taken down, which some GPU drivers do not survive. */
    line_begin("end");
    line_integer("warmup", warmup);
    line_integer("repeats", tally.repeats);
    if (settings.set_count > 1) line_integer("input_sets", (int64_t)settings.set_count);
    line_number("peak_rss_mb", peak_mb);
    line_number("major_faults", faults);
    line_number("swap_mb", swapped_mb);
    if (settings.rate_hz > 0) {
        line_integer("deadlines", tally.deadlines);
        line_integer("missed_deadlines", tally.missed);
    }
    line_end();

    workload->close(workload); /* a runtime may write its kernel cache and its profile here */
    if (engine.stop) engine.stop();
    return 0;
}
