#include "core/profile/profile.h"

#include <string.h>

#include "core/base/utf8.h"

static uint32_t or_empty(pf2c_profile *profile, uint32_t id) {
    if (id != PF2C_NO_ID) return id;
    profile->failed = true;
    return 0;
}

static uint32_t intern_or_none(pf2c_profile *profile, pf2c_table *table, const void *row) {
    uint32_t id = pf2c_table_intern(table, row);
    profile->failed |= id == PF2C_NO_ID;
    return id;
}

bool pf2c_profile_init(pf2c_profile *profile) {
    *profile = (pf2c_profile){
        .frames = PF2C_TABLE_OF(pf2c_frame),
        .nodes = PF2C_TABLE_OF(pf2c_node),
        .labels = PF2C_TABLE_OF(pf2c_label),
        .sources = PF2C_TABLE_OF(pf2c_source),
        .metrics = PF2C_TABLE_KEYED(pf2c_metric, unit),
        .processes = PF2C_TABLE_KEYED(pf2c_process, pid),
        .threads = PF2C_TABLE_KEYED(pf2c_thread, tid),
        .stats = PF2C_TABLE_KEYED(pf2c_stat, value),
        .notices = PF2C_TABLE_OF(uint32_t),
        .markers = PF2C_LIST_OF(pf2c_marker, 0),
        .counters = PF2C_LIST_OF(pf2c_counter, 0),
        .frees = pf2c_frees_new(),
        .deferred = pf2c_deferred_new(0),
    };
    pf2c_profile_intern_text(profile, "");
    pf2c_profile_intern_frame(profile, (pf2c_frame){0});
    pf2c_profile_intern_node(profile, (pf2c_node){0});
    pf2c_profile_intern_label(profile, (pf2c_label){0});
    return !profile->failed;
}

void pf2c_profile_spill_after(pf2c_profile *profile, size_t bytes) {
    profile->spill_limit = profile->samples.packed.limit = profile->frees.times.limit = bytes;
    profile->markers.packed.limit = profile->revised_markers.limit = profile->counters.packed.limit = bytes;
    pf2c_deferred *deferred = &profile->deferred;
    deferred->text.limit = deferred->strings.packed.limit = deferred->links.packed.limit = bytes;
}

void pf2c_profile_clear_events(pf2c_profile *profile) {
    pf2c_samples_free(&profile->samples);
    pf2c_list_free(&profile->markers);
    pf2c_spill_free(&profile->revised_markers);
    pf2c_list_free(&profile->counters);
    pf2c_table_free(&profile->stats);
    pf2c_frees_clear(&profile->frees);
    pf2c_gc_history_clear(&profile->gc_history);
    pf2c_vector_free(&profile->amendments);
}

void pf2c_profile_free(pf2c_profile *profile) {
    pf2c_profile_clear_events(profile);
    pf2c_deferred_free(&profile->deferred);
    pf2c_string_pool_free(&profile->strings);
    pf2c_table_free(&profile->frames);
    pf2c_table_free(&profile->nodes);
    pf2c_table_free(&profile->labels);
    pf2c_table_free(&profile->sources);
    pf2c_table_free(&profile->metrics);
    pf2c_table_free(&profile->processes);
    pf2c_table_free(&profile->threads);
    pf2c_table_free(&profile->notices);
}

uint32_t pf2c_profile_intern_bytes(pf2c_profile *profile, const char *text, size_t length) {
    if (length <= PF2C_MAX_STRING_BYTES && pf2c_utf8_is_clean(text, length)) {
        return or_empty(profile, pf2c_string_pool_intern(&profile->strings, text, length));
    }
    pf2c_buffer clean = {0};
    pf2c_utf8_append_clean(&clean, text, length, PF2C_MAX_STRING_BYTES);
    uint32_t id = PF2C_NO_ID;
    if (!clean.failed) id = pf2c_string_pool_intern(&profile->strings, (const char *)clean.bytes, clean.size);
    pf2c_buffer_free(&clean);
    return or_empty(profile, id);
}

uint32_t pf2c_profile_intern_text(pf2c_profile *profile, const char *text) {
    return pf2c_profile_intern_bytes(profile, text, strlen(text));
}

uint32_t pf2c_profile_intern_frame(pf2c_profile *profile, pf2c_frame frame) {
    return or_empty(profile, pf2c_table_intern(&profile->frames, &frame));
}

uint32_t pf2c_profile_intern_node(pf2c_profile *profile, pf2c_node node) {
    return or_empty(profile, pf2c_table_intern(&profile->nodes, &node));
}

uint32_t pf2c_profile_intern_own_node(pf2c_profile *profile, uint32_t parent, const char *name,
                                      pf2c_category category) {
    pf2c_frame frame = {.name = pf2c_profile_intern_text(profile, name), .category = category};
    return pf2c_profile_intern_node(profile, (pf2c_node){parent, pf2c_profile_intern_frame(profile, frame), 0});
}

uint32_t pf2c_profile_intern_label(pf2c_profile *profile, pf2c_label label) {
    return or_empty(profile, pf2c_table_intern(&profile->labels, &label));
}

uint32_t pf2c_profile_intern_metric(pf2c_profile *profile, const char *name, const char *unit) {
    uint32_t known = pf2c_profile_find_metric(profile, name);
    if (known != PF2C_NO_ID || profile->metrics.count == PF2C_MAX_METRICS) return known;
    pf2c_metric metric = {.name = pf2c_profile_intern_text(profile, name)};
    metric.unit = pf2c_profile_intern_text(profile, unit);
    return intern_or_none(profile, &profile->metrics, &metric);
}

uint32_t pf2c_profile_intern_live_metric(pf2c_profile *profile, const char *name, const char *unit) {
    uint32_t id = pf2c_profile_intern_metric(profile, name, unit);
    if (id != PF2C_NO_ID) ((pf2c_metric *)pf2c_table_row(&profile->metrics, id))->is_live = true;
    return id;
}

uint32_t pf2c_profile_find_metric(const pf2c_profile *profile, const char *name) {
    uint32_t key = pf2c_string_pool_find(&profile->strings, name, strlen(name));
    return pf2c_table_find(&profile->metrics, &key);
}

pf2c_label pf2c_profile_pair(const pf2c_profile *profile, uint32_t set) {
    if (!pf2c_is_deferred(set)) return *pf2c_profile_label(profile, set);
    pf2c_deferred_link link = pf2c_deferred_link_of(&profile->deferred, set);
    return (pf2c_label){link.parent, link.key, link.value};
}

_Static_assert((int)PF2C_MAX_STRING_BYTES <= (int)PF2C_SPILL_LARGEST_VIEW, "any string can be deferred");

const char *pf2c_profile_value(const pf2c_profile *profile, uint32_t value, pf2c_text_space *space) {
    if (!pf2c_is_deferred(value)) return pf2c_profile_text(profile, value);
    return pf2c_deferred_string(&profile->deferred, value, space->text);
}

uint32_t pf2c_profile_intern_process(pf2c_profile *profile, const pf2c_process *process) {
    return intern_or_none(profile, &profile->processes, process);
}

uint32_t pf2c_profile_intern_thread(pf2c_profile *profile, const pf2c_thread *thread) {
    return intern_or_none(profile, &profile->threads, thread);
}

void pf2c_profile_add_source(pf2c_profile *profile, const pf2c_source *source) {
    intern_or_none(profile, &profile->sources, source);
}

void pf2c_profile_add_sample(pf2c_profile *profile, const pf2c_sample *sample) {
    profile->failed |= !pf2c_samples_add(&profile->samples, sample);
}

void pf2c_profile_add_marker(pf2c_profile *profile, pf2c_marker marker) {
    profile->failed |= !pf2c_list_add(&profile->markers, &marker);
}

uint64_t pf2c_profile_add_revised_marker(pf2c_profile *profile, pf2c_marker marker) {
    uint64_t offset = pf2c_spill_size(&profile->revised_markers);
    profile->failed |= !pf2c_spill_append(&profile->revised_markers, &marker, sizeof marker);
    if (!profile->failed)
        pf2c_profile_add_marker(profile, (pf2c_marker){.start = (int64_t)offset, .duration = PF2C_MARKER_IS_REVISED});
    return offset;
}

pf2c_marker pf2c_profile_revised_marker(const pf2c_profile *profile, uint64_t offset) {
    pf2c_marker marker = {0};
    const uint8_t *bytes = pf2c_spill_view(&profile->revised_markers, offset);
    if (bytes) memcpy(&marker, bytes, sizeof marker);
    return marker;
}

void pf2c_profile_add_counter(pf2c_profile *profile, pf2c_counter counter) {
    profile->failed |= !pf2c_list_add(&profile->counters, &counter);
}

void pf2c_profile_add_collection(pf2c_profile *profile, uint32_t process, pf2c_collection collection) {
    profile->failed |= !pf2c_gc_history_add(&profile->gc_history, process, collection);
}

void pf2c_profile_add_free(pf2c_profile *profile, pf2c_free freed) {
    profile->failed |= !pf2c_frees_add(&profile->frees, freed);
}

void pf2c_profile_amend_labels(pf2c_profile *profile, uint32_t block, uint32_t key, uint32_t value) {
    profile->failed |= !pf2c_vector_push(&profile->amendments, (pf2c_amendment){block, key, value});
}

void pf2c_profile_add_stat(pf2c_profile *profile, uint32_t process, const char *name, int64_t amount) {
    if (amount == 0) return;
    pf2c_stat zero = {.process = process, .name = pf2c_profile_intern_text(profile, name)};
    uint32_t id = intern_or_none(profile, &profile->stats, &zero);
    if (id == PF2C_NO_ID) return;
    pf2c_stat *stat = pf2c_table_row(&profile->stats, id);
    if (__builtin_add_overflow(stat->value, amount, &stat->value)) stat->value = INT64_MAX;
}

void pf2c_profile_add_notice(pf2c_profile *profile, const char *notice) {
    uint32_t text = pf2c_profile_intern_text(profile, notice);
    intern_or_none(profile, &profile->notices, &text);
}

uint32_t pf2c_profile_delay_metrics(const pf2c_profile *profile) {
    uint32_t delays = 0;
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        const char *name = pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->name);
        delays |= (uint32_t)(pf2c_metrics_kind(name) == PF2C_KIND_DELAY) << id;
    }
    return delays;
}
