/* Any bytes, as a config file and as a variable, give checked values or one clean line, and leak nothing. */
#include <stdlib.h>

#include "core/base/utf8.h"
#include "core/config/config_file.h"

static void check(pf2c_settings *settings, bool parsed, const pf2c_error *error) {
    if (!parsed &&
        (strpbrk(error->message, "\n\r\x1b") || !pf2c_utf8_is_clean(error->message, strlen(error->message)))) {
        abort();
    }
    for (size_t at = 0; at < PF2C_OPTION_COUNT; at++) {
        const pf2c_option *option = &pf2c_option_table[at];
        double number = settings->values[at].number;
        if (settings->values[at].given && !(number >= option->minimum && number <= option->maximum)) abort();
    }
    pf2c_settings_free(settings);
    if (pf2c_memory_in_use() != 0) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const formats[] = {"text", "firefox", NULL};
    pf2c_typed text = {(const char *)bytes, size};
    pf2c_settings settings = {.formats = formats};
    pf2c_error error;
    check(&settings, pf2c_config_file_parse(&settings, "fuzz.yml", text, &error), &error);

    pf2c_typed name;
    pf2c_typed_cut(&text, '=', &name);
    settings.source = PF2C_FROM_VARIABLE;
    check(&settings, pf2c_settings_assign(&settings, name, text, &error), &error);
    return 0;
}
