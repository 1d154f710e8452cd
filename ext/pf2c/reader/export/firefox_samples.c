#include <string.h>

#include "reader/export/firefox_parts.h"

/* Firefox takes a sample for an instant, so a long one is cut up, or a range inside it would seem empty. The pieces
 * are this many intervals long, or longer if there would be more of them than this. */
enum { INTERVALS_IN_A_PIECE = 4, MOST_PIECES = 200000 };
/* Firefox cannot show more spans than this, so the shortest are dropped. */
enum { MOST_SPANS = 200000 };

typedef struct {
    pf2c_firefox_span wait;
    pf2c_firefox_span labelled;
} open_spans;

typedef struct {
    pf2c_firefox *out;
    int64_t piece; /* the most that one of Firefox's samples weighs */
    int64_t slack; /* samples that are no farther apart touch */
    int64_t shortest_span;
    open_spans *open; /* by track */
    pf2c_sorter samples;
} gatherer;

static int64_t longest_interval(const pf2c_profile *profile) {
    int64_t interval = 1;
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        if (pf2c_profile_process(profile, id)->interval > interval)
            interval = pf2c_profile_process(profile, id)->interval;
    }
    return interval < UINT32_MAX ? interval : UINT32_MAX;
}

static int64_t weight_of_a_piece(const gatherer *state) {
    const pf2c_selection *selection = state->out->selection;
    int64_t total = 0;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(selection, &cursor));) {
        pf2c_weight_add(&total, pf2c_sample_weight(sample, selection->metric));
    }
    int64_t piece = INTERVALS_IN_A_PIECE * state->slack;
    if (piece < total / MOST_PIECES) piece = total / MOST_PIECES;
    return piece < 1 || piece > UINT32_MAX || !state->out->timed ? UINT32_MAX : piece;
}

static void add_sample(gatherer *state, const pf2c_sample *sample, uint32_t track) {
    pf2c_firefox *out = state->out;
    int64_t weight = pf2c_sample_weight(sample, out->selection->metric);
    if (weight == 0) return;
    uint32_t stack = pf2c_firefox_stack_for(out, sample->node, sample->state == PF2C_STATE_BLOCKED);
    int64_t pieces = weight <= state->piece ? 1 : (weight - 1) / state->piece + 1;
    int64_t step = pieces == 1 ? 0 : sample->duration / pieces;
    for (int64_t time = sample->start; pieces > 0 && !state->samples.failed; pieces--, time += step) {
        int64_t part = pieces == 1 ? weight : weight / pieces;
        pf2c_sorter_add(&state->samples, &(pf2c_firefox_sample){time, track, stack, (uint32_t)part});
        out->tracks.items[track].samples.count++;
        weight -= part;
    }
}

static void drop_short_spans(gatherer *state) {
    pf2c_firefox *out = state->out;
    while (out->spans.count > MOST_SPANS / 2) {
        state->shortest_span += state->shortest_span / 4 + 1;
        size_t kept = 0;
        for (size_t at = 0; at < out->spans.count; at++) {
            pf2c_firefox_span span = out->spans.items[at];
            if (span.end - span.start >= state->shortest_span) out->spans.items[kept++] = span;
        }
        out->spans.count = kept;
    }
}

static void close_span(gatherer *state, pf2c_firefox_span *span) {
    pf2c_firefox *out = state->out;
    if (span->end - span->start >= state->shortest_span) out->failed |= !pf2c_vector_push(&out->spans, *span);
    if (out->spans.count >= MOST_SPANS) drop_short_spans(state);
    *span = (pf2c_firefox_span){0};
}

static void extend_span(gatherer *state, pf2c_firefox_span *open, pf2c_firefox_span next) {
    if (open->state == next.state && open->labels == next.labels && next.start >= open->start &&
        next.start - open->end <= state->slack) {
        if (next.end > open->end) open->end = next.end;
        return;
    }
    close_span(state, open);
    *open = next;
}

static void follow_spans(gatherer *state, const pf2c_sample *sample, uint32_t track) {
    if (sample->duration <= 0) return;
    open_spans *open = &state->open[track];
    int64_t end = sample->start;
    pf2c_weight_add(&end, sample->duration);
    if (sample->state == PF2C_STATE_BLOCKED || sample->state == PF2C_STATE_WAITING_FOR_GVL) {
        extend_span(state, &open->wait, (pf2c_firefox_span){sample->start, end, track, 0, sample->state});
    } else if (open->wait.end != 0) {
        close_span(state, &open->wait);
    }
    if (sample->labels != 0) {
        extend_span(state, &open->labelled,
                    (pf2c_firefox_span){sample->start, end, track, sample->labels, PF2C_STATE_RUNNING});
    } else if (open->labelled.end != 0) {
        close_span(state, &open->labelled);
    }
}

static int by_track_and_time(const void *left_row, const void *right_row) {
    const pf2c_firefox_sample *left = left_row;
    const pf2c_firefox_sample *right = right_row;
    if (left->track != right->track) return left->track < right->track ? -1 : 1;
    return (left->time > right->time) - (left->time < right->time);
}

void pf2c_firefox_gather(pf2c_firefox *out) {
    size_t tracks = out->tracks.count;
    gatherer state = {
        .out = out,
        .slack = longest_interval(out->profile),
        .shortest_span = 1,
        .open = pf2c_memory_zeroed(tracks + 1, sizeof(open_spans)),
        .samples = PF2C_SORTER_OF(pf2c_firefox_sample, by_track_and_time, out->profile->spill_limit),
    };
    out->failed |= !state.open;
    state.piece = weight_of_a_piece(&state);
    uint32_t delay_metrics = pf2c_profile_delay_metrics(out->profile);

    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; !out->failed && (sample = pf2c_select_next(out->selection, &cursor));) {
        uint32_t track = pf2c_firefox_track_of(out, sample->thread, sample->fiber);
        add_sample(&state, sample, track);
        if (!(sample->metrics & delay_metrics)) follow_spans(&state, sample, track);
    }
    for (uint32_t id = 0; !out->failed && id < tracks; id++) {
        close_span(&state, &state.open[id].wait);
        close_span(&state, &state.open[id].labelled);
    }
    out->failed |= !pf2c_select_sorted(out->selection, &state.samples, &out->samples);
    pf2c_memory_free(state.open);
}

static const char *weight_type(const pf2c_firefox *out) {
    if (out->timed) return "tracing-ms";
    return strcmp(pf2c_select_metric_unit(out->selection), PF2C_UNIT_BYTES) == 0 ? "bytes" : "samples";
}

static const pf2c_firefox_sample *sample_at(const pf2c_firefox *out, const pf2c_firefox_track *track, size_t at) {
    return pf2c_list_row(&out->samples, track->samples.first + at);
}

void pf2c_firefox_write_samples(pf2c_firefox *out, const pf2c_firefox_track *track) {
    pf2c_sink *sink = out->sink;
    size_t count = track->samples.count;
    pf2c_sink_format(sink, "\"samples\":{\"weightType\":\"%s\",", weight_type(out));
    PF2C_FIREFOX_COLUMN(sink, "stack", count, at, pf2c_sink_integer(sink, sample_at(out, track, at)->stack));
    PF2C_FIREFOX_COLUMN(sink, "time", count, at, pf2c_firefox_write_time(out, sample_at(out, track, at)->time));
    PF2C_FIREFOX_COLUMN(
        sink, "weight", count, at,
        (out->timed ? pf2c_json_thousandths : pf2c_sink_integer)(sink, sample_at(out, track, at)->weight));
    /* Without it, the graph would show a thread as busy across the gaps between its samples. */
    if (strcmp(pf2c_select_metric_name(out->selection), PF2C_METRIC_CPU) == 0) {
        PF2C_FIREFOX_COLUMN(sink, "threadCPUDelta", count, at,
                            pf2c_sink_integer(sink, at ? sample_at(out, track, at - 1)->weight : 0));
    }
    pf2c_firefox_end_table(sink, count);
}
