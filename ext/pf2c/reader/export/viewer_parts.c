#include "reader/export/viewer_parts.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/json.h"

enum { NAME_SIZE = 32 };

typedef struct pf2c_viewer_part {
    char name[NAME_SIZE];
    pf2c_buffer bytes;
} part;

void pf2c_viewer_table_add(pf2c_viewer_table *table, const uint64_t row[PF2C_VIEWER_MAX_COLUMNS]) {
    for (size_t i = 0; i < PF2C_VIEWER_MAX_COLUMNS && table->names[i]; i++) {
        pf2c_buffer_append_varint(&table->columns[i], row[i]);
    }
}

void pf2c_viewer_parts_add(pf2c_viewer_parts *parts, const char *name, pf2c_buffer *bytes) {
    part added = {.bytes = *bytes};
    snprintf(added.name, sizeof(added.name), "%s", name);
    *bytes = (pf2c_buffer){0};
    if (added.bytes.failed || !pf2c_vector_push(&parts->list, added)) {
        parts->failed = true;
        pf2c_buffer_free(&added.bytes);
    }
}

void pf2c_viewer_parts_add_numbered(pf2c_viewer_parts *parts, const char *prefix, uint32_t number, pf2c_buffer *bytes) {
    char name[NAME_SIZE];
    snprintf(name, sizeof(name), "%s.%" PRIu32, prefix, number);
    pf2c_viewer_parts_add(parts, name, bytes);
}

void pf2c_viewer_parts_add_table(pf2c_viewer_parts *parts, pf2c_viewer_table *table) {
    for (size_t i = 0; i < PF2C_VIEWER_MAX_COLUMNS && table->names[i]; i++) {
        pf2c_viewer_parts_add(parts, table->names[i], &table->columns[i]);
    }
}

void pf2c_viewer_parts_write(const pf2c_viewer_parts *parts, pf2c_sink *sink) {
    pf2c_sink_text(sink, ",\"parts\":[");
    for (size_t i = 0; i < parts->list.count; i++) {
        pf2c_json_comma(sink, i);
        pf2c_sink_format(sink, "[\"%s\",%zu]", parts->list.items[i].name, parts->list.items[i].bytes.size);
    }
    pf2c_sink_text(sink, "]}\n");
    for (size_t i = 0; i < parts->list.count; i++) {
        const pf2c_buffer *bytes = &parts->list.items[i].bytes;
        if (bytes->size > 0) pf2c_sink_write(sink, bytes->bytes, bytes->size);
    }
}

void pf2c_viewer_parts_free(pf2c_viewer_parts *parts) {
    for (size_t i = 0; i < parts->list.count; i++) pf2c_buffer_free(&parts->list.items[i].bytes);
    pf2c_vector_free(&parts->list);
}
