#include "engine/drain/merger.h"

#include "core/base/random.h"

enum { SPAN_US = 1000 };

static bool is_alike(const pf2c_sample *first, const pf2c_sample *next) {
    return first->node == next->node && first->class_name == next->class_name && first->thread == next->thread &&
           first->fiber == next->fiber && first->labels == next->labels && first->state == next->state &&
           next->start >= first->start && next->start - first->start < SPAN_US;
}

static void empty_slot(pf2c_merger *merger, pf2c_recording *recording, size_t at) {
    if (merger->slots[at].counts.count)
        pf2c_recording_add_counts(recording, &merger->slots[at].sample, &merger->slots[at].counts);
    merger->slots[at].counts.count = 0;
}

void pf2c_merger_add(pf2c_merger *merger, pf2c_recording *recording, pf2c_sample *sample, const pf2c_counts *counts) {
    if (counts->allocation || sample->duration || counts->count != 1) {
        pf2c_recording_add_counts(recording, sample, counts);
        return;
    }
    size_t at = pf2c_random_mix((uint64_t)sample->node << 32 | sample->class_name) % PF2C_MERGER_SLOTS;
    pf2c_counts *sum = &merger->slots[at].counts;
    if (sum->count && sum->source == counts->source && is_alike(&merger->slots[at].sample, sample)) {
        pf2c_sample *first = &merger->slots[at].sample;
        first->duration = sample->start > first->start ? sample->start - first->start : 1;
        sum->count++;
        sum->bytes += counts->bytes;
        sum->nanoseconds += counts->nanoseconds;
        return;
    }
    empty_slot(merger, recording, at);
    merger->slots[at].sample = *sample;
    *sum = *counts;
    merger->is_used = true;
}

void pf2c_merger_empty(pf2c_merger *merger, pf2c_recording *recording) {
    for (size_t at = 0; merger->is_used && at < PF2C_MERGER_SLOTS; at++) empty_slot(merger, recording, at);
    merger->is_used = false;
}
