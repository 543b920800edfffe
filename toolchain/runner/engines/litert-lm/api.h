/* The part of LiteRT-LM's C API that the engine calls. Each name has litert_lm_ before it. */
#pragma once

#include "core/libc.h"

enum { INPUT_TEXT = 0, SAMPLER_TOP_P = 2, ACTIVATIONS_FP32 = 0, ACTIVATIONS_FP16 = 1 };

typedef void (*OnChunk)(void *context, const void *chunk);

/* result, name, parameters */
#define LM_FUNCTIONS(X)                                                                                                \
    X(const char *, get_last_error_message, (void))                                                                    \
    X(void *, engine_settings_create, (const char *path, const char *backend, const char *vision, const char *audio))  \
    X(void, engine_settings_delete, (void *settings))                                                                  \
    X(void, engine_settings_enable_benchmark, (void *settings))                                                        \
    X(void, engine_settings_set_activation_data_type, (void *settings, int type))                                      \
    X(void, engine_settings_set_cache_dir, (void *settings, const char *folder))                                       \
    X(void, engine_settings_set_enable_speculative_decoding, (void *settings, bool on))                                \
    X(void, engine_settings_set_gpu_wait_for_weight_uploads, (void *settings, bool on))                                \
    X(void, engine_settings_set_max_num_tokens, (void *settings, int count))                                           \
    X(void, engine_settings_set_num_decode_tokens, (void *settings, int count))                                        \
    X(void, engine_settings_set_num_prefill_tokens, (void *settings, int count))                                       \
    X(void, engine_settings_set_num_threads, (void *settings, int count))                                              \
    X(void *, engine_create, (const void *settings))                                                                   \
    X(void, engine_delete, (void *engine))                                                                             \
    X(void *, engine_create_session, (void *engine, void *config))                                                     \
    X(void *, engine_tokenize, (void *engine, const char *text))                                                       \
    X(size_t, tokenize_result_get_num_tokens, (const void *result))                                                    \
    X(const int *, tokenize_result_get_tokens, (const void *result))                                                   \
    X(void, tokenize_result_delete, (void *result))                                                                    \
    X(void *, sampler_params_create, (int type))                                                                       \
    X(void, sampler_params_set_top_k, (void *sampler, int k))                                                          \
    X(void, sampler_params_set_top_p, (void *sampler, float p))                                                        \
    X(void, sampler_params_set_temperature, (void *sampler, float temperature))                                        \
    X(void, sampler_params_delete, (void *sampler))                                                                    \
    X(void *, session_config_create, (void))                                                                           \
    X(void, session_config_set_apply_prompt_template, (void *config, bool on))                                         \
    X(void, session_config_set_sampler_params, (void *config, const void *sampler))                                    \
    X(void, session_config_delete, (void *config))                                                                     \
    X(void *, input_data_create, (int type, const void *data, size_t size))                                            \
    X(void, input_data_delete, (void *input))                                                                          \
    X(int, session_run_prefill, (void *session, void **inputs, size_t count))                                          \
    X(int, session_run_decode_async, (void *session, OnChunk on_chunk, void *context))                                 \
    X(void *, session_get_benchmark_info, (void *session))                                                             \
    X(void, session_delete, (void *session))                                                                           \
    X(const char *, stream_chunk_get_text, (const void *chunk))                                                        \
    X(const char *, stream_chunk_get_error, (const void *chunk))                                                       \
    X(bool, stream_chunk_is_final, (const void *chunk))                                                                \
    X(int, benchmark_info_get_prefill_token_count_at, (const void *info, int turn))                                    \
    X(int, benchmark_info_get_decode_token_count_at, (const void *info, int turn))                                     \
    X(double, benchmark_info_get_prefill_tokens_per_sec_at, (const void *info, int turn))                              \
    X(double, benchmark_info_get_decode_tokens_per_sec_at, (const void *info, int turn))                               \
    X(void, benchmark_info_delete, (void *info))
