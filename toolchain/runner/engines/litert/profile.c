/* LiteRT's profiler: its events are summed after each measured round, and set against the model's graph. */
#include "api.h"
#include "core/lines.h"
#include "core/support.h"

enum { GRAPH_NODE = 2, DELEGATE_INNER = 4, DELEGATE_NODE = 8 }; /* the kinds of event that are operators */
enum { MAX_SHAPES = 16, UNWRITTEN = 0xee };

typedef struct {
    char *tag;
    int kind;
    uint64_t node, subgraph;
    int64_t calls, total_us;
    void *op; /* the graph's operator, where it is known */
} Layer;

struct Profile {
    void *profiler, *graph;
    bool resized;
    const char *accelerator;
    Layer *layers;
    size_t count, next;
    int64_t rounds;
};

/* XNNPACK numbers its operators anew, and keeps their order. Where it ran as many of a family as the graph holds,
 * the nth of one is the nth of the other. The numbers are the schema's builtin operators; -1 ends them. */
static const struct {
    const char *tags[3];
    int codes[4];
} FAMILIES[] = {
    {{"Convolution ", "Fully Connected "}, {3, 4, 9, -1}},
    {{"Deconvolution "}, {67, -1}},
    {{"Add "}, {0, -1}},
    {{"Average Pooling "}, {1, -1}},
    {{"Sigmoid "}, {14, -1}},
    {{"Max Pooling "}, {17, -1}},
    {{"Multiply "}, {18, -1}},
    {{"Clamp "}, {19, 21, -1}},
    {{"Static Reshape "}, {22, -1}},
    {{"Resize Bilinear "}, {23, -1}},
    {{"Softmax "}, {25, -1}},
    {{"Constant Pad "}, {34, -1}},
    {{"Mean "}, {40, -1}},
    {{"Subtract "}, {41, -1}},
    {{"PReLU "}, {54, -1}},
    {{"HardSwish "}, {117, -1}},
};

Profile *profile_open(void *compiled, void *graph, bool resized, const char *accelerator) {
    Profile *profile = allocate(sizeof *profile);
    *profile = (Profile){.graph = graph, .resized = resized, .accelerator = accelerator};
    CALL("no_result", CompiledModelGetProfiler, compiled, &profile->profiler);
    CALL("no_result", StartProfiler, profile->profiler);
    return profile;
}

static Layer *layer_of(Profile *profile, const Event *event) {
    /* Rounds repeat themselves, so the search starts after the last find. */
    for (size_t i = 0; i < profile->count; i++) {
        Layer *layer = &profile->layers[profile->next++ % profile->count];
        if (layer->node == event->node && layer->subgraph == event->subgraph && layer->kind == event->kind &&
            strcmp(layer->tag, event->tag) == 0)
            return layer;
    }
    profile->layers = realloc(profile->layers, (profile->count + 1) * sizeof(Layer));
    if (!profile->layers) fail("out_of_memory", "Cannot keep the profile.");
    profile->layers[profile->count] =
        (Layer){copy_text(event->tag), event->kind, event->node, event->subgraph, 0, 0, NULL};
    return &profile->layers[profile->count++];
}

static void add_events(Profile *profile) {
    int count;
    CALL("no_result", GetNumProfilerEvents, profile->profiler, &count);
    if (count <= 0) return;
    /* With room to spare, so that a release with a larger event is noticed before it is read. */
    size_t bytes = (size_t)count * sizeof(Event);
    unsigned char *memory = memset(allocate(4 * bytes), UNWRITTEN, 4 * bytes);
    Event *events = (Event *)memory;
    CALL("no_result", GetProfilerEvents, profile->profiler, count, events);
    if (memory[bytes] != UNWRITTEN || memory[bytes - sizeof(Event) + offsetof(Event, source)] == UNWRITTEN)
        fail("no_result", "This release of LiteRT lays its profile out in a way that the runner does not know.");
    for (const Event *event = events; event < events + count; event++) {
        if (event->kind != GRAPH_NODE && event->kind != DELEGATE_INNER && event->kind != DELEGATE_NODE) continue;
        Layer *layer = layer_of(profile, event);
        layer->calls++;
        layer->total_us += (int64_t)event->elapsed_us;
    }
    free(memory);
}

void profile_round(Profile *profile, bool measured) {
    if (measured) add_events(profile);
    profile->rounds += measured;
    CALL("no_result", ResetProfiler, profile->profiler);
    CALL("no_result", StartProfiler, profile->profiler); /* a reset stops it too */
}

static bool has_tag(size_t family, const Layer *layer) {
    for (const char *const *tag = FAMILIES[family].tags; *tag; tag++)
        if (layer->kind != GRAPH_NODE && strncmp(layer->tag, *tag, strlen(*tag)) == 0) return true;
    return false;
}

/* The graph's next operator of this family, from `*index` on, or NULL. */
static void *next_of_family(Profile *profile, size_t family, size_t *index, size_t op_count) {
    while (*index < op_count) {
        void *op;
        int code;
        CALL("no_result", GetSubgraphOp, profile->graph, (*index)++, &op);
        CALL("no_result", GetOpCode, op, &code);
        for (const int *member = FAMILIES[family].codes; *member >= 0; member++)
            if (*member == code) return op;
    }
    return NULL;
}

static void match_graph(Profile *profile) {
    size_t op_count;
    Layer *end = profile->layers + profile->count;
    CALL("no_result", GetNumSubgraphOps, profile->graph, &op_count);
    for (Layer *layer = profile->layers; layer < end; layer++)
        if (layer->kind == GRAPH_NODE && layer->subgraph == 0 && layer->node < op_count)
            CALL("no_result", GetSubgraphOp, profile->graph, (size_t)layer->node, &layer->op);
    for (size_t family = 0; family < COUNT(FAMILIES) && !profile->accelerator; family++) {
        size_t index = 0;
        bool paired = true;
        for (Layer *layer = profile->layers; layer < end; layer++)
            if (has_tag(family, layer)) paired &= !!(layer->op = next_of_family(profile, family, &index, op_count));
        if (paired && !next_of_family(profile, family, &index, op_count)) continue;
        for (Layer *layer = profile->layers; layer < end; layer++)
            if (has_tag(family, layer)) layer->op = NULL;
    }
}

static void print_shapes(void *op) {
    Tensor shapes[MAX_SHAPES];
    size_t count;
    CALL("no_result", GetNumOpInputs, op, &count);
    for (size_t i = 0; i < count; i++) {
        void *tensor;
        TensorType type;
        if (i == MAX_SHAPES || litert.GetOpInput(op, i, &tensor) || litert.GetRankedTensorType(tensor, &type)) return;
        if ((shapes[i].rank = type.layout.rank) > MAX_RANK) return;
        for (int axis = 0; axis < shapes[i].rank; axis++)
            if ((shapes[i].dims[axis] = type.layout.dims[axis]) < 0) return;
    }
    line_shapes("input_shapes", shapes, count);
}

static bool is_delegate(const Layer *layer) {
    return layer->kind == GRAPH_NODE && (strstr(layer->tag, "Delegate") || strncmp(layer->tag, "LITERT_", 7) == 0);
}

/* XNNPACK's tags are like "Add (ND)". The GPU's may have brackets too, and are in lower case. */
static bool is_xnnpack(const Layer *layer) {
    return (*layer->tag >= 'A' && *layer->tag <= 'Z' && strstr(layer->tag, " (")) || strstr(layer->tag, "XNNPack");
}

/* Its time holds that of another graph, whose operators are listed too. */
static bool runs_a_body(const Layer *layer) {
    static const char *const TAGS[] = {"WHILE", "IF", "CALL_ONCE", "STABLEHLO_WHILE", "STABLEHLO_CASE",
                                       "STABLEHLO_COMPOSITE"};
    for (size_t i = 0; i < COUNT(TAGS); i++)
        if (layer->kind == GRAPH_NODE && strcmp(layer->tag, TAGS[i]) == 0) return true;
    return false;
}

static void print_layer(const Profile *profile, const Layer *layer) {
    char numbered[300], type[256];
    const char *name = NULL;
    void *output;
    if (layer->op && litert.GetOpOutput(layer->op, 0, &output) == 0) litert.GetTensorName(output, &name);
    /* A tag starts with the type: XNNPACK's "Convolution (NHWC, F32) DWConv", or the GPU's "add(generic) -> relu". */
    int length = (int)strcspn(layer->tag, is_xnnpack(layer) ? "(" : "( ");
    snprintf(type, sizeof type, "%.*s", length - (length && layer->tag[length - 1] == ' '), layer->tag);
    snprintf(numbered, sizeof numbered, "%s:%llu", type, (unsigned long long)layer->node);
    bool builtin = layer->kind == GRAPH_NODE && !is_delegate(layer);
    line_begin("op");
    line_text("name", name && *name ? name : numbered);
    line_text("op_type", strstr(layer->tag, ") DWConv") ? "Depthwise Convolution" : type);
    line_text("kernel", builtin ? "builtin" : layer->tag);
    line_text("backend", profile->accelerator && !builtin && !is_xnnpack(layer) ? profile->accelerator : "cpu");
    line_number("calls", (double)layer->calls / (double)profile->rounds);
    line_number("mean_ms", runs_a_body(layer) ? -1 : (double)layer->total_us / (double)profile->rounds / 1e3);
    if (layer->op && !profile->resized) print_shapes(layer->op); /* the graph keeps the shapes that it was saved with */
    line_end();
}

void profile_print(Profile *profile) {
    if (!profile->count) return;
    match_graph(profile);
    for (size_t i = 0; i < profile->count; i++) {
        const Layer *layer = &profile->layers[i];
        /* A delegate that lists its own operators would be counted twice. */
        const Layer *next = i + 1 < profile->count ? layer + 1 : NULL;
        bool lists = next && next->kind != GRAPH_NODE && is_xnnpack(layer) == is_xnnpack(next);
        if (!is_delegate(layer) || !lists) print_layer(profile, layer);
    }
}

void profile_close(Profile *profile) {
    for (size_t i = 0; i < profile->count; i++) free(profile->layers[i].tag);
    free(profile->layers);
    free(profile);
}
