/* The options that one source gives, parsed and checked. Zeroed settings are empty but for `formats`, which the holder
 * sets and keeps alive; the holder frees the rest. Not for signal handlers. */
#ifndef PF2C_CORE_CONFIG_SETTINGS_H
#define PF2C_CORE_CONFIG_SETTINGS_H

#include "core/base/error.h"
#include "core/base/vector.h"
#include "core/config/option_table.h"
#include "core/config/typed_text.h"

enum { PF2C_SETTINGS_MAX_LABELS = 64, PF2C_SETTINGS_MAX_LABEL_BYTES = 256 };

typedef struct {
    bool given;
    bool boolean;
    double number;
    const char *choice;
    char *path;
} pf2c_setting;

typedef struct {
    char *key;
    char *value;
} pf2c_setting_label;

typedef struct {
    pf2c_option_source source;
    const char *const *formats; /* ends in NULL */
    pf2c_setting values[PF2C_OPTION_COUNT];
    PF2C_VECTOR(pf2c_setting_label) labels;
} pf2c_settings;

/* The option of this name, as the source spells it, or NULL with the nearest right name in `error`. */
const pf2c_option *pf2c_settings_find(const pf2c_settings *settings, pf2c_typed name, pf2c_error *error);
/* Labels are KEY=VALUE,KEY=VALUE, in which %2C stands for a comma, and so on. */
bool pf2c_settings_parse(pf2c_settings *settings, const pf2c_option *option, pf2c_typed text, pf2c_error *error);
/* Finds and parses. Passes over an empty variable, and one that is not even nearly an option's. */
bool pf2c_settings_assign(pf2c_settings *settings, pf2c_typed name, pf2c_typed text, pf2c_error *error);
bool pf2c_settings_add_label(pf2c_settings *settings, const pf2c_option *option, pf2c_typed key, pf2c_typed value,
                             pf2c_error *error);
/* Says what the option takes, and that `what` is not that. Returns false. */
bool pf2c_settings_refuse(const pf2c_settings *settings, const pf2c_option *option, const char *what,
                          pf2c_error *error);
void pf2c_settings_free(pf2c_settings *settings);

#endif
