/* ONNX Runtime's execution providers, and the proof of where each node of a model went. */
#pragma once

#include "api.h"
#include "core/engine.h"

typedef struct {
    const char *name; /* as the runtime reports it */
    /* Add it to a session's options. `profile` names a file for its own profiler, or is NULL. */
    void (*add)(void *options, const char *profile);
    bool has_pool;      /* of its own, which the runtime's would fight for the cores */
    bool compiles;      /* a driver compiles whole parts of the graph, and copies to them inside a run */
    bool keeps_context; /* what it compiled can be saved */
    bool is_simulated;  /* on this CPU its libraries only imitate its processor */
} Provider;

/* providers.c */
extern const Backend BACKENDS[];
extern const Backend *provider_backend;
extern const Provider *provider;
extern const Settings *provider_settings;
extern const char *provider_doubt; /* why a node on the provider may not be on its processor, or NULL */
extern bool provider_is_on_cpu;    /* an option sends its nodes to its own CPU code */
/* Choose the provider and load what it needs. Returns the runtime's environment. */
void *provider_start(const Settings *settings, void *library);

/* placement.c */
typedef struct Placement Placement;
OrtLog placement_log;
Placement *placement_open(void *env, const char *path, const Tensor *inputs, size_t count, void *options,
                          void **session);
void placement_examine(Placement *placement);
void placement_observe(const Placement *placement, Effect *effect);
void placement_close(Placement *placement);

/* context.c: a compiled model in the kernel cache. */
enum { CONTEXT_PATH = 4096 };
typedef struct {
    char stem[CONTEXT_PATH - 16]; /* empty: it is not kept */
    char model[CONTEXT_PATH];
    bool is_warm;
    bool is_refused; /* the runtime cannot save this model, so every launch compiles it */
    size_t nodes; /* how many it was compiled from, since it shows each part as one; 0: unknown */
} Context;
void context_find(Context *context, const char *path, const Tensor *inputs, size_t count);
bool context_ask(const Context *context, void *options); /* whether the session is to save it */
void context_keep(const Context *context, size_t nodes);
void context_refuse(Context *context);
void context_forget(const Context *context);
