#include "lines.h"

enum { PROTOCOL_VERSION = 1, LONGEST_INTEGER = 21 };

static char buffer[1 << 16];
static size_t used;
static int descriptor = 1;
static bool inside_line;

void lines_take_stdout(void) {
    int copy = dup(1);
    if (copy >= 0 && dup2(2, 1) >= 0) descriptor = copy;
}

static void flush(void) {
    for (size_t sent = 0; sent < used;) {
        ssize_t count = write(descriptor, buffer + sent, used - sent);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) _exit(1); /* nobody is listening */
        sent += (size_t)count;
    }
    used = 0;
}

static void put_byte(char byte) {
    if (used == sizeof buffer) flush();
    buffer[used++] = byte;
}

static void put(const char *text) {
    while (*text) put_byte(*text++);
}

/* By hand, because snprintf would cost more than all else that the runner does in a round. */
static void put_integer(int64_t number) {
    if (used + LONGEST_INTEGER > sizeof buffer) flush();
    char digits[LONGEST_INTEGER], *at = buffer + used;
    size_t count = 0;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do digits[count++] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0) *at++ = '-';
    while (count) *at++ = digits[--count];
    used = (size_t)(at - buffer);
}

/* The length of the well-formed UTF-8 character at `text`, or 0. */
static size_t character_length(const unsigned char *text) {
    if (text[0] < 0x80) return 1;
    if (text[0] < 0xc2 || text[0] > 0xf4) return 0;
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    unsigned lowest = text[0] == 0xe0 ? 0xa0 : text[0] == 0xf0 ? 0x90 : 0x80;
    unsigned highest = text[0] == 0xed ? 0x9f : text[0] == 0xf4 ? 0x8f : 0xbf;
    if (text[1] < lowest || text[1] > highest) return 0;
    for (size_t i = 2; i < length; i++)
        if ((text[i] & 0xc0) != 0x80) return 0;
    return length;
}

static void put_text(const char *text) {
    put_byte('"');
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t length = character_length(at);
        if (length == 0 || *at < 0x20 || *at == 0x7f) {
            char escape[8];
            snprintf(escape, sizeof escape, "\\u%04x", length ? *at : 0xfffd);
            put(escape);
            at++;
            continue;
        }
        if (*at == '"' || *at == '\\') put_byte('\\');
        while (length--) put_byte((char)*at++);
    }
    put_byte('"');
}

static void put_key(const char *key) {
    put(",\"");
    put(key);
    put("\":");
}

static void put_integers(const int64_t *numbers, size_t count) {
    put_byte('[');
    for (size_t i = 0; i < count; i++) {
        if (i) put_byte(',');
        put_integer(numbers[i]);
    }
    put_byte(']');
}

void line_begin(const char *type) {
    if (inside_line) put("}\n"); /* a failure has cut the last one short */
    inside_line = true;
    put("{\"droidbench\":");
    put_integer(PROTOCOL_VERSION);
    line_text("type", type);
}

void line_text(const char *key, const char *text) {
    put_key(key);
    if (text) put_text(text);
    else put("null");
}

void line_integer(const char *key, int64_t number) {
    put_key(key);
    put_integer(number);
}

void line_number(const char *key, double number) {
    char text[32] = "null";
    if (number >= 0 && number <= DBL_MAX) snprintf(text, sizeof text, "%.12g", number);
    put_key(key);
    put(text);
}

void line_flag(const char *key, bool flag) {
    put_key(key);
    put(flag ? "true" : "false");
}

void line_integers(const char *key, const int64_t *numbers, size_t count) {
    put_key(key);
    put_integers(numbers, count);
}

void line_numbers(const char *key, const double *numbers, size_t count) {
    put_key(key);
    put_byte('[');
    for (size_t i = 0; i < count; i++) {
        char text[32];
        snprintf(text, sizeof text, "%s%.9g", i ? "," : "", numbers[i]);
        put(text);
    }
    put_byte(']');
}

void line_shapes(const char *key, const Tensor *tensors, size_t count) {
    put_key(key);
    put_byte('[');
    for (size_t i = 0; i < count; i++) {
        if (i) put_byte(',');
        put_integers(tensors[i].dims, (size_t)tensors[i].rank);
    }
    put_byte(']');
}

void line_end(void) {
    put("}\n");
    inside_line = false;
    flush();
}
