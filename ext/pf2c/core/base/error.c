#include "core/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool pf2c_error_set(pf2c_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool pf2c_error_from_errno(pf2c_error *error, const char *what) {
    return pf2c_error_set(error, "%s: %s", what, strerror(errno));
}

bool pf2c_error_no_memory(pf2c_error *error) {
    return pf2c_error_set(error, "out of memory");
}
