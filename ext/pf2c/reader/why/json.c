#include "reader/why/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/json.h"
#include "core/profile/names.h"
#include "reader/why/phrases.h"
#include "reader/why/why.h"

static const char *const cause_names[PF2C_CAUSE_COUNT] = {
    [PF2C_CAUSE_CODE] = "code",       [PF2C_CAUSE_SQL] = "sql",   [PF2C_CAUSE_HTTP] = "http",
    [PF2C_CAUSE_WAIT] = "wait",       [PF2C_CAUSE_GC] = "gc",     [PF2C_CAUSE_GVL] = "gvl",
    [PF2C_CAUSE_LOCK] = "lock",       [PF2C_CAUSE_POOL] = "pool", [PF2C_CAUSE_NO_CORE] = "no_core",
    [PF2C_CAUSE_QUEUE] = "queue",     [PF2C_CAUSE_LOST] = "lost", [PF2C_CAUSE_OFF_CPU] = "off_cpu",
    [PF2C_CAUSE_UNKNOWN] = "unknown",
};

static const char *const explanation_names[] = {
    [PF2C_EXPLAINS_TAIL] = "tail",       [PF2C_EXPLAINS_TYPICAL] = "typical",       [PF2C_EXPLAINS_EVEN] = "even",
    [PF2C_EXPLAINS_FEW] = "few",         [PF2C_EXPLAINS_UNFINISHED] = "unfinished", [PF2C_EXPLAINS_SUITE] = "suite",
    [PF2C_EXPLAINS_PROGRAM] = "program", [PF2C_EXPLAINS_CHOSEN] = "chosen",
};

const char *pf2c_why_cause_name(pf2c_cause_kind kind) {
    return cause_names[kind];
}

typedef struct {
    const pf2c_profile *profile;
    pf2c_sink *sink;
    bool is_first; /* in its object or array */
    bool is_linked;
} writer;

/* `key` is NULL for an element of an array. */
static void put_key(writer *out, const char *key) {
    if (!out->is_first) pf2c_sink_text(out->sink, ",");
    out->is_first = false;
    if (key) pf2c_sink_format(out->sink, "\"%s\":", key);
}

static void open_with(writer *out, const char *key, const char *bracket) {
    put_key(out, key);
    pf2c_sink_text(out->sink, bracket);
    out->is_first = true;
}

static void close_with(writer *out, const char *bracket) {
    pf2c_sink_text(out->sink, bracket);
    out->is_first = false;
}

#define PUT_ARRAY(out, key, vector, put)                                                                               \
    do {                                                                                                               \
        open_with(out, key, "[");                                                                                      \
        for (size_t at = 0; at < (vector).count; at++) put(out, &(vector).items[at]);                                  \
        close_with(out, "]");                                                                                          \
    } while (0)

/* Empty text is null. */
static void put_text(writer *out, const char *key, const char *text) {
    put_key(out, key);
    if (*text) pf2c_json_text(out->sink, text);
    if (!*text) pf2c_sink_text(out->sink, "null");
}

static void put_name(writer *out, const char *key, uint32_t name) {
    put_text(out, key, pf2c_profile_text(out->profile, name));
}

static void put_count(writer *out, const char *key, int64_t count) {
    put_key(out, key);
    pf2c_sink_integer(out->sink, count);
}

static void put_thousandths(writer *out, const char *key, int64_t thousandths) {
    put_key(out, key);
    pf2c_json_thousandths(out->sink, thousandths);
}

static void put_line(writer *out, int64_t line) {
    if (line > 0) put_count(out, "line", line);
    if (line <= 0) put_text(out, "line", "");
}

static void put_site(writer *out, uint32_t site) {
    const pf2c_node *node = pf2c_profile_node(out->profile, site);
    const pf2c_frame *frame = pf2c_profile_frame(out->profile, node->frame);
    put_text(out, "method", pf2c_phrase_method(out->profile, site));
    put_name(out, "file", frame->file);
    put_line(out, node->line ? node->line : frame->first_line);
    if (out->is_linked) put_count(out, "node", site);
}

static void put_row(writer *out, const pf2c_why_row *row) {
    open_with(out, NULL, "{");
    put_name(out, "unit", row->name);
    put_count(out, "count", row->count);
    put_count(out, "unfinished", row->unfinished);
    put_thousandths(out, "total_ms", row->total);
    put_thousandths(out, "p50_ms", row->p50);
    put_thousandths(out, "p95_ms", row->p95);
    put_thousandths(out, "p99_ms", row->p99);
    close_with(out, "}");
}

static void put_holder(writer *out, const pf2c_why_cause *cause, const pf2c_why_holder *holder) {
    pf2c_name_space space;
    open_with(out, NULL, "{");
    put_name(out, "unit", holder->unit);
    put_text(out, "thread", holder->unit ? "" : pf2c_names_thread(out->profile, holder->thread, &space));
    if (!holder->unit) put_count(out, "threads", holder->threads);
    if (!holder->unit && out->is_linked) put_count(out, "thread_id", holder->thread);
    put_thousandths(out, "time_ms", holder->time);
    put_text(out, "doing", cause_names[holder->doing]);
    put_text(out, "subject", pf2c_phrase_subject(out->profile, holder->doing, holder->subject));
    put_site(out, holder->site);
    put_text(out, "text", pf2c_phrase_holder(out->profile, cause, holder).text);
    close_with(out, "}");
}

static void put_cause(writer *out, const pf2c_why_cause *cause) {
    open_with(out, NULL, "{");
    put_text(out, "kind", cause_names[cause->kind]);
    put_text(out, "subject", pf2c_phrase_subject(out->profile, cause->kind, cause->subject));
    put_thousandths(out, "time_ms", cause->time);
    put_thousandths(out, "noise_ms", cause->noise);
    put_site(out, cause->site);
    put_text(out, "text", pf2c_phrase_cause(out->profile, cause).text);
    open_with(out, "holders", "[");
    for (size_t at = 0; at < cause->holder_count; at++) put_holder(out, cause, &cause->holders[at]);
    close_with(out, "]}");
}

static void put_setup(writer *out, const pf2c_why_setup *step) {
    pf2c_text_space space;
    const char *source = pf2c_profile_value(out->profile, step->source, &space);
    const char *colon = strrchr(source, ':');
    size_t length = colon ? (size_t)(colon - source) : strlen(source);
    int64_t line = colon ? strtol(colon + 1, NULL, 10) : 0;
    memmove(space.text, source, length);
    space.text[length] = '\0';
    open_with(out, NULL, "{");
    put_name(out, "name", step->name);
    put_count(out, "count", step->count);
    put_thousandths(out, "time_ms", step->time);
    put_text(out, "file", space.text);
    put_line(out, line);
    close_with(out, "}");
}

static void put_explanation(writer *out, const pf2c_explanation *explanation) {
    open_with(out, NULL, "{");
    put_text(out, "kind", explanation_names[explanation->kind]);
    put_name(out, "unit", explanation->unit);
    put_count(out, "count", explanation->count);
    put_thousandths(out, "time_ms", explanation->time);
    if (explanation->kind == PF2C_EXPLAINS_TAIL) put_thousandths(out, "typical_ms", explanation->typical);
    put_count(out, "outliers", explanation->outliers);
    put_thousandths(out, "rest_ms", explanation->rest);
    put_text(out, "text", pf2c_phrase_explanation(out->profile, explanation).text);
    PUT_ARRAY(out, "causes", explanation->causes, put_cause);
    PUT_ARRAY(out, "setup", explanation->setup, put_setup);
    close_with(out, "}");
}

static void put_figure(writer *out, const pf2c_finding_figure *figure) {
    bool is_number = !*figure->text && fabs(figure->number) < 1e15;
    if (is_number) put_thousandths(out, figure->name, llround(figure->number * 1000));
    if (!is_number) put_text(out, figure->name, figure->text);
}

static void put_finding(writer *out, const pf2c_finding *finding) {
    open_with(out, NULL, "{");
    put_text(out, "kind", finding->kind);
    if (out->is_linked) put_text(out, "title", finding->title);
    put_name(out, "unit", finding->unit);
    put_thousandths(out, "cost_ms", finding->cost);
    put_site(out, finding->node);
    put_text(out, "text", finding->sentence);
    put_text(out, "action", finding->action);
    open_with(out, "figures", "{");
    for (size_t at = 0; at < finding->figure_count; at++) put_figure(out, &finding->figures[at]);
    close_with(out, "}}");
}

static void put_note(writer *out, const pf2c_why_note *note) {
    open_with(out, NULL, "{");
    put_text(out, "kind", note->kind);
    put_text(out, "text", note->text);
    close_with(out, "}");
}

static void put_answer(writer *out, const pf2c_why_answer *answer) {
    open_with(out, NULL, "{");
    put_count(out, "unit_names", (int64_t)answer->names);
    PUT_ARRAY(out, "units", answer->rows, put_row);
    PUT_ARRAY(out, "explanations", answer->explanations, put_explanation);
    PUT_ARRAY(out, "findings", answer->findings.rows, put_finding);
    PUT_ARRAY(out, "notes", answer->notes, put_note);
    close_with(out, "}\n");
}

static bool write_answer(const pf2c_selection *selection, size_t limit, writer out, pf2c_error *error) {
    pf2c_why_answer answer;
    bool done = pf2c_why_build(&answer, selection, limit);
    if (done) put_answer(&out, &answer);
    pf2c_why_free(&answer);
    return done || pf2c_error_no_memory(error);
}

bool pf2c_why_write_json(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                         pf2c_error *error) {
    return write_answer(selection, options->limit, (writer){selection->profile, sink, .is_first = true}, error);
}

bool pf2c_why_write_linked_json(const pf2c_selection *selection, size_t limit, pf2c_sink *sink, pf2c_error *error) {
    return write_answer(selection, limit, (writer){selection->profile, sink, .is_first = true, .is_linked = true},
                        error);
}
