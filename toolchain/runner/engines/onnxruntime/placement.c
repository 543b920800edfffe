/* Where each node of a model went. A session lists a provider as in use even if it took none.
 *
 * From 1.24 the runtime keeps a record. It has none for a .ort, and it may miss the nodes of a provider that claims
 * them one by one. Then a second session, made after the rounds, is asked to log its nodes. */
#include "core/lines.h"
#include "core/support.h"
#include "providers.h"

struct Placement {
    void *env, *session, *plain_options;
    char *path, profile[32];
    Context context;
    size_t taken, left; /* nodes on the provider, and on the CPU */
    bool counts_parts;  /* `taken` counts each compiled part as one */
    int64_t preparing_ns;
    char complaint[512]; /* the first error that was logged as it loaded */
};

static Placement *loading, *listening;

static bool starts(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

__attribute__((format(printf, 2, 3))) static void warn(const char *code, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    line_begin("warning");
    line_text("code", code);
    line_text("message", message);
    line_end();
}

static void print_node(const char *name, const char *type, bool is_taken) {
    if (is_taken && !provider_settings->profile) return;
    line_begin("node");
    line_text("name", name);
    line_text("op_type", type);
    line_text("backend", is_taken ? provider_backend->name : "cpu");
    line_end();
}

/* A heading is " Node(s) placed on [PROVIDER]. Number of nodes: N", and each line below it "  TYPE (NAME)". */
static void hear(Placement *placement, const char *text) {
    static size_t awaited;
    static bool is_taken;
    char line[512], *name;
    if (starts(text, " Node(s) placed on [") || starts(text, " All nodes placed on [")) {
        size_t count = (size_t)strtol(strrchr(text, ' '), NULL, 10);
        is_taken = starts(strchr(text, '[') + 1, provider->name);
        *(is_taken ? &placement->taken : &placement->left) += count;
        awaited = starts(text, " All") ? 0 : count;
    } else if (awaited && starts(text, "  ")) {
        awaited--;
        snprintf(line, sizeof line, "%s", text + 2);
        if (!(name = strstr(line, " ("))) return;
        line[strlen(line) - 1] = '\0';
        *name = '\0';
        print_node(name + 2, line, is_taken);
    }
}

/* On Android the runtime would tell logcat alone why a provider took nothing. */
void placement_log(void *data, int level, const char *category, const char *id, const char *place, const char *text) {
    char line[2048];
    (void)data, (void)category, (void)id, (void)place;
    if (listening) return hear(listening, text);
    if (loading && level >= ORT_LOG_ERROR && !*loading->complaint)
        snprintf(loading->complaint, sizeof loading->complaint, "%s", text);
    snprintf(line, sizeof line, "onnxruntime %s: %.2000s\n", level >= ORT_LOG_ERROR ? "error" : "warning", text);
    if (write(2, line, strlen(line)) < 0) return;
}

static void read_record(Placement *placement, bool print) {
    void **parts, **nodes;
    size_t part_count = 0, count;
    const char *owner, *name, *type;
    placement->taken = placement->left = 0;
    if (!ort.Session_GetEpGraphAssignmentInfo || !provider->compiles) return;
    void *status = ort.Session_GetEpGraphAssignmentInfo(placement->session, &parts, &part_count);
    if (status) return ort.ReleaseStatus(status); /* a minimal build */
    for (size_t i = 0; i < part_count; i++) {
        check(ort.EpAssignedSubgraph_GetEpName(parts[i], &owner), "crash");
        check(ort.EpAssignedSubgraph_GetNodes(parts[i], &nodes, &count), "crash");
        bool is_taken = strcmp(owner, provider->name) == 0;
        *(is_taken ? &placement->taken : &placement->left) += count;
        for (size_t j = 0; j < count; j++) {
            check(ort.EpAssignedNode_GetName(nodes[j], &name), "crash");
            check(ort.EpAssignedNode_GetOperatorType(nodes[j], &type), "crash");
            placement->counts_parts |= strcmp(type, "EPContext") == 0;
            if (print) print_node(name, type, is_taken);
        }
    }
}

static void read_log(Placement *placement) {
    void *session, *options = placement->plain_options;
    check(ort.DisableProfiling(options), "crash");
    check(ort.SetSessionLogSeverityLevel(options, ORT_LOG_VERBOSE), "crash");
    provider->add(options, NULL);
    listening = placement;
    void *status = ort.CreateSession(placement->env, placement->path, options, &session);
    if (status) ort.ReleaseStatus(status), placement->taken = placement->left = 0;
    else ort.ReleaseSession(session);
    listening = NULL;
    placement->counts_parts = provider->compiles;
}

static void *create_session(Placement *placement, void *options) {
    check(ort.AddSessionConfigEntry(options, "session.record_ep_graph_assignment_info", "1"), "crash");
    provider->add(options, *placement->profile ? placement->profile : NULL);
    loading = placement;
    void *status = ort.CreateSession(placement->env, placement->path, options, &placement->session);
    loading = NULL;
    return status;
}

/* The runtime fails to save some models that it can run, such as one with an If. Only the longer attempt is timed. */
static void *create_unsaved(Placement *placement, int64_t first_ns) {
    void *options;
    int64_t began_ns = now_ns();
    context_forget(&placement->context);
    *placement->complaint = '\0';
    check(ort.CloneSessionOptions(placement->plain_options, &options), "crash");
    void *status = create_session(placement, options);
    ort.ReleaseSessionOptions(options);
    if (!status) context_refuse(&placement->context);
    int64_t second_ns = now_ns() - began_ns;
    placement->preparing_ns += first_ns < second_ns ? first_ns : second_ns;
    return status;
}

Placement *placement_open(void *env, const char *path, const Tensor *inputs, size_t count, void *options,
                          void **session) {
    static int opened;
    int64_t began_ns = now_ns();
    Placement *placement = allocate(sizeof *placement);
    Context *context = &placement->context;
    /* A profile needs the nodes' names, which only compiling gives. */
    if (provider_settings->profile) snprintf(placement->profile, sizeof placement->profile, "npu-%d.csv", opened++);
    else if (provider->keeps_context) context_find(context, path, inputs, count);
    placement->env = env;
    placement->path = copy_text(context->is_warm ? context->model : path);
    check(ort.CloneSessionOptions(options, &placement->plain_options), "crash");
    placement->preparing_ns = now_ns() - began_ns;

    bool saves = context_ask(context, options);
    void *status = create_session(placement, options);
    if (status && saves) {
        ort.ReleaseStatus(status);
        status = create_unsaved(placement, now_ns() - began_ns - placement->preparing_ns);
    }
    if (status) {
        int code = ort.GetErrorCode(status);
        context_forget(context);
        if (context->is_warm) fail("delegate_failed", "The compiled model no longer loads. %s", placement->complaint);
        bool is_bad = code == ORT_NO_SUCH_FILE || code == ORT_INVALID_PROTOBUF || code == ORT_INVALID_GRAPH;
        check(status, is_bad ? "bad_model" : "delegate_failed");
    }
    *session = placement->session;
    read_record(placement, false);
    context_keep(context, placement->taken);
    return placement;
}

void placement_examine(Placement *placement) {
    const char *name = provider_backend->name;
    read_record(placement, true);
    if (!placement->taken && !placement->left) read_log(placement);
    if (placement->taken && placement->context.nodes)
        placement->taken = placement->context.nodes, placement->counts_parts = false;

    if (!placement->taken && !placement->left)
        warn("backend_unproven", "This build of ONNX Runtime does not say where it placed the operators, so they may "
                                 "have run on the CPU and not on %s. A full build does say.", name);
    else if (!placement->taken && *placement->complaint)
        warn("backend_fallback", "%s was asked for, but it all ran on cpu. ONNX Runtime says: %s", name,
             placement->complaint);
    else if (placement->taken && provider_is_on_cpu)
        warn("backend_fallback", "%s was asked for, but an option has it run on cpu.", name);
    else if (placement->taken && provider_doubt)
        warn("backend_unproven", "The operators were placed on %s, but its processor is unproven. %s", name,
             provider_doubt);
    if (placement->taken && placement->context.is_refused)
        warn("not_cached", "ONNX Runtime cannot save this model as %s compiled it, so every load includes compiling. "
                           "The usual cause is an If or a Loop.", name);
    if (provider->is_simulated && (placement->taken || !placement->left))
        warn("simulated", "%s ran in a simulator on this CPU, so the time is no NPU's. It shows which operators "
                          "the NPU takes; for a time, use a phone.", name);
}

void placement_observe(const Placement *placement, Effect *effect) {
    size_t taken = placement->taken, left = placement->left;
    effect->hides_copies = provider->compiles;
    effect->preparing_ns = placement->preparing_ns;
    if (!taken && !left) return;
    effect->backend = !taken || provider_is_on_cpu ? "cpu" : provider_doubt ? NULL : provider_backend->name;
    if (!taken || !left || !placement->counts_parts) effect->cpu_op_share = (double)left / (double)(taken + left);
    if (!taken || !placement->counts_parts) effect->op_count = taken + left;
}

void placement_close(Placement *placement) {
    ort.ReleaseSessionOptions(placement->plain_options);
    free(placement->path);
    free(placement);
}
