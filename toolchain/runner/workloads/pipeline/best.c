#include "best.h"

static bool worse(Scored one, Scored other) {
    return one.score < other.score || (one.score == other.score && one.index > other.index);
}

static void replace_top(Scored *items, int count, Scored item) {
    int at = 0;
    for (int child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && worse(items[child + 1], items[child]);
        if (!worse(items[child], item)) break;
        items[at] = items[child];
    }
    items[at] = item;
}

void best_insert(Best *best, Scored item) {
    if (best->count == best->capacity) {
        replace_top(best->items, best->count, item);
        return;
    }
    int at = best->count++;
    for (; at && worse(item, best->items[(at - 1) / 2]); at = (at - 1) / 2) best->items[at] = best->items[(at - 1) / 2];
    best->items[at] = item;
}

void best_sort(Best *best) {
    for (int last = best->count - 1; last > 0; last--) {
        Scored worst = best->items[0];
        replace_top(best->items, last, best->items[last]);
        best->items[last] = worst;
    }
}
