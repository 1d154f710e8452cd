#include "engine/drain/native_frames.h"

/* Loading a library outdates every address, so a larger cache would mostly hold dead ones. */
enum { ADDRESS_CAP = 12000 };

typedef struct {
    pf2c_code_address key;
    pf2c_symbol_kind kind;
    uint32_t first_level;
    uint32_t level_count;
} known_address;

void pf2c_native_frames_init(pf2c_native_frames *frames, pf2c_recording *recording) {
    *frames = (pf2c_native_frames){.recording = recording, .addresses = PF2C_TABLE_KEYED(known_address, kind)};
}

void pf2c_native_frames_free(pf2c_native_frames *frames) {
    pf2c_table_free(&frames->addresses);
    pf2c_vector_free(&frames->levels);
}

static void follow_generation(pf2c_native_frames *frames) {
    if (frames->generation != frames->recording->generation) pf2c_native_frames_free(frames);
    frames->generation = frames->recording->generation;
}

static const known_address *find(const pf2c_native_frames *frames, const pf2c_record *record, size_t position) {
    pf2c_code_address key = {pf2c_record_addresses(record)[position], record->module_generation};
    uint32_t id = pf2c_table_find(&frames->addresses, &key);
    return id == PF2C_NO_ID ? NULL : pf2c_table_row(&frames->addresses, id);
}

bool pf2c_native_frames_find_unknown(pf2c_native_frames *frames, const pf2c_record *record,
                                     pf2c_code_address *unknown) {
    follow_generation(frames);
    for (size_t at = 0; at < record->address_count; at++) {
        if (find(frames, record, at)) continue;
        *unknown = (pf2c_code_address){pf2c_record_addresses(record)[at], record->module_generation};
        return true;
    }
    return false;
}

bool pf2c_native_frames_are_own(const pf2c_native_frames *frames, const pf2c_record *record) {
    const known_address *leaf = record->address_count ? find(frames, record, 0) : NULL;
    return leaf && leaf->kind == PF2C_SYMBOL_OWN;
}

static bool is_compiled_ruby(pf2c_symbol_kind kind) {
    return kind == PF2C_SYMBOL_YJIT || kind == PF2C_SYMBOL_ZJIT;
}

static pf2c_node intern_level(pf2c_recording *recording, const pf2c_symbol *symbol, const pf2c_symbol_frame *level) {
    pf2c_profile *profile = &recording->profile;
    const char *name = level->name;
    if (is_compiled_ruby(symbol->kind)) name = symbol->kind == PF2C_SYMBOL_YJIT ? PF2C_FRAME_YJIT : PF2C_FRAME_ZJIT;
    pf2c_frame frame = {.name = pf2c_profile_intern_text(profile, name), .category = PF2C_CATEGORY_NATIVE};
    frame.file = pf2c_profile_intern_text(profile, level->file);
    frame.library = pf2c_profile_intern_text(profile, symbol->library);
    pf2c_recording_note_source(recording, frame.file);
    return (pf2c_node){.frame = pf2c_profile_intern_frame(profile, frame), .line = level->line};
}

void pf2c_native_frames_learn(pf2c_native_frames *frames, pf2c_code_address address, const pf2c_symbol *symbol) {
    follow_generation(frames);
    if (frames->addresses.count >= ADDRESS_CAP) pf2c_native_frames_free(frames);
    known_address known = {address, symbol->kind, (uint32_t)frames->levels.count, (uint32_t)symbol->frame_count};
    bool is_kept = true;
    for (size_t at = 0; at < symbol->frame_count; at++) {
        is_kept &= pf2c_vector_push(&frames->levels, intern_level(frames->recording, symbol, &symbol->frames[at]));
    }
    frames->recording->profile.failed |= !is_kept || pf2c_table_intern(&frames->addresses, &known) == PF2C_NO_ID;
}

static uint32_t add_levels(const pf2c_native_frames *frames, const known_address *known, uint32_t node) {
    for (uint32_t at = 0; at < known->level_count; at++) {
        pf2c_node level = frames->levels.items[known->first_level + at];
        level.parent = node;
        node = pf2c_profile_intern_node(&frames->recording->profile, level);
    }
    return node;
}

static bool is_plumbing(pf2c_symbol_kind kind) {
    return kind == PF2C_SYMBOL_GLUE || kind == PF2C_SYMBOL_OWN || kind == PF2C_SYMBOL_TRAMPOLINE ||
           kind == PF2C_SYMBOL_UNKNOWN;
}

/* A record's addresses, leaf first. Lowering `count` drops them from the root end. */
typedef struct {
    const known_address *known[PF2C_UNWIND_DEPTH + 1];
    size_t count;
} native_stack;

/* The functions that set a collection off would otherwise seem to be called by it. */
static bool cut_at_collector(native_stack *stack) {
    size_t count = stack->count;
    while (count && stack->known[count - 1]->kind != PF2C_SYMBOL_COLLECTOR) count--;
    if (count) stack->count = count;
    return count > 0;
}

static bool calls_compiler(const native_stack *stack) {
    for (size_t at = 0; at < stack->count; at++) {
        if (stack->known[at]->kind == PF2C_SYMBOL_COMPILER) return true;
    }
    return false;
}

/* Adds what stands between the Ruby frame and the C functions, if anything does. */
static uint32_t add_root(const pf2c_native_frames *frames, native_stack *stack, pf2c_unwind_end end, uint32_t node) {
    pf2c_profile *profile = &frames->recording->profile;
    uint32_t category = pf2c_profile_frame(profile, pf2c_profile_node(profile, node)->frame)->category;
    if (category == PF2C_CATEGORY_GC && cut_at_collector(stack)) return node;

    const known_address *root = stack->known[stack->count - 1];
    if (is_compiled_ruby(root->kind)) {
        stack->count--;
        /* Compiled code calls C methods and its compiler directly, and a collection may start anywhere. */
        bool is_own_time = category != PF2C_CATEGORY_C_METHOD && category != PF2C_CATEGORY_GC && !calls_compiler(stack);
        return is_own_time ? add_levels(frames, root, node) : node;
    }
    bool is_whole = end == PF2C_UNWIND_INTERPRETER || end == PF2C_UNWIND_ROOT || root->kind == PF2C_SYMBOL_TRAMPOLINE ||
                    root->kind == PF2C_SYMBOL_GENERATED;
    return is_whole ? node : pf2c_profile_intern_own_node(profile, node, "[truncated]", PF2C_CATEGORY_NATIVE);
}

uint32_t pf2c_native_frames_extend(pf2c_native_frames *frames, const pf2c_record *record, uint32_t node) {
    native_stack stack = {.count = record->address_count};
    follow_generation(frames);
    for (size_t at = 0; at < stack.count; at++) {
        stack.known[at] = find(frames, record, at);
        if (!stack.known[at]) return node;
    }
    if (stack.count == 0) return node;

    node = add_root(frames, &stack, record->unwind_end, node);
    while (stack.count && is_plumbing(stack.known[stack.count - 1]->kind)) stack.count--;
    for (size_t at = stack.count; at-- > 0;) {
        if (stack.known[at]->kind != PF2C_SYMBOL_GLUE) node = add_levels(frames, stack.known[at], node);
    }
    return node;
}
