#include "engine/drain/merger.h"

#include "core/base/random.h"

enum { SPAN_US = 1000 };

static bool is_alike(const pf2c_sample *first, const pf2c_sample *next) {
    return first->node == next->node && first->class_name == next->class_name && first->thread == next->thread &&
           first->labels == next->labels && first->state == next->state && next->start >= first->start &&
           next->start - first->start < SPAN_US;
}

static void empty_slot(pf2c_tally *tally, pf2c_recording *recording, size_t at) {
    if (tally->slots[at].amount.count)
        pf2c_recording_add_amount(recording, &tally->slots[at].sample, &tally->slots[at].amount);
    tally->slots[at].amount.count = 0;
}

void pf2c_tally_add(pf2c_tally *tally, pf2c_recording *recording, pf2c_sample *sample, const pf2c_amount *amount) {
    if (amount->allocation || sample->duration || amount->count != 1) {
        pf2c_recording_add_amount(recording, sample, amount);
        return;
    }
    size_t at = pf2c_random_mix((uint64_t)sample->node << 32 | sample->class_name) % PF2C_TALLY_SLOTS;
    pf2c_amount *sum = &tally->slots[at].amount;
    if (sum->count && sum->source == amount->source && is_alike(&tally->slots[at].sample, sample)) {
        pf2c_sample *first = &tally->slots[at].sample;
        first->duration = sample->start > first->start ? sample->start - first->start : 1;
        sum->count++;
        sum->bytes += amount->bytes;
        sum->nanoseconds += amount->nanoseconds;
        return;
    }
    empty_slot(tally, recording, at);
    tally->slots[at].sample = *sample;
    *sum = *amount;
    tally->is_used = true;
}

void pf2c_tally_empty(pf2c_tally *tally, pf2c_recording *recording) {
    for (size_t at = 0; tally->is_used && at < PF2C_TALLY_SLOTS; at++) empty_slot(tally, recording, at);
    tally->is_used = false;
}
