/* The signals that an option may name, and why the others may not. All is constant. Not for signal handlers. */
#ifndef PF2C_CORE_CONFIG_SIGNAL_NAMES_H
#define PF2C_CORE_CONFIG_SIGNAL_NAMES_H

#include "core/config/typed_text.h"

typedef struct {
    const char *name; /* without SIG */
    int number;
    const char *objection; /* NULL if pf2c may trap it */
} pf2c_signal_name;

/* By USR2, SIGUSR2, :usr2 or its number. NULL if there is none such. */
const pf2c_signal_name *pf2c_signal_names_find(pf2c_typed text);

#endif
