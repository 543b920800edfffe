// Paddle Lite's light API. Its configs have inline members, so this is compiled against the library's own headers.
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/libc.h"
#include "paddle_api.h"

extern "C" {
#include "core/engine.h"
#include "core/support.h"
#include "kernels.h"
}

namespace lite = paddle::lite_api;

struct Model {
    struct Input {
        std::unique_ptr<lite::Tensor> tensor;
        DType dtype;
        size_t bytes;
    };

    std::string path;
    int threads;
    int power_mode;
    std::shared_ptr<lite::PaddlePredictor> predictor;
    std::vector<Input> inputs;
    std::vector<std::string> output_names;
    std::vector<std::unique_ptr<const lite::Tensor>> results;
    std::vector<Tensor> outputs;
    std::vector<size_t> capacities;
};

// C++ warns of members that are left out, which C does not.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace {

#if defined(__arm__) || defined(__aarch64__)
const bool ON_ARM = true;
#else
const bool ON_ARM = false;  // off ARM, its setters for threads and the power mode do nothing
#endif

const Backend BACKENDS[] = {{"cpu", "the CPU", PLACE_HOST}, {"opencl", "OpenCL", PLACE_OPENCL, true}, {}};
// PrecisionType's numbers, in DType's order. It has none for the wider unsigned types.
const int PRECISIONS[DTYPE_COUNT] = {1, 5, 10, 2, 9, 8, -1, 3, -1, 7, -1, 6};
const char *const TUNE_MODES[] = {"none", "rapid", "normal", "exhaustive", nullptr};

const Settings *settings;
char version[64];
int tune_mode = lite::CL_TUNE_NORMAL;  // as benchmark_bin's
size_t tune_repeats = 4;

bool on(int place) { return settings->backend->number == place; }

// Paddle Lite picks its kernels for the core that it takes itself to be on: a big one, unless the mode is low. So it
// binds itself to little cores. Its own rule would leave one big core on many chips, so it is bound to those.
bool binds_itself(const Settings *given) { return ON_ARM && (!given->core_count || given->power_mode == LOW); }

// A library that is built with exceptions throws where any other aborts.
template <typename Action>
void guarded(const char *cause, Action action) {
    try {
        action();
    } catch (const std::bad_alloc &) {
        fail("out_of_memory", "Paddle Lite ran out of memory.");
    } catch (const std::exception &error) {
        fail(cause, "Paddle Lite: %s", error.what());
    } catch (...) {
        fail(cause, "Paddle Lite threw an exception.");
    }
}

void configure_opencl(lite::MobileConfig &config) {
    // The library keeps one cache and one tuning file for all its predictors, under the names that it was given last.
    std::string folder = settings->kernel_cache ? settings->kernel_cache : ".";
    config.set_opencl_binary_path_name(folder, "models.kernels");
    config.set_opencl_tune(static_cast<lite::CLTuneMode>(tune_mode), folder,
                           std::string(TUNE_MODES[tune_mode]) + ".tuning", tune_repeats);
    config.set_opencl_precision(settings->fp16 ? lite::CL_PRECISION_FP16 : lite::CL_PRECISION_FP32);
}

void create_predictor(Model &model) {
    lite::MobileConfig config;
    config.set_model_from_file(model.path);
    // In this order: the mode cuts the threads down to its cores.
    config.set_threads(settings->threads);
    config.set_power_mode(static_cast<lite::PowerMode>(binds_itself(settings) ? settings->power_mode : NO_BIND));
#if defined(__x86_64__) && !defined(__ANDROID__)
    config.set_x86_math_num_threads(settings->threads);
#endif
    if (on(PLACE_OPENCL)) configure_opencl(config);
    model.threads = config.threads();
    model.power_mode = config.power_mode();
    model.predictor = lite::CreatePaddlePredictor<lite::MobileConfig>(config);
    if (!model.predictor) fail("bad_model", "Paddle Lite made no predictor of %s.", model.path.c_str());
    snprintf(version, sizeof version, "%s", model.predictor->GetVersion().c_str());
}

void *writable(const Model::Input &input) {
    switch (input.dtype) {
    case FLOAT32: return input.tensor->mutable_data<float>();
    case FLOAT64: return input.tensor->mutable_data<double>();
    case INT8: return input.tensor->mutable_data<int8_t>();
    case UINT8: return input.tensor->mutable_data<uint8_t>();
    case INT16: return input.tensor->mutable_data<int16_t>();
    case INT32: return input.tensor->mutable_data<int32_t>();
    case INT64: return input.tensor->mutable_data<int64_t>();
    case BOOL8: return input.tensor->mutable_data<bool>();
    default: fail("bad_shape", "Paddle Lite takes no input of the type %s.", dtype_name(input.dtype));
    }
}

void set_shape(Model::Input &input, const Tensor &like) {
    input.tensor->Resize(like.rank ? lite::shape_t(like.dims, like.dims + like.rank) : lite::shape_t{1});
    input.bytes = tensor_bytes(&like);
    writable(input);
}

// An input that is never set crashes the library, so each must be given once.
void open_inputs(Model &model, const Tensor *inputs, size_t count) {
    std::vector<std::string> names = model.predictor->GetInputNames();
    if (count != names.size()) fail("bad_shape", "The model has %zu inputs, and was given %zu.", names.size(), count);
    std::vector<bool> given(count);
    for (size_t i = 0; i < count; i++) {
        const Tensor &input = inputs[i];
        size_t position = i;
        if (input.name && *input.name)
            for (position = 0; position < count && names[position] != input.name;) position++;
        if (position == count || given[position])
            fail("bad_shape", "The model has no input '%s', or it was given twice.", input.name ? input.name : "");
        given[position] = true;
        model.inputs.push_back({model.predictor->GetInput(static_cast<int>(position)), input.dtype, 0});
        set_shape(model.inputs.back(), input);
    }
}

void download_one(Model &model, size_t index) {
    const lite::Tensor &result = *model.results[index];
    Tensor &output = model.outputs[index];
    lite::shape_t shape = result.shape();
    if (shape.size() > MAX_RANK) fail("bad_shape", "The output '%s' has too many dimensions.", output.name);
    output.rank = static_cast<int>(shape.size());
    for (int i = 0; i < output.rank; i++) output.dims[i] = shape[i];
    // A detector that finds nothing leaves its output without memory, and asking for its type would abort.
    output.dtype = FLOAT32;
    if (!tensor_elements(&output)) return;
    output.dtype = DTYPE_COUNT;
    if (result.IsInitialized()) output.dtype = dtype_numbered(PRECISIONS, static_cast<int>(result.precision()));
    if (output.dtype != DTYPE_COUNT) tensor_keep(&output, &model.capacities[index], result.data<int8_t>());
}

const char *start(const Settings *given) {
    settings = given;
    for (size_t i = 0; i < settings->option_count; i++) {
        const Option *option = &settings->options[i];
        if (strcmp(option->key, "opencl_tune") == 0) tune_mode = option_choice(option, TUNE_MODES);
        else if (strcmp(option->key, "opencl_tune_repeats") == 0)
            tune_repeats = static_cast<size_t>(whole_number(option->key, option->value, 1, 1000));
        else fail("usage", "Paddle Lite has no option '%s'.", option->key);
    }
    // Without this, the OpenCL setters do nothing and say nothing.
    if (on(PLACE_OPENCL)) guarded("no_opencl", [] {
        if (!lite::IsOpenCLBackendValid(false))
            fail("no_opencl", "Paddle Lite finds no OpenCL device, or its library is built without OpenCL.");
        if (settings->fp16 && !lite::IsOpenCLBackendValid(true))
            fail("no_opencl", "The OpenCL device has no fp16. Try --precision fp32.");
    });
    return version;
}

Model *open_model(const char *path, const Tensor *inputs, size_t count) {
    Model *model = new Model();
    model->path = path;
    guarded("bad_model", [&] {
        create_predictor(*model);
        open_inputs(*model, inputs, count);
        model->output_names = model->predictor->GetOutputNames();
        for (const std::string &name : model->output_names) {
            model->results.push_back(model->predictor->GetOutput(static_cast<int>(model->results.size())));
            model->outputs.push_back(Tensor{name.c_str(), FLOAT32, 0, {}, nullptr});
        }
        model->capacities.resize(model->outputs.size());
    });
    return model;
}

// Each operator learns of a new shape in the next run, so most of the cost is there.
void resize(Model *model, const Tensor *inputs) {
    guarded("bad_shape", [&] {
        for (size_t i = 0; i < model->inputs.size(); i++) set_shape(model->inputs[i], inputs[i]);
    });
}

void upload(Model *model, size_t index, const void *data) {
    const Model::Input &input = model->inputs[index];
    if (input.bytes) memcpy(writable(input), data, input.bytes);
}

// An OpenCL graph ends in a copy to the host, which waits for the GPU.
void run(Model *model) { guarded("crash", [model] { model->predictor->Run(); }); }

const Tensor *download(Model *model, size_t *count) {
    *count = model->outputs.size();
    for (size_t i = 0; i < *count; i++) guarded("crash", [model, i] { download_one(*model, i); });
    return model->outputs.data();
}

void observe(Model *model, Effect *effect) {
    paddle_kernels_effect(model->path.c_str(), settings->backend, effect);
    effect->doubts_resize = true;  // its x86 convolutions keep the first shape, and say nothing
    effect->hides_copies = on(PLACE_OPENCL);
    effect->count_busy = !ON_ARM;
    if (!ON_ARM) return;
    effect->threads = model->threads;
    if (binds_itself(settings)) effect->power_mode = power_mode_name(model->power_mode);
}

void close_model(Model *model) {
    for (const Tensor &output : model->outputs) free(output.data);
    delete model;
}

}  // namespace

// It needs no profiler: a profiling build prints its own tables, to stderr.
const Engine engine = {
    .name = "paddle-lite", .backends = BACKENDS, .start = start, .open = open_model, .upload = upload, .run = run,
    .download = download, .observe = observe, .close = close_model, .resize = resize, .binds_itself = binds_itself,
};
