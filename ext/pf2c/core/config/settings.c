#include "core/config/settings.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "core/config/signal_names.h"

typedef struct {
    char text[480];
} phrase;

static pf2c_setting *setting_of(pf2c_settings *settings, const pf2c_option *option) {
    return &settings->values[option - pf2c_option_table];
}

static const char *const *choices_of(const pf2c_settings *settings, const pf2c_option *option) {
    return option->kind == PF2C_OPTION_FORMAT ? settings->formats : option->choices;
}

/* "a, b or c" */
static phrase listed(const char *const *words, const char *last_separator) {
    phrase list = {""};
    for (size_t at = 0; words[at]; at++) {
        size_t used = strlen(list.text);
        const char *separator = words[at + 1] ? ", " : last_separator;
        (void)snprintf(list.text + used, sizeof list.text - used, "%s%s", at ? separator : "", words[at]);
    }
    return list;
}

const pf2c_option *pf2c_settings_find(const pf2c_settings *settings, pf2c_typed name, pf2c_error *error) {
    pf2c_option_spelling spellings[PF2C_OPTION_COUNT];
    const char *names[PF2C_OPTION_COUNT + 1] = {0};
    for (size_t at = 0, count = 0; at < PF2C_OPTION_COUNT; at++) {
        const pf2c_option *option = &pf2c_option_table[at];
        spellings[at] = pf2c_option_spell(option, settings->source);
        bool allowed = pf2c_option_comes_from(option, settings->source);
        if (allowed) names[count++] = spellings[at].text;
        if (!pf2c_typed_is(name, spellings[at].text)) continue;
        if (allowed) return option;
        pf2c_error_set(error, "%s %s", spellings[at].text,
                       option->not_in_file ? "cannot be set in a file" : "can only be given as a keyword, in Ruby");
        return NULL;
    }
    const char *nearest = pf2c_typed_nearest(name, names);
    if (nearest) {
        pf2c_error_set(error, "unknown option %s; did you mean %s?", pf2c_typed_quoted(name).text, nearest);
    } else {
        pf2c_error_set(error, "unknown option %s; the options are %s", pf2c_typed_quoted(name).text,
                       listed(names, " and ").text);
    }
    return NULL;
}

static phrase expectation(const pf2c_settings *settings, const pf2c_option *option) {
    phrase range;
    switch (option->kind) {
    case PF2C_OPTION_CHOICE:
    case PF2C_OPTION_FORMAT: return listed(choices_of(settings, option), " or ");
    case PF2C_OPTION_NUMBER:
        (void)snprintf(range.text, sizeof range.text, "a number from %.15g to %.15g", option->minimum, option->maximum);
        return range;
    case PF2C_OPTION_WHOLE:
        (void)snprintf(range.text, sizeof range.text, "a whole number from %.0f to %.0f", option->minimum,
                       option->maximum);
        return range;
    case PF2C_OPTION_SIGNAL: return (phrase){"a signal, such as USR2"};
    case PF2C_OPTION_BOOLEAN: return (phrase){"true or false"};
    case PF2C_OPTION_PATH: return (phrase){"a path"};
    case PF2C_OPTION_LABELS:
        return settings->source == PF2C_FROM_FILE ? (phrase){"a mapping of keys to text"} : (phrase){"KEY=VALUE"};
    case PF2C_OPTION_OBJECTS: break;
    }
    return (phrase){"Ruby objects"};
}

bool pf2c_settings_refuse(const pf2c_settings *settings, const pf2c_option *option, const char *what,
                          pf2c_error *error) {
    return pf2c_error_set(error, "%s must be %s, not %s", pf2c_option_spell(option, settings->source).text,
                          expectation(settings, option).text, what);
}

static const char *parse_choice(pf2c_typed text, const char *const *choices) {
    while (*choices && !pf2c_typed_is(pf2c_typed_word(text), *choices)) choices++;
    return *choices;
}

static bool parse_boolean(pf2c_typed text, bool *value) {
    *value = parse_choice(text, (const char *const[]){"true", "yes", "on", "1", NULL}) != NULL;
    return *value || parse_choice(text, (const char *const[]){"false", "no", "off", "0", NULL});
}

/* Decimal only, whatever the program's locale, and 10_000 as in Ruby. */
static bool parse_number(pf2c_typed text, double *value) {
    char digits[64];
    size_t used = 0;
    text = pf2c_typed_trim(text);
    if (text.length >= sizeof digits) return false;
    for (size_t at = 0; at < text.length; at++) {
        char character = text.bytes[at];
        if (character == '\0' || !strchr("0123456789_.eE+-", character)) return false;
        if (character != '_') digits[used++] = character;
    }
    digits[used] = '\0';

    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return false;
    char *end = NULL;
    *value = strtod_l(digits, &end, plain);
    freelocale(plain);
    return used > 0 && *end == '\0';
}

/* 1.000 is one to some people, and a thousand to others. */
static bool may_group_thousands(pf2c_typed text) {
    text = pf2c_typed_trim(text);
    return text.length > 4 && text.bytes[text.length - 4] == '.' && memcmp(text.bytes + text.length - 3, "000", 3) == 0;
}

static bool parse_in_range(const pf2c_option *option, pf2c_typed text, double *value) {
    if (!parse_number(text, value) || *value < option->minimum || *value > option->maximum) return false;
    return option->kind != PF2C_OPTION_WHOLE || (*value == (double)(int64_t)*value && !may_group_thousands(text));
}

static bool parse_signal(pf2c_settings *settings, const pf2c_option *option, pf2c_typed text, pf2c_error *error) {
    const pf2c_signal_name *known = pf2c_signal_names_find(text);
    if (!known) return pf2c_settings_refuse(settings, option, pf2c_typed_quoted(text).text, error);
    if (known->objection) {
        return pf2c_error_set(error, "%s cannot be %s, which %s", pf2c_option_spell(option, settings->source).text,
                              known->name, known->objection);
    }
    *setting_of(settings, option) = (pf2c_setting){.given = true, .choice = known->name};
    return true;
}

static bool check_label_text(const char *subject, pf2c_typed text, pf2c_error *error) {
    if (text.length > PF2C_SETTINGS_MAX_LABEL_BYTES) {
        return pf2c_error_set(error, "%s: %s is longer than %d bytes", subject, pf2c_typed_quoted(text).text,
                              PF2C_SETTINGS_MAX_LABEL_BYTES);
    }
    return pf2c_utf8_is_clean(text.bytes, text.length) ||
           pf2c_error_set(error, "%s: %s is not UTF-8 text", subject, pf2c_typed_quoted(text).text);
}

bool pf2c_settings_add_label(pf2c_settings *settings, const pf2c_option *option, pf2c_typed key, pf2c_typed value,
                             pf2c_error *error) {
    pf2c_option_spelling subject = pf2c_option_spell(option, settings->source);
    if (key.length == 0) return pf2c_error_set(error, "%s: a key is empty", subject.text);
    if (!check_label_text(subject.text, key, error) || !check_label_text(subject.text, value, error)) return false;
    if (settings->labels.count == PF2C_SETTINGS_MAX_LABELS) {
        return pf2c_error_set(error, "%s: more than %d labels", subject.text, PF2C_SETTINGS_MAX_LABELS);
    }
    for (size_t at = 0; at < settings->labels.count; at++) {
        const char *known = settings->labels.items[at].key;
        if (strlen(known) == key.length && memcmp(known, key.bytes, key.length) == 0) {
            return pf2c_error_set(error, "%s: %s is given twice", subject.text, pf2c_typed_quoted(key).text);
        }
    }

    pf2c_setting_label label = {pf2c_memory_copy_text(key.bytes, key.length),
                                pf2c_memory_copy_text(value.bytes, value.length)};
    setting_of(settings, option)->given = true;
    if (label.key && label.value && pf2c_vector_push(&settings->labels, label)) return true;
    pf2c_memory_free(label.key);
    pf2c_memory_free(label.value);
    return pf2c_error_no_memory(error);
}

/* One byte more than a label may have, so that a longer text is still seen to be too long. */
typedef char decoded_text[PF2C_SETTINGS_MAX_LABEL_BYTES + 1];

static pf2c_typed percent_decoded(pf2c_typed text, decoded_text room) {
    size_t used = 0;
    for (text = pf2c_typed_trim(text); text.length && used < sizeof(decoded_text);) {
        const char *at = text.bytes;
        bool escaped = text.length >= 3 && at[0] == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        room[used++] = (char)(escaped ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : at[0]);
        text = pf2c_typed_after(text, escaped ? 3 : 1);
    }
    return (pf2c_typed){room, used};
}

static bool parse_labels(pf2c_settings *settings, const pf2c_option *option, pf2c_typed text, pf2c_error *error) {
    while (text.length) {
        pf2c_typed value;
        pf2c_typed key;
        pf2c_typed_cut(&text, ',', &value);
        if (pf2c_typed_trim(value).length == 0) continue;
        if (!pf2c_typed_cut(&value, '=', &key)) {
            return pf2c_settings_refuse(settings, option, pf2c_typed_quoted(key).text, error);
        }
        decoded_text key_room;
        decoded_text value_room;
        if (!pf2c_settings_add_label(settings, option, percent_decoded(key, key_room),
                                     percent_decoded(value, value_room), error)) {
            return false;
        }
    }
    return true;
}

bool pf2c_settings_parse(pf2c_settings *settings, const pf2c_option *option, pf2c_typed text, pf2c_error *error) {
    pf2c_setting *setting = setting_of(settings, option);
    setting->given = false;
    switch (option->kind) {
    case PF2C_OPTION_CHOICE:
    case PF2C_OPTION_FORMAT:
        setting->choice = parse_choice(text, choices_of(settings, option));
        setting->given = setting->choice != NULL;
        break;
    case PF2C_OPTION_NUMBER:
    case PF2C_OPTION_WHOLE: setting->given = parse_in_range(option, text, &setting->number); break;
    case PF2C_OPTION_SIGNAL: return parse_signal(settings, option, text, error);
    case PF2C_OPTION_BOOLEAN: setting->given = parse_boolean(text, &setting->boolean); break;
    case PF2C_OPTION_PATH:
        if (text.length == 0 || memchr(text.bytes, '\0', text.length)) break;
        pf2c_memory_free(setting->path);
        setting->path = pf2c_memory_copy_text(text.bytes, text.length);
        setting->given = setting->path != NULL;
        return setting->given || pf2c_error_no_memory(error);
    case PF2C_OPTION_LABELS: setting->given = true; return parse_labels(settings, option, text, error);
    case PF2C_OPTION_OBJECTS: break;
    }
    return setting->given || pf2c_settings_refuse(settings, option, pf2c_typed_quoted(text).text, error);
}

static bool is_nearly_a_variable(pf2c_typed name) {
    for (size_t at = 0; at < PF2C_OPTION_COUNT; at++) {
        pf2c_option_spelling variable = pf2c_option_spell(&pf2c_option_table[at], PF2C_FROM_VARIABLE);
        if (pf2c_typed_slips(name, variable.text) <= 1) return true;
    }
    return false;
}

bool pf2c_settings_assign(pf2c_settings *settings, pf2c_typed name, pf2c_typed text, pf2c_error *error) {
    if (settings->source == PF2C_FROM_VARIABLE && (text.length == 0 || !is_nearly_a_variable(name))) return true;
    const pf2c_option *option = pf2c_settings_find(settings, name, error);
    return option && pf2c_settings_parse(settings, option, text, error);
}

void pf2c_settings_free(pf2c_settings *settings) {
    for (size_t at = 0; at < PF2C_OPTION_COUNT; at++) {
        pf2c_memory_free(settings->values[at].path);
        settings->values[at] = (pf2c_setting){0};
    }
    for (size_t at = 0; at < settings->labels.count; at++) {
        pf2c_memory_free(settings->labels.items[at].key);
        pf2c_memory_free(settings->labels.items[at].value);
    }
    pf2c_vector_free(&settings->labels);
}
