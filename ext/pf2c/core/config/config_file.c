#include "core/config/config_file.h"

#include <ctype.h>
#include <strings.h>

static bool is_indented_with_a_tab(pf2c_config_text content, size_t line_index) {
    size_t at = 0;
    while (line_index > 0 && at < content.length) line_index -= content.bytes[at++] == '\n';
    while (at < content.length && content.bytes[at] == ' ') at++;
    return at < content.length && content.bytes[at] == '\t';
}

static bool report_bad_yaml(pf2c_config_file *file) {
    const yaml_parser_t *parser = &file->parser;
    if (parser->error == YAML_MEMORY_ERROR) return pf2c_error_no_memory(&file->problem);
    if (parser->error == YAML_READER_ERROR) {
        file->line = 1;
        for (size_t at = 0; at < parser->problem_offset && at < file->content.length; at++) {
            file->line += file->content.bytes[at] == '\n';
        }
        return pf2c_error_set(&file->problem, "not UTF-8 text: %s", parser->problem);
    }
    file->line = parser->problem_mark.line + 1;
    if (is_indented_with_a_tab(file->content, parser->problem_mark.line)) {
        return pf2c_error_set(&file->problem, "YAML is indented with spaces, not tabs");
    }
    /* The scanner notices an open quote or a missing colon only on a later line. */
    if (parser->error == YAML_SCANNER_ERROR && parser->context) file->line = parser->context_mark.line + 1;
    return pf2c_error_set(&file->problem, "bad YAML: %s%s%s", parser->problem, parser->context ? " " : "",
                          parser->context ? parser->context : "");
}

static bool is_tag_of_text(const char *tag) {
    static const char *const tags[] = {"!",           "!ruby/symbol", "!ruby/sym",  YAML_STR_TAG,
                                       YAML_BOOL_TAG, YAML_FLOAT_TAG, YAML_INT_TAG, NULL};
    for (const char *const *known = tags; *known; known++) {
        if (strcmp(tag, *known) == 0) return true;
    }
    return false;
}

static bool advance(pf2c_config_file *file) {
    yaml_event_delete(&file->event);
    if (!yaml_parser_parse(&file->parser, &file->event)) return report_bad_yaml(file);
    file->line = file->event.start_mark.line + 1;
    file->depth += (file->event.type == YAML_MAPPING_START_EVENT) - (file->event.type == YAML_MAPPING_END_EVENT);
    if (file->event.type == YAML_ALIAS_EVENT) return pf2c_error_set(&file->problem, "aliases are not supported");
    const char *tag = file->event.type == YAML_SCALAR_EVENT ? (const char *)file->event.data.scalar.tag : NULL;
    return !tag || is_tag_of_text(tag) || pf2c_error_set(&file->problem, "the tag \"%.60s\" is not supported", tag);
}

/* A bare :word is a Ruby symbol, and loses its colon. */
static pf2c_config_text text_of(const yaml_event_t *event) {
    const char *bytes = (const char *)event->data.scalar.value;
    size_t colon = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && bytes[0] == ':' && isalpha(bytes[1] & 0xff);
    return (pf2c_config_text){bytes + colon, event->data.scalar.length - colon};
}

static pf2c_config_kind kind_of(const yaml_event_t *event) {
    if (event->type == YAML_MAPPING_START_EVENT) return PF2C_CONFIG_MAPPING;
    if (event->type != YAML_SCALAR_EVENT) return PF2C_CONFIG_LIST;
    const char *text = (const char *)event->data.scalar.value;
    bool is_null = text[0] == '\0' || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
    return is_null && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? PF2C_CONFIG_NULL : PF2C_CONFIG_TEXT;
}

static bool refuse_shape(pf2c_config_file *file) {
    static const char expected[] = "expected lines such as \"time_mode: wall\"";
    if (file->event.type != YAML_SCALAR_EVENT) {
        return pf2c_error_set(&file->problem, "%s, not a list or a nested mapping", expected);
    }
    return pf2c_error_set(&file->problem, "%s, not \"%.60s\"", expected, text_of(&file->event).bytes);
}

/* An empty document, such as a closing --- leaves, does not count. */
static bool begin_document(pf2c_config_file *file) {
    if (!advance(file)) return false;
    if (kind_of(&file->event) == PF2C_CONFIG_NULL) return true;
    if (file->has_document) return pf2c_error_set(&file->problem, "a second YAML document is not supported");
    file->has_document = true;
    return file->event.type == YAML_MAPPING_START_EVENT || refuse_shape(file);
}

static bool read_entry(pf2c_config_file *file, pf2c_config_entry *entry) {
    if (file->event.type != YAML_SCALAR_EVENT) return refuse_shape(file);
    yaml_event_delete(&file->key);
    file->key = file->event;
    file->event = (yaml_event_t){0};
    *entry = (pf2c_config_entry){.line = file->line, .nested = file->depth > 1, .key = text_of(&file->key)};
    if (!advance(file)) return false;
    entry->kind = kind_of(&file->event);
    if (entry->kind == PF2C_CONFIG_TEXT) entry->value = text_of(&file->event);
    return true;
}

bool pf2c_config_file_open(pf2c_config_file *file, const char *bytes, size_t length) {
    *file = (pf2c_config_file){.content = {bytes, length}};
    if (length > PF2C_CONFIG_FILE_MAX_BYTES) {
        return pf2c_error_set(&file->problem, "a config file may have at most %d bytes", PF2C_CONFIG_FILE_MAX_BYTES);
    }
    if (!yaml_parser_initialize(&file->parser)) return pf2c_error_no_memory(&file->problem);
    /* The encoding is left unset, so that libyaml reads a byte order mark. */
    yaml_parser_set_input_string(&file->parser, (const unsigned char *)bytes, length);
    return true;
}

bool pf2c_config_file_next(pf2c_config_file *file, pf2c_config_entry *entry) {
    if (file->event.type == YAML_SEQUENCE_START_EVENT || file->depth > PF2C_CONFIG_FILE_MAX_DEPTH) {
        return refuse_shape(file);
    }
    while (advance(file) && file->event.type != YAML_STREAM_END_EVENT) {
        if (file->event.type == YAML_DOCUMENT_START_EVENT) {
            if (!begin_document(file)) break;
        } else if (file->depth > 0 && file->event.type != YAML_MAPPING_END_EVENT) {
            return read_entry(file, entry);
        }
    }
    return false;
}

void pf2c_config_file_close(pf2c_config_file *file) {
    yaml_event_delete(&file->key);
    yaml_event_delete(&file->event);
    yaml_parser_delete(&file->parser);
}
