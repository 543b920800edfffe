// A stand-in for a phone's Paddle Lite library. It logs its settings to stderr, and its output is its input.
// SCRIPTED_GPU is "fp16" or "fp32", the best that the GPU has. SCRIPTED_RUN is "throw" or "profile".
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "paddle_api.h"

// The linker's own marks, which the tests make local as they are in the real library.
extern "C" {
char __bss_start__, _bss_end__;
}

namespace paddle {
namespace lite_api {

static shape_t held_shape;
static std::vector<char> held;

static bool set_to(const char *name, const std::string &value) { return getenv(name) && value == getenv(name); }

bool IsOpenCLBackendValid(bool fp16) {
    return set_to("SCRIPTED_GPU", "fp16") || (!fp16 && set_to("SCRIPTED_GPU", "fp32"));
}

void Tensor::Resize(const shape_t &shape) { held_shape = shape; }
shape_t Tensor::shape() const { return held_shape; }
PrecisionType Tensor::precision() const { return PrecisionType(1); }
bool Tensor::IsInitialized() const { return true; }
template <typename T> const T *Tensor::data() const { return reinterpret_cast<T *>(held.data()); }
template <typename T> T *Tensor::mutable_data(TargetType) const {
    size_t bytes = sizeof(T);
    for (int64_t dim : held_shape) bytes *= dim;
    held.resize(bytes);
    return reinterpret_cast<T *>(held.data());
}
#define FOR_TYPE(T) template T *Tensor::mutable_data<T>(TargetType) const; template const T *Tensor::data<T>() const;
FOR_TYPE(float) FOR_TYPE(double) FOR_TYPE(int8_t) FOR_TYPE(uint8_t)
FOR_TYPE(int16_t) FOR_TYPE(int32_t) FOR_TYPE(int64_t) FOR_TYPE(bool)

ConfigBase::ConfigBase(PowerMode, int) {}
void ConfigBase::set_threads(int threads) { fprintf(stderr, "threads %d\n", threads); }
void ConfigBase::set_power_mode(PowerMode mode) { fprintf(stderr, "mode %d\n", mode); }
int ConfigBase::threads() const { return 1; }
PowerMode ConfigBase::power_mode() const { return LITE_POWER_NO_BIND; }
void ConfigBase::set_x86_math_num_threads(int) {}
void ConfigBase::set_opencl_precision(CLPrecisionType precision) { fprintf(stderr, "precision %d\n", precision); }
void ConfigBase::set_opencl_binary_path_name(const std::string &folder, const std::string &name) {
    fprintf(stderr, "kernels %s/%s\n", folder.c_str(), name.c_str());
}
void ConfigBase::set_opencl_tune(CLTuneMode mode, const std::string &folder, const std::string &name, size_t repeats) {
    fprintf(stderr, "tune %d %s/%s %zu\n", mode, folder.c_str(), name.c_str(), repeats);
}
void MobileConfig::set_model_from_file(const std::string &) {}

struct Scripted final : PaddlePredictor {
    int runs = 0;

    std::unique_ptr<Tensor> GetInput(int) override { return std::unique_ptr<Tensor>(new Tensor); }
    std::unique_ptr<const Tensor> GetOutput(int) const override { return std::unique_ptr<const Tensor>(new Tensor); }
    void unused_clone() override {}
    void unused_partial_clone() override {}
    std::string GetVersion() const override { return "scripted"; }
    std::vector<std::string> GetInputNames() override { return {"x"}; }
    std::vector<std::string> GetOutputNames() override { return {"y"}; }

    // Like the real table, this is the mean of all runs but the first. Runs 2 and 3 take 10 ms, and later ones 1.
    void Run() override {
        if (set_to("SCRIPTED_RUN", "throw")) throw std::runtime_error("the script says no");
        if (!set_to("SCRIPTED_RUN", "profile")) return;
        double mean_ms = ++runs == 1 ? 0 : runs <= 3 ? 10 : (20.0 + runs - 3) / (runs - 1);
        fprintf(stderr,
                "===== Detailed Dispatch Profiler Summary: N/A, Exclude 1 warm-ups =====\n"
                "OperatorType KerneAttr(Place) KernelFuncName Remark InDim FilterDim OutDim Avg(ms) Min(ms) Max(ms) "
                "Last(ms) Avg(%%) GOPs GOPS\n"
                "conv2d arm/float/NCHW conv_im2col_gemm 3x3p1s1g1d1 1x3x16x16 4x3x3x3 1x4x16x16 "
                "%.3f 0 0 0 100.00%% 0 0\n",
                mean_ms);
    }

    ~Scripted() { fputs("destroyed\n", stderr); }
};

template <> std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const MobileConfig &) {
    return std::make_shared<Scripted>();
}

}  // namespace lite_api
}  // namespace paddle
