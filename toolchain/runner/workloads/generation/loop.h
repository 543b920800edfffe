/* Generation for an engine that only runs graphs: the plain loop, which feeds each step's cache to the next. */
#pragma once

#include "core/engine.h"

typedef struct Loop Loop;

/* `prompt` holds the tokens as int64. It must outlive the loop. */
Loop *loop_open(const Settings *settings, const int64_t *prompt, size_t length, Model **model);
void loop_generate(Loop *loop, Reply *reply);
void loop_close(Loop *loop);
