#include "config/option_table.h"

#include <stdio.h>

static const char *const time_modes[] = {"cpu", "wall", NULL};

const pf2c_option pf2c_option_table[PF2C_OPTION_COUNT] = {
    {.name = "time_mode",
     .kind = PF2C_OPTION_CHOICE,
     .choices = time_modes,
     .default_text = "cpu",
     .placeholder = "MODE",
     .handed_on = true,
     .help = "cpu, or wall to record waiting too"},
    {.name = "interval_ms",
     .kind = PF2C_OPTION_NUMBER,
     .minimum = 0.05,
     .maximum = 10000,
     .default_text = "9",
     .placeholder = "MS",
     .handed_on = true,
     .help = "Milliseconds between samples"},
    {.name = "threads", .kind = PF2C_OPTION_OBJECTS, .help = "The threads to sample"},
    {.name = "out",
     .kind = PF2C_OPTION_PATH,
     .short_flag = "-o",
     .placeholder = "FILE",
     .help = "Where to save the profile"},
    {.name = "format",
     .kind = PF2C_OPTION_FORMAT,
     .placeholder = "FORMAT",
     .help = "The format to save in, if the name does not say"},
    {.name = "native",
     .kind = PF2C_OPTION_BOOLEAN,
     .default_text = "true",
     .handed_on = true,
     .help = "C and JIT frames under the top Ruby frame"},
    {.name = "native_lines",
     .kind = PF2C_OPTION_BOOLEAN,
     .default_text = "false",
     .handed_on = true,
     .help = "Source lines and inlined calls of native frames"},
    {.name = "children",
     .kind = PF2C_OPTION_BOOLEAN,
     .default_text = "true",
     .handed_on = true,
     .help = "Record child processes too"},
    {.name = "flush_s",
     .kind = PF2C_OPTION_NUMBER,
     .minimum = 0.01,
     .maximum = 86400,
     .default_text = "2",
     .placeholder = "SECONDS",
     .handed_on = true,
     .help = "Seconds that a killed process may lose"},
    {.name = "allocations",
     .kind = PF2C_OPTION_BOOLEAN,
     .default_text = "false",
     .handed_on = true,
     .help = "Sample Ruby objects as they are made"},
    {.name = "allocation_interval",
     .kind = PF2C_OPTION_NUMBER,
     .minimum = 1,
     .maximum = 1e9,
     .default_text = "1000",
     .placeholder = "OBJECTS",
     .handed_on = true,
     .help = "The mean gap between sampled objects; 1 is exact"},
    {.name = "retained",
     .kind = PF2C_OPTION_BOOLEAN,
     .default_text = "false",
     .handed_on = true,
     .help = "Find which sampled objects stay alive"},
    {.name = "malloc",
     .kind = PF2C_OPTION_BOOLEAN,
     .default_text = "false",
     .handed_on = true,
     .help = "Sample native allocations, and find which stay"},
    {.name = "malloc_interval",
     .kind = PF2C_OPTION_NUMBER,
     .minimum = 1,
     .maximum = 1e12,
     .default_text = "524288",
     .placeholder = "BYTES",
     .handed_on = true,
     .help = "The mean gap between sampled bytes"},
    {.name = "io",
     .kind = PF2C_OPTION_BOOLEAN,
     .default_text = "false",
     .handed_on = true,
     .help = "Count and time system I/O calls"},
    {.name = "mark_requires",
     .kind = PF2C_OPTION_BOOLEAN,
     .default_text = "false",
     .handed_on = true,
     .help = "Put each require on the timeline"},
    {.name = "labels",
     .kind = PF2C_OPTION_LABELS,
     .flag_name = "label",
     .default_text = "",
     .placeholder = "KEY=VALUE",
     .handed_on = true,
     .help = "A label for every sample; may be repeated"},
    {.name = "config",
     .kind = PF2C_OPTION_PATH,
     .placeholder = "FILE",
     .not_in_file = true,
     .help = "A YAML file of options"},
};

pf2c_option_spelling pf2c_option_spell(const pf2c_option *option, pf2c_option_source source) {
    static const char *const prefixes[] = {
        [PF2C_FROM_KEYWORD] = "", [PF2C_FROM_FLAG] = "--", [PF2C_FROM_VARIABLE] = "PF2C_", [PF2C_FROM_FILE] = ""};
    const char *name = source == PF2C_FROM_FLAG && option->flag_name ? option->flag_name : option->name;
    pf2c_option_spelling spelling;
    (void)snprintf(spelling.text, sizeof spelling.text, "%s%s", prefixes[source], name);
    for (char *at = spelling.text; *at; at++) {
        if (source == PF2C_FROM_FLAG && *at == '_') *at = '-';
        if (source == PF2C_FROM_VARIABLE && *at >= 'a' && *at <= 'z') *at = (char)(*at - 'a' + 'A');
    }
    return spelling;
}

bool pf2c_option_comes_from(const pf2c_option *option, pf2c_option_source source) {
    if (option->kind == PF2C_OPTION_OBJECTS) return source == PF2C_FROM_KEYWORD;
    return !(option->not_in_file && source == PF2C_FROM_FILE);
}
