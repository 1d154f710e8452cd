#include "engine/cruby/names.h"

#include <errno.h>
#include <iconv.h>
#include <ruby/debug.h>
#include <ruby/encoding.h>
#include <string.h>

#include "core/base/vector.h"
#include "core/profile/names.h"
#include "engine/cruby/internals.h"
#include "engine/os/fault_guard.h"
#include "engine/os/loader_lock.h"

typedef struct {
    VALUE object;
    bool may_lock_vm;
    bool is_whole;
    pf2c_vm_name *name;
} reading;

static bool needs_conversion(VALUE string) {
    int index = RB_ENCODING_GET_INLINED(string);
    if (index == rb_utf8_encindex() || index == rb_usascii_encindex() || index == rb_ascii8bit_encindex()) return false;
    /* Not rb_enc_str_asciionly_p, which writes to the string and may take the VM's lock. */
    for (long at = 0; at < RSTRING_LEN(string); at++) {
        if (RSTRING_PTR(string)[at] & 0x80) return true;
    }
    return false;
}

static void copy_bytes(pf2c_vm_text *text, const char *bytes, size_t length) {
    text->length = length < sizeof text->bytes ? length : sizeof text->bytes;
    text->encoding = NULL;
    memcpy(text->bytes, bytes, text->length);
}

/* False if it needs the name of its encoding, and that is out of reach. */
static bool copy_string(pf2c_vm_text *text, VALUE string, bool may_lock_vm) {
    if (!RB_TYPE_P(string, T_STRING)) return true;
    copy_bytes(text, RSTRING_PTR(string), (size_t)RSTRING_LEN(string));
    if (!needs_conversion(string)) return true;
    if (may_lock_vm) text->encoding = rb_enc_name(rb_enc_from_index(RB_ENCODING_GET_INLINED(string)));
    return may_lock_vm;
}

static bool read_frame(VALUE frame, bool may_lock, pf2c_vm_name *name) {
    VALUE block = PF2C_USES_LAYOUT ? pf2c_internals_defining_block(frame) : 0, code = block ? block : frame;
    VALUE label = rb_profile_frame_label(code);
    name->is_c_method = NIL_P(label);
    name->is_singleton = RTEST(rb_profile_frame_singleton_method_p(frame));
    VALUE owner = PF2C_USES_LAYOUT ? pf2c_internals_owner(frame) : Qnil;
    bool is_whole =
        NIL_P(owner) ? !pf2c_vm.is_unknown : copy_string(&name->owner, rb_class_path_cached(owner), may_lock);
    if (name->is_c_method)
        return may_lock && copy_string(&name->label, rb_profile_frame_method_name(frame), may_lock) && is_whole;

    VALUE path = rb_profile_frame_absolute_path(code);
    VALUE first_line = rb_profile_frame_first_lineno(code);
    name->first_line = RB_FIXNUM_P(first_line) ? RB_FIX2LONG(first_line) : 0;
    if (PF2C_USES_LAYOUT && block) {
        name->block_depth = pf2c_names_parse_label(RSTRING_PTR(label), (size_t)RSTRING_LEN(label)).block_depth;
        is_whole &= may_lock && copy_string(&name->label, rb_id2str(pf2c_internals_defined_name(frame)), may_lock);
    } else {
        is_whole &= copy_string(&name->label, label, may_lock);
    }
    return copy_string(&name->path, NIL_P(path) ? rb_profile_frame_path(code) : path, may_lock) && is_whole;
}

static void read_object(void *argument) {
    reading *job = argument;
    job->is_whole = job->name->is_string ? copy_string(&job->name->label, job->object, job->may_lock_vm)
                                         : read_frame(job->object, job->may_lock_vm, job->name);
}

static void read_symbol(void *unused) {
    rb_id2str('+');
}

/* Once a Ractor has run, the VM takes its lock to read a symbol, and exports no way to ask whether one has. To take the
 * lock it looks for the calling thread's Ractor, and on a thread that is not Ruby's that faults. */
static void look_for_ractors(void) {
    if (!pf2c_vm.has_ractors && !pf2c_fault_guard_run(read_symbol, NULL)) pf2c_vm.has_ractors = true;
}

void pf2c_vm_prepare_names(void) {
    static atomic_bool has_looked;
    if (pf2c_vm.is_unknown || pf2c_vm.has_ractors) return;
    /* Only the first look is worth overtaking another handler for, since a recording then watches for Ractors. */
    if (atomic_exchange(&has_looked, true) ? pf2c_fault_guard_is_first() : pf2c_fault_guard_become_first())
        look_for_ractors();
}

bool pf2c_vm_read_name(pf2c_object object, bool has_gvl, pf2c_vm_name *name) {
    static const char placeholder[] = "(unnamed method)";
    copy_bytes(&name->owner, "", 0);
    copy_bytes(&name->path, "", 0);
    copy_bytes(&name->label, placeholder, sizeof placeholder - 1);
    name->first_line = name->block_depth = 0;
    name->is_singleton = name->is_c_method = false;
    name->is_string = RB_TYPE_P(object, T_STRING);

    reading job = {.object = object, .may_lock_vm = has_gvl || !pf2c_vm.has_ractors, .name = name};
    if (has_gvl || name->is_string) {
        read_object(&job);
    } else if (!pf2c_fault_guard_run(read_object, &job)) {
        look_for_ractors();
    }
    RB_GC_GUARD(object);
    return job.is_whole;
}

void pf2c_vm_complete_name(pf2c_object object, pf2c_vm_name *name) {
    if (!pf2c_vm.is_unknown || name->is_string) return;
    VALUE owner = rb_profile_frame_classpath(object);
    copy_string(&name->owner, owner, true);
    RB_GC_GUARD(owner);
    RB_GC_GUARD(object);
}

/* Some of Ruby's names for encodings are unknown to musl, which has the same or nearly the same under another. */
static iconv_t open_converter(const char *encoding) {
    static const char *const others[][2] = {{"Windows-31J", "CP932"},   {"CP51932", "EUC-JP"}, {"eucJP-ms", "EUC-JP"},
                                            {"Windows-874", "TIS-620"}, {"IBM437", "CP437"},   {"IBM866", "CP866"}};
    iconv_t converter = iconv_open("UTF-8", encoding);
    for (size_t at = 0; converter == (iconv_t)-1 && at < PF2C_COUNT_OF(others); at++) {
        if (strcmp(encoding, others[at][0]) == 0) converter = iconv_open("UTF-8", others[at][1]);
    }
    return converter;
}

/* Through iconv, since Ruby loads its own converters with `require`, which raises in a job or a trap handler. Text that
 * cannot be converted stays as it is, and the profile escapes it. */
void pf2c_vm_convert_text(pf2c_vm_text *text) {
    if (!text->encoding) return;
    char converted[sizeof text->bytes];
    char *from = text->bytes, *to = converted;
    size_t unread = text->length, room = sizeof converted;
    pf2c_loader_lock();
    iconv_t converter = pf2c_loader_is_usable() ? open_converter(text->encoding) : (iconv_t)-1;
    if (converter != (iconv_t)-1) {
        bool is_text = iconv(converter, &from, &unread, &to, &room) != (size_t)-1 || errno != EILSEQ;
        if (is_text) copy_bytes(text, converted, sizeof converted - room);
        iconv_close(converter);
    }
    pf2c_loader_unlock();
}

/* Out of line, so that an ordinary label does not pay for its large frame. */
__attribute__((noinline)) static VALUE converted_copy(VALUE string) {
    pf2c_vm_text text = {.length = 0};
    copy_string(&text, string, true);
    pf2c_vm_convert_text(&text);
    return rb_obj_freeze(rb_utf8_str_new(text.bytes, (long)text.length));
}

pf2c_object pf2c_vm_utf8_string(pf2c_object string) {
    return needs_conversion(string) ? converted_copy(string) : string;
}

const char *pf2c_vm_string_bytes(pf2c_object string, size_t *length) {
    *length = (size_t)RSTRING_LEN(string);
    return RSTRING_PTR(string);
}
