#include "core/diff/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/diff/noise.h"
#include "core/profile/names.h"

/* A change is real beyond this many standard deviations. */
static const double CONFIDENCE = 3;
/* Standard deviations: of the machine's speed from one stretch of a run to the next, and of one method's speed. */
static const double DRIFT = 0.05;
static const double DISTURBED_DRIFT = 0.08;
static const double OVERLOADED_DRIFT = 0.2;
static const double METHOD_DRIFT = 0.02;
/* More, for the self of GC and of C methods. They pay for collections, page faults and cache misses wherever those
 * happen to fall; a true change shows in their Ruby caller as well. */
static const double GC_DRIFT = 0.25;
static const double C_METHOD_DRIFT = 0.2;
/* Methods do not all follow a change in the machine's speed alike: this much of it is each one's own. */
static const double UNEVENNESS = 0.4;
/* The largest change of speed that is blamed on the machine: where doing so hides a method's change, and where it
 * creates one. */
static const double MOST_EXCUSED = 1.5;
static const double MOST_BLAMED = 1.3;
/* A callee that holds this much of a caller's change explains it. */
static const double EXPLAINS = 0.7;

typedef struct {
    pf2c_aggregate aggregate;
    uint32_t *row_of; /* by node; PF2C_NO_ID for those that weigh nothing */
    pf2c_cost *costs; /* by row */
    pf2c_noise *noise;
} side;

static const pf2c_profile *profile_of(const side *own) {
    return own->aggregate.selection->profile;
}

static bool add_rows(pf2c_diff *diff) {
    for (size_t at = 0; at < diff->pairing.codes.count; at++) {
        const pf2c_paired_code *code = &diff->pairing.codes.items[at];
        pf2c_diff_row row = {code->profile, code->frame, code->shares_name, .caller = PF2C_NO_ID};
        if (!pf2c_vector_push(&diff->rows, row)) return false;
    }
    return true;
}

static bool place_nodes(side *own, const uint32_t *row_of_frame) {
    const pf2c_profile *profile = profile_of(own);
    own->row_of = pf2c_memory_zeroed(profile->nodes.count, sizeof *own->row_of);
    for (uint32_t node = 0; own->row_of && node < profile->nodes.count; node++) {
        const pf2c_cost *cost = &own->aggregate.nodes[node];
        bool weighs = (node == 0 ? cost->self : cost->total) != 0;
        own->row_of[node] = weighs ? row_of_frame[pf2c_profile_node(profile, node)->frame] : PF2C_NO_ID;
    }
    return own->row_of != NULL;
}

static bool measure(side *own, uint32_t rows) {
    own->costs = pf2c_memory_zeroed((size_t)rows + 1, sizeof *own->costs);
    own->noise = pf2c_memory_zeroed((size_t)rows + 1, sizeof *own->noise);
    return own->costs && own->noise && pf2c_aggregate_groups(&own->aggregate, own->row_of, rows, own->costs) &&
           pf2c_noise_measure(&own->aggregate, own->row_of, rows, own->noise);
}

static void free_side(side *own) {
    pf2c_aggregate_free(&own->aggregate);
    pf2c_memory_free(own->row_of);
    pf2c_memory_free(own->costs);
    pf2c_memory_free(own->noise);
}

typedef struct {
    double ratio;
    double weight;
} vote;

static int lowest_ratio_first(const void *left, const void *right) {
    double difference = ((const vote *)left)->ratio - ((const vote *)right)->ratio;
    return (difference > 0) - (difference < 0);
}

/* The weighted median of the methods' ratios. "No change" gets as strong a vote as the largest method, so that one
 * method alone never passes for the machine. */
static bool estimate_speed(pf2c_diff *diff, const side *before, const side *after) {
    vote *votes = pf2c_memory_zeroed(diff->rows.count + 1, sizeof *votes);
    if (!votes) return false;
    votes[0].ratio = 1;
    size_t count = 1;
    double sum = 0;
    for (size_t row = 0; row < diff->rows.count; row++) {
        double earlier = (double)before->costs[row].self;
        double later = (double)after->costs[row].self;
        /* A method of a few samples says nothing about speed. */
        if (earlier * later <= 9 * (before->noise[row].self.sampling + after->noise[row].self.sampling)) continue;
        votes[count] = (vote){later / earlier, fmin(earlier, later)};
        votes[0].weight = fmax(votes[0].weight, votes[count].weight);
        sum += votes[count++].weight;
    }
    double half = (sum + votes[0].weight) / 2;
    qsort(votes, count, sizeof *votes, lowest_ratio_first);

    size_t low = 0;
    size_t high = count - 1;
    for (double passed = 0; low < count - 1 && (passed += votes[low].weight) < half;) low++;
    for (double passed = 0; high > 0 && (passed += votes[high].weight) < half;) high--;
    diff->speed = fmin(fmax(1, votes[low].ratio), votes[high].ratio);
    pf2c_memory_free(votes);
    return true;
}

typedef struct {
    double sampling_before; /* variances */
    double sampling_after;
    double drift;
    double own; /* a standard deviation */
} doubt;

/* A method has changed only if it moved against the rest of the program too, since a slower machine slows both. */
static void allow_for_speed(pf2c_change *change, const pf2c_diff *diff, doubt spread) {
    double before = (double)change->before;
    double after = (double)change->after;
    double rest_before = (double)(diff->before - change->before);
    double rest = rest_before > 0 ? (double)(diff->after - change->after) / rest_before : diff->speed;
    bool grew = after > before;
    double typical = diff->speed;
    /* The typical speed never excuses a method that is most of the program, since it set that speed itself. */
    bool excuses = grew == (typical > 1);
    if (excuses ? before > rest_before : fmax(typical, 1 / typical) > MOST_BLAMED) typical = 1;
    double extreme = grew ? MOST_EXCUSED : 1 / MOST_EXCUSED;
    double speed = grew ? fmin(fmax(rest, typical), extreme) : fmax(fmin(rest, typical), extreme);
    double unexplained = after - before * speed;
    change->change = (unexplained > 0) == grew && after != before ? unexplained : 0;

    /* The smaller the rest of the program, the less it says of the machine's speed, so the fixed limit takes over. */
    double own = spread.own;
    double sampling = spread.sampling_before + spread.sampling_after;
    double share_of_rest = diff->before > 0 ? rest_before / (double)diff->before : 1;
    double unknown_speed = fabs(extreme - speed) * before + CONFIDENCE * sqrt(sampling + own * own);
    double variance = sampling + spread.drift;
    own += UNEVENNESS * fabs(speed - 1) * before;
    change->noise = unknown_speed;
    if (share_of_rest > 0) {
        change->noise = fmin(unknown_speed, CONFIDENCE * sqrt(variance / (share_of_rest * share_of_rest) + own * own));
    }
}

static pf2c_change judge(const pf2c_diff *diff, pf2c_diff_mode mode, int64_t before, int64_t after, doubt spread) {
    pf2c_change change = {.before = before, .after = after};
    if (mode == PF2C_DIFF_ALLOW_FOR_SPEED) {
        allow_for_speed(&change, diff, spread);
    } else {
        double scale = mode == PF2C_DIFF_RELATIVE && diff->after > 0 ? (double)diff->before / (double)diff->after : 1;
        change.change = (double)after * scale - (double)before;
        change.noise =
            CONFIDENCE * sqrt(spread.sampling_before + spread.sampling_after * scale * scale + spread.own * spread.own);
    }

    /* In a large profile the noise of a rare method is not measured, so it needs a floor. */
    double samples = (double)(diff->samples_before + diff->samples_after);
    change.noise = fmax(change.noise, ((double)diff->before + (double)diff->after) * fmin(CONFIDENCE / samples, 0.001));
    if (change.change > change.noise) change.verdict = before == 0 ? PF2C_VERDICT_APPEARED : PF2C_VERDICT_GREW;
    if (change.change < -change.noise) change.verdict = after == 0 ? PF2C_VERDICT_VANISHED : PF2C_VERDICT_SHRANK;
    return change;
}

/* The signs of a busy machine: the runs were kept off the processor, or their typical method changed speed. */
static double estimate_drift(const pf2c_diff *diff, const side *before, const side *after) {
    const side *sides[] = {before, after};
    double drift = fabs(diff->speed - 1) > METHOD_DRIFT ? DISTURBED_DRIFT : DRIFT;
    for (size_t at = 0; at < PF2C_COUNT_OF(sides); at++) {
        pf2c_span span = pf2c_select_span(sides[at]->aggregate.selection);
        double work = 0;
        for (size_t row = 0; row < diff->rows.count; row++) work += sides[at]->noise[row].self.work;
        if (work < 0.9 * (double)(span.to - span.from)) drift = fmax(drift, DISTURBED_DRIFT);
        if (work < 0.6 * (double)(span.to - span.from)) drift = OVERLOADED_DRIFT;
    }
    return drift;
}

/* The standard deviation of the part of a method's cost that changes between runs for reasons of its own. */
static double own_deviation(const pf2c_diff_row *row, int64_t cost, double self_work) {
    double deviation = METHOD_DRIFT * (double)cost;
    if (pf2c_names_has_source(row->profile, row->frame)) return deviation;
    bool is_gc = pf2c_profile_frame(row->profile, row->frame)->category == PF2C_CATEGORY_GC;
    return hypot(deviation, (is_gc ? GC_DRIFT : C_METHOD_DRIFT) * self_work);
}

static void judge_rows(pf2c_diff *diff, pf2c_diff_mode mode, const side *before, const side *after) {
    double drift = estimate_drift(diff, before, after);
    for (size_t at = 0; at < diff->rows.count; at++) {
        pf2c_diff_row *row = &diff->rows.items[at];
        const pf2c_cost *earlier = &before->costs[at];
        const pf2c_noise *noise[] = {&before->noise[at], &after->noise[at]};
        doubt self = {noise[0]->self.sampling, noise[1]->self.sampling,
                      drift * drift * (noise[0]->self.drift + noise[1]->self.drift),
                      own_deviation(row, earlier->self, noise[0]->self.work)};
        doubt total = {noise[0]->total.sampling, noise[1]->total.sampling,
                       drift * drift * (noise[0]->total.drift + noise[1]->total.drift),
                       own_deviation(row, earlier->total, noise[0]->self.work)};
        row->self = judge(diff, mode, earlier->self, after->costs[at].self, self);
        row->total = judge(diff, mode, earlier->total, after->costs[at].total, total);
        /* What a load calls is the GC, whose pauses fall on another file in each run. */
        if (strcmp(pf2c_names_frame(row->profile, row->frame), PF2C_FRAME_LOAD) == 0) row->total = row->self;
        row->inherited = row->self.verdict == PF2C_VERDICT_SAME && !pf2c_names_has_source(row->profile, row->frame);
        /* A method that was already there, as a caller, has not appeared. */
        if (row->self.verdict == PF2C_VERDICT_APPEARED && row->total.before > 0) row->self.verdict = PF2C_VERDICT_GREW;
        if (row->self.verdict == PF2C_VERDICT_VANISHED && row->total.after > 0) row->self.verdict = PF2C_VERDICT_SHRANK;
    }
}

static bool moved(const pf2c_diff_row *row, int direction) {
    const pf2c_change *change = pf2c_diff_headline(row);
    return change->verdict != PF2C_VERDICT_SAME && change->change * direction > 0;
}

static bool has_file(const pf2c_diff_row *row) {
    return pf2c_names_has_source(row->profile, row->frame);
}

/* `above` is, by node, the row of the nearest Ruby method on the stack that moved. `first_nodes` is by row: the first
 * node under which it weighs something, so callers come before callees and no two rows can explain each other. */
static void link_callers(pf2c_diff *diff, const side *own, int direction, uint32_t *above, uint32_t *first_nodes,
                         int64_t *best_calls) {
    const pf2c_profile *profile = profile_of(own);
    above[0] = PF2C_NO_ID;
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        uint32_t id = own->row_of[node];
        uint32_t caller_id = above[node] = above[pf2c_profile_node(profile, node)->parent];
        if (id == PF2C_NO_ID || !moved(&diff->rows.items[id], direction)) continue;
        pf2c_diff_row *row = &diff->rows.items[id];
        if (first_nodes[id] == 0) first_nodes[id] = node;
        if (has_file(row)) above[node] = id;
        if (caller_id == PF2C_NO_ID || caller_id == id) continue;

        pf2c_diff_row *caller = &diff->rows.items[caller_id];
        double size = fabs(pf2c_diff_headline(row)->change);
        if (own->aggregate.nodes[node].total > best_calls[id]) {
            best_calls[id] = own->aggregate.nodes[node].total;
            row->caller = caller_id;
        }
        /* A method with several callers does not show which caller's work has changed. */
        bool only_under_caller = own->costs[id].total <= own->costs[caller_id].total;
        caller->inherited |= has_file(row) && only_under_caller && first_nodes[caller_id] < first_nodes[id] &&
                             caller->self.verdict == PF2C_VERDICT_SAME && size >= EXPLAINS * fabs(caller->total.change);
    }
}

static bool explain(pf2c_diff *diff, const side *own, int direction) {
    uint32_t *above = pf2c_memory_zeroed(profile_of(own)->nodes.count, sizeof *above);
    uint32_t *first_nodes = pf2c_memory_zeroed(diff->rows.count + 1, sizeof *first_nodes);
    int64_t *best_calls = pf2c_memory_zeroed(diff->rows.count + 1, sizeof *best_calls);
    bool ready = above && first_nodes && best_calls;
    if (ready) link_callers(diff, own, direction, above, first_nodes, best_calls);
    pf2c_memory_free(above);
    pf2c_memory_free(first_nodes);
    pf2c_memory_free(best_calls);
    return ready;
}

bool pf2c_diff_build(pf2c_diff *diff, const pf2c_selection *before, const pf2c_selection *after, pf2c_diff_mode mode,
                     pf2c_error *error) {
    *diff = (pf2c_diff){.speed = 1};
    if (strcmp(pf2c_select_metric_name(before), pf2c_select_metric_name(after)) != 0) {
        return pf2c_error_set(error, "cannot compare %s with %s", pf2c_select_metric_name(before),
                              pf2c_select_metric_name(after));
    }
    if (mode == PF2C_DIFF_ALLOW_FOR_SPEED && !pf2c_select_is_by_timer(before)) {
        mode = PF2C_DIFF_ABSOLUTE;
    }

    side earlier = {0};
    side later = {0};
    bool done = pf2c_aggregate_build_methods(&earlier.aggregate, before) &&
                pf2c_aggregate_build_methods(&later.aggregate, after) &&
                pf2c_pairing_build(&diff->pairing, &earlier.aggregate, &later.aggregate) && add_rows(diff) &&
                place_nodes(&earlier, diff->pairing.code_of[PF2C_BEFORE]) &&
                place_nodes(&later, diff->pairing.code_of[PF2C_AFTER]) &&
                measure(&earlier, (uint32_t)diff->rows.count) && measure(&later, (uint32_t)diff->rows.count) &&
                (mode != PF2C_DIFF_ALLOW_FOR_SPEED || estimate_speed(diff, &earlier, &later));
    if (done) {
        diff->before = earlier.aggregate.total;
        diff->after = later.aggregate.total;
        diff->samples_before = earlier.aggregate.samples;
        diff->samples_after = later.aggregate.samples;
        judge_rows(diff, mode, &earlier, &later);
        done = explain(diff, &later, 1) && explain(diff, &earlier, -1);
    }
    free_side(&earlier);
    free_side(&later);
    return done || pf2c_error_no_memory(error);
}

void pf2c_diff_free(pf2c_diff *diff) {
    pf2c_vector_free(&diff->rows);
    pf2c_pairing_free(&diff->pairing);
}

const pf2c_change *pf2c_diff_headline(const pf2c_diff_row *row) {
    if (row->total.verdict == PF2C_VERDICT_SAME) return &row->self;
    if (row->self.verdict == PF2C_VERDICT_SAME) return &row->total;
    return fabs(row->total.change) > fabs(row->self.change) ? &row->total : &row->self;
}

const char *pf2c_diff_verdict_name(pf2c_verdict verdict) {
    static const char *const names[] = {"same", "grew", "shrank", "appeared", "vanished"};
    return names[verdict];
}
