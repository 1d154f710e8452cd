#include "core/config/config_file.h"

#include <ctype.h>
#include <yaml.h>

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    pf2c_typed content;
    pf2c_settings *settings;
    size_t line;
    size_t line_of[PF2C_OPTION_COUNT];
    pf2c_error problem;
} file_reader;

static bool is_indented_with_a_tab(pf2c_typed content, size_t line_index) {
    pf2c_typed line;
    for (size_t at = 0; at <= line_index; at++) pf2c_typed_cut(&content, '\n', &line);
    while (line.length && line.bytes[0] == ' ') line = pf2c_typed_after(line, 1);
    return line.length && line.bytes[0] == '\t';
}

static bool report_bad_yaml(file_reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    if (parser->error == YAML_MEMORY_ERROR) return pf2c_error_no_memory(&reader->problem);
    if (parser->error == YAML_READER_ERROR) {
        reader->line = 1;
        for (size_t at = 0; at < parser->problem_offset && at < reader->content.length; at++) {
            reader->line += reader->content.bytes[at] == '\n';
        }
        return pf2c_error_set(&reader->problem, "not UTF-8 text: %s", parser->problem);
    }
    reader->line = parser->problem_mark.line + 1;
    if (is_indented_with_a_tab(reader->content, parser->problem_mark.line)) {
        return pf2c_error_set(&reader->problem, "YAML is indented with spaces, not tabs");
    }
    /* The scanner notices an open quote or a missing colon only on a later line. */
    if (parser->error == YAML_SCANNER_ERROR && parser->context) reader->line = parser->context_mark.line + 1;
    return pf2c_error_set(&reader->problem, "bad YAML: %s%s%s", parser->problem, parser->context ? " " : "",
                          parser->context ? parser->context : "");
}

static bool is_tag_of_text(const char *tag) {
    static const char *const tags[] = {"!",           "!ruby/symbol", "!ruby/sym", YAML_STR_TAG,
                                       YAML_BOOL_TAG, YAML_FLOAT_TAG, YAML_INT_TAG};
    for (size_t at = 0; at < PF2C_COUNT_OF(tags); at++) {
        if (strcmp(tag, tags[at]) == 0) return true;
    }
    return false;
}

static bool advance(file_reader *reader) {
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event)) return report_bad_yaml(reader);
    reader->line = reader->event.start_mark.line + 1;
    if (reader->event.type == YAML_ALIAS_EVENT) return pf2c_error_set(&reader->problem, "aliases are not supported");
    const char *tag = reader->event.type == YAML_SCALAR_EVENT ? (const char *)reader->event.data.scalar.tag : NULL;
    return !tag || is_tag_of_text(tag) ||
           pf2c_error_set(&reader->problem, "the tag %s is not supported", pf2c_typed_quoted(pf2c_typed_of(tag)).text);
}

/* A bare :word is a Ruby symbol. */
static pf2c_typed text_of(const yaml_event_t *event) {
    pf2c_typed text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    bool is_bare = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return is_bare && text.length > 1 && isalpha((unsigned char)text.bytes[1]) ? pf2c_typed_word(text) : text;
}

static bool is_null(const yaml_event_t *event) {
    if (event->type != YAML_SCALAR_EVENT || event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE) return false;
    pf2c_typed text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    return text.length == 0 || pf2c_typed_is(text, "~") || pf2c_typed_is(text, "null");
}

static bool expect_text(file_reader *reader, const pf2c_option *option, const char *list, const char *mapping) {
    if (reader->event.type == YAML_SCALAR_EVENT) return true;
    const char *what = reader->event.type == YAML_SEQUENCE_START_EVENT ? list : mapping;
    return pf2c_settings_refuse(reader->settings, option, what, &reader->problem);
}

static bool expect_label_text(file_reader *reader, const pf2c_option *option) {
    return expect_text(reader, option, "one that holds a list", "one that holds a mapping");
}

static bool read_label(file_reader *reader, const pf2c_option *option) {
    if (!expect_label_text(reader, option)) return false;
    yaml_event_t key = reader->event;
    reader->event = (yaml_event_t){0};
    bool read = advance(reader) && expect_label_text(reader, option);
    if (read && is_null(&reader->event)) {
        read = pf2c_error_set(&reader->problem, "%s: %s has no value", option->name,
                              pf2c_typed_quoted(text_of(&key)).text);
    }
    read = read &&
           pf2c_settings_add_label(reader->settings, option, text_of(&key), text_of(&reader->event), &reader->problem);
    yaml_event_delete(&key);
    return read;
}

static bool read_labels(file_reader *reader, const pf2c_option *option) {
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) return true;
        if (!read_label(reader, option)) break;
    }
    return false;
}

static bool expect_a_mapping(file_reader *reader) {
    pf2c_typed_quote found = {"a list or a nested mapping"};
    if (reader->event.type == YAML_SCALAR_EVENT) found = pf2c_typed_quoted(text_of(&reader->event));
    return pf2c_error_set(&reader->problem, "expected lines such as \"time_mode: wall\", not %s", found.text);
}

static bool read_option(file_reader *reader) {
    if (reader->event.type != YAML_SCALAR_EVENT) return expect_a_mapping(reader);
    const pf2c_option *option = pf2c_settings_find(reader->settings, text_of(&reader->event), &reader->problem);
    if (!option) return false;
    size_t *first_line = &reader->line_of[option - pf2c_option_table];
    if (*first_line)
        return pf2c_error_set(&reader->problem, "%s is already set on line %zu", option->name, *first_line);
    *first_line = reader->line;

    if (!advance(reader)) return false;
    if (is_null(&reader->event)) return true;
    if (option->kind == PF2C_OPTION_LABELS && reader->event.type == YAML_MAPPING_START_EVENT) {
        return read_labels(reader, option);
    }
    return expect_text(reader, option, "a list", "a mapping") &&
           pf2c_settings_parse(reader->settings, option, text_of(&reader->event), &reader->problem);
}

static bool read_options(file_reader *reader) {
    if (reader->event.type != YAML_MAPPING_START_EVENT) return expect_a_mapping(reader);
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) return true;
        if (!read_option(reader)) break;
    }
    return false;
}

/* An empty document, such as a closing --- leaves, does not count. */
static bool read_stream(file_reader *reader) {
    bool has_options = false;
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT) return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT) continue;
        if (!advance(reader)) break;
        if (is_null(&reader->event)) continue;
        if (has_options) return pf2c_error_set(&reader->problem, "a second YAML document is not supported");
        has_options = true;
        if (!read_options(reader)) break;
    }
    return false;
}

bool pf2c_config_file_parse(pf2c_settings *settings, const char *name, pf2c_typed content, pf2c_error *error) {
    if (content.length > PF2C_CONFIG_FILE_MAX_BYTES) {
        return pf2c_error_set(error, "%s: a config file may have at most %d bytes", name, PF2C_CONFIG_FILE_MAX_BYTES);
    }
    settings->source = PF2C_FROM_FILE;
    file_reader reader = {.content = content, .settings = settings};
    if (!yaml_parser_initialize(&reader.parser)) return pf2c_error_no_memory(error);
    /* The encoding is left unset, so that libyaml reads a byte order mark. */
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)content.bytes, content.length);
    bool read = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return read || pf2c_error_set(error, "%s:%zu: %s", name, reader.line, reader.problem.message);
}
