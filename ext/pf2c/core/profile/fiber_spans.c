#include "core/profile/fiber_spans.h"

#include <string.h>

enum { PLACE_BITS = 12, MOST_STEPS_AHEAD = 8 };

/* The last span of a fiber to have started, at any time from `span.start` until `until`. Before the fiber's first
 * span, that is an empty one at the beginning of time. A zeroed place holds for no time. */
typedef struct pf2c_fiber_place {
    pf2c_fiber_span span;
    int64_t until;
    size_t next; /* the position of the row after it */
} place;

static pf2c_fiber_span span_at(const pf2c_fiber_spans *spans, size_t at) {
    pf2c_fiber_span span;
    memcpy(&span, pf2c_list_row(&spans->rows, at), sizeof span);
    return span;
}

bool pf2c_fiber_spans_add(pf2c_fiber_spans *spans, const void *row) {
    if (!spans->places) spans->places = pf2c_memory_zeroed(1 << PLACE_BITS, sizeof(place));
    size_t at = spans->rows.count;
    if (!spans->places || !pf2c_list_add(&spans->rows, row)) return false;
    return at % PF2C_LIST_BLOCK_ROWS != 0 || pf2c_vector_push(&spans->block_firsts, span_at(spans, at));
}

void pf2c_fiber_spans_free(pf2c_fiber_spans *spans) {
    pf2c_list_free(&spans->rows);
    pf2c_vector_free(&spans->block_firsts);
    pf2c_memory_free(spans->places);
    spans->places = NULL;
}

static bool is_same_fiber(const pf2c_fiber_span *one, const pf2c_fiber_span *other) {
    return one->thread == other->thread && one->fiber == other->fiber;
}

static bool comes_after(const pf2c_fiber_spans *spans, size_t at, const pf2c_fiber_span *key) {
    if (at == spans->rows.count) return true;
    pf2c_fiber_span span =
        at % PF2C_LIST_BLOCK_ROWS == 0 ? spans->block_firsts.items[at / PF2C_LIST_BLOCK_ROWS] : span_at(spans, at);
    return pf2c_fiber_span_compare(&span, key) > 0;
}

/* The position of the first row that comes after `key`. The long steps land on the firsts of blocks. */
static size_t search(const pf2c_fiber_spans *spans, const pf2c_fiber_span *key) {
    if (comes_after(spans, 0, key)) return 0;
    size_t last = 0;
    for (size_t step = (size_t)1 << (63 - __builtin_clzll(spans->rows.count)); step > 0; step /= 2) {
        if (last + step < spans->rows.count && !comes_after(spans, last + step, key)) last += step;
    }
    return last + 1;
}

static size_t search_from(const pf2c_fiber_spans *spans, const place *known, const pf2c_fiber_span *key) {
    if (is_same_fiber(&known->span, key) && known->next > 0 && key->start >= known->span.start) {
        for (size_t at = known->next; at < known->next + MOST_STEPS_AHEAD; at++) {
            if (comes_after(spans, at, key)) return at;
        }
    }
    return search(spans, key);
}

static void move_to(const pf2c_fiber_spans *spans, place *known, const pf2c_fiber_span *key) {
    size_t next = search_from(spans, known, key);
    *known = (place){{key->thread, key->fiber, INT64_MIN, 0}, INT64_MAX, next};
    if (next > 0) {
        pf2c_fiber_span before = span_at(spans, next - 1);
        if (is_same_fiber(&before, key)) known->span = before;
    }
    if (next < spans->rows.count) {
        pf2c_fiber_span after = span_at(spans, next);
        if (is_same_fiber(&after, key)) known->until = after.start;
    }
}

static inline const place *place_of(const pf2c_fiber_spans *spans, uint32_t thread, uint32_t fiber, int64_t time) {
    static const place nowhere = {.span.start = INT64_MIN};
    if (spans->rows.count == 0) return &nowhere;
    pf2c_fiber_span key = {thread, fiber, time, 0};
    place *known = &spans->places[(thread + (fiber * UINT64_C(0x9e3779b97f4a7c15) >> 32)) % (1 << PLACE_BITS)];
    if (!is_same_fiber(&known->span, &key) || time < known->span.start || time >= known->until) {
        move_to(spans, known, &key);
    }
    return known;
}

static int64_t end_of(const place *found) {
    return found->span.start + found->span.duration;
}

size_t pf2c_fiber_spans_at(const pf2c_fiber_spans *spans, uint32_t thread, uint32_t fiber, int64_t time) {
    const place *found = place_of(spans, thread, fiber, time);
    return time < end_of(found) ? found->next - 1 : PF2C_NO_SPAN;
}

/* A wait that is longer than the interval was timed, where a shorter one stands for many. It had its stack throughout,
 * and its middle is safe from the rounding at its ends. */
static bool is_timed_wait(const pf2c_profile *profile, const pf2c_sample *sample) {
    if (sample->state != PF2C_STATE_BLOCKED) return false;
    uint32_t process = pf2c_profile_thread(profile, sample->thread)->process;
    return sample->duration > pf2c_profile_process(profile, process)->interval;
}

size_t pf2c_fiber_spans_of_sample(const pf2c_fiber_spans *spans, const pf2c_profile *profile,
                                  const pf2c_sample *sample) {
    int64_t until_stack = sample->duration + sample->lag;
    int64_t offset = is_timed_wait(profile, sample) ? sample->duration / 2 : until_stack - (until_stack > 0);
    return pf2c_fiber_spans_at(spans, sample->thread, sample->fiber, sample->start + offset);
}

size_t pf2c_fiber_spans_of_marker(const pf2c_fiber_spans *spans, const pf2c_marker *marker) {
    int64_t end = marker->start + marker->duration;
    bool is_queue = marker->category == PF2C_CATEGORY_QUEUE;
    const place *found = place_of(spans, marker->thread, marker->fiber, is_queue ? end : marker->start);
    return (is_queue ? end == found->span.start : end <= end_of(found)) ? found->next - 1 : PF2C_NO_SPAN;
}
