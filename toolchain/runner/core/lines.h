/* The JSON lines of docs/protocol.md. They are gathered in a fixed buffer, so writing one never allocates. */
#pragma once

#include "tensor.h"

/* Keep stdout for these lines alone: whatever a runtime prints there goes to stderr. */
void lines_take_stdout(void);

void line_begin(const char *type);
void line_text(const char *key, const char *text); /* NULL is null */
void line_integer(const char *key, int64_t number);
void line_number(const char *key, double number); /* a negative number is null */
void line_flag(const char *key, bool flag);
void line_integers(const char *key, const int64_t *numbers, size_t count);
void line_numbers(const char *key, const double *numbers, size_t count); /* all finite */
void line_shapes(const char *key, const Tensor *tensors, size_t count);
void line_end(void);
