#include "engine/drain/frame_names.h"

#include <ctype.h>
#include <iconv.h>
#include <ruby/encoding.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/cruby/layout.h"
#include "engine/os/fault_guard.h"
#include "engine/sampler/sampler.h"

enum { UTF8_BYTES_PER_BYTE = 4, FEWEST_HASH_DIGITS = 10 };

static const char UNNAMED[] = "(unnamed method)";
static const char COMPILED[] = "<compiled>";

/* Atomic, since the collector names frames without the GVL. */
static atomic_bool has_rewritten_files;
static _Atomic(char *) rewritten_main_script;

typedef struct {
    VALUE frame;
    bool may_lock_vm;
    bool is_whole;
    pf2c_frame_text *text;
} frame_reading;

static bool is_ascii(const pf2c_copied_string *copy) {
    for (size_t at = 0; at < copy->length; at++) {
        if (copy->bytes[at] & 0x80) return false;
    }
    return true;
}

/* False if the name of its encoding is needed and out of reach. */
static bool copy_string(pf2c_copied_string *copy, VALUE string, bool may_lock_vm) {
    if (!RB_TYPE_P(string, T_STRING)) return true;
    size_t length = (size_t)RSTRING_LEN(string);
    length = length < sizeof copy->bytes ? length : sizeof copy->bytes;
    memcpy(copy->bytes, RSTRING_PTR(string), length);
    copy->length = length;
    copy->encoding = NULL;

    int index = RB_ENCODING_GET_INLINED(string);
    bool needs_none = index == rb_utf8_encindex() || index == rb_usascii_encindex() || index == rb_ascii8bit_encindex();
    if (needs_none || is_ascii(copy)) return true;
    if (may_lock_vm) copy->encoding = rb_enc_name(rb_enc_from_index(index));
    return may_lock_vm;
}

static void read_frame(void *argument) {
    frame_reading *reading = argument;
    pf2c_frame_text *text = reading->text;
    VALUE frame = reading->frame;
    bool may_lock = reading->may_lock_vm;

    VALUE label = rb_profile_frame_label(frame);
    text->is_c_method = NIL_P(label);
    text->is_singleton = RTEST(rb_profile_frame_singleton_method_p(frame));
    VALUE owner = pf2c_internals_owner(frame);
    bool is_whole = NIL_P(owner) || copy_string(&text->owner, rb_class_path_cached(owner), may_lock);
    if (text->is_c_method) {
        is_whole &= may_lock && copy_string(&text->label, rb_profile_frame_method_name(frame), may_lock);
    } else {
        VALUE path = rb_profile_frame_absolute_path(frame);
        VALUE first_line = rb_profile_frame_first_lineno(frame);
        text->first_line = RB_FIXNUM_P(first_line) ? RB_FIX2LONG(first_line) : 0;
        is_whole &= copy_string(&text->label, label, may_lock);
        is_whole &= copy_string(&text->path, NIL_P(path) ? rb_profile_frame_path(frame) : path, may_lock);
    }
    reading->is_whole = is_whole;
}

bool pf2c_frame_names_read(VALUE frame, bool has_gvl, pf2c_frame_text *text) {
    text->owner.length = text->path.length = 0;
    text->owner.encoding = text->label.encoding = text->path.encoding = NULL;
    text->first_line = 0;
    text->is_singleton = text->is_c_method = false;
    text->label.length = sizeof UNNAMED - 1;
    memcpy(text->label.bytes, UNNAMED, text->label.length);

    frame_reading reading = {.frame = frame, .may_lock_vm = has_gvl || !pf2c_engine.has_ractors, .text = text};
    if (has_gvl) {
        read_frame(&reading);
    } else if (pf2c_fault_guard_is_first() && !pf2c_fault_guard_run(read_frame, &reading)) {
        /* There was a Ractor that we did not see start: the VM looked for this thread's, to take its lock. */
        pf2c_engine.has_ractors = true;
    }
    return reading.is_whole;
}

static bool append_transcoded(pf2c_buffer *out, const pf2c_copied_string *copy) {
    size_t capacity = copy->length * UTF8_BYTES_PER_BYTE;
    char *to = (char *)pf2c_buffer_room(out, capacity);
    iconv_t converter = iconv_open("UTF-8", copy->encoding);
    if ((intptr_t)converter == -1) return false;
    char *from = (char *)copy->bytes;
    size_t unread = copy->length;
    size_t unused = capacity;
    bool converted = to && iconv(converter, &from, &unread, &to, &unused) != (size_t)-1;
    iconv_close(converter);
    if (converted) out->size += capacity - unused;
    return converted;
}

/* What cannot be transcoded stays bytes, which the profile escapes. */
static void append_copy(pf2c_buffer *out, const pf2c_copied_string *copy) {
    if (!copy->encoding || !append_transcoded(out, copy)) pf2c_buffer_append(out, copy->bytes, copy->length);
}

void pf2c_frame_names_append_string(pf2c_buffer *out, VALUE string) {
    pf2c_copied_string copy = {.length = 0};
    copy_string(&copy, string, true);
    append_copy(out, &copy);
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* gems/NAME-VERSION/, or Bundler's gems/NAME-REVISION/. */
static bool is_in_gem(const char *path) {
    for (const char *at = strstr(path, "/gems/"); at; at = strstr(at + 1, "/gems/")) {
        const char *name = at + strlen("/gems/");
        const char *end = strchr(name, '/');
        for (const char *dash = name; end && dash < end; dash++) {
            bool is_revision = end - dash > 12 && strspn(dash + 1, "0123456789abcdef") == (size_t)(end - dash - 1);
            if (*dash == '-' && (isdigit((unsigned char)dash[1]) || is_revision)) return true;
        }
    }
    return false;
}

static pf2c_category category_of(const char *path, const char *stdlib_directory) {
    if (is_in_gem(path)) return PF2C_CATEGORY_GEM;
    bool is_stdlib = starts_with(path, "<internal:") || starts_with(path, stdlib_directory);
    return is_stdlib ? PF2C_CATEGORY_STDLIB : PF2C_CATEGORY_APPLICATION;
}

static bool is_copy_of(const pf2c_copied_string *copy, const char *text) {
    return copy->length == strlen(text) && memcmp(copy->bytes, text, copy->length) == 0;
}

static bool is_labelled(const pf2c_frame_text *text, const char *label) {
    return is_copy_of(&text->label, label);
}

static uint32_t traits_of(const pf2c_frame_text *text) {
    if (!text->is_c_method) return text->owner.length ? PF2C_FRAME_IS_METHOD : 0;
    if (is_copy_of(&text->owner, "Pf2c::Perf") && is_labelled(text, "__frame")) return PF2C_FRAME_WRAPS;
    if (is_copy_of(&text->owner, "Pf2c::Perf") && is_labelled(text, "__main")) return PF2C_FRAME_RUNS_MAIN;
    if (is_labelled(text, "eval")) return PF2C_FRAME_EVALUATES;
    bool may_evaluate =
        is_labelled(text, "instance_eval") || is_labelled(text, "class_eval") || is_labelled(text, "module_eval");
    return may_evaluate ? PF2C_FRAME_MAY_EVALUATE : 0;
}

void pf2c_frame_names_expect_rewritten(VALUE main_script) {
    has_rewritten_files = true;
    if (RB_TYPE_P(main_script, T_STRING))
        rewritten_main_script = pf2c_memory_copy_text(RSTRING_PTR(main_script), (size_t)RSTRING_LEN(main_script));
}

/* The label may also be "block in <compiled>". */
static void append_label(pf2c_buffer *out, const pf2c_frame_text *text) {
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
static size_t template_suffix_length(const pf2c_copied_string *label) {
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

uint32_t pf2c_frame_names_intern_string(pf2c_profile *profile, VALUE string) {
    pf2c_copied_string copy;
    copy.length = 0;
    copy.encoding = NULL;
    copy_string(&copy, string, !pf2c_engine.has_ractors);
    if (!copy.encoding) return pf2c_profile_intern_bytes(profile, copy.bytes, copy.length);
    pf2c_buffer buffer = {0};
    append_copy(&buffer, &copy);
    return intern_buffer(profile, &buffer);
}

pf2c_named_frame pf2c_frame_names_intern(pf2c_profile *profile, const pf2c_frame_text *text,
                                         const char *stdlib_directory) {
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
    frame.category = text->is_c_method ? PF2C_CATEGORY_C_METHOD
                                       : category_of(pf2c_profile_text(profile, frame.file), stdlib_directory);
    return (pf2c_named_frame){.id = pf2c_profile_intern_frame(profile, frame), .traits = traits_of(text)};
}
