#include "reader/report/marker_sums.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/profile/marker_nesting.h"

static uint64_t hash_of_data(const pf2c_profile *profile, uint32_t set) {
    uint64_t hash = 0;
    pf2c_text_space space;
    while (set != 0) {
        pf2c_label label = pf2c_profile_pair(profile, set);
        const char *text = pf2c_profile_value(profile, label.value, &space);
        size_t left = strlen(text);
        hash = pf2c_random_mix(hash ^ ((uint64_t)label.key << 32 | (left + 1)));
        for (size_t step = 0; left > 0; text += step, left -= step) {
            uint64_t word = 0;
            step = left < sizeof word ? left : sizeof word;
            memcpy(&word, text, step);
            hash = pf2c_random_mix(hash ^ word);
        }
        set = label.parent;
    }
    return hash;
}

static void add_to(pf2c_marker_sum *sum, const pf2c_marker_sum *part) {
    sum->count += part->count;
    sum->has_details |= part->has_details;
    pf2c_weight_add(&sum->self, part->self);
    pf2c_weight_add(&sum->gc, part->gc);
    pf2c_weight_add(&sum->all, part->all);
    pf2c_weight_add(&sum->uncut, part->uncut);
    pf2c_weight_add(&sum->total, part->total);
    if (part->slowest > sum->slowest) sum->slowest = part->slowest;
}

static bool add_to_table(pf2c_table *sums, const pf2c_marker_sum *part) {
    uint32_t known = sums->count;
    uint32_t id = pf2c_table_intern(sums, part);
    if (id < known) add_to(pf2c_table_row(sums, id), part);
    return id != PF2C_NO_ID;
}

static int compare_ids(const pf2c_marker_sum *left, const pf2c_marker_sum *right, bool with_data) {
    const uint32_t ones[] = {left->family, left->category, left->name, with_data ? left->data : 0, left->line};
    const uint32_t others[] = {right->family, right->category, right->name, with_data ? right->data : 0, right->line};
    return memcmp(ones, others, sizeof ones);
}

static int by_kind(const void *left_row, const void *right_row) {
    const pf2c_marker_sum *left = left_row;
    const pf2c_marker_sum *right = right_row;
    if (left->data_hash != right->data_hash) return left->data_hash < right->data_hash ? -1 : 1;
    return compare_ids(left, right, false);
}

static int most_self_first(const void *left_row, const void *right_row) {
    const pf2c_marker_sum *left = left_row;
    const pf2c_marker_sum *right = right_row;
    if (left->self != right->self) return left->self > right->self ? -1 : 1;
    if (left->count != right->count) return left->count > right->count ? -1 : 1;
    return compare_ids(left, right, true);
}

static int longest_first(const void *left_row, const void *right_row) {
    const pf2c_marker_sum *left = left_row;
    const pf2c_marker_sum *right = right_row;
    if (left->total != right->total) return left->total > right->total ? -1 : 1;
    return most_self_first(left, right);
}

static bool is_own(const pf2c_marker_sum *sum) {
    return sum->category == PF2C_CATEGORY_MARK || sum->category == PF2C_CATEGORY_QUEUE;
}

/* The program's own come first: the waits of idle threads are the longest of all. */
static int own_first(const pf2c_marker_sum *left, const pf2c_marker_sum *right, pf2c_marker_order then) {
    if (is_own(left) != is_own(right)) return is_own(left) ? -1 : 1;
    return then(left, right);
}

static int families_by_self(const void *left, const void *right) {
    return own_first(left, right, most_self_first);
}

static int families_by_total(const void *left, const void *right) {
    return own_first(left, right, longest_first);
}

/* A kind that comes again later has a second sum, which the sorter puts beside the first. */
static void store_recent_kinds(pf2c_marker_sums *sums) {
    for (uint32_t id = 0; id < sums->recent_kinds.count; id++) {
        pf2c_sorter_add(&sums->kinds, pf2c_table_row(&sums->recent_kinds, id));
    }
    pf2c_table_free(&sums->recent_kinds);
}

static bool add_marker(void *context, const pf2c_nested_marker *own) {
    pf2c_marker_sums *sums = context;
    const pf2c_profile *profile = sums->selection->profile;
    const pf2c_marker *marker = &own->marker;
    pf2c_marker_sum sum = {.family = own->family, .category = marker->category, .is_by_word = own->is_by_word};
    sum.has_details = own->is_by_word || marker->data != 0 || marker->node != 0;
    sum.count = 1;
    sum.self = own->self;
    sum.all = marker->duration;
    sum.uncut = sum.slowest = own->uncut;
    sum.gc = own->is_repeated ? 0 : own->gc;
    sum.total = own->is_repeated ? 0 : marker->duration;
    if (!add_to_table(&sums->families, &sum)) return false;

    sum.total = marker->duration;
    sum.gc = own->gc;
    sum.name = marker->name;
    sum.data = marker->data;
    sum.data_hash = hash_of_data(profile, marker->data);
    sum.line = pf2c_namer_name(&sums->namer, 0, &(pf2c_sample){.node = marker->node});
    if (profile->spill_limit && sums->recent_kinds.count * sizeof sum > profile->spill_limit / 8)
        store_recent_kinds(sums);
    return !sums->namer.failed && add_to_table(&sums->recent_kinds, &sum);
}

bool pf2c_marker_sums_build(pf2c_marker_sums *sums, const pf2c_page *page) {
    *sums = (pf2c_marker_sums){
        .selection = page->selection,
        .kind_order = page->options->order == PF2C_BY_TOTAL ? longest_first : most_self_first,
        .namer = {.page = page, .keys = {1, {{.kind = PF2C_KEY_OWN_LINE}}}, .names = &sums->lines},
        .families = PF2C_TABLE_KEYED(pf2c_marker_sum, data),
        .recent_kinds = PF2C_TABLE_KEYED(pf2c_marker_sum, data),
        .kinds = PF2C_SORTER_OF(pf2c_marker_sum, by_kind, page->profile->spill_limit),
    };
    if (!pf2c_marker_nesting_walk(page->selection, add_marker, sums)) return false;
    store_recent_kinds(sums);
    if (sums->families.count > 1)
        qsort(sums->families.rows, sums->families.count, sizeof(pf2c_marker_sum),
              page->options->order == PF2C_BY_SELF ? families_by_self : families_by_total);
    return true;
}

static void sort_kinds(pf2c_marker_kinds *list, pf2c_marker_order order) {
    if (list->top.count > 1) qsort(list->top.items, list->top.count, sizeof(pf2c_marker_sum), order);
}

/* The list is cut back whenever it has doubled. Its row at `limit` is then one that a kind has to beat. */
static bool offer(pf2c_marker_kinds *list, const pf2c_marker_sum *kind, size_t limit, pf2c_marker_order order) {
    list->repeats |= kind->count > 1;
    bool has_been_cut = list->count++ > list->top.count;
    if (has_been_cut && order(kind, &list->top.items[limit]) > 0) return true;
    if (list->top.count > 2 * limit + 1) {
        sort_kinds(list, order);
        list->top.count = limit + 1;
    }
    return pf2c_vector_push(&list->top, *kind);
}

bool pf2c_marker_sums_rank_kinds(pf2c_marker_sums *sums, pf2c_marker_kinds *lists, size_t count, size_t limit) {
    pf2c_sorter *sorter = &sums->kinds;
    const pf2c_marker_sum *next = pf2c_sorter_next(sorter);
    for (size_t step = 0; next && pf2c_select_step(sums->selection, step, sorter->sorted.count); step++) {
        pf2c_marker_sum kind = *next;
        while ((next = pf2c_sorter_next(sorter)) && by_kind(&kind, next) == 0) add_to(&kind, next);
        for (pf2c_marker_kinds *list = lists; list < lists + count; list++) {
            bool is_of_list = kind.family == list->family->family && kind.category == list->family->category;
            if (is_of_list && !offer(list, &kind, limit, sums->kind_order)) return false;
        }
    }
    for (size_t at = 0; at < count; at++) sort_kinds(&lists[at], sums->kind_order);
    return !sorter->failed;
}

void pf2c_marker_sums_free(pf2c_marker_sums *sums) {
    pf2c_namer_free(&sums->namer);
    pf2c_string_pool_free(&sums->lines);
    pf2c_table_free(&sums->families);
    pf2c_table_free(&sums->recent_kinds);
    pf2c_sorter_free(&sums->kinds);
}
