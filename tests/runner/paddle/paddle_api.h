// Declarations for linking the Paddle engine to the paddlelite wheel's library, which comes without headers.
// Names and signatures must be the library's, or the link fails; the virtual functions must be in its order.
#pragma once
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

namespace paddle {
namespace lite_api {

using shape_t = std::vector<int64_t>;
enum class TargetType : int { kHost = 1 };
enum class PrecisionType : int {};
enum PowerMode { LITE_POWER_HIGH, LITE_POWER_NO_BIND = 3, LITE_POWER_RAND_LOW = 5 };
enum CLTuneMode { CL_TUNE_NONE, CL_TUNE_RAPID, CL_TUNE_NORMAL, CL_TUNE_EXHAUSTIVE };
enum CLPrecisionType { CL_PRECISION_AUTO, CL_PRECISION_FP32, CL_PRECISION_FP16 };

bool IsOpenCLBackendValid(bool with_fp16);

struct Tensor {
    void Resize(const shape_t &);
    template <typename T> const T *data() const;
    template <typename T> T *mutable_data(TargetType = TargetType::kHost) const;
    shape_t shape() const;
    PrecisionType precision() const;
    bool IsInitialized() const;
    void *inner;
};

struct PaddlePredictor {
    virtual std::unique_ptr<Tensor> GetInput(int) = 0;
    virtual std::unique_ptr<const Tensor> GetOutput(int) const = 0;
    virtual void Run() = 0;
    virtual void unused_clone() = 0;
    virtual void unused_partial_clone() = 0;
    virtual std::string GetVersion() const = 0;
    virtual std::vector<std::string> GetInputNames() = 0;
    virtual std::vector<std::string> GetOutputNames() = 0;
};

struct ConfigBase {
    ConfigBase(PowerMode, int threads);
    void set_threads(int);
    int threads() const;
    void set_power_mode(PowerMode);
    PowerMode power_mode() const;
    void set_x86_math_num_threads(int);
    void set_opencl_binary_path_name(const std::string &folder, const std::string &name);
    void set_opencl_tune(CLTuneMode, const std::string &folder, const std::string &name, size_t repeats);
    void set_opencl_precision(CLPrecisionType);
    void *first_member;
};

// The real members differ by release. The library's constructor fills some of this room, and zeroes do for the rest.
struct MobileConfig : ConfigBase {
    MobileConfig() : ConfigBase(cleared(this), 1) {}
    void set_model_from_file(const std::string &);

private:
    static PowerMode cleared(void *self) {
        for (size_t i = 0; i < sizeof(MobileConfig); i++) static_cast<volatile char *>(self)[i] = 0;
        return LITE_POWER_NO_BIND;
    }
    __attribute__((unused)) char room[8192];
};

template <typename Config> std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const Config &);

}  // namespace lite_api
}  // namespace paddle
