#include "reader/why/causes.h"

#include <math.h>
#include <stdlib.h>

enum { CAUSES_OF_A_UNIT = 4, CAUSES_OF_A_WHOLE = 8 };

/* The least that is shown, by default and with a limit. */
static const double LEAST_SHARE = 0.03, LEAST_SHARE_OF_A_WHOLE = 0.01, LEAST_SHARE_IF_ASKED = 0.002;
/* Standard deviations. A difference needs more, since every line that runs at all has one by chance. */
static const double SURE_OF_A_TIME = 2, SURE_OF_A_DIFFERENCE = 3;
/* The stack of a marker names a site only where no sample does. */
static const double MARKER_VOTE = 1e-3;

/* A cause, or its part at one site. */
typedef struct {
    uint32_t kind;
    uint32_t subject;
    uint32_t own_site; /* for the kinds that have a cause at each line; else 0 */
    uint32_t site;     /* in the table of causes, the key leaves it out, and it is the one with the most votes */
    double time;
    double variance;
    double votes; /* in a part, only those of markers */
    bool is_in_application;
} sum;

typedef struct {
    pf2c_explanation *explanation;
    double least;
    double sureness;
} judge;

static uint32_t own_site_of(const pf2c_why_share *share) {
    bool is_by_line = share->kind == PF2C_CAUSE_WAIT || share->kind == PF2C_CAUSE_LOCK ||
                      (share->kind == PF2C_CAUSE_CODE && share->is_in_application);
    return is_by_line ? share->site : 0;
}

static sum *find_sum(pf2c_table *table, sum key) {
    uint32_t id = pf2c_table_intern(table, &key);
    return id == PF2C_NO_ID ? NULL : pf2c_table_row(table, id);
}

static bool sum_by_site(pf2c_table *parts, const pf2c_why_shares *shares, const pf2c_why_weights *weights) {
    for (size_t at = 0; at < shares->rows.count; at++) {
        const pf2c_why_share *share = &shares->rows.items[at];
        double weight = weights->of_group[share->group];
        if (weight == 0) continue;
        sum *part = find_sum(parts, (sum){share->kind, share->subject, own_site_of(share), share->site});
        if (!part) return false;
        part->time += weight * share->time;
        part->variance += weight * weight * share->variance;
        if (weight > 0) part->votes += weight * MARKER_VOTE * share->marked;
        part->is_in_application = share->is_in_application;
    }
    return true;
}

static void merge(sum *whole, const sum *part) {
    whole->time += part->time;
    whole->variance += part->variance;
    if (part->site == 0 || part->votes <= 0) return;
    /* The application's line is the one to show, unless a library's has far more. */
    double bias = part->is_in_application == whole->is_in_application ? 1 : part->is_in_application ? 4 : 0.25;
    if (part->votes * bias <= whole->votes) return;
    whole->site = part->site;
    whole->votes = part->votes;
    whole->is_in_application = part->is_in_application;
}

static bool sum_by_cause(pf2c_table *causes, const pf2c_table *parts) {
    for (uint32_t id = 0; id < parts->count; id++) {
        sum part = *(const sum *)pf2c_table_row(parts, id);
        sum *cause = find_sum(causes, (sum){part.kind, part.subject, part.own_site});
        if (!cause) return false;
        part.votes += fmax(part.time, 0);
        merge(cause, &part);
    }
    return true;
}

static int64_t rounded(double time) {
    return time >= 4e18 ? INT64_C(4000000000000000000) : time <= -4e18 ? INT64_C(-4000000000000000000) : llround(time);
}

static bool stands_out(const judge *by, const sum *cause) {
    return cause->kind != PF2C_CAUSE_UNKNOWN && cause->time >= 1 && cause->time >= by->least &&
           cause->time >= by->sureness * sqrt(cause->variance);
}

static pf2c_why_cause cause_of(const sum *own) {
    return (pf2c_why_cause){own->kind,
                            own->subject,
                            own->site,
                            .is_at_site = true,
                            .is_in_application = own->is_in_application,
                            .time = rounded(own->time),
                            .noise = rounded(sqrt(own->variance))};
}

static int largest_first(const void *left_row, const void *right_row) {
    const sum *left = left_row;
    const sum *right = right_row;
    if (left->time != right->time) return left->time > right->time ? -1 : 1;
    return left->site != right->site ? (left->site < right->site ? -1 : 1) : (int)left->kind - (int)right->kind;
}

/* Keeps the causes in order. */
static bool insert(pf2c_explanation *explanation, pf2c_why_cause cause) {
    if (!pf2c_vector_push(&explanation->causes, cause)) return false;
    pf2c_why_cause *at = &explanation->causes.items[explanation->causes.count - 1];
    for (; at > explanation->causes.items && at[-1].time < cause.time; at--) at[0] = at[-1];
    *at = cause;
    return true;
}

/* What gets no row of its own may still have one with the others of its kind. */
static bool choose(const judge *by, sum *causes, size_t count, size_t limit) {
    pf2c_explanation *explanation = by->explanation;
    sum others[PF2C_CAUSE_COUNT] = {0};
    bool has_row[PF2C_CAUSE_COUNT] = {0};
    for (size_t at = 0; at < count; at++) {
        const sum *cause = &causes[at];
        bool is_shown = explanation->causes.count < limit && stands_out(by, cause);
        if (is_shown && !insert(explanation, cause_of(cause))) return false;
        has_row[cause->kind] |= is_shown;
        if (!is_shown) merge(&others[cause->kind], cause);
    }
    for (uint32_t kind = 0; kind < PF2C_CAUSE_COUNT; kind++) {
        others[kind].kind = kind;
        pf2c_why_cause spread = cause_of(&others[kind]);
        spread.is_at_site = false;
        spread.is_remainder = has_row[kind];
        if (stands_out(by, &others[kind]) && !insert(explanation, spread)) return false;
    }
    if (explanation->causes.count > limit + 1) explanation->causes.count = limit + 1;
    return true;
}

static bool explain(pf2c_explanation *explanation, pf2c_table *causes, size_t limit) {
    double time = 0;
    for (uint32_t id = 0; id < causes->count; id++) time += ((const sum *)pf2c_table_row(causes, id))->time;
    if (causes->count > 1) qsort(causes->rows, causes->count, sizeof(sum), largest_first);

    bool is_whole = explanation->kind == PF2C_EXPLAINS_SUITE || explanation->kind == PF2C_EXPLAINS_PROGRAM;
    double least = is_whole ? LEAST_SHARE_OF_A_WHOLE : LEAST_SHARE;
    judge by = {explanation, time * (limit ? LEAST_SHARE_IF_ASKED : least),
                explanation->kind == PF2C_EXPLAINS_TAIL ? SURE_OF_A_DIFFERENCE : SURE_OF_A_TIME};
    if (limit == 0) limit = is_whole ? CAUSES_OF_A_WHOLE : CAUSES_OF_A_UNIT;
    if (!choose(&by, causes->rows, causes->count, limit)) return false;

    double shown = 0;
    for (size_t at = 0; at < explanation->causes.count; at++) shown += (double)explanation->causes.items[at].time;
    explanation->time = rounded(time);
    explanation->rest = rounded((double)explanation->time - shown);
    return true;
}

bool pf2c_why_causes_explain(pf2c_explanation *explanation, const pf2c_why_shares *shares,
                             const pf2c_why_weights *weights, size_t limit) {
    pf2c_table parts = PF2C_TABLE_KEYED(sum, time);
    pf2c_table causes = PF2C_TABLE_KEYED(sum, site);
    bool done =
        sum_by_site(&parts, shares, weights) && sum_by_cause(&causes, &parts) && explain(explanation, &causes, limit);
    pf2c_table_free(&parts);
    pf2c_table_free(&causes);
    return done;
}
