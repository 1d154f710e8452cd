/* Reads the `key: value` entries of a YAML file, one by one, through libyaml. What they mean is the caller's business.
 * It refuses aliases, most tags, lists, mappings more than two deep and a second document. Not for signal handlers. */
#ifndef PF2C_CORE_CONFIG_CONFIG_FILE_H
#define PF2C_CORE_CONFIG_CONFIG_FILE_H

#include <yaml.h>

#include "core/base/error.h"

enum { PF2C_CONFIG_FILE_MAX_BYTES = 64 * 1024, PF2C_CONFIG_FILE_MAX_DEPTH = 2 };

typedef enum { PF2C_CONFIG_NULL, PF2C_CONFIG_TEXT, PF2C_CONFIG_MAPPING, PF2C_CONFIG_LIST } pf2c_config_kind;

/* UTF-8, which may hold a NUL. It lasts until the next entry is read. */
typedef struct {
    const char *bytes;
    size_t length;
} pf2c_config_text;

typedef struct {
    size_t line;
    bool nested; /* inside the mapping of the last entry that was not nested */
    pf2c_config_text key;
    pf2c_config_kind kind;
    pf2c_config_text value; /* for PF2C_CONFIG_TEXT */
} pf2c_config_entry;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t key;
    yaml_event_t event;
    pf2c_config_text content;
    int depth;
    bool has_document;
    size_t line;        /* of the problem; 0 if it is about the whole file */
    pf2c_error problem; /* empty if there is none; it may quote any bytes of the file */
} pf2c_config_file;

/* The bytes must outlive the file, which must be closed even if this fails. */
bool pf2c_config_file_open(pf2c_config_file *file, const char *bytes, size_t length);
/* False at the end, or at a problem. An entry that holds a list, or too deep a mapping, is still given before it is
 * refused, so that the caller can say what it expected there. */
bool pf2c_config_file_next(pf2c_config_file *file, pf2c_config_entry *entry);
void pf2c_config_file_close(pf2c_config_file *file);

#endif
