#include "reader/answers/answers.h"

#include "reader/answers/trust.h"
#include "reader/answers/waits.h"
#include "reader/why/json.h"

/* A page has more room than a terminal. */
enum { WHY_LIMIT = 10 };

static bool add_why(const pf2c_selection *selection, pf2c_viewer_parts *parts, pf2c_error *error) {
    pf2c_buffer json = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&json);
    bool done = pf2c_why_write_linked_json(selection, WHY_LIMIT, &sink, error);
    parts->failed |= !pf2c_sink_close(&sink);
    pf2c_viewer_parts_add(parts, "why", &json);
    return done;
}

bool pf2c_answers_write(const pf2c_selection *selection, pf2c_sink *sink, pf2c_error *error) {
    pf2c_viewer_parts parts = {0};
    bool done = add_why(selection, &parts, error) && pf2c_answers_add_trust(selection, &parts) &&
                pf2c_answers_add_waits(selection, &parts) && !parts.failed;
    if (done) {
        pf2c_sink_text(sink, "{\"causes\":[");
        for (int kind = 0; kind < PF2C_CAUSE_COUNT; kind++)
            pf2c_sink_format(sink, "%s\"%s\"", kind ? "," : "", pf2c_why_cause_name((pf2c_cause_kind)kind));
        pf2c_sink_text(sink, "]");
        pf2c_viewer_parts_write(&parts, sink);
    }
    pf2c_viewer_parts_free(&parts);
    return done || pf2c_error_no_memory(error);
}
