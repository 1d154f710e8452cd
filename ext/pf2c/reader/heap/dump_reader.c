#include "reader/heap/dump_reader.h"

#include <inttypes.h>
#include <string.h>

#include "core/store/chunk.h"
#include "core/store/dump_format.h"
#include "reader/heap/dump_tokens.h"
#include "reader/heap/vocabulary.h"

#define NOT_A_DUMP "this is not a heap dump"
#define MOST_BYTES (UINT64_C(1) << 56)

/* A whole dump from dump_all lacks a few objects: its garbage refers to what has been freed. */
enum { FEW_ABSENT = 16, OBJECTS_FOR_EACH_ABSENT = 20 };
/* A file is no dump if it starts with more bad lines than this, or more bytes of them. */
enum { FEW_BAD_LINES = 16, MOST_BYTES_BEFORE_A_RECORD = 16 << 20 };
/* Any more repeated addresses than this mean a second dump. */
enum { FEW_REPEATS = 2 };

/* Zero stands for an address that is not given. */
typedef struct {
    uint64_t address;
    uint64_t klass;
    uint64_t superclass;
    uint64_t size;
    uint64_t slot_size;
    uint64_t line;
    bool is_singleton;
} record_numbers;

typedef struct {
    pf2c_dump_input input;
    pf2c_heap_catalog *catalog;
    pf2c_graph *graph;
    pf2c_dump_header *facts;
    pf2c_error *error;
    PF2C_VECTOR(uint64_t) addresses; /* by object */
    pf2c_index index;
    pf2c_table modules;
    uint64_t line_number;
    uint64_t objects;
    uint64_t roots;
    uint64_t bytes;
    uint64_t skipped_bytes;
    uint64_t last_bad_line;
    uint64_t repeats;
    bool has_last_record;
    bool ends_in_bad_line;
    bool is_full;

    record_numbers record;
    pf2c_dump_text key, type, detail, name, file;
} reader;

static uint32_t new_object(reader *state, uint64_t address) {
    uint32_t id = pf2c_vector_push(&state->addresses, address) ? pf2c_graph_add_object(state->graph) : PF2C_NO_ID;
    state->is_full |= id == PF2C_NO_ID;
    return id;
}

static uint32_t object_at(reader *state, uint64_t address) {
    uint32_t hash = pf2c_index_hash(&address, sizeof address);
    uint32_t id = PF2C_NO_ID;
    for (uint32_t probes = 0; (id = pf2c_index_next(&state->index, hash, &probes)) != PF2C_NO_ID;) {
        if (state->addresses.items[id] == address) return id;
    }
    id = new_object(state, address);
    state->is_full |= id != PF2C_NO_ID && !pf2c_index_add(&state->index, hash, id);
    return id;
}

static bool add_edge(reader *state, uint64_t address, uint32_t name, bool is_class) {
    pf2c_graph_edge edge = {object_at(state, address), name, is_class};
    state->is_full |= state->catalog->failed || !pf2c_graph_add_edge(state->graph, edge);
    return !state->is_full;
}

static bool read_edge(reader *state, uint32_t name) {
    uint64_t address = 0;
    return pf2c_dump_tokens_address(&state->input, &address) && add_edge(state, address, name, false);
}

static bool read_reference(reader *state) {
    return read_edge(state, PF2C_NO_ID);
}

static bool read_key(reader *state) {
    return pf2c_dump_tokens_string(&state->input, &state->key) && pf2c_dump_tokens_take(&state->input, ':');
}

static bool read_named_reference(reader *state) {
    pf2c_dump_input *input = &state->input;
    return pf2c_dump_tokens_take(input, '[') && pf2c_dump_tokens_string(input, &state->key) &&
           pf2c_dump_tokens_take(input, ',') &&
           read_edge(state, pf2c_heap_catalog_intern(state->catalog, state->key.bytes)) &&
           pf2c_dump_tokens_take(input, ']');
}

static bool read_list(reader *state, int opening, bool (*read_item)(reader *), int closing) {
    if (!pf2c_dump_tokens_take(&state->input, opening)) return false;
    if (pf2c_dump_tokens_take(&state->input, closing)) return true;
    do {
        if (!read_item(state)) return false;
    } while (pf2c_dump_tokens_take(&state->input, ','));
    return pf2c_dump_tokens_take(&state->input, closing);
}

#define KEY_IS(word) (state->key.length == sizeof(word) - 1 && memcmp(state->key.bytes, word, sizeof(word) - 1) == 0)

static bool read_own_fact(reader *state) {
    pf2c_dump_input *input = &state->input;
    state->has_last_record |= KEY_IS(PF2C_DUMP_OBJECTS);
    state->facts->is_ours |= KEY_IS(PF2C_DUMP_PID);
    if (KEY_IS(PF2C_DUMP_PID)) return pf2c_dump_tokens_number(input, &state->facts->pid);
    if (KEY_IS(PF2C_DUMP_TIME)) return pf2c_dump_tokens_number(input, &state->facts->time);
    if (KEY_IS(PF2C_DUMP_RSS)) return pf2c_dump_tokens_number(input, &state->facts->rss);
    if (!KEY_IS(PF2C_DUMP_RUBY)) return pf2c_dump_tokens_skip_value(input);
    if (!pf2c_dump_tokens_string(input, &state->key)) return false;
    state->facts->ruby = pf2c_heap_catalog_intern(state->catalog, state->key.bytes);
    return true;
}

static bool read_member(reader *state) {
    pf2c_dump_input *input = &state->input;
    record_numbers *record = &state->record;
    if (!read_key(state)) return false;
    if (KEY_IS("address")) return pf2c_dump_tokens_address(input, &record->address);
    if (KEY_IS("type")) return pf2c_dump_tokens_string(input, &state->type);
    if (KEY_IS("class")) return pf2c_dump_tokens_address(input, &record->klass);
    if (KEY_IS("memsize")) return pf2c_dump_tokens_number(input, &record->size);
    if (KEY_IS("slot_size")) return pf2c_dump_tokens_number(input, &record->slot_size);
    if (KEY_IS("references")) return read_list(state, '[', read_reference, ']');
    if (KEY_IS(PF2C_DUMP_NAMES)) return read_list(state, '[', read_named_reference, ']');
    if (KEY_IS("file")) return pf2c_dump_tokens_string(input, &state->file);
    if (KEY_IS("line")) return pf2c_dump_tokens_number(input, &record->line);
    if (KEY_IS("imemo_type") || KEY_IS("struct")) return pf2c_dump_tokens_string(input, &state->detail);
    if (KEY_IS("name") || KEY_IS("root")) return pf2c_dump_tokens_string(input, &state->name);
    if (KEY_IS("superclass")) return pf2c_dump_tokens_address(input, &record->superclass);
    if (KEY_IS("singleton")) record->is_singleton = pf2c_dump_tokens_peek(input) == 't';
    return read_own_fact(state);
}

static bool type_is(const reader *state, const char *type) {
    return state->type.bytes[0] == type[0] && strcmp(state->type.bytes, type) == 0;
}

static void note_module(reader *state, uint32_t id, pf2c_object_role role) {
    const record_numbers *record = &state->record;
    pf2c_heap_module module = {
        .object = id,
        .name = state->name.length ? pf2c_heap_catalog_intern(state->catalog, state->name.bytes) : PF2C_NO_ID,
        .superclass = record->superclass ? object_at(state, record->superclass) : PF2C_NO_ID,
        .is_hidden = role != PF2C_ROLE_MODULE,
    };
    state->is_full |= pf2c_table_intern(&state->modules, &module) == PF2C_NO_ID;
}

static bool define(reader *state, uint32_t id, pf2c_heap_kind kind, pf2c_graph_object object) {
    object.role = kind.role;
    object.kind = pf2c_heap_catalog_intern(state->catalog, kind.text);
    state->is_full |= state->catalog->failed || !pf2c_graph_end_edges(state->graph);
    if (!state->is_full) state->graph->objects.items[id] = object;
    return !state->is_full;
}

/* False for a record that describes no new object. */
static bool keep_object(reader *state, pf2c_graph_object object) {
    const record_numbers *record = &state->record;
    uint64_t size = record->size ? record->size : record->slot_size;
    if (!record->address || size > MOST_BYTES - state->bytes) return false;
    uint32_t id = object_at(state, record->address);
    if (state->is_full || (record->klass && !add_edge(state, record->klass, PF2C_NO_ID, true))) return false;
    if (state->graph->objects.items[id].role != PF2C_ROLE_ABSENT) {
        state->repeats++;
        return false;
    }

    state->objects++;
    state->bytes += size;
    object.size = (int64_t)size;
    if (state->file.length) {
        uint32_t line = record->line <= INT32_MAX ? (uint32_t)record->line : 0;
        object.site = pf2c_heap_catalog_intern_site(state->catalog, state->file.bytes, line);
    }
    pf2c_heap_kind kind =
        pf2c_vocabulary_of_object(state->type.bytes, state->detail.bytes, record->klass != 0, record->is_singleton);
    if (type_is(state, "CLASS") || type_is(state, "MODULE") || type_is(state, "ICLASS"))
        note_module(state, id, kind.role);
    return define(state, id, kind, object);
}

static bool keep_record(reader *state, pf2c_graph_object object) {
    if (type_is(state, "ROOT")) {
        state->roots++;
        return define(state, new_object(state, 0), pf2c_vocabulary_of_root(state->name.bytes), object);
    }
    bool is_no_object = type_is(state, "SHAPE") || type_is(state, "NONE") || type_is(state, "ZOMBIE");
    return is_no_object || (state->type.length && keep_object(state, object));
}

static bool has_begun(const reader *state) {
    return state->roots > 0 || state->objects > 0 || type_is(state, "ROOT") || state->record.address;
}

static bool can_go_on(const reader *state) {
    return !state->is_full && state->repeats <= FEW_REPEATS &&
           (has_begun(state) ||
            (state->facts->bad_lines <= FEW_BAD_LINES && state->skipped_bytes <= MOST_BYTES_BEFORE_A_RECORD));
}

/* Takes each address in the rest of a bad line for a reference. Without them, all that the line's object holds would
 * pass for garbage, and a bad line of a class could hide the very leak. */
static void salvage_references(reader *state) {
    pf2c_dump_input *input = &state->input;
    for (int byte = 0; can_go_on(state) && (byte = pf2c_dump_input_peek(input)) != '\n'; state->skipped_bytes++) {
        if (byte == PF2C_DUMP_INPUT_END) {
            state->facts->is_cut = true;
            return;
        }
        if (byte == '"') {
            read_reference(state);
        } else {
            input->at++;
        }
    }
}

static void read_record(reader *state) {
    pf2c_dump_text *texts[] = {&state->type, &state->detail, &state->name, &state->file};
    for (size_t at = 0; at < PF2C_COUNT_OF(texts); at++) texts[at]->bytes[texts[at]->length = 0] = '\0';
    state->record = (record_numbers){0};
    size_t first_word = state->graph->words.count;
    bool is_sound = read_list(state, '{', read_member, '}');
    if (!is_sound) salvage_references(state);
    bool is_kept = keep_record(state, (pf2c_graph_object){.site = PF2C_NO_ID, .edges = (uint32_t)first_word});
    if (!is_kept) state->graph->words.count = first_word;

    state->ends_in_bad_line = !is_sound || !is_kept;
    if (!state->ends_in_bad_line || state->last_bad_line == state->line_number) return;
    if (state->facts->bad_lines++ == 0) state->facts->first_bad_line = state->line_number;
    state->last_bad_line = state->line_number;
}

static bool read_records(reader *state) {
    for (state->line_number = 1; pf2c_dump_tokens_peek(&state->input) != PF2C_DUMP_INPUT_END;) {
        if (pf2c_dump_tokens_take(&state->input, '\n')) {
            state->line_number++;
        } else {
            read_record(state);
        }
        if (!can_go_on(state)) return false;
    }
    return !state->is_full && state->input.fault == PF2C_DUMP_INPUT_SOUND;
}

static bool say_where_cut(reader *state) {
    return pf2c_error_set(state->error, "the dump is cut short, in line %" PRIu64, state->line_number);
}

static bool explain_failure(reader *state) {
    pf2c_dump_input *input = &state->input;
    if (state->is_full || state->catalog->failed || input->fault == PF2C_DUMP_INPUT_NO_MEMORY) {
        return pf2c_error_set(state->error, "out of memory, or past the limits, after %" PRIu64 " objects",
                              state->objects);
    }
    if (input->fault == PF2C_DUMP_INPUT_DAMAGED) return pf2c_error_set(state->error, "the gzip data is damaged");
    if (input->fault == PF2C_DUMP_INPUT_CUT) return say_where_cut(state);
    if (state->repeats <= FEW_REPEATS) return pf2c_error_set(state->error, NOT_A_DUMP);
    return pf2c_error_set(state->error, "line %" PRIu64 " repeats an address; is there more than one dump in the file?",
                          state->line_number);
}

/* Classes and names do not count: they may point at anything. */
static bool count_absent(reader *state) {
    const pf2c_graph *graph = state->graph;
    bool *counted = pf2c_memory_zeroed(graph->objects.count, sizeof *counted);
    if (!counted) return pf2c_error_no_memory(state->error);
    for (size_t id = 0; id < graph->objects.count; id++) {
        pf2c_graph_edge edge;
        for (uint32_t cursor = graph->objects.items[id].edges; pf2c_graph_next_edge(graph, &cursor, &edge);) {
            if (edge.is_class || edge.name != PF2C_NO_ID || counted[edge.target]) continue;
            counted[edge.target] = true;
            state->facts->absent_objects += graph->objects.items[edge.target].role == PF2C_ROLE_ABSENT;
        }
    }
    pf2c_memory_free(counted);
    return true;
}

static bool check_whole(reader *state) {
    pf2c_error *error = state->error;
    bool may_have_ended = !state->facts->is_cut && (state->has_last_record || state->ends_in_bad_line);
    if (state->facts->is_ours && !may_have_ended) {
        return pf2c_error_set(error, "the dump is cut short: its last line is missing");
    }
    if (!state->objects)
        return pf2c_error_set(error, state->roots ? "the dump is cut short: it has no objects" : NOT_A_DUMP);
    if (!state->roots) return pf2c_error_set(error, "the dump has no roots; was it made with since:, or filtered?");
    if (!count_absent(state)) return false;
    uint64_t absent = state->facts->absent_objects;
    if (absent <= FEW_ABSENT) state->facts->absent_objects = 0;
    return absent <= FEW_ABSENT || absent <= state->objects / OBJECTS_FOR_EACH_ABSENT ||
           pf2c_error_set(error, "the dump is cut short: it refers to %" PRIu64 " objects that are not in it", absent);
}

static bool read_dump(reader *state) {
    const pf2c_dump_input *input = &state->input;
    if (input->has_ended && input->fault == PF2C_DUMP_INPUT_SOUND)
        return pf2c_error_set(state->error, "the file is empty");
    if (input->end - input->at >= PF2C_CHUNK_MARKER_BYTES &&
        memcmp(input->at, PF2C_CHUNK_MARKER, PF2C_CHUNK_MARKER_BYTES) == 0) {
        return pf2c_error_set(state->error, "this is a profile, not a heap dump; read it with pf2c report");
    }
    if (new_object(state, 0) == PF2C_NO_ID || !read_records(state)) return explain_failure(state);
    if (check_whole(state)) return true;
    return state->facts->is_cut && has_begun(state) && say_where_cut(state);
}

bool pf2c_dump_reader_read(pf2c_dump_source source, void *context, pf2c_heap_catalog *catalog, pf2c_graph *graph,
                           pf2c_dump_header *facts, pf2c_error *error) {
    reader state = {.catalog = catalog, .graph = graph, .facts = facts, .error = error};
    state.modules = PF2C_HEAP_MODULES_EMPTY;
    *facts = (pf2c_dump_header){.ruby = PF2C_NO_ID};
    error->message[0] = '\0';
    pf2c_dump_input_open(&state.input, source, context);
    bool done = read_dump(&state);
    pf2c_dump_input_close(&state.input);
    pf2c_vector_free(&state.addresses);
    pf2c_index_free(&state.index);
    done = done && (pf2c_vocabulary_settle(graph, &state.modules, catalog) || pf2c_error_no_memory(error));
    pf2c_table_free(&state.modules);
    return done;
}
