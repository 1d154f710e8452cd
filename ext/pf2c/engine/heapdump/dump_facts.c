#include "engine/heapdump/dump_facts.h"

#include <math.h>
#include <ruby/encoding.h>
#include <ruby/io.h>
#include <stdio.h>

#include "engine/cruby/objspace.h"

#if PF2C_RUBY_LAYOUT_IS_KNOWN
static const char *const type_names[RUBY_T_MASK + 1] = {
    [T_OBJECT] = "OBJECT",   [T_CLASS] = "CLASS",       [T_ICLASS] = "ICLASS", [T_MODULE] = "MODULE",
    [T_FLOAT] = "FLOAT",     [T_STRING] = "STRING",     [T_REGEXP] = "REGEXP", [T_ARRAY] = "ARRAY",
    [T_HASH] = "HASH",       [T_STRUCT] = "STRUCT",     [T_BIGNUM] = "BIGNUM", [T_FILE] = "FILE",
    [T_DATA] = "DATA",       [T_MATCH] = "MATCH",       [T_SYMBOL] = "SYMBOL", [T_IMEMO] = "IMEMO",
    [T_COMPLEX] = "COMPLEX", [T_RATIONAL] = "RATIONAL", [T_NODE] = "NODE",
};

VALUE pf2c_dump_facts_class(VALUE object) {
    return RB_BUILTIN_TYPE(object) == T_IMEMO || RB_BUILTIN_TYPE(object) == T_NODE ? 0 : RBASIC_CLASS(object);
}

static void write_string(pf2c_dump_output *output, const char *key, VALUE string) {
    pf2c_dump_output_string_member(output, key, RSTRING_PTR(string), (size_t)RSTRING_LEN(string));
}

/* rb_enc_str_asciionly_p stores its answer, which would copy the page. */
static bool is_ascii(VALUE string) {
    const char *bytes = RSTRING_PTR(string);
    long length = RSTRING_LEN(string);
    for (long at = 0; at < length; at++) {
        if (bytes[at] & 0x80) return false;
    }
    return rb_enc_asciicompat(rb_enc_from_index(RB_ENCODING_GET(string)));
}

static void write_content(pf2c_dump_output *output, VALUE string) {
    long length = RSTRING_LEN(string);
    pf2c_dump_output_number_member(output, "bytesize", length);
    if (RB_FL_TEST_RAW(string, RSTRING_NOEMBED) && rb_str_capacity(string) != (size_t)length) {
        pf2c_dump_output_number_member(output, "capacity", (int64_t)rb_str_capacity(string));
    }
    if (length > 0 && is_ascii(string)) write_string(output, "value", string);
}

static void write_string_facts(pf2c_dump_output *output, VALUE string) {
    bool is_shared = RB_FL_ALL_RAW(string, (VALUE)RSTRING_NOEMBED | RUBY_ELTS_SHARED);
    pf2c_dump_output_flag_member(output, "embedded", !RB_FL_TEST_RAW(string, RSTRING_NOEMBED));
    pf2c_dump_output_flag_member(output, "fstring", RB_FL_TEST_RAW(string, RSTRING_FSTR));
    pf2c_dump_output_flag_member(output, "shared", is_shared);
    if (!is_shared) write_content(output, string);
    int index = RB_ENCODING_GET(string);
    if (index != rb_ascii8bit_encindex()) {
        pf2c_dump_output_text_member(output, "encoding", rb_enc_name(rb_enc_from_index(index)));
    }
}

static void write_module_facts(pf2c_dump_output *output, VALUE module) {
    VALUE superclass = rb_class_get_superclass(module);
    if (RTEST(superclass)) pf2c_dump_output_address_member(output, "superclass", superclass);
    if (RB_BUILTIN_TYPE(module) == T_ICLASS || !RBASIC_CLASS(module)) return;

    VALUE name = rb_mod_name(module);
    VALUE real_class = rb_class_real(module);
    if (RTEST(name)) {
        write_string(output, "name", name);
    } else if (RTEST(real_class) && RTEST(rb_mod_name(real_class))) {
        write_string(output, "real_class_name", rb_mod_name(real_class));
    }
    pf2c_dump_output_flag_member(output, "singleton",
                                 RB_BUILTIN_TYPE(module) == T_CLASS && RB_FL_TEST_RAW(module, RUBY_FL_SINGLETON));
}

/* Ruby's headers put in an snprintf of its own, which takes memory from malloc for a float. */
#undef snprintf

static void write_float(pf2c_dump_output *output, VALUE number) {
    double value = rb_float_value(number);
    if (isnan(value)) return pf2c_dump_output_text_member(output, "value", "NaN");
    if (isinf(value)) return pf2c_dump_output_text_member(output, "value", value < 0 ? "-Inf" : "Inf");
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%#g", value);
    pf2c_dump_output_text_member(output, "value", digits);
}

/* Not rb_io_descriptor, which raises for a closed file. */
static void write_descriptor(pf2c_dump_output *output, VALUE file) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (RFILE(file)->fptr) pf2c_dump_output_number_member(output, "fd", RFILE(file)->fptr->fd);
#pragma GCC diagnostic pop
}

static void write_facts_of_type(pf2c_dump_output *output, VALUE object) {
    switch (RB_BUILTIN_TYPE(object)) {
    case T_STRING: write_string_facts(output, object); break;
    case T_SYMBOL: write_content(output, rb_sym2str(object)); break;
    case T_FLOAT: write_float(output, object); break;
    case T_FILE: write_descriptor(output, object); break;
    case T_HASH: pf2c_dump_output_number_member(output, "size", (int64_t)RHASH_SIZE(object)); break;
    case T_CLASS:
    case T_MODULE:
    case T_ICLASS: write_module_facts(output, object); break;
    case T_ARRAY:
        pf2c_dump_output_number_member(output, "length", RARRAY_LEN(object));
        pf2c_dump_output_flag_member(output, "embedded", RB_FL_TEST_RAW(object, RARRAY_EMBED_FLAG));
        break;
    case T_DATA:
        if (!RTYPEDDATA_P(object)) break;
        pf2c_dump_output_text_member(output, "struct", RTYPEDDATA_TYPE(object)->wrap_struct_name);
        break;
    case T_IMEMO: pf2c_dump_output_text_member(output, "imemo_type", pf2c_objspace_imemo_name(object)); break;
    default: break;
    }
}

void pf2c_dump_facts_write(VALUE object, pf2c_dump_output *output) {
    const char *type = type_names[RB_BUILTIN_TYPE(object)];
    VALUE klass = pf2c_dump_facts_class(object);
    pf2c_dump_output_text(output, "{\"address\":");
    pf2c_dump_output_address(output, object);
    pf2c_dump_output_text_member(output, "type", type ? type : "UNKNOWN");
    pf2c_dump_output_number_member(output, "slot_size", (int64_t)rb_gc_obj_slot_size(object));
    if (klass) pf2c_dump_output_address_member(output, "class", klass);
    pf2c_dump_output_flag_member(output, "frozen", RB_FL_TEST_RAW(object, RUBY_FL_FREEZE));
    write_facts_of_type(output, object);
}
#endif
