#include "core/base/error.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

Test(error, names_the_system_error) {
    pf2c_error error;
    errno = ENOSPC;
    cr_assert_not(pf2c_error_from_errno(&error, "100%s.json"));
    cr_assert_str_eq(error.message, "100%s.json: No space left on device");
}

Test(error, cuts_a_long_message) {
    pf2c_error error;
    cr_assert_not(pf2c_error_set(&error, "%5000d", 1));
    cr_assert_eq(strlen(error.message), PF2C_ERROR_SIZE - 1);
}
