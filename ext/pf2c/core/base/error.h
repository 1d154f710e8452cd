/* One line that tells a user what went wrong. The caller owns it. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_ERROR_H
#define PF2C_CORE_BASE_ERROR_H

#include <stdbool.h>

enum { PF2C_ERROR_SIZE = 1024 };

typedef struct {
    char message[PF2C_ERROR_SIZE];
} pf2c_error;

/* All return false, for `return pf2c_error_set(...)`. */
bool pf2c_error_set(pf2c_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* "WHAT: the system's text for errno". */
bool pf2c_error_from_errno(pf2c_error *error, const char *what);
bool pf2c_error_no_memory(pf2c_error *error);

#endif
