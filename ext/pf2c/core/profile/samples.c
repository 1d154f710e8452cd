#include "core/profile/samples.h"

#include <string.h>

#include "core/base/varint.h"

/* Each sample opens with a shape: its state, which rare fields follow, and which metrics. Its subject is its
 * class, and a bit that says whether an allocation follows. Its context is its fiber, and bits that say whether a
 * lock, a lag and a cluster follow. These are varints; the other fields come in pairs. */
enum { STATE_MASK = 3, HAS_LABELS = 4, HAS_SUBJECT = 8, HAS_CONTEXT = 16, METRICS_SHIFT = 5 };
/* With room for the whole word that is written and read at its last field. */
enum { LARGEST_SAMPLE = (13 + PF2C_MAX_METRICS) * PF2C_VARINT_MAX_BYTES };

_Static_assert(PF2C_STATE_COUNT <= STATE_MASK + 1, "a state fits the shape");

/* Differences wrap around, so that any two times have one. */
static inline uint64_t difference(int64_t value, int64_t base) {
    return pf2c_zigzag((int64_t)((uint64_t)value - (uint64_t)base));
}

static inline int64_t add_difference(int64_t base, uint64_t packed) {
    return (int64_t)((uint64_t)base + (uint64_t)pf2c_unzigzag(packed));
}

static inline uint64_t little_endian(uint64_t word) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

static inline unsigned put_word(uint8_t *at, uint64_t value) {
    uint64_t word = little_endian(value);
    memcpy(at, &word, sizeof word);
    return (unsigned)(71 - __builtin_clzll(value | 1)) / 8 - (value == 0);
}

/* A byte with the two lengths, then the numbers. Unlike varints, these take no branch that depends on their sizes. */
static inline uint8_t *put_pair(uint8_t *at, uint64_t first, uint64_t second) {
    unsigned first_size = put_word(at + 1, first);
    unsigned second_size = put_word(at + 1 + first_size, second);
    *at = (uint8_t)(first_size | second_size << 4);
    return at + 1 + first_size + second_size;
}

/* Of the lowest metric in `left`, which it takes out; zero if there is none. */
static inline uint64_t next_weight(const pf2c_sample *sample, uint32_t *left) {
    if (*left == 0) return 0;
    uint64_t packed = difference(sample->weights[__builtin_ctz(*left)], sample->duration);
    *left &= *left - 1;
    return packed;
}

bool pf2c_samples_add(pf2c_samples *samples, const pf2c_sample *sample) {
    uint8_t *at = pf2c_spill_room(&samples->packed, LARGEST_SAMPLE);
    if (!at) return false;

    uint64_t subject = (uint64_t)sample->class_name << 1 | (sample->allocation != 0);
    uint64_t context = (uint64_t)sample->fiber << 3 | (uint64_t)(sample->cluster != 0) << 2 |
                       (uint64_t)(sample->lag != 0) << 1 | (sample->lock != 0);
    at = pf2c_varint_put(at, sample->state | (sample->labels ? HAS_LABELS : 0) | (subject ? HAS_SUBJECT : 0) |
                                 (context ? HAS_CONTEXT : 0) | sample->metrics << METRICS_SHIFT);
    at = put_pair(at, difference(sample->start, samples->last_start), (uint64_t)sample->duration);
    at = put_pair(at, sample->thread, sample->node);
    if (sample->labels) at = pf2c_varint_put(at, sample->labels);
    if (context) at = pf2c_varint_put(at, context);
    if (sample->lock) at = pf2c_varint_put(at, sample->lock);
    if (sample->lag) at = pf2c_varint_put(at, sample->lag);
    if (sample->cluster) at = pf2c_varint_put(at, sample->cluster);
    if (subject) at = pf2c_varint_put(at, subject);
    if (sample->allocation) at = pf2c_varint_put(at, sample->allocation);
    for (uint32_t left = sample->metrics; left;) {
        uint64_t first = next_weight(sample, &left);
        at = put_pair(at, first, next_weight(sample, &left));
    }
    samples->packed.tail.size = (size_t)(at - samples->packed.tail.bytes);
    samples->last_start = sample->start;
    samples->count++;
    return true;
}

/* Unchecked: only pf2c_samples_add wrote these bytes. */
static inline uint64_t take(const uint8_t **at) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
}

typedef struct {
    uint64_t first;
    uint64_t second;
} pair;

static inline uint64_t take_word(const uint8_t **at, unsigned size) {
    uint64_t word = 0;
    memcpy(&word, *at, sizeof word);
    *at += size;
    return little_endian(word) & ~(UINT64_MAX << 4 * size << 4 * size);
}

static inline pair take_pair(const uint8_t **at) {
    unsigned sizes = *(*at)++;
    uint64_t first = take_word(at, sizes & 15);
    return (pair){first, take_word(at, sizes >> 4)};
}

bool pf2c_samples_next(const pf2c_samples *samples, pf2c_sample_cursor *cursor) {
    if (cursor->offset >= pf2c_spill_size(&samples->packed)) return false;
    const uint8_t *first = pf2c_spill_view(&samples->packed, cursor->offset);
    if (!first) return false;
    const uint8_t *at = first;
    pf2c_sample *sample = &cursor->sample;

    uint32_t shape = (uint32_t)take(&at);
    sample->state = (pf2c_state)(shape & STATE_MASK);
    sample->metrics = shape >> METRICS_SHIFT;
    pair times = take_pair(&at);
    sample->start = add_difference(sample->start, times.first);
    sample->duration = (int64_t)times.second;
    pair place = take_pair(&at);
    sample->thread = (uint32_t)place.first;
    sample->node = (uint32_t)place.second;
    sample->labels = shape & HAS_LABELS ? pf2c_samples_labels(samples, (uint32_t)take(&at)) : 0;
    uint64_t context = shape & HAS_CONTEXT ? take(&at) : 0;
    sample->fiber = (uint32_t)(context >> 3);
    sample->lock = context & 1 ? (uint32_t)take(&at) : 0;
    sample->lag = context & 2 ? (uint32_t)take(&at) : 0;
    sample->cluster = context & 4 ? (uint32_t)take(&at) : 0;
    uint64_t subject = shape & HAS_SUBJECT ? take(&at) : 0;
    sample->class_name = (uint32_t)(subject >> 1);
    sample->allocation = subject & 1 ? take(&at) : 0;
    for (uint32_t left = sample->metrics; left; left &= left - 1) {
        pair weights = take_pair(&at);
        sample->weights[__builtin_ctz(left)] = add_difference(sample->duration, weights.first);
        left &= left - 1;
        if (left) sample->weights[__builtin_ctz(left)] = add_difference(sample->duration, weights.second);
    }
    cursor->offset += (size_t)(at - first);
    return true;
}

bool pf2c_samples_set_charged(pf2c_samples *samples, uint64_t from) {
    while (samples->charged.count > 0 && samples->charged.items[samples->charged.count - 1].to >= from) {
        uint64_t earlier = samples->charged.items[--samples->charged.count].from;
        if (earlier < from) from = earlier;
    }
    return pf2c_vector_push(&samples->charged, (pf2c_sample_run){from, pf2c_spill_size(&samples->packed)});
}

void pf2c_samples_free(pf2c_samples *samples) {
    pf2c_spill_free(&samples->packed);
    pf2c_vector_free(&samples->late_labels);
    pf2c_vector_free(&samples->charged);
    *samples = (pf2c_samples){.packed = samples->packed};
}
