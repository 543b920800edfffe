/* The least that timing a round can cost: two readings of the runner's clock, argv[1] times over. */
#include "core/support.h"

int main(int argc, char **argv) {
    int64_t total_ns = 0;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        int64_t start_ns = now_ns();
        total_ns += now_ns() - start_ns;
    }
    return total_ns < 0;
}
