/* Any bytes, as a config file, give entries of UTF-8 text until the end or a problem, and leak nothing. */
#include <stdlib.h>

#include "core/base/utf8.h"
#include "core/config/config_file.h"

static void check(pf2c_config_text text) {
    for (size_t at = 0, size = 0; at < text.length; at += size) {
        uint32_t code_point = 0;
        size = text.bytes[at] ? pf2c_utf8_decode(text.bytes + at, text.length - at, &code_point) : 1;
        if (size == 0) abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    pf2c_config_file file;
    pf2c_config_entry entry;
    bool opened = pf2c_config_file_open(&file, (const char *)bytes, size);
    bool has_parent = false;
    while (opened && pf2c_config_file_next(&file, &entry)) {
        if (entry.line == 0 || (entry.nested && !has_parent)) abort();
        if (!entry.nested) has_parent = entry.kind == PF2C_CONFIG_MAPPING;
        check(entry.key);
        check(entry.value);
    }
    if (!file.problem.message[0] && file.event.type != YAML_STREAM_END_EVENT) abort();
    pf2c_config_file_close(&file);
    return 0;
}
