/* The backends. Each is a line of BACKENDS and of PROVIDERS, and a function that adds it to a session. */
#include "providers.h"

#include "core/support.h"

enum { CPU, XNNPACK, NNAPI, QNN, PROVIDER_COUNT };
enum { NNAPI_FP16 = 1, NNAPI_NO_CPU = 4, NNAPI_CPU_ONLY = 8, NNAPI_CPU_DEVICE = 2 };
static const char QNN_8_GEN_3[] = "57";

#ifdef __x86_64__
#define ON_X86 true
#else
#define ON_X86 false
#endif

typedef struct {
    const char *keys[MAX_OPTIONS + 4], *values[MAX_OPTIONS + 4];
    size_t count;
} Pairs;

const Backend *provider_backend;
const Provider *provider;
const Settings *provider_settings;
const char *provider_doubt;
bool provider_is_on_cpu;
static void *library, *env, *plugin_device;

/* The value of the option provider.KEY, or NULL. QNN reads its own from the session's options too. */
static const char *given(const char *key) {
    for (size_t i = 0; i < provider_settings->option_count; i++) {
        const Option *option = &provider_settings->options[i];
        const char *own = option_under(option, "provider.");
        if (!own && provider_backend->number == QNN) own = option_under(option, "ep.qnnexecutionprovider.");
        if (own && strcmp(own, key) == 0) return option->value;
    }
    return NULL;
}

static void put(Pairs *pairs, const char *key, const char *value) {
    pairs->keys[pairs->count] = key;
    pairs->values[pairs->count++] = value;
}

/* The runtime would look for a bare name beside itself alone. */
static bool find_library(const char *name, char *path, size_t size) {
    for (const char *at = getenv("LD_LIBRARY_PATH"); at && *at; at += *at == ':') {
        size_t length = strcspn(at, ":");
        snprintf(path, size, "%.*s/%s", (int)length, at, name);
        FILE *file = length ? fopen(path, "rb") : NULL;
        if (file) return fclose(file) == 0;
        at += length;
    }
    snprintf(path, size, "%s", name);
    return false;
}

static void load_plugin(const char *name) {
    char path[CONTEXT_PATH];
    void **devices;
    size_t count;
    if (!ort.RegisterExecutionProviderLibrary)
        fail("delegate_failed", "This ONNX Runtime has no %s, and plug-ins need 1.24.", provider->name);
    if (!find_library(name, path, sizeof path)) fail("missing_library", "No folder of LD_LIBRARY_PATH has %s.", name);
    check(ort.RegisterExecutionProviderLibrary(env, provider->name, path), "missing_library");
    check(ort.GetEpDevices(env, &devices, &count), "crash");
    for (size_t i = 0; i < count; i++) {
        bool is_npu = ort.HardwareDevice_Type(ort.EpDevice_Device(devices[i])) == ORT_DEVICE_NPU;
        if (strcmp(ort.EpDevice_EpName(devices[i]), provider->name) == 0 && (is_npu || !plugin_device))
            plugin_device = devices[i];
    }
    if (!plugin_device) fail("delegate_failed", "The %s plug-in finds no NPU on this device.", provider_backend->title);
}

static bool is_built_in(void) {
    char **names;
    int count, found = 0;
    check(ort.GetAvailableProviders(&names, &count), "crash");
    for (int i = 0; i < count; i++) found += strcmp(names[i], provider->name) == 0;
    check(ort.ReleaseAvailableProviders(names, count), "crash");
    return found;
}

/* By its short name where the runtime has it within, or else from its plug-in, if it has one. */
static void append(void *options, const char *name, const char *plugin, Pairs *pairs) {
    if (plugin && !plugin_device && !is_built_in()) load_plugin(plugin);
    const char **keys = pairs->keys, **values = pairs->values;
    if (plugin_device)
        check(ort.SessionOptionsAppendExecutionProvider_V2(options, env, &plugin_device, 1, keys, values, pairs->count),
              "delegate_failed");
    else check(ort.SessionOptionsAppendExecutionProvider(options, name, keys, values, pairs->count), "delegate_failed");
}

static void add_xnnpack(void *options, const char *profile) {
    char threads[16];
    (void)profile;
    snprintf(threads, sizeof threads, "%d", provider_settings->threads);
    append(options, "XNNPACK", NULL, &(Pairs){{"intra_op_num_threads"}, {threads}, 1});
}

/* Negative where Android is older than 10, and cannot tell. */
static int nnapi_accelerators(void) {
    void *nnapi = dlopen("libneuralnetworks.so", RTLD_NOW | RTLD_LOCAL), *device;
    if (!nnapi) return -1;
    int (*get_count)(uint32_t *) = dlsym(nnapi, "ANeuralNetworks_getDeviceCount");
    int (*get_device)(uint32_t, void **) = dlsym(nnapi, "ANeuralNetworks_getDevice");
    int (*get_type)(void *, int32_t *) = dlsym(nnapi, "ANeuralNetworksDevice_getType");
    uint32_t count;
    int32_t type, found = 0;
    if (!get_count || !get_device || !get_type || get_count(&count)) return -1;
    for (uint32_t i = 0; i < count; i++)
        found += !get_device(i, &device) && !get_type(device, &type) && type != NNAPI_CPU_DEVICE;
    return found;
}

static void add_nnapi(void *options, const char *profile) {
    void *(*add)(void *, uint32_t) = dlsym(library, "OrtSessionOptionsAppendExecutionProvider_Nnapi");
    uint32_t flags = given("flags") ? (uint32_t)whole_number("provider.flags", given("flags"), 0, 255) : NNAPI_NO_CPU;
    (void)profile;
    if (!add) fail("delegate_failed", "This build of ONNX Runtime has no NNAPI provider.");
    provider_is_on_cpu = flags & NNAPI_CPU_ONLY;
    /* With no accelerator to hold it to, the runtime lets NNAPI take its CPU whatever the flags say. */
    int accelerators = flags & NNAPI_NO_CPU ? nnapi_accelerators() : 0;
    if (!(flags & NNAPI_NO_CPU)) provider_doubt = "NNAPI was free to use its CPU code. provider.flags=4 forbids that.";
    else if (accelerators < 0) provider_doubt = "Before Android 10, NNAPI cannot be kept from its CPU code.";
    else if (!accelerators) fail("delegate_failed", "NNAPI has no accelerator on this device, only its own CPU code.");
    check(add(options, flags | (provider_settings->fp16 ? NNAPI_FP16 : 0)), "delegate_failed");
}

static void add_qnn(void *options, const char *profile) {
    char htp[CONTEXT_PATH];
    Pairs pairs = {0};
    for (size_t i = 0; i < provider_settings->option_count; i++) {
        const Option *option = &provider_settings->options[i];
        const char *key = option_under(option, "provider.");
        if (key && !(profile && strncmp(key, "profiling_", 10) == 0)) put(&pairs, key, option->value);
    }
    const char *type = given("backend_type"), *path = given("backend_path");
    if (!type && !path) find_library("libQnnHtp.so", htp, sizeof htp), put(&pairs, "backend_path", htp);
    else if (type ? strcmp(type, "htp") != 0 : !strstr(path, "QnnHtp"))
        provider_doubt = "An option points QNN at another processor than the NPU.";
    provider_is_on_cpu = type ? strcmp(type, "cpu") == 0 : path && strstr(path, "QnnCpu");
    /* By itself the simulator imitates the oldest NPU, which cannot compile a small transformer. */
    if (provider->is_simulated && !given("soc_model") && !given("htp_arch")) put(&pairs, "soc_model", QNN_8_GEN_3);
    if (profile) put(&pairs, "profiling_level", "detailed"), put(&pairs, "profiling_file_path", profile);
    append(options, "QNN", "libonnxruntime_providers_qnn.so", &pairs);
}

const Backend BACKENDS[] = {
    {.name = "cpu", .title = "CPU", .number = CPU},
    {.name = "xnnpack", .title = "XNNPACK", .number = XNNPACK},
    {.name = "nnapi", .title = "NNAPI", .number = NNAPI},
    {.name = "qnn", .title = "QNN", .number = QNN},
    {0},
};
static const Provider PROVIDERS[PROVIDER_COUNT] = {
    [CPU] = {.name = "CPUExecutionProvider"},
    [XNNPACK] = {.name = "XnnpackExecutionProvider", .add = add_xnnpack, .has_pool = true},
    [NNAPI] = {.name = "NnapiExecutionProvider", .add = add_nnapi, .compiles = true},
    [QNN] = {.name = "QNNExecutionProvider", .add = add_qnn, .compiles = true, .keeps_context = true,
             .is_simulated = ON_X86},
};

/* The option `provider` is another way to write --backend. */
static const Backend *chosen(const Settings *settings) {
    const char *names[PROVIDER_COUNT + 1] = {0};
    for (size_t i = 0; i < PROVIDER_COUNT; i++) names[i] = BACKENDS[i].name;
    for (size_t i = 0; i < settings->option_count; i++)
        if (strcmp(settings->options[i].key, "provider") == 0)
            return &BACKENDS[option_choice(&settings->options[i], names)];
    return settings->backend;
}

/* What an app does once, and not for each model, is done here and so left out of init. */
void *provider_start(const Settings *settings, void *runtime) {
    library = runtime;
    provider_settings = settings;
    provider_backend = chosen(settings);
    int number = provider_backend->number;
    provider = &PROVIDERS[number];
    for (size_t i = 0; i < settings->option_count; i++) {
        const char *key = option_under(&settings->options[i], "provider.");
        if (key && number != QNN && !(number == NNAPI && strcmp(key, "flags") == 0))
            fail("usage", "The provider %s has no option '%s'.", provider_backend->name, key);
    }
    if (!provider->add) {
        check(ort.CreateEnv(ORT_LOG_WARNING, "droidbench", &env), "crash");
        return env;
    }
    check(ort.CreateEnvWithCustomLogger(placement_log, NULL, ORT_LOG_WARNING, "droidbench", &env), "crash");
    void *options;
    check(ort.DisableTelemetryEvents(env), "crash");
    check(ort.CreateSessionOptions(&options), "crash");
    provider->add(options, NULL);
    ort.ReleaseSessionOptions(options);
    return env;
}
