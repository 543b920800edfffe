/* A model as a provider compiled it, in the kernel cache. The first launch compiles, and later ones load.
 * STEM.onnx is the graph, STEM_qnn.bin the compiled parts, and STEM.nodes, written last, marks them as whole.
 * The mark holds the count of nodes, or REFUSED. */
#include "core/support.h"
#include "providers.h"

enum { REFUSED = -1 };
static const char *const ENDINGS[] = {".nodes", ".onnx", "_qnn.bin"};

static uint64_t mix(uint64_t key, uint64_t more) { return (key ^ more) * 0x100000001b3; }

static uint64_t mix_text(uint64_t key, const char *text) {
    while (text && *text) key = mix(key, (unsigned char)*text++);
    return mix(key, 0);
}

/* False for a model that cannot be saved again: a .ort, and one that holds compiled parts already. */
static bool mix_model(uint64_t *key, const char *path) {
    static const char COMPILED[] = "\x22\x09" "EPContext"; /* a node's type, with its tag and length */
    static char chunk[1 << 16];
    FILE *file = fopen(path, "rb");
    bool is_plain = file != NULL;
    for (size_t size, at = 0, matched = 0; is_plain && (size = fread(chunk, 1, sizeof chunk, file)); at += size) {
        is_plain = at || memcmp(chunk + 4, "ORTM", 4) != 0;
        for (size_t i = 0; is_plain && i < size; i++) {
            *key = mix(*key, (unsigned char)chunk[i]);
            matched = chunk[i] == COMPILED[matched] ? matched + 1 : chunk[i] == COMPILED[0];
            is_plain = COMPILED[matched] != '\0';
        }
    }
    if (file) fclose(file);
    return is_plain;
}

static FILE *open_mark(const Context *context, const char *mode) {
    char path[CONTEXT_PATH];
    snprintf(path, sizeof path, "%s%s", context->stem, ENDINGS[0]);
    return fopen(path, mode);
}

void context_find(Context *context, const char *path, const Tensor *inputs, size_t count) {
    const Settings *settings = provider_settings;
    static uint64_t opened; /* a pipeline may open one model twice */
    uint64_t key = ++opened;
    char text[32];
    if (!settings->kernel_cache || !mix_model(&key, path)) return;
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < inputs[i].rank; axis++) key = mix(key, (uint64_t)inputs[i].dims[axis]);
    for (size_t i = 0; i < settings->option_count; i++)
        key = mix_text(mix_text(key, settings->options[i].key), settings->options[i].value);
    snprintf(context->stem, sizeof context->stem, "%s/%016llx", settings->kernel_cache, (unsigned long long)key);
    snprintf(context->model, sizeof context->model, "%s%s", context->stem, ENDINGS[1]);
    FILE *mark = open_mark(context, "r");
    bool is_marked = mark && fgets(text, sizeof text, mark);
    if (mark) fclose(mark);
    if (!is_marked) return context_forget(context); /* the runtime will not write over what a killed launch left */
    long nodes = strtol(text, NULL, 10);
    context->is_refused = nodes == REFUSED;
    context->is_warm = !context->is_refused;
    if (context->is_warm) context->nodes = (size_t)nodes;
}

bool context_ask(const Context *context, void *options) {
    if (!*context->stem || context->is_warm || context->is_refused) return false;
    check(ort.AddSessionConfigEntry(options, "ep.context_enable", "1"), "crash");
    check(ort.AddSessionConfigEntry(options, "ep.context_embed_mode", "0"), "crash");
    check(ort.AddSessionConfigEntry(options, "ep.context_file_path", context->model), "crash");
    return true;
}

static void write_mark(const Context *context, long nodes) {
    char text[32];
    size_t length = (size_t)snprintf(text, sizeof text, "%ld\n", nodes);
    FILE *mark = open_mark(context, "w");
    if (!mark || fwrite(text, 1, length, mark) != length || fclose(mark) != 0)
        fail("no_space", "Cannot write to the kernel cache: %s.", strerror(errno));
}

void context_keep(const Context *context, size_t nodes) {
    FILE *model = *context->stem && !context->is_warm ? fopen(context->model, "rb") : NULL;
    if (!model) return; /* nothing is written if nothing was compiled */
    fclose(model);
    write_mark(context, (long)nodes);
}

void context_refuse(Context *context) {
    context->is_refused = true;
    write_mark(context, REFUSED);
}

void context_forget(const Context *context) {
    char path[CONTEXT_PATH];
    for (size_t i = 0; *context->stem && i < COUNT(ENDINGS); i++) {
        snprintf(path, sizeof path, "%s%s", context->stem, ENDINGS[i]);
        remove(path);
    }
}
