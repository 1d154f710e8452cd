#include <string.h>

#include "core/profile/names.h"
#include "reader/export/firefox_parts.h"
#include "reader/export/source.h"

static uint32_t or_failed(pf2c_firefox *out, uint32_t id) {
    out->failed |= id == PF2C_NO_ID;
    return id == PF2C_NO_ID ? 0 : id;
}

uint32_t pf2c_firefox_string(pf2c_firefox *out, const char *text) {
    return or_failed(out, pf2c_string_pool_intern(&out->strings, text, strlen(text)));
}

/* Gives its id plus one. The frame of a node is called by `prefix`, which is also an id plus one. */
static uint32_t add_stack(pf2c_firefox *out, const pf2c_node *node, uint32_t prefix, bool idle) {
    uint32_t category = pf2c_profile_frame(out->profile, node->frame)->category;
    if (category >= PF2C_CATEGORY_COUNT) category = PF2C_CATEGORY_OTHER;
    if (pf2c_names_is_jit(out->profile, node->frame)) category = PF2C_FIREFOX_JIT;
    pf2c_firefox_frame frame = {node->frame, node->line, idle ? PF2C_FIREFOX_IDLE : category};
    pf2c_firefox_stack stack = {or_failed(out, pf2c_table_intern(&out->frames, &frame)), prefix - 1};
    out->failed |= !pf2c_vector_push(&out->stacks, stack);
    return (uint32_t)out->stacks.count;
}

/* Adds the stacks that are missing on the way from the root, parents first. 0 for node 0. */
static uint32_t stack_plus_one(pf2c_firefox *out, uint32_t node) {
    out->path.count = 0;
    for (; node != 0 && out->stack_of[node] == 0; node = pf2c_profile_node(out->profile, node)->parent) {
        out->failed |= !pf2c_vector_push(&out->path, node);
    }
    uint32_t stack = node == 0 ? 0 : out->stack_of[node];
    while (out->path.count > 0) {
        node = out->path.items[--out->path.count];
        stack = out->stack_of[node] = add_stack(out, pf2c_profile_node(out->profile, node), stack, false);
    }
    return stack;
}

uint32_t pf2c_firefox_stack_for(pf2c_firefox *out, uint32_t node, bool idle) {
    uint32_t *known = idle ? &out->idle_stack_of[node] : &out->stack_of[node];
    if (*known == 0) {
        const pf2c_node *row = pf2c_profile_node(out->profile, node);
        *known = add_stack(out, row, stack_plus_one(out, row->parent), idle);
    }
    return *known - 1;
}

static void write_or_null(pf2c_sink *sink, bool known, int64_t value) {
    if (known) {
        pf2c_sink_integer(sink, value);
    } else {
        pf2c_sink_text(sink, "null");
    }
}

void pf2c_firefox_write_constant(pf2c_sink *sink, const char *name, const char *value, size_t count) {
    pf2c_sink_format(sink, "\"%s\":[", name);
    for (size_t at = 0; at < count; at++) {
        pf2c_json_comma(sink, at);
        pf2c_sink_text(sink, value);
    }
    pf2c_sink_text(sink, "],");
}

static void write_stacks(pf2c_firefox *out) {
    pf2c_sink *sink = out->sink;
    const pf2c_firefox_stack *stacks = out->stacks.items;
    size_t count = out->stacks.count;
    pf2c_sink_text(sink, "\"stackTable\":{");
    PF2C_FIREFOX_COLUMN(sink, "frame", count, at, pf2c_sink_integer(sink, stacks[at].frame));
    PF2C_FIREFOX_COLUMN(sink, "prefix", count, at,
                        write_or_null(sink, stacks[at].prefix != PF2C_NO_ID, stacks[at].prefix));
    pf2c_firefox_end_table(sink, count);
}

/* Numbers the frames that are used, as Firefox's functions. */
static void write_frames(pf2c_firefox *out, pf2c_table *functions) {
    pf2c_sink *sink = out->sink;
    const pf2c_firefox_frame *frames = out->frames.rows;
    size_t count = out->frames.count;
    pf2c_sink_text(sink, ",\"frameTable\":{");
    PF2C_FIREFOX_COLUMN(sink, "func", count, at,
                        pf2c_sink_integer(sink, or_failed(out, pf2c_table_intern(functions, &frames[at].frame))));
    PF2C_FIREFOX_COLUMN(sink, "line", count, at, write_or_null(sink, frames[at].line != 0, frames[at].line));
    PF2C_FIREFOX_COLUMN(sink, "category", count, at, pf2c_sink_integer(sink, frames[at].category));
    pf2c_firefox_write_constant(sink, "subcategory", "0", count);
    pf2c_firefox_write_constant(sink, "column", "null", count);
    pf2c_firefox_write_constant(sink, "address", "-1", count);
    pf2c_firefox_write_constant(sink, "inlineDepth", "0", count);
    pf2c_firefox_write_constant(sink, "nativeSymbol", "null", count);
    pf2c_firefox_write_constant(sink, "innerWindowID", "0", count);
    pf2c_firefox_write_constant(sink, "originalLocation", "null", count);
    pf2c_firefox_end_table(sink, count);
}

static void write_source_of(pf2c_firefox *out, pf2c_table *files, uint32_t frame) {
    uint32_t file = pf2c_profile_frame(out->profile, frame)->file;
    write_or_null(out->sink, file != 0, file ? or_failed(out, pf2c_table_intern(files, &file)) : 0);
}

static void write_first_line(pf2c_firefox *out, uint32_t frame) {
    uint32_t line = pf2c_profile_frame(out->profile, frame)->first_line;
    write_or_null(out->sink, line != 0, line);
}

/* Ruby frames are marked as JavaScript, so that Firefox's JavaScript filter hides native frames. */
static void write_is_ruby(pf2c_firefox *out, uint32_t frame) {
    bool native = pf2c_profile_frame(out->profile, frame)->category == PF2C_CATEGORY_NATIVE;
    pf2c_sink_text(out->sink, native ? "false" : "true");
}

typedef struct {
    uint32_t path;
    uint32_t frame; /* one that is in it */
} library;

static void write_resource_of(pf2c_firefox *out, pf2c_table *libraries, uint32_t frame) {
    library row = {pf2c_profile_frame(out->profile, frame)->library, frame};
    pf2c_sink_integer(out->sink, row.path ? (int64_t)or_failed(out, pf2c_table_intern(libraries, &row)) : -1);
}

static void write_functions(pf2c_firefox *out, const pf2c_table *functions, pf2c_table *files, pf2c_table *libraries) {
    pf2c_sink *sink = out->sink;
    const uint32_t *frames = functions->rows;
    size_t count = functions->count;
    pf2c_sink_text(sink, ",\"funcTable\":{");
    PF2C_FIREFOX_COLUMN(sink, "name", count, at,
                        pf2c_sink_integer(sink, pf2c_firefox_string(out, pf2c_names_frame(out->profile, frames[at]))));
    PF2C_FIREFOX_COLUMN(sink, "source", count, at, write_source_of(out, files, frames[at]));
    PF2C_FIREFOX_COLUMN(sink, "lineNumber", count, at, write_first_line(out, frames[at]));
    PF2C_FIREFOX_COLUMN(sink, "isJS", count, at, write_is_ruby(out, frames[at]));
    pf2c_firefox_write_constant(sink, "relevantForJS", "false", count);
    PF2C_FIREFOX_COLUMN(sink, "resource", count, at, write_resource_of(out, libraries, frames[at]));
    pf2c_firefox_write_constant(sink, "columnNumber", "null", count);
    pf2c_firefox_write_constant(sink, "originalLocation", "null", count);
    pf2c_firefox_end_table(sink, count);
}

static void write_content(pf2c_firefox *out, uint32_t file, pf2c_buffer *text) {
    if (out->options->without_source ||
        pf2c_source_read(out->profile, file, out->options->source_directory, text) != PF2C_SOURCE_FOUND) {
        pf2c_sink_text(out->sink, "null");
    } else {
        pf2c_json_bytes(out->sink, (const char *)text->bytes, text->size);
    }
}

static void write_sources(pf2c_firefox *out, const pf2c_table *table) {
    pf2c_sink *sink = out->sink;
    const uint32_t *files = table->rows;
    size_t count = table->count;
    pf2c_buffer text = {0};
    pf2c_sink_text(sink, ",\"sources\":{");
    PF2C_FIREFOX_COLUMN(sink, "filename", count, at,
                        pf2c_sink_integer(sink, pf2c_firefox_string(out, pf2c_profile_text(out->profile, files[at]))));
    PF2C_FIREFOX_COLUMN(sink, "content", count, at, write_content(out, files[at], &text));
    pf2c_firefox_write_constant(sink, "id", "null", count);
    pf2c_firefox_write_constant(sink, "startLine", "1", count);
    pf2c_firefox_write_constant(sink, "startColumn", "1", count);
    pf2c_firefox_write_constant(sink, "sourceMapURL", "null", count);
    pf2c_firefox_end_table(sink, count);
    out->failed |= text.failed;
    pf2c_buffer_free(&text);
}

static void write_library(pf2c_firefox *out, const library *row) {
    const char *name = pf2c_names_library(out->profile, row->frame);
    const char *path = pf2c_profile_text(out->profile, row->path);
    const char *const fields[][2] = {{"name", name}, {"debugName", name}, {"path", path}, {"debugPath", path}};
    pf2c_sink_text(out->sink, "{\"arch\":\"\",\"breakpadId\":\"\",\"codeId\":null");
    for (size_t at = 0; at < PF2C_COUNT_OF(fields); at++) {
        pf2c_sink_format(out->sink, ",\"%s\":", fields[at][0]);
        pf2c_json_text(out->sink, fields[at][1]);
    }
    pf2c_sink_text(out->sink, "}");
}

static void write_resources(pf2c_firefox *out, const library *libraries, size_t count) {
    static const char library_type[] = "1";
    pf2c_sink *sink = out->sink;
    pf2c_sink_text(sink, ",\"resourceTable\":{");
    PF2C_FIREFOX_COLUMN(
        sink, "name", count, at,
        pf2c_sink_integer(sink, pf2c_firefox_string(out, pf2c_names_library(out->profile, libraries[at].frame))));
    PF2C_FIREFOX_COLUMN(sink, "lib", count, at, pf2c_sink_integer(sink, (int64_t)at));
    pf2c_firefox_write_constant(sink, "host", "null", count);
    pf2c_firefox_write_constant(sink, "type", library_type, count);
    pf2c_firefox_end_table(sink, count);
}

void pf2c_firefox_write_shared(pf2c_firefox *out) {
    pf2c_sink *sink = out->sink;
    pf2c_table functions = PF2C_TABLE_OF(uint32_t);
    pf2c_table files = PF2C_TABLE_OF(uint32_t);
    pf2c_table libraries = PF2C_TABLE_KEYED(library, frame);
    pf2c_sink_text(sink, "\"shared\":{");
    write_stacks(out);
    write_frames(out, &functions);
    write_functions(out, &functions, &files, &libraries);
    write_sources(out, &files);
    write_resources(out, libraries.rows, libraries.count);
    pf2c_sink_text(sink, ",");
    PF2C_FIREFOX_COLUMN(sink, "stringArray", out->strings.starts.count, at,
                        pf2c_json_text(sink, pf2c_string_pool_text(&out->strings, (uint32_t)at)));
    pf2c_sink_text(sink,
                   "\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[],\"length\":0},"
                   "\"sourceLocationTable\":{\"source\":[],\"line\":[],\"column\":[],\"length\":0}},");
    PF2C_FIREFOX_COLUMN(sink, "libs", libraries.count, at,
                        write_library(out, pf2c_table_row(&libraries, (uint32_t)at)));
    pf2c_sink_text(sink, "\"pages\":[]");
    pf2c_table_free(&functions);
    pf2c_table_free(&files);
    pf2c_table_free(&libraries);
}
