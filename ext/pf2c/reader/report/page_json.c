#include "reader/report/page_json.h"

#include <stdio.h>
#include <string.h>

#include "core/base/json.h"

enum { LONGEST_KEY = 256 };

static const char OPENING[] = "{\"tables\":[";

static void write_key(pf2c_sink *sink, const pf2c_json_member *member) {
    static const char *const units[] = {"", "", "_bytes", "_ms", "_percent"};
    char key[LONGEST_KEY];
    (void)snprintf(key, sizeof key, "%s%s", member->key, units[member->figure.kind]);
    pf2c_json_text(sink, member->figure.kind == PF2C_FIGURE_NONE ? member->key : key);
    pf2c_sink_text(sink, ":");
}

void pf2c_page_json_member(pf2c_sink *sink, const pf2c_json_member *member) {
    write_key(sink, member);
    switch (member->figure.kind) {
    case PF2C_FIGURE_NONE: pf2c_json_bytes(sink, member->text, member->length); break;
    case PF2C_FIGURE_COUNT:
    case PF2C_FIGURE_BYTES: pf2c_sink_integer(sink, member->figure.value); break;
    default: pf2c_json_thousandths(sink, member->figure.value);
    }
}

static void add_note(pf2c_page_json *json, const char *text, size_t length) {
    pf2c_sink sink = pf2c_sink_to_buffer(&json->notes);
    pf2c_sink_text(&sink, json->notes.size ? ",\n" : "\n");
    pf2c_json_bytes(&sink, text, length);
    json->notes.failed |= !pf2c_sink_close(&sink);
}

static void end_heading(pf2c_page_json *json) {
    if (json->heading.size > 0 && !json->has_used_heading) {
        add_note(json, (const char *)json->heading.bytes, json->heading.size);
    }
    json->heading.size = 0;
    json->has_used_heading = false;
}

void pf2c_page_json_heading(pf2c_page_json *json, const char *text) {
    end_heading(json);
    pf2c_buffer_append_text(&json->heading, text);
}

void pf2c_page_json_note(pf2c_page_json *json, const char *text) {
    add_note(json, text, strlen(text));
}

void pf2c_page_json_fact(pf2c_page_json *json, const pf2c_json_member *fact) {
    pf2c_sink sink = pf2c_sink_to_buffer(&json->facts);
    pf2c_sink_text(&sink, ",\n");
    pf2c_page_json_member(&sink, fact);
    json->facts.failed |= !pf2c_sink_close(&sink);
}

void pf2c_page_json_table(pf2c_page_json *json, pf2c_sink *sink, const char *name) {
    pf2c_sink_text(sink, json->tables++ ? "," : OPENING);
    pf2c_sink_text(sink, "\n{\"name\":");
    pf2c_json_text(sink, name);
    pf2c_sink_text(sink, ",\"title\":");
    pf2c_json_bytes(sink, json->heading.size ? (const char *)json->heading.bytes : "", json->heading.size);
    json->has_used_heading = true;
}

void pf2c_page_json_end(pf2c_page_json *json, pf2c_sink *sink) {
    end_heading(json);
    sink->failed |= json->heading.failed || json->notes.failed || json->facts.failed;
    if (json->tables == 0) pf2c_sink_text(sink, OPENING);
    pf2c_sink_text(sink, "],\n\"notes\":[");
    if (json->notes.size > 0) pf2c_sink_write(sink, json->notes.bytes, json->notes.size);
    pf2c_sink_text(sink, "]");
    if (json->facts.size > 0) pf2c_sink_write(sink, json->facts.bytes, json->facts.size);
    pf2c_sink_text(sink, "}\n");
}

void pf2c_page_json_free(pf2c_page_json *json) {
    pf2c_buffer_free(&json->heading);
    pf2c_buffer_free(&json->notes);
    pf2c_buffer_free(&json->facts);
}
