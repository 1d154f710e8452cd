#include "engine/drain/frame_names.h"

#include <ctype.h>
#include <string.h>

#include "core/profile/paths.h"
#include "engine/drain/dead_names.h"

enum { FEWEST_HASH_DIGITS = 10 };

static const char COMPILED[] = "<compiled>";

/* Atomic, since the background thread names frames without the GVL. */
static atomic_bool has_rewritten_files;
static _Atomic(char *) rewritten_main_script;

bool pf2c_frame_names_init(pf2c_frame_names *names, pf2c_recording *recording, const char *stdlib_directory) {
    *names = (pf2c_frame_names){.recording = recording, .known = PF2C_TABLE_KEYED(pf2c_named_frame, id)};
    names->stdlib_directory = pf2c_memory_copy_text(stdlib_directory, strlen(stdlib_directory));
    return names->stdlib_directory != NULL;
}

void pf2c_frame_names_free(pf2c_frame_names *names) {
    pf2c_frame_names_forget(names);
    pf2c_memory_free(names->stdlib_directory);
}

static void append_copy(pf2c_buffer *out, const pf2c_vm_text *text) {
    pf2c_buffer_append(out, text->bytes, text->length);
}

static bool is_copy_of(const pf2c_vm_text *copy, const char *text) {
    return copy->length == strlen(text) && memcmp(copy->bytes, text, copy->length) == 0;
}

static bool is_labelled(const pf2c_vm_name *text, const char *label) {
    return is_copy_of(&text->label, label);
}

static uint16_t traits_of(const pf2c_vm_name *text) {
    if (!text->is_c_method) return text->owner.length ? PF2C_FRAME_IS_METHOD : 0;
    if (is_copy_of(&text->owner, "Pf2c::Perf") && is_labelled(text, "__frame")) return PF2C_FRAME_WRAPS;
    if (is_copy_of(&text->owner, "Pf2c::Perf") && is_labelled(text, "__main")) return PF2C_FRAME_RUNS_MAIN;
    if (is_labelled(text, "eval")) return PF2C_FRAME_EVALUATES;
    bool may_evaluate =
        is_labelled(text, "instance_eval") || is_labelled(text, "class_eval") || is_labelled(text, "module_eval");
    return may_evaluate ? PF2C_FRAME_MAY_EVALUATE : 0;
}

void pf2c_frame_names_expect_rewritten(const char *main_script) {
    has_rewritten_files = true;
    if (main_script) rewritten_main_script = pf2c_memory_copy_text(main_script, strlen(main_script));
}

/* The label may also be "block in <compiled>". */
static void append_label(pf2c_buffer *out, const pf2c_vm_name *text) {
    size_t length = sizeof COMPILED - 1;
    bool is_rewritten = has_rewritten_files && text->path.length && text->path.bytes[0] == '/' &&
                        text->label.length >= length &&
                        memcmp(text->label.bytes + text->label.length - length, COMPILED, length) == 0;
    if (!is_rewritten) {
        append_copy(out, &text->label);
        return;
    }
    const char *main_script = rewritten_main_script;
    pf2c_buffer_append(out, text->label.bytes, text->label.length - length);
    pf2c_buffer_append_text(out, main_script && is_copy_of(&text->path, main_script) ? "<main>" : "<top (required)>");
}

static size_t before_digits(const char *bytes, size_t end) {
    while (end > 0 && isdigit((unsigned char)bytes[end - 1])) end--;
    return end;
}

/* Rails compiles a template to _NAME__HASH_ID, with _ for the hash's minus sign. The numbers differ in every process.
 */
static size_t template_suffix_length(const pf2c_vm_text *label) {
    const char *bytes = label->bytes;
    size_t id = before_digits(bytes, label->length);
    if (id == 0 || id == label->length || bytes[id - 1] != '_') return 0;
    size_t end = before_digits(bytes, id - 1);
    if (id - 1 - end < FEWEST_HASH_DIGITS || end < 2 || memcmp(bytes + end - 2, "__", 2) != 0) return 0;
    while (end > 0 && bytes[end - 1] == '_') end--;
    size_t start = end; /* after any "block in " */
    while (start > 0 && bytes[start - 1] != ' ') start--;
    return start < end && bytes[start] == '_' ? label->length - end : 0;
}

static uint32_t intern_buffer(pf2c_profile *profile, pf2c_buffer *buffer) {
    uint32_t id = buffer->size ? pf2c_profile_intern_bytes(profile, (const char *)buffer->bytes, buffer->size) : 0;
    pf2c_buffer_free(buffer);
    return id;
}

static uint32_t intern_frame(const pf2c_frame_names *names, const pf2c_vm_name *text) {
    pf2c_profile *profile = &names->recording->profile;
    pf2c_buffer buffer = {0};
    /* An anonymous class is named by its address, which would differ in every run. */
    if (text->owner.length && text->owner.bytes[0] != '#') {
        append_copy(&buffer, &text->owner);
        pf2c_buffer_append_text(&buffer, text->is_singleton ? "." : "#");
    }
    append_label(&buffer, text);
    size_t suffix = template_suffix_length(&text->label);
    if (suffix < buffer.size) buffer.size -= suffix;
    pf2c_frame frame = {.name = intern_buffer(profile, &buffer)};
    append_copy(&buffer, &text->path);
    frame.file = intern_buffer(profile, &buffer);
    frame.first_line = text->first_line > 0 ? (uint32_t)text->first_line : 0;
    frame.category = text->is_c_method
                         ? PF2C_CATEGORY_C_METHOD
                         : pf2c_paths_category(pf2c_profile_text(profile, frame.file), names->stdlib_directory);
    pf2c_recording_note_source(names->recording, frame.file);
    return pf2c_profile_intern_frame(profile, frame);
}

/* Ids mean nothing once the recording has started its tables afresh. */
static void follow_generation(pf2c_frame_names *names) {
    if (names->generation != names->recording->generation) pf2c_frame_names_forget(names);
    names->generation = names->recording->generation;
}

const pf2c_named_frame *pf2c_frame_names_find(pf2c_frame_names *names, pf2c_object object) {
    follow_generation(names);
    uint32_t id = pf2c_table_find(&names->known, &object);
    const pf2c_named_frame *named = id == PF2C_NO_ID ? NULL : pf2c_table_row(&names->known, id);
    return named && !named->is_dead ? named : NULL;
}

void pf2c_frame_names_learn(pf2c_frame_names *names, pf2c_object object, const pf2c_vm_name *name) {
    follow_generation(names);
    pf2c_profile *profile = &names->recording->profile;
    pf2c_named_frame named = {.object = object, .traits = traits_of(name)};
    named.id = name->is_string ? pf2c_profile_intern_bytes(profile, name->label.bytes, name->label.length)
                               : intern_frame(names, name);
    uint32_t id = pf2c_table_intern(&names->known, &named);
    profile->failed |= id == PF2C_NO_ID;
    if (id == PF2C_NO_ID) return;
    /* The row may be that of a dead object at the same address. */
    pf2c_named_frame *row = pf2c_table_row(&names->known, id);
    names->dead_count -= row->is_dead;
    *row = named;
}

void pf2c_frame_names_forget(pf2c_frame_names *names) {
    pf2c_table_free(&names->known);
    names->dead_count = 0;
}

void pf2c_frame_names_forget_dying(pf2c_frame_names *names, pf2c_marking marking) {
    for (uint32_t id = 0; id < names->known.count && !marking.forgets_all; id++) {
        pf2c_named_frame *row = pf2c_table_row(&names->known, id);
        if (row->is_dead || (row->is_old && marking.spares_old)) continue;
        pf2c_fate fate = pf2c_is_stand_in(row->object) ? PF2C_DIES : marking.fate_of(row->object);
        row->is_old = fate == PF2C_LIVES_OLD;
        row->is_dead = fate == PF2C_DIES;
        names->dead_count += row->is_dead;
    }
    /* A table cannot drop rows, so once most of them are dead the living are learnt again. */
    if (marking.forgets_all || names->dead_count > names->known.count / 2) pf2c_frame_names_forget(names);
}
