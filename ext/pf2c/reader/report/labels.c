/* --group-by label: for each key a table of its values, with where their time went and how long their units took. */
#include <stdlib.h>
#include <string.h>

#include "core/profile/names.h"
#include "core/timeline/units.h"
#include "reader/report/breakdown.h"
#include "reader/report/sections.h"

enum { VALUE_ROWS = 30, SHORT_TABLE_ROWS = 10, VALUES_EXPLAINED = 10, METHODS_OF_A_VALUE = 3, SMALLEST_METHOD = 50 };
enum { WIDTH_FOR_ALL_COLUMNS = 130 };
enum { BY_VALUE, BY_METHOD, BY_LINE };

typedef struct {
    uint32_t key;
    uint32_t value;
    uint32_t values_of_key;
    uint32_t units; /* the id of its units' group of times, plus one; 0 if no unit has it */
    int64_t weight;
    int64_t elapsed; /* in those units */
    pf2c_times times;
} pair;

/* An inner value hides an outer one of the same key. */
static bool sum_pairs(pf2c_table *pairs, const pf2c_aggregate *aggregate, const pf2c_summary *summary) {
    const pf2c_profile *profile = aggregate->selection->profile;
    uint32_t *last_set = pf2c_memory_zeroed(profile->strings.starts.count, sizeof *last_set); /* by key */
    bool fits = last_set != NULL;
    for (uint32_t set = 1; fits && set < profile->labels.count; set++) {
        int64_t weight = aggregate->labels[set];
        for (uint32_t id = weight ? set : 0; fits && id != 0; id = pf2c_profile_label(profile, id)->parent) {
            const pf2c_label *label = pf2c_profile_label(profile, id);
            if (last_set[label->key] == set) continue;
            last_set[label->key] = set;
            uint32_t row = pf2c_table_intern(pairs, &(pair){.key = label->key, .value = label->value});
            fits = row != PF2C_NO_ID;
            if (!fits) break;
            pair *sum = pf2c_table_row(pairs, row);
            sum->weight += weight;
            pf2c_times_add(&sum->times, &summary->label_sets[set]);
        }
    }
    pf2c_memory_free(last_set);
    return fits;
}

typedef struct {
    const pf2c_selection *selection;
    uint32_t only; /* the key that is asked for, or 0 for all */
    pf2c_table *pairs;
    pf2c_percentiles *times;
} unit_pairs;

/* Whether this row of the set is the innermost with its key. */
static bool is_in_force(const pf2c_profile *profile, uint32_t set, uint32_t row) {
    uint32_t key = pf2c_profile_label(profile, row)->key;
    while (pf2c_profile_label(profile, set)->key != key) set = pf2c_profile_label(profile, set)->parent;
    return set == row;
}

/* A unit that no sample fell in, such as a short test, still gets its row, unless stacks were asked for. */
static bool add_unit(void *context, const pf2c_unit *unit) {
    const unit_pairs *state = context;
    const pf2c_profile *profile = state->selection->profile;
    for (uint32_t id = unit->labels; id != 0; id = pf2c_profile_label(profile, id)->parent) {
        pair own = {pf2c_profile_label(profile, id)->key, pf2c_profile_label(profile, id)->value};
        if ((state->only && own.key != state->only) || !is_in_force(profile, unit->labels, id)) continue;
        if (state->selection->dropped_nodes && pf2c_table_find(state->pairs, &own) == PF2C_NO_ID) continue;
        uint32_t row = pf2c_table_intern(state->pairs, &own);
        if (row == PF2C_NO_ID) return false;
        pair *sum = pf2c_table_row(state->pairs, row);
        pf2c_weight_add(&sum->elapsed, pf2c_unit_time(unit));
        sum->units = pf2c_percentiles_add(state->times, row, pf2c_unit_time(unit), unit->is_unfinished) + 1;
        if (sum->units == 0) return false;
    }
    return true;
}

/* The key with the most values tells the most, and comes first. */
static int in_reading_order(const void *left_row, const void *right_row) {
    const pair *left = left_row;
    const pair *right = right_row;
    if (left->values_of_key != right->values_of_key) return left->values_of_key > right->values_of_key ? -1 : 1;
    if (left->key != right->key) return left->key < right->key ? -1 : 1;
    if (left->weight != right->weight) return left->weight > right->weight ? -1 : 1;
    if (left->elapsed != right->elapsed) return left->elapsed > right->elapsed ? -1 : 1;
    return left->value < right->value ? -1 : 1;
}

static bool sort_pairs(pair *pairs, uint32_t count, const pf2c_profile *profile) {
    uint32_t *values = pf2c_memory_zeroed(profile->strings.starts.count, sizeof *values); /* by key */
    if (!values) return false;
    for (uint32_t at = 0; at < count; at++) values[pairs[at].key]++;
    for (uint32_t at = 0; at < count; at++) pairs[at].values_of_key = values[pairs[at].key];
    if (count > 1) qsort(pairs, count, sizeof *pairs, in_reading_order);
    pf2c_memory_free(values);
    return true;
}

typedef struct {
    pf2c_page *page;
    int64_t total;
    size_t limit;
    pf2c_text_spread spread;
    pf2c_breakdown breakdown;
    pf2c_slices methods; /* of each value; empty if they are not shown */
} label_table;

static const char *const time_titles[] = {"CPU", "Blocked", "GVL wait", "CPU wait", "GC"};

static void add_times(pf2c_grid *grid, const pf2c_times *times) {
    const char *metric = pf2c_select_metric_name(grid->page->selection);
    bool by_wall = times && strcmp(metric, PF2C_METRIC_WALL) == 0;
    bool by_cpu = times && strcmp(metric, PF2C_METRIC_CPU) == 0;
    pf2c_times own = times ? *times : (pf2c_times){0};
    const int64_t figures[] = {own.cpu, own.blocked, own.gvl_wait, own.cpu_wait, own.gc};
    for (size_t at = 0; at < PF2C_COUNT_OF(figures); at++) {
        bool is_shown = by_wall || (by_cpu && at + 1 == PF2C_COUNT_OF(figures));
        pf2c_grid_words(grid, PF2C_STYLE_PLAIN, is_shown ? pf2c_page_time(grid->page, figures[at]) : PF2C_NO_WORDS);
    }
}

static bool is_by_wall(const pf2c_page *page) {
    return strcmp(pf2c_select_metric_name(page->selection), PF2C_METRIC_WALL) == 0;
}

static void add_unit_columns(pf2c_grid *grid) {
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "Count");
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "Elapsed ms");
    pf2c_text_spread_columns(grid);
}

/* Empty cells for NULL. Over many units, the total of wall time already tells how long they took. */
static void add_units(pf2c_grid *grid, const label_table *table, const pair *own) {
    const pf2c_time_group *group =
        own && own->units ? pf2c_percentiles_group(table->spread.times, own->units - 1) : NULL;
    bool with_elapsed = group && (!table->spread.repeats || !is_by_wall(table->page) || table->page->options->json);
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, group ? pf2c_words_count((int64_t)group->count) : PF2C_NO_WORDS);
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN,
                    with_elapsed ? pf2c_text_unit_time(table->page, own->elapsed) : PF2C_NO_WORDS);
    pf2c_text_spread_cells(grid, table->spread, group);
}

/* These two are left out of the methods: each has its own column, and in a busy service would lead every row. */
static bool waits_for_gvl_or_core(const pf2c_profile *profile, uint32_t node) {
    uint32_t id = pf2c_profile_node(profile, pf2c_names_below_native(profile, node))->frame;
    const pf2c_frame *frame = pf2c_profile_frame(profile, id);
    return frame->category == PF2C_CATEGORY_GVL_WAIT ||
           strcmp(pf2c_profile_text(profile, frame->name), PF2C_FRAME_CPU_WAIT) == 0;
}

static void add_methods(pf2c_grid *grid, const label_table *table, const pair *own) {
    const char *value = pf2c_profile_text(table->page->profile, own->value);
    uint32_t name = pf2c_string_pool_find(&table->breakdown.names, value, strlen(value));
    for (size_t at = 0, shown = 0; at < table->methods.count && shown < METHODS_OF_A_VALUE; at++) {
        const pf2c_slice *method = &table->methods.items[at];
        if (method->names[BY_VALUE] != name || waits_for_gvl_or_core(table->page->profile, method->node)) continue;
        if (shown++ > 0 && method->weight < own->weight / SMALLEST_METHOD) return;
        pf2c_grid_words(grid, PF2C_STYLE_FAINT, pf2c_page_amount(table->page, method->weight));
        pf2c_grid_cell(grid, PF2C_STYLE_FAINT, "");
        add_times(grid, NULL);
        add_units(grid, table, NULL);
        const char *method_name = pf2c_breakdown_name(&table->breakdown, method, BY_METHOD);
        pf2c_grid_part(grid, PF2C_STYLE_PLAIN, table->page->options->json ? value : method_name);
        pf2c_grid_field(grid, "method", method_name, strlen(method_name));
        pf2c_keys_cell(grid, PF2C_KEY_OWN_LINE, PF2C_STYLE_FAINT,
                       pf2c_breakdown_name(&table->breakdown, method, BY_LINE));
    }
}

/* The units get a table of their own where their columns would leave a terminal no room for names. */
static bool has_units_apart(const pf2c_page *page) {
    size_t width = (size_t)page->options->width;
    return width > 0 && width < WIDTH_FOR_ALL_COLUMNS && is_by_wall(page) && !page->options->json;
}

static void write_units_apart(const label_table *table, const pair *pairs, pf2c_key key) {
    pf2c_grid grid = {.page = table->page, .name = "label_units"};
    add_unit_columns(&grid);
    pf2c_keys_column(&grid, key);
    size_t rows = 0;
    for (size_t at = 0; at < pairs->values_of_key && at < table->limit; at++) {
        if (!pairs[at].units) continue;
        rows++;
        add_units(&grid, table, &pairs[at]);
        pf2c_grid_cell(&grid, PF2C_STYLE_BOLD, pf2c_profile_text(table->page->profile, pairs[at].value));
    }
    if (rows > 0) pf2c_page_gap(table->page);
    pf2c_grid_write(&grid);
}

static void write_values(const label_table *table, const pair *pairs, pf2c_key key) {
    pf2c_page *page = table->page;
    int64_t labelled = 0;
    for (uint32_t at = 0; at < pairs->values_of_key; at++) labelled += pairs[at].weight;
    pf2c_words rest = pf2c_words_format("; %s without it", pf2c_page_quantity(page, table->total - labelled).text);
    pf2c_page_heading(page, "%s with the label %s%s", pf2c_page_total(page, labelled).text, key.label,
                      labelled < table->total ? rest.text : "");

    pf2c_grid grid = {.page = page, .name = "labels"};
    pf2c_grid_cost_columns(&grid, "Total");
    for (size_t at = 0; at < PF2C_COUNT_OF(time_titles); at++) {
        pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, time_titles[at]);
    }
    add_unit_columns(&grid);
    pf2c_keys_column(&grid, key);
    pf2c_keys_column(&grid, (pf2c_key){.kind = PF2C_KEY_OWN_LINE});
    for (size_t at = 0; at < pairs->values_of_key && at < table->limit; at++) {
        pf2c_grid_cost(&grid, pairs[at].weight, labelled, true);
        add_times(&grid, &pairs[at].times);
        add_units(&grid, table, has_units_apart(page) ? NULL : &pairs[at]);
        pf2c_grid_cell(&grid, PF2C_STYLE_BOLD, pf2c_profile_text(page->profile, pairs[at].value));
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, "");
        if (at < VALUES_EXPLAINED) add_methods(&grid, table, &pairs[at]);
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, pairs->values_of_key, table->limit);
    if (has_units_apart(page)) write_units_apart(table, pairs, key);
}

/* By label set, for pf2c_memory_free: whether the page drops it, or its value is not one that gets its methods. */
static bool *find_unexplained(const pf2c_selection *selection, const pair *pairs) {
    const pf2c_profile *profile = selection->profile;
    bool *dropped = pf2c_memory_zeroed(profile->labels.count, sizeof *dropped);
    if (!dropped) return NULL;
    dropped[0] = true;
    for (uint32_t set = 1; set < profile->labels.count; set++) {
        const pf2c_label *label = pf2c_profile_label(profile, set);
        dropped[set] = label->key == pairs->key || dropped[label->parent];
        for (size_t at = 0; label->key == pairs->key && at < pairs->values_of_key && at < VALUES_EXPLAINED; at++) {
            dropped[set] &= label->value != pairs[at].value;
        }
    }
    for (uint32_t set = 0; selection->dropped_labels && set < profile->labels.count; set++) {
        dropped[set] |= selection->dropped_labels[set];
    }
    return dropped;
}

static bool find_methods(label_table *table, const pair *pairs, pf2c_key key) {
    pf2c_page *page = table->page;
    const pf2c_selection *whole = page->selection;
    pf2c_selection explained = *whole;
    explained.dropped_labels = find_unexplained(whole, pairs);
    pf2c_keys keys = {3, {key, {.kind = PF2C_KEY_METHOD}, {.kind = PF2C_KEY_OWN_LINE}}};
    page->selection = &explained;
    bool done = explained.dropped_labels && pf2c_breakdown_build(&table->breakdown, page, keys) &&
                pf2c_breakdown_fold(&table->breakdown, &table->methods, &table->breakdown.slices, BY_LINE);
    page->selection = whole;
    pf2c_memory_free(explained.dropped_labels);
    return done;
}

static bool write_key(label_table table, const pair *pairs, bool with_methods) {
    const char *name = pf2c_profile_text(table.page->profile, pairs->key);
    pf2c_key key = {PF2C_KEY_LABEL, name, strlen(name)};
    for (size_t at = 0; at < pairs->values_of_key && at < table.limit; at++) {
        uint32_t units = pairs[at].units;
        table.spread.repeats |= units && pf2c_percentiles_group(table.spread.times, units - 1)->count > 1;
    }
    bool done = !with_methods || find_methods(&table, pairs, key);
    if (done) write_values(&table, pairs, key);
    pf2c_vector_free(&table.methods);
    pf2c_breakdown_free(&table.breakdown);
    return done;
}

static bool write_keys(pf2c_page *page, const unit_pairs *found, int64_t total, pf2c_key wanted) {
    const pf2c_table *sums = found->pairs;
    const pair *pairs = sums->rows;
    size_t written = 0;
    for (uint32_t at = 0; at < sums->count; at += pairs[at].values_of_key) {
        if (wanted.label && pairs[at].key != found->only) continue;
        size_t limit = pf2c_page_limit(page, written ? SHORT_TABLE_ROWS : VALUE_ROWS);
        label_table table = {.page = page, .total = total, .limit = limit, .spread.times = found->times};
        if (!write_key(table, &pairs[at], written++ == 0)) return false;
    }
    if (written == 0) {
        pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "None of the %s has %s%.*s.", pf2c_page_total(page, total).text,
                            wanted.label ? "the label " : "a label", (int)wanted.label_length,
                            wanted.label ? wanted.label : "");
    } else if (written > 1) {
        pf2c_page_gap(page);
        pf2c_page_paragraph(
            page, PF2C_STYLE_FAINT,
            "--group-by label:KEY shows the methods for one key, and --label KEY=VALUE all of one row.");
    }
    return true;
}

bool pf2c_text_labels(pf2c_page *page, const pf2c_aggregate *aggregate, pf2c_key key) {
    pf2c_summary summary;
    pf2c_table pairs = PF2C_TABLE_KEYED(pair, values_of_key);
    bool done = pf2c_summary_build_by_labels(&summary, page->selection) && sum_pairs(&pairs, aggregate, &summary);
    pf2c_summary_free(&summary);
    pf2c_percentiles times = pf2c_percentiles_new(page->profile);
    uint32_t only = key.label ? pf2c_string_pool_find(&page->profile->strings, key.label, key.label_length) : 0;
    unit_pairs found = {page->selection, only, &pairs, &times};
    done =
        done && pf2c_units_walk(page->selection, add_unit, &found) && pf2c_percentiles_close(&times, page->selection);
    done =
        done && sort_pairs(pairs.rows, pairs.count, page->profile) && write_keys(page, &found, aggregate->total, key);
    pf2c_percentiles_free(&times);
    pf2c_table_free(&pairs);
    return done;
}
