/* Pf2c::Native's view of the option table, and its parsers. lib/pf2c/recording/options.rb puts the sources in order. */
#include "binding/binding.h"
#include "core/config/config_file.h"

enum { MAX_FORMATS = 32 };

typedef struct {
    pf2c_settings settings;
    VALUE name;
    VALUE text;
} parsing;

static VALUE symbol(const char *name) {
    return ID2SYM(rb_intern(name));
}

static VALUE text_or_nil(const char *text) {
    return text ? rb_utf8_str_new_cstr(text) : Qnil;
}

static VALUE spelling_or_nil(const pf2c_option *option, pf2c_option_source source) {
    return pf2c_option_comes_from(option, source) ? text_or_nil(pf2c_option_spell(option, source).text) : Qnil;
}

static pf2c_typed typed(VALUE string) {
    Check_Type(string, T_STRING);
    return (pf2c_typed){RSTRING_PTR(string), (size_t)RSTRING_LEN(string)};
}

static VALUE describe(const pf2c_option *option) {
    static const char *const kinds[] = {
        [PF2C_OPTION_CHOICE] = "choice",   [PF2C_OPTION_FORMAT] = "format", [PF2C_OPTION_NUMBER] = "number",
        [PF2C_OPTION_BOOLEAN] = "boolean", [PF2C_OPTION_PATH] = "path",     [PF2C_OPTION_LABELS] = "labels",
        [PF2C_OPTION_OBJECTS] = "objects", [PF2C_OPTION_WHOLE] = "whole",   [PF2C_OPTION_SIGNAL] = "signal"};
    VALUE row = rb_hash_new();
    rb_hash_aset(row, symbol("name"), symbol(option->name));
    rb_hash_aset(row, symbol("kind"), symbol(kinds[option->kind]));
    rb_hash_aset(row, symbol("flag"), spelling_or_nil(option, PF2C_FROM_FLAG));
    rb_hash_aset(row, symbol("variable"), spelling_or_nil(option, PF2C_FROM_VARIABLE));
    rb_hash_aset(row, symbol("short_flag"), text_or_nil(option->short_flag));
    rb_hash_aset(row, symbol("placeholder"), text_or_nil(option->placeholder));
    rb_hash_aset(row, symbol("help"), text_or_nil(option->help));
    rb_hash_aset(row, symbol("default"), text_or_nil(option->default_text));
    rb_hash_aset(row, symbol("handed_on"), option->handed_on ? Qtrue : Qfalse);
    return row;
}

static VALUE option_table(VALUE self) {
    VALUE rows = rb_ary_new();
    for (size_t at = 0; at < PF2C_OPTION_COUNT; at++) rb_ary_push(rows, describe(&pf2c_option_table[at]));
    return rows;
}

static VALUE labels_of(const pf2c_settings *settings) {
    VALUE labels = rb_hash_new();
    for (size_t at = 0; at < settings->labels.count; at++) {
        const pf2c_setting_label *label = &settings->labels.items[at];
        rb_hash_aset(labels, text_or_nil(label->key), rb_obj_freeze(text_or_nil(label->value)));
    }
    return rb_obj_freeze(labels);
}

static VALUE value_of(const pf2c_settings *settings, size_t at) {
    const pf2c_setting *setting = &settings->values[at];
    switch (pf2c_option_table[at].kind) {
    case PF2C_OPTION_CHOICE:
    case PF2C_OPTION_FORMAT: return symbol(setting->choice);
    case PF2C_OPTION_NUMBER: return DBL2NUM(setting->number);
    case PF2C_OPTION_WHOLE: return LL2NUM((long long)setting->number);
    case PF2C_OPTION_SIGNAL: return rb_obj_freeze(text_or_nil(setting->choice));
    case PF2C_OPTION_BOOLEAN: return setting->boolean ? Qtrue : Qfalse;
    case PF2C_OPTION_PATH: return rb_obj_freeze(text_or_nil(setting->path));
    case PF2C_OPTION_LABELS: return labels_of(settings);
    case PF2C_OPTION_OBJECTS: break;
    }
    return Qnil;
}

static VALUE parse_into_hash(VALUE argument) {
    parsing *job = (parsing *)argument;
    pf2c_error error;
    bool parsed = job->settings.source == PF2C_FROM_FILE
                      ? pf2c_config_file_parse(&job->settings, StringValueCStr(job->name), typed(job->text), &error)
                      : pf2c_settings_assign(&job->settings, typed(job->name), typed(job->text), &error);
    if (!parsed) {
        rb_exc_raise(rb_exc_new_str(rb_eArgError, rb_funcall(text_or_nil(error.message), rb_intern("scrub"), 0)));
    }
    VALUE given = rb_hash_new();
    for (size_t at = 0; at < PF2C_OPTION_COUNT; at++) {
        if (!job->settings.values[at].given) continue;
        rb_hash_aset(given, symbol(pf2c_option_table[at].name), value_of(&job->settings, at));
    }
    return given;
}

static VALUE free_settings(VALUE argument) {
    pf2c_settings_free(&((parsing *)argument)->settings);
    return Qnil;
}

static pf2c_option_source source_named(VALUE name) {
    if (name == symbol("flag")) return PF2C_FROM_FLAG;
    if (name == symbol("variable")) return PF2C_FROM_VARIABLE;
    return name == symbol("file") ? PF2C_FROM_FILE : PF2C_FROM_KEYWORD;
}

/* The options given by one keyword, flag, variable or file, from its name and its text. */
static VALUE parse_options(VALUE self, VALUE source, VALUE name, VALUE text, VALUE formats) {
    char format_text[MAX_FORMATS][32];
    const char *format_names[MAX_FORMATS + 1] = {0};
    Check_Type(formats, T_ARRAY);
    for (long at = 0; at < RARRAY_LEN(formats) && at < MAX_FORMATS; at++) {
        VALUE format = rb_String(rb_ary_entry(formats, at));
        (void)snprintf(format_text[at], sizeof format_text[at], "%s", StringValueCStr(format));
        format_names[at] = format_text[at];
    }
    parsing job = {.settings = {.source = source_named(source), .formats = format_names}, .name = name, .text = text};
    return rb_ensure(parse_into_hash, (VALUE)&job, free_settings, (VALUE)&job);
}

void pf2c_binding_define_options(VALUE native) {
    rb_define_const(native, "MAX_CONFIG_BYTES", INT2FIX(PF2C_CONFIG_FILE_MAX_BYTES));
    rb_define_singleton_method(native, "option_table", option_table, 0);
    rb_define_singleton_method(native, "parse_options", parse_options, 4);
}
