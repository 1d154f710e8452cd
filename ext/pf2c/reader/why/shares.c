#include "reader/why/shares.h"

#include <math.h>

#include "core/profile/stat_names.h"
#include "core/profile/summary.h"

/* A tick can be late, so only a running sample of this many intervals counts as measured. */
enum { MEASURED_INTERVALS = 4, CROWDED_SHARE = 10 /* a tenth */ };

/* The weights of samples. */
typedef struct {
    double measured;
    double estimated;
    double squares; /* of the estimated ones */
} weights;

typedef struct {
    uint32_t group;
    uint32_t is_wall;
    uint32_t kind; /* PF2C_CAUSE_CODE for the rest of a group's time */
    uint32_t name;
    double length;
    double estimates; /* their number */
    weights sampled;
} region;

/* The samples of a region that have one cause and one site. */
typedef struct {
    uint32_t region;
    uint32_t kind;
    uint32_t subject;
    uint32_t site;
    weights sampled;
    double marked;
    weights computed; /* in a wait: the CPU time that its calls used without the GVL */
} cell;

static region *region_at(const pf2c_why_shares *shares, uint32_t id) {
    return pf2c_table_row(&shares->regions, id);
}

static uint32_t intern(pf2c_why_shares *shares, pf2c_table *table, const void *row) {
    uint32_t id = pf2c_table_intern(table, row);
    shares->failed |= id == PF2C_NO_ID;
    return id;
}

void pf2c_why_shares_begin(pf2c_why_shares *shares, const pf2c_selection *selection, const pf2c_why_groups *groups,
                           const pf2c_why_stack *stacks) {
    const pf2c_profile *profile = selection->profile;
    uint32_t cpu = pf2c_profile_find_metric(profile, PF2C_METRIC_CPU);
    *shares = (pf2c_why_shares){selection,
                                groups,
                                stacks,
                                {cpu, pf2c_profile_find_metric(profile, PF2C_METRIC_WALL)},
                                PF2C_TABLE_KEYED(region, length),
                                PF2C_TABLE_KEYED(cell, sampled),
                                pf2c_innermost_new(profile)};
    shares->is_crowded = pf2c_summary_stat(profile, PF2C_STAT_CPU_WAIT_US) >
                         pf2c_summary_stat(profile, PF2C_STAT_PROCESS_CPU_US) / CROWDED_SHARE;
    for (uint32_t group = 0; group < groups->count; group++) {
        for (uint32_t is_wall = 0; is_wall < 2; is_wall++) {
            region rest = {group, is_wall, PF2C_CAUSE_CODE, .length = (double)groups->groups[group].durations[is_wall]};
            shares->rests[group][is_wall] = intern(shares, &shares->regions, &rest);
        }
    }
}

static pf2c_cause_kind cause_of_marker(const pf2c_marker *marker, pf2c_step step) {
    if (marker->category == PF2C_CATEGORY_GC) return PF2C_CAUSE_GC;
    if (step == PF2C_STEP_SQL) return PF2C_CAUSE_SQL;
    if (step == PF2C_STEP_HTTP) return PF2C_CAUSE_HTTP;
    return step == PF2C_STEP_POOL ? PF2C_CAUSE_POOL : PF2C_CAUSE_CODE;
}

void pf2c_why_shares_add_marker(pf2c_why_shares *shares, const pf2c_marker *marker, pf2c_step step, uint8_t group) {
    pf2c_cause_kind kind = cause_of_marker(marker, step);
    if (kind == PF2C_CAUSE_CODE || shares->failed) return;
    /* A thread often loses its core in a pause of the collector, but the sample for that comes after the pause. */
    if (kind == PF2C_CAUSE_GC && shares->is_crowded) return;
    uint32_t name = kind == PF2C_CAUSE_SQL || kind == PF2C_CAUSE_HTTP ? marker->name : 0;
    uint32_t id =
        intern(shares, &shares->regions, &(region){group, shares->groups->is_wall[marker->thread], kind, name});
    if (id == PF2C_NO_ID) return;
    pf2c_innermost_add(&shares->spans, marker, id);
    if (marker->node == 0) return;
    id = intern(shares, &shares->cells, &(cell){id, kind, name, shares->stacks[marker->node].site});
    if (id != PF2C_NO_ID) ((cell *)pf2c_table_row(&shares->cells, id))->marked += (double)marker->duration;
}

void pf2c_why_shares_close_markers(pf2c_why_shares *shares) {
    shares->failed |= !pf2c_innermost_close(&shares->spans, shares->selection);
    for (size_t at = 0; !shares->failed && at < shares->spans.pieces.rows.count; at++) {
        pf2c_marker_piece piece = pf2c_innermost_piece(&shares->spans, at);
        region *own = region_at(shares, piece.tag);
        own->length += (double)piece.span.duration;
        region_at(shares, shares->rests[own->group][own->is_wall])->length -= (double)piece.span.duration;
    }
}

/* Inside a marker, the code and the waits are its own. */
static cell cell_for(const region *own, const pf2c_why_stack *stack, pf2c_cause_kind kind) {
    bool is_markers = kind == PF2C_CAUSE_CODE || kind == PF2C_CAUSE_WAIT || kind == PF2C_CAUSE_LOST ||
                      (kind == PF2C_CAUSE_LOCK && own->kind == PF2C_CAUSE_POOL);
    if (is_markers && own->kind != PF2C_CAUSE_CODE) return (cell){.kind = own->kind, own->name, stack->site};
    return (cell){.kind = kind, kind == PF2C_CAUSE_WAIT ? stack->call : 0, stack->site};
}

static double share_within(const pf2c_sample *sample, const pf2c_fiber_span *span) {
    int64_t from = sample->start > span->start ? sample->start : span->start;
    int64_t end = span->start + span->duration;
    int64_t to = sample->start + sample->duration < end ? sample->start + sample->duration : end;
    return to > from ? (double)(to - from) / (double)sample->duration : 0;
}

static bool is_measured(const pf2c_profile *profile, const pf2c_sample *uncut, pf2c_cause_kind kind) {
    int64_t interval = pf2c_profile_process(profile, pf2c_profile_thread(profile, uncut->thread)->process)->interval;
    bool is_waiting = uncut->state >= PF2C_STATE_BLOCKED || kind == PF2C_CAUSE_NO_CORE;
    return uncut->duration / (is_waiting ? 1 : MEASURED_INTERVALS) > interval;
}

/* Time without a core is measured between two ticks, and put at the second. If that falls in a marker too short for it,
 * it stands for such time in all those markers, as an ordinary sample does. */
static weights weights_within(const pf2c_sample *sample, double weight, const pf2c_fiber_span *piece,
                              const pf2c_fiber_span *unit) {
    double in_piece = weight * share_within(sample, piece);
    double in_unit = weight * share_within(sample, unit);
    bool is_misplaced = sample->state < PF2C_STATE_BLOCKED && in_piece < in_unit / 2;
    return is_misplaced ? (weights){0, in_unit, in_unit * in_unit} : (weights){in_piece, 0, 0};
}

static void add_weights(weights *sum, weights more) {
    sum->measured += more.measured;
    sum->estimated += more.estimated;
    sum->squares += more.squares;
}

/* A call without the GVL is recorded as one wait. If it computes, samples with little wall time say so meanwhile. */
static void add_computing(pf2c_why_shares *shares, const pf2c_sample *sample, uint32_t around, double wall) {
    double cpu = (double)pf2c_sample_weight(sample, shares->metrics[0]) - wall;
    if (cpu <= 0) return;
    const pf2c_why_stack *stack = &shares->stacks[sample->node];
    uint32_t id = intern(shares, &shares->cells, &(cell){around, PF2C_CAUSE_WAIT, stack->call, stack->site});
    if (id != PF2C_NO_ID)
        add_weights(&((cell *)pf2c_table_row(&shares->cells, id))->computed, (weights){0, cpu, cpu * cpu});
}

pf2c_cause_kind pf2c_why_shares_add_sample(pf2c_why_shares *shares, const pf2c_sample *sample, const pf2c_sample *uncut,
                                           pf2c_wait_kind wait, const pf2c_unit *unit, uint8_t group) {
    const pf2c_profile *profile = shares->selection->profile;
    bool is_wall = shares->groups->is_wall[sample->thread];
    double weight = (double)pf2c_sample_weight(sample, shares->metrics[is_wall]);
    bool lacks_gvl = sample->state == PF2C_STATE_RUNNING_WITHOUT_GVL;
    if ((weight <= 0 && !lacks_gvl) || shares->failed) return PF2C_CAUSE_UNKNOWN;

    pf2c_fiber_span whole = {.start = unit ? unit->start : sample->start,
                             .duration = unit ? unit->duration : sample->duration};
    pf2c_marker_piece piece = {whole, shares->rests[group][is_wall]};
    size_t found = pf2c_fiber_spans_of_sample(&shares->spans.pieces, profile, uncut);
    if (found != PF2C_NO_SPAN) piece = pf2c_innermost_piece(&shares->spans, found);

    region *own = region_at(shares, piece.tag);
    if (lacks_gvl && own->kind == PF2C_CAUSE_CODE) add_computing(shares, sample, piece.tag, weight);
    if (weight <= 0) return PF2C_CAUSE_UNKNOWN;
    const pf2c_why_stack *stack = &shares->stacks[sample->node];
    cell key = cell_for(own, stack, pf2c_why_stacks_cause(stack, sample->state, wait));
    key.region = piece.tag;
    uint32_t id = intern(shares, &shares->cells, &key);
    if (id == PF2C_NO_ID) return PF2C_CAUSE_UNKNOWN;

    weights more = {0, weight, weight * weight};
    if (is_measured(profile, uncut, key.kind)) more = weights_within(sample, weight, &piece.span, &whole);
    own->estimates += more.estimated > 0;
    add_weights(&own->sampled, more);
    add_weights(&((cell *)pf2c_table_row(&shares->cells, id))->sampled, more);
    return key.kind;
}

/* What a region's samples are multiplied by, and the time that they leave over. */
typedef struct {
    double measured;
    double estimated;
    double left_over;
    bool is_filled;
} scale;

static scale scale_of(const pf2c_why_shares *shares, const region *own) {
    /* Without units, only the markers have lengths; and they know nothing of a filter on stacks. */
    bool lacks_samples = shares->selection->dropped_nodes != NULL;
    if (own->group == 0 && (own->kind == PF2C_CAUSE_CODE || lacks_samples)) return (scale){1, 1, 0, false};

    double length = own->length > 0 ? own->length : 0;
    if (own->sampled.measured > length) return (scale){length / own->sampled.measured, 0, 0, true};
    double left = length - own->sampled.measured;
    bool sees_all = own->is_wall && !lacks_samples;
    if (own->sampled.estimated > (sees_all ? 0 : left)) return (scale){1, left / own->sampled.estimated, 0, true};
    return (scale){1, 1, left - own->sampled.estimated, false};
}

static void add_row(pf2c_why_shares *shares, pf2c_why_share row) {
    row.is_in_application = shares->stacks[row.site].is_in_application;
    shares->failed |= !pf2c_vector_push(&shares->rows, row);
}

/* A wait that is computing but for the noise is all code. */
static void split_off_computing(pf2c_why_shares *shares, pf2c_why_share *wait, weights computed) {
    pf2c_why_share code = {wait->group, PF2C_CAUSE_CODE, 0, wait->site, .time = wait->time, wait->variance};
    double left = wait->time - computed.estimated;
    if (left < computed.estimated && left < 2 * sqrt(computed.squares)) {
        wait->time = wait->variance = 0;
    } else {
        code.time = computed.estimated;
        code.variance = computed.squares;
        wait->time = left;
    }
    add_row(shares, code);
}

/* A share of a known whole varies less than a count does. If all samples agree, it is certain only where a marker
 * says the same. */
static void add_cell(pf2c_why_shares *shares, const cell *own) {
    const region *around = region_at(shares, own->region);
    scale by = scale_of(shares, around);
    pf2c_why_share row = {around->group, own->kind, own->subject, own->site, .marked = own->marked};
    row.time = by.measured * own->sampled.measured + by.estimated * own->sampled.estimated;
    row.variance = by.estimated * by.estimated * own->sampled.squares;
    bool is_markers = around->kind != PF2C_CAUSE_CODE && own->kind == around->kind;
    if (is_markers) {
        row.variance = 0;
    } else if (by.is_filled && own->sampled.estimated > 0) {
        row.variance *=
            1 - own->sampled.estimated / around->sampled.estimated * around->estimates / (around->estimates + 1);
    }
    if (own->computed.estimated > 0) split_off_computing(shares, &row, own->computed);
    add_row(shares, row);
    /* What is uncertain in a marker's other causes is as uncertain in its own. */
    if (around->kind != PF2C_CAUSE_CODE && !is_markers)
        add_row(shares, (pf2c_why_share){around->group, around->kind, around->name, .variance = row.variance});
}

static void add_left_over(pf2c_why_shares *shares, const region *own) {
    pf2c_why_share row = {own->group, own->kind, own->name, .time = scale_of(shares, own).left_over};
    if (row.time <= 0) return;
    if (shares->selection->dropped_nodes || (own->kind == PF2C_CAUSE_CODE && own->is_wall)) {
        row = (pf2c_why_share){own->group, PF2C_CAUSE_UNKNOWN, .time = row.time};
    } else if (own->kind == PF2C_CAUSE_CODE) {
        row.kind = PF2C_CAUSE_OFF_CPU;
        double interval = (double)pf2c_profile_process(shares->selection->profile, 0)->interval;
        row.variance = own->sampled.squares + interval * interval;
    }
    add_row(shares, row);
}

bool pf2c_why_shares_end(pf2c_why_shares *shares) {
    if (shares->failed) return false;
    for (uint32_t id = 0; id < shares->cells.count; id++) add_cell(shares, pf2c_table_row(&shares->cells, id));
    for (uint32_t id = 0; id < shares->regions.count; id++) add_left_over(shares, region_at(shares, id));
    for (uint32_t group = 1; group < shares->groups->count; group++)
        add_row(shares,
                (pf2c_why_share){group, PF2C_CAUSE_QUEUE, .time = (double)shares->groups->groups[group].queued});
    return !shares->failed;
}

void pf2c_why_shares_free(pf2c_why_shares *shares) {
    pf2c_table_free(&shares->regions);
    pf2c_table_free(&shares->cells);
    pf2c_innermost_free(&shares->spans);
    pf2c_vector_free(&shares->rows);
}
