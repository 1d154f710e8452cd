/* Native::Selection#top and #stats, the figures behind Profile's methods of those names, and #answer. */
#include <string.h>

#include "binding/report.h"
#include "core/answer/answer.h"
#include "core/profile/idle.h"
#include "core/profile/names.h"
#include "core/profile/ranking.h"
#include "core/profile/stat_names.h"
#include "core/profile/summary.h"
#include "reader/report/trends.h"

typedef struct {
    VALUE selection;
    size_t limit;
    pf2c_ranking ranking;
} top_query;

static bool rank_frames(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    top_query *query = context;
    pf2c_aggregate aggregate;
    pf2c_cost *costs = pf2c_aggregate_build_methods(&aggregate, selection) ? pf2c_aggregate_frames(&aggregate) : NULL;
    bool done = costs && pf2c_ranking_of_costs(&query->ranking, costs, selection->profile->frames.count);
    pf2c_memory_free(costs);
    pf2c_aggregate_free(&aggregate);
    return done || pf2c_error_no_memory(error);
}

static VALUE top_rows(VALUE argument) {
    top_query *query = (top_query *)argument;
    pf2c_binding_stream(query->selection, Qnil, rank_frames, query);
    const pf2c_profile *profile = pf2c_binding_selection(query->selection)->profile;
    VALUE rows = rb_ary_new();
    for (size_t at = 0; at < query->ranking.count && at < query->limit; at++) {
        const pf2c_rank *rank = &query->ranking.items[at];
        const pf2c_frame *frame = pf2c_profile_frame(profile, rank->id);
        VALUE row = rb_ary_new_from_args(1, rb_utf8_str_new_cstr(pf2c_names_frame(profile, rank->id)));
        rb_ary_push(row, frame->file ? pf2c_binding_text(profile, frame->file) : Qnil);
        rb_ary_push(row, frame->first_line ? UINT2NUM(frame->first_line) : Qnil);
        rb_ary_push(row, LL2NUM(rank->cost.self));
        rb_ary_push(row, LL2NUM(rank->cost.total));
        rb_ary_push(rows, row);
    }
    return rows;
}

static VALUE free_top_query(VALUE argument) {
    pf2c_vector_free(&((top_query *)argument)->ranking);
    return Qnil;
}

static VALUE selection_top(VALUE self, VALUE limit) {
    top_query query = {.selection = self, .limit = NIL_P(limit) ? SIZE_MAX : NUM2SIZET(limit)};
    return rb_ensure(top_rows, (VALUE)&query, free_top_query, (VALUE)&query);
}

typedef struct {
    pf2c_place place;
    double share;
} answer_query;

static bool find_answer(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    pf2c_idle idle;
    pf2c_aggregate aggregate = {0};
    pf2c_answer answer = {0};
    bool done = pf2c_idle_find(&idle, selection);
    pf2c_selection awake = pf2c_idle_select(&idle, selection, false);
    done = done && pf2c_aggregate_build_methods(&aggregate, &awake) && pf2c_answer_find(&answer, &aggregate);
    if (done && answer.weight > 0)
        *(answer_query *)context = (answer_query){answer.place, (double)answer.weight / (double)aggregate.total};
    pf2c_answer_free(&answer);
    pf2c_aggregate_free(&aggregate);
    pf2c_idle_free(&idle);
    return done || pf2c_error_no_memory(error);
}

/* What the text report leads to: its method, file, line and share. Nil if no line of Ruby has any cost. */
static VALUE selection_answer(VALUE self) {
    answer_query query = {0};
    pf2c_binding_stream(self, Qnil, find_answer, &query);
    if (query.place.frame == 0) return Qnil;
    const pf2c_profile *profile = pf2c_binding_selection(self)->profile;
    VALUE name = rb_utf8_str_new_cstr(pf2c_names_frame(profile, pf2c_names_method(profile, query.place.frame)));
    return rb_ary_new_from_args(4, name, pf2c_binding_text(profile, query.place.file),
                                query.place.line ? UINT2NUM(query.place.line) : Qnil, DBL2NUM(query.share));
}

static bool summarise(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    bool done = pf2c_summary_build(context, selection);
    pf2c_summary_free(context);
    return done || pf2c_error_no_memory(error);
}

static void put(VALUE hash, const char *key, VALUE value) {
    rb_hash_aset(hash, ID2SYM(rb_intern(key)), value);
}

static VALUE milliseconds(int64_t microseconds) {
    return DBL2NUM((double)microseconds / 1000);
}

static VALUE losses_of(const pf2c_summary *summary, const pf2c_selection *selection) {
    pf2c_loss losses[PF2C_MAX_LOSSES];
    size_t count = pf2c_summary_losses(summary, selection, losses);
    VALUE hash = rb_hash_new();
    for (size_t at = 0; at < count; at++) {
        rb_hash_aset(hash, rb_str_intern(rb_utf8_str_new_cstr(losses[at].reason)), milliseconds(losses[at].time));
    }
    return rb_obj_freeze(hash);
}

static VALUE notices_of(const pf2c_profile *profile) {
    VALUE notices = rb_ary_new();
    for (uint32_t id = 0; id < profile->notices.count; id++) {
        rb_ary_push(notices, rb_obj_freeze(rb_utf8_str_new_cstr(pf2c_profile_notice(profile, id))));
    }
    return rb_obj_freeze(notices);
}

static VALUE symbol_of(const pf2c_profile *profile, uint32_t name) {
    VALUE text = pf2c_binding_text(profile, name);
    VALUE plain = rb_funcall(text, rb_intern("tr"), 2, rb_str_new_cstr("- "), rb_str_new_cstr("__"));
    return rb_str_intern(rb_funcall(plain, rb_intern("downcase"), 0));
}

static VALUE counted_totals(const pf2c_summary *summary, const pf2c_profile *profile) {
    VALUE hash = rb_hash_new();
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        const pf2c_metric *metric = pf2c_profile_metric(profile, id);
        if ((summary->time_metrics | pf2c_profile_delay_metrics(profile)) >> id & 1) continue;
        bool is_time = strcmp(pf2c_profile_text(profile, metric->unit), PF2C_UNIT_MICROSECONDS) == 0;
        VALUE name = symbol_of(profile, metric->name);
        int64_t total = summary->counted[id] - summary->uncollected[id];
        rb_hash_aset(hash, name, is_time ? milliseconds(total) : LL2NUM(total));
    }
    return rb_obj_freeze(hash);
}

typedef struct {
    const pf2c_selection *selection;
    pf2c_table trends;
    int64_t own_memory;
} trend_query;

static VALUE trend_rows(VALUE argument) {
    trend_query *query = (trend_query *)argument;
    if (!pf2c_trends_build(&query->trends, query->selection)) rb_memerror();
    query->own_memory = pf2c_trends_own_memory(&query->trends, query->selection->profile);
    VALUE hash = rb_hash_new();
    for (uint32_t id = 0; id < query->trends.count; id++) {
        const pf2c_trend *trend = pf2c_table_row(&query->trends, id);
        VALUE row = rb_hash_new();
        put(row, "first", LL2NUM(trend->first));
        put(row, "last", LL2NUM(trend->last));
        put(row, "peak", LL2NUM(trend->peak));
        rb_hash_aset(hash, symbol_of(query->selection->profile, trend->name), rb_obj_freeze(row));
    }
    return rb_obj_freeze(hash);
}

static VALUE free_trend_query(VALUE argument) {
    pf2c_table_free(&((trend_query *)argument)->trends);
    return Qnil;
}

static VALUE selection_stats(VALUE self) {
    pf2c_summary summary;
    pf2c_binding_stream(self, Qnil, summarise, &summary);
    const pf2c_selection *selection = pf2c_binding_selection(self);
    const pf2c_profile *profile = selection->profile;

    VALUE stats = rb_hash_new();
    put(stats, "samples", LL2NUM(summary.all.samples));
    put(stats, "duration_ms", milliseconds(summary.duration));
    put(stats, "cpu_ms", milliseconds(summary.all.cpu));
    if (summary.has_wall) {
        put(stats, "wall_ms", milliseconds(summary.all.wall));
        put(stats, "blocked_ms", milliseconds(summary.all.blocked));
        put(stats, "gvl_wait_ms", milliseconds(summary.all.gvl_wait));
    }
    put(stats, "cpu_wait_ms", milliseconds(pf2c_summary_cpu_wait(&summary, selection)));
    put(stats, "gc_ms", milliseconds(summary.all.gc));
    put(stats, "lost_ms", milliseconds(summary.all.lost));
    put(stats, "lost", losses_of(&summary, selection));
    put(stats, "process_cpu_ms", milliseconds(pf2c_summary_stat(profile, PF2C_STAT_PROCESS_CPU_US)));
    put(stats, "sampling_ms", milliseconds(pf2c_summary_stat(profile, PF2C_STAT_SAMPLING_US)));
    put(stats, "background_ms", milliseconds(pf2c_summary_stat(profile, PF2C_STAT_BACKGROUND_US)));
    put(stats, "failed_walks", LL2NUM(pf2c_summary_stat(profile, PF2C_STAT_FAILED_WALKS)));
    put(stats, "totals", counted_totals(&summary, profile));
    put(stats, "job_drains", LL2NUM(pf2c_summary_stat(profile, PF2C_STAT_JOB_DRAINS)));
    put(stats, "background_drains", LL2NUM(pf2c_summary_stat(profile, PF2C_STAT_BACKGROUND_DRAINS)));
    trend_query query = {.selection = selection};
    put(stats, "counters", rb_ensure(trend_rows, (VALUE)&query, free_trend_query, (VALUE)&query));
    put(stats, "memory_bytes", LL2NUM(query.own_memory));
    put(stats, "notices", notices_of(profile));
    RB_GC_GUARD(self);
    return rb_obj_freeze(stats);
}

void pf2c_binding_define_figures(VALUE native) {
    VALUE selection = rb_const_get(native, rb_intern("Selection"));
    rb_define_method(selection, "top", selection_top, 1);
    rb_define_method(selection, "answer", selection_answer, 0);
    rb_define_method(selection, "stats", selection_stats, 0);
}
