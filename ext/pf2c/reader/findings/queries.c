/* The finding `n_plus_one`: one line runs the same statement again and again within a unit. Outside units, repeats
 * count while they follow each other closely.
 *
 * The statements' markers hold only the database's part of the cost, and Active Record often takes longer than that. So
 * the cost is their time, plus the sampled time of the calling line around them. It is never more than the time from
 * the first statement to the last. */
#include <string.h>

#include "core/base/random.h"
#include "reader/findings/family.h"
#include "reader/findings/statements.h"

enum { LEAST_REPEATS = 5, LEAST_PERCENT = 10, LEAST_COST_OF_A_RUN = 500, LONGEST_GAP_OUTSIDE_UNITS = 50000 };
enum { OPEN_RUNS = 1 << 14, RUNS_IN_A_SET = 4, MOST_STATEMENTS = 1 << 16 };
/* Roles. The detail of SPAN is the calling site, and that of the others the statement. */
enum { IN_SQL = 1 << 0, REPEATS = 1 << 1, CACHED = 1 << 2, WHOLE = 1 << 3, SPAN = 1 << 4 };
/* In a fault or a statement's key: it is not the id of a node or a string. */
#define NO_ID_BIT (UINT32_C(1) << 31)

/* The executions of one statement in one unit. */
typedef struct {
    uint32_t thread;
    uint32_t fiber;
    uint32_t statement;
    uint32_t group;
    int64_t unit_start; /* 0 outside units */
    int64_t unit_duration;
    int64_t start;
    int64_t end;
    int64_t in_sql;
    uint32_t repeats;
    uint32_t cached;
    uint32_t name; /* these two are strings */
    uint32_t sql;
    uint32_t node;
} run;

typedef struct {
    uint32_t key;
    uint32_t sql;
    pf2c_statement_kind kind;
} statement;

typedef struct {
    uint32_t sql_key;
    uint32_t cached_key;
    run *runs; /* by hash, in sets */
    pf2c_table statements;
    pf2c_tally tally;
} queries;

static void begin(void *context, pf2c_evidence *evidence) {
    queries *state = context;
    *state = (queries){pf2c_steps_key(evidence->profile, "sql"), pf2c_steps_key(evidence->profile, "cached"),
                       pf2c_memory_zeroed(OPEN_RUNS, sizeof(run)), PF2C_TABLE_KEYED(statement, sql), pf2c_tally_new()};
    evidence->failed |= !state->runs;
}

static void free_state(void *context) {
    queries *state = context;
    pf2c_memory_free(state->runs);
    pf2c_table_free(&state->statements);
    pf2c_tally_free(&state->tally);
}

/* PF2C_NO_ID for one that is no N+1 however often it runs. */
static uint32_t statement_of(queries *state, pf2c_evidence *evidence, const run *ended) {
    const pf2c_profile *profile = evidence->profile;
    uint32_t id = pf2c_table_find(&state->statements, &ended->statement);
    if (id == PF2C_NO_ID && state->statements.count < MOST_STATEMENTS) {
        pf2c_text_space space;
        statement row = {ended->statement, ended->sql};
        row.kind = pf2c_statement_kind_of(pf2c_profile_text(profile, ended->name),
                                          pf2c_profile_value(profile, ended->sql, &space));
        id = pf2c_table_intern(&state->statements, &row);
        evidence->failed |= id == PF2C_NO_ID;
    }
    if (id == PF2C_NO_ID) return id;
    return ((const statement *)pf2c_table_row(&state->statements, id))->kind > PF2C_STATEMENT_BATCH ? id : PF2C_NO_ID;
}

static void end_run(queries *state, pf2c_evidence *evidence, const run *ended) {
    uint32_t id = ended->repeats >= LEAST_REPEATS ? statement_of(state, evidence, ended) : PF2C_NO_ID;
    if (id == PF2C_NO_ID) return;
    uint32_t line = pf2c_evidence_line(evidence, ended->node);
    /* The work around the first and the last statement lies outside the run, and is about one gap. */
    int64_t span = ended->end - ended->start;
    if (span > ended->in_sql) span += (span - ended->in_sql) / (ended->repeats - 1);
    const struct {
        uint32_t role;
        int64_t weight;
    } sums[] = {{IN_SQL, ended->in_sql},
                {REPEATS, ended->repeats},
                {CACHED, ended->cached},
                {WHOLE, ended->unit_duration},
                {SPAN, span}};
    for (size_t at = 0; at < PF2C_COUNT_OF(sums); at++) {
        uint32_t detail = sums[at].role == SPAN ? evidence->sites[ended->node] : id;
        pf2c_tally_row row = {{line ? line : id | NO_ID_BIT, sums[at].role, line, ended->group, detail}};
        pf2c_tally_add(&state->tally, row, sums[at].weight);
    }
}

/* Equal texts may have different ids once they are deferred. */
static uint32_t key_of(const pf2c_profile *profile, uint32_t sql) {
    if (!pf2c_is_deferred(sql)) return sql;
    pf2c_text_space space;
    const char *text = pf2c_profile_value(profile, sql, &space);
    return pf2c_index_hash(text, strlen(text)) | NO_ID_BIT;
}

static bool is_same(const run *left, const run *right) {
    return left->statement == right->statement && left->thread == right->thread && left->fiber == right->fiber;
}

/* The place of this statement on this fiber, or else the one in its set that was used longest ago. */
static run *place_of(const queries *state, const run *wanted) {
    uint64_t hash =
        pf2c_random_mix(((uint64_t)wanted->thread << 32 | wanted->statement) ^ (uint64_t)wanted->fiber << 16);
    run *set = &state->runs[hash % (OPEN_RUNS / RUNS_IN_A_SET) * RUNS_IN_A_SET], *oldest = set;
    for (run *each = set; each < set + RUNS_IN_A_SET; each++) {
        if (is_same(each, wanted)) return each;
        if (each->end < oldest->end) oldest = each;
    }
    return oldest;
}

static void add_marker(void *context, pf2c_evidence *evidence, const pf2c_marker *marker,
                       const pf2c_finding_event *event) {
    if (event->step != PF2C_STEP_SQL) return;
    queries *state = context;
    const pf2c_unit *unit = event->unit;
    uint32_t sql = pf2c_steps_value(evidence->profile, marker->data, state->sql_key);
    run fresh = {marker->thread, marker->fiber,          key_of(evidence->profile, sql),
                 event->group,   unit ? unit->start : 0, unit ? unit->duration : 0,
                 marker->start,  .name = marker->name,   .sql = sql};
    run *open = place_of(state, &fresh);
    bool has_paused = !unit && marker->start - open->end > LONGEST_GAP_OUTSIDE_UNITS;
    if (!is_same(open, &fresh) || open->unit_start != fresh.unit_start || has_paused) {
        end_run(state, evidence, open);
        *open = fresh;
    }
    if (marker->start < open->start) open->start = marker->start;
    if (marker->start + marker->duration > open->end) open->end = marker->start + marker->duration;
    pf2c_weight_add(&open->in_sql, marker->duration);
    open->repeats++;
    open->cached += pf2c_steps_value(evidence->profile, marker->data, state->cached_key) != PF2C_NO_ID;
    if (marker->node) open->node = marker->node;
}

typedef struct {
    pf2c_stack_times all;
    int64_t around_queries; /* the part of its time that the statements' own markers do not stand for */
} site_times;

/* By site. */
static site_times *sum_sites(const pf2c_evidence *evidence) {
    site_times *sums = pf2c_memory_zeroed(evidence->profile->nodes.count, sizeof *sums);
    for (uint32_t id = 1; sums && id < evidence->profile->nodes.count; id++) {
        if (evidence->sites[id] == 0 || pf2c_evidence_is_loading(evidence, id)) continue;
        site_times *sum = &sums[evidence->sites[id]];
        pf2c_stack_times_add(&sum->all, evidence->stacks[id]);
        if (!(evidence->traits[id] & PF2C_STACK_IN_QUERY))
            pf2c_weight_add(&sum->around_queries, evidence->stacks[id].time);
    }
    return sums;
}

/* Its time is the fault's cost. Samples alone miss the waits in a CPU recording, and markers miss some of the driver's
 * work, so it is the larger of two sums. */
static pf2c_stack_times measure(const pf2c_evidence *evidence, pf2c_tally_rows fault, const site_times *sites) {
    pf2c_stack_times sum = {0};
    int64_t span = 0, by_markers = pf2c_tally_sum(fault, IN_SQL);
    pf2c_tally_rows rest = fault;
    pf2c_tally_sort(rest, PF2C_BY_DETAIL);
    for (pf2c_tally_rows part; (part = pf2c_tally_take(&rest, PF2C_BY_DETAIL)).count;) {
        uint32_t site = part.items->keys[PF2C_BY_DETAIL];
        if (pf2c_tally_count(part, SPAN) == 0 || pf2c_evidence_is_loading(evidence, site)) continue;
        pf2c_weight_add(&span, pf2c_tally_sum(part, SPAN));
        pf2c_weight_add(&by_markers, sites[site].around_queries);
        pf2c_stack_times_add(&sum, sites[site].all);
    }
    if (sum.time < by_markers) sum.time = by_markers;
    if (sum.time > span) sum.time = span;
    return sum;
}

static const char *action_for(pf2c_statement_kind kind, bool is_mostly_cached) {
    if (kind == PF2C_STATEMENT_INSERT) return "Insert the rows together, with insert_all.";
    if (kind == PF2C_STATEMENT_CHANGE) return "Change the rows together, with update_all, upsert_all or delete_all.";
    if (kind == PF2C_STATEMENT_COUNT) return "Get the figures in one query, with group, or keep a counter cache.";
    if (is_mostly_cached) return "Most come from the query cache, which is not free: load once, or use includes.";
    return "Load them together, with includes or preload.";
}

static void judge(const queries *state, pf2c_evidence *evidence, pf2c_tally_rows fault, pf2c_stack_times cost) {
    uint32_t line = pf2c_tally_leader(fault, SPAN, PF2C_BY_LINE, 0);
    uint32_t group = pf2c_tally_leader(fault, SPAN, PF2C_BY_GROUP, evidence->outside);
    int64_t in_sql = pf2c_tally_sum(fault, IN_SQL);
    pf2c_tally_rows lead = pf2c_tally_heaviest(fault, REPEATS, PF2C_BY_DETAIL);
    if (lead.count == 0) return;
    const statement *repeated = pf2c_table_row(&state->statements, lead.items->keys[PF2C_BY_DETAIL]);
    int64_t runs = pf2c_tally_count(lead, REPEATS), repeats = pf2c_tally_sum(lead, REPEATS);
    int64_t cached = pf2c_tally_sum(lead, CACHED);
    bool is_in_units = group != evidence->outside;
    int64_t whole = is_in_units ? pf2c_tally_sum(lead, WHOLE) : evidence->time;
    if (!pf2c_evidence_matters(evidence, cost.time, whole, LEAST_PERCENT) || cost.time / runs < LEAST_COST_OF_A_RUN)
        return;

    pf2c_text_space space;
    const char *sql = pf2c_profile_value(evidence->profile, repeated->sql, &space);
    int64_t each = is_in_units ? (repeats + runs / 2) / runs : repeats;
    pf2c_finding finding = pf2c_finding_new(evidence, "n_plus_one", "N+1", group, line, cost.time);
    pf2c_finding_say(&finding, "%s runs %s %s times %s: %s%s, %s of its time",
                     pf2c_finding_subject(evidence, &finding, "the program").text, pf2c_finding_excerpt(sql).text,
                     pf2c_words_count(each).text, is_in_units ? "over" : "in all", pf2c_finding_ms(cost.time).text,
                     line ? "" : " in SQL alone", pf2c_finding_share(cost.time, whole).text);
    pf2c_finding_advise(&finding, "%s", action_for(repeated->kind, cached > repeats / 2));
    pf2c_finding_text(&finding, "sql", sql);
    pf2c_finding_number(&finding, "queries", (double)repeats);
    pf2c_finding_number(&finding, "cached_queries", (double)cached);
    if (is_in_units) pf2c_finding_number(&finding, "units", (double)runs);
    pf2c_finding_time(&finding, "sql_ms", in_sql);
    pf2c_finding_add(evidence, &finding);
    pf2c_weight_add(&evidence->groups[group].explained, cost.cpu);
}

static void conclude(void *context, pf2c_evidence *evidence) {
    queries *state = context;
    for (size_t at = 0; at < OPEN_RUNS; at++) end_run(state, evidence, &state->runs[at]);
    pf2c_tally_rows rest = pf2c_tally_close(&state->tally);
    site_times *sites = rest.count ? sum_sites(evidence) : NULL;
    evidence->failed |= state->tally.failed || (rest.count && !sites);
    for (pf2c_tally_rows fault; sites && (fault = pf2c_tally_take(&rest, PF2C_BY_FAULT)).count;)
        judge(state, evidence, fault, measure(evidence, fault, sites));
    pf2c_memory_free(sites);
}

const pf2c_finding_family pf2c_query_findings = {
    .state_size = sizeof(queries), .begin = begin, .add_marker = add_marker, .conclude = conclude, .free = free_state};
