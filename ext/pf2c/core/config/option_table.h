/* Every option of a recording, defined once. Its keyword, flag, variable, YAML key, checks and help come from here.
 * The table is constant. Not for signal handlers. */
#ifndef PF2C_CORE_CONFIG_OPTION_TABLE_H
#define PF2C_CORE_CONFIG_OPTION_TABLE_H

#include <stdbool.h>

typedef enum {
    PF2C_OPTION_CHOICE,
    PF2C_OPTION_FORMAT, /* a choice whose list the caller holds */
    PF2C_OPTION_NUMBER,
    PF2C_OPTION_WHOLE, /* a number that counts things */
    PF2C_OPTION_SIGNAL,
    PF2C_OPTION_BOOLEAN,
    PF2C_OPTION_PATH,
    PF2C_OPTION_LABELS,
    PF2C_OPTION_OBJECTS, /* Ruby objects, which only a keyword can carry */
} pf2c_option_kind;

typedef enum {
    PF2C_FROM_KEYWORD,
    PF2C_FROM_FLAG,
    PF2C_FROM_VARIABLE,
    PF2C_FROM_FILE,
} pf2c_option_source;

typedef struct {
    const char *name;
    const char *flag_name; /* where it is not the name */
    const char *short_flag;
    const char *placeholder;
    const char *help;
    const char *default_text;
    const char *const *choices; /* ends in NULL */
    double minimum;
    double maximum;
    pf2c_option_kind kind;
    bool not_in_file;
    bool handed_on; /* `pf2c record` passes it to the program in its variable */
} pf2c_option;

enum { PF2C_OPTION_COUNT = 23 };
extern const pf2c_option pf2c_option_table[PF2C_OPTION_COUNT];

typedef struct {
    char text[48];
} pf2c_option_spelling;

/* time_mode, --time-mode or PF2C_TIME_MODE. */
pf2c_option_spelling pf2c_option_spell(const pf2c_option *option, pf2c_option_source source);
bool pf2c_option_comes_from(const pf2c_option *option, pf2c_option_source source);

#endif
