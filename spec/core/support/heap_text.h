/* Heap dumps as text in memory, for the tests and the fuzzer. */
#ifndef PF2C_SPEC_HEAP_TEXT_H
#define PF2C_SPEC_HEAP_TEXT_H

#include <string.h>

#include "reader/heap/heap_report.h"

typedef struct {
    const void *bytes;
    size_t size;
    size_t piece; /* the most that one read gives */
} heap_text;

static inline size_t heap_text_read(void *context, uint8_t *bytes, size_t room) {
    heap_text *text = context;
    size_t size = text->size < room ? text->size : room;
    if (size > text->piece) size = text->piece;
    if (size == 0) return 0;
    memcpy(bytes, text->bytes, size);
    text->bytes = (const char *)text->bytes + size;
    text->size -= size;
    return size;
}

/* Appends the report on one dump or two, or else the error, and a NUL. */
static inline bool heap_text_report(const heap_text *dumps, size_t count, pf2c_export_options options,
                                    pf2c_buffer *out) {
    pf2c_heap_catalog catalog = PF2C_HEAP_CATALOG_EMPTY;
    pf2c_heap_census censuses[2] = {0};
    pf2c_error error;
    bool done = true;
    for (size_t at = 0; done && at < count; at++) {
        heap_text text = dumps[at];
        done = pf2c_heap_census_take(&censuses[at], heap_text_read, &text, &catalog, NULL, &error);
    }
    pf2c_sink sink = pf2c_sink_to_buffer(out);
    done = done &&
           pf2c_heap_report_write(&catalog, count > 1 ? censuses : NULL, &censuses[count - 1], &options, &sink, &error);
    if (!done) pf2c_sink_text(&sink, error.message);
    pf2c_sink_write(&sink, "", 1);
    pf2c_sink_close(&sink);
    for (size_t at = 0; at < count; at++) pf2c_heap_census_free(&censuses[at]);
    pf2c_heap_catalog_free(&catalog);
    return done;
}

#endif
