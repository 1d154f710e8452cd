/* What a profile calls its process. Arguments often hold secrets, and programs repeat them in the titles that they give
 * themselves, so a title is kept only as far as it is known to hold none. Owns a copy of the arguments, which is never
 * written anywhere. Not for signal handlers. */
#ifndef PF2C_ENGINE_RECORDING_TITLE_H
#define PF2C_ENGINE_RECORDING_TITLE_H

#include <stdbool.h>
#include <stddef.h>

enum { PF2C_TITLE_BYTES = 1024 };

/* Words with a NUL after each. */
typedef struct {
    const char *bytes;
    size_t size;
} pf2c_command_line;

typedef struct {
    char program[PF2C_TITLE_BYTES]; /* such as "ruby bin/import" */
    bool keeps_arguments;
    pf2c_command_line original; /* empty if a title had replaced it before pf2c was loaded */
} pf2c_title_rule;

/* Once, when pf2c is loaded: a title that is set later overwrites the arguments. */
void pf2c_title_init(void);
pf2c_title_rule pf2c_title_rule_for(const char *program, bool keeps_arguments);

/* The title of a process whose command line is now `current`. */
void pf2c_title_choose(const pf2c_title_rule *rule, pf2c_command_line current, char title[PF2C_TITLE_BYTES]);
/* The title of this process. */
void pf2c_title_read(const pf2c_title_rule *rule, char title[PF2C_TITLE_BYTES]);

#endif
