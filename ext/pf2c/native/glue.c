#include "native/glue.h"

#include <string.h>

#include "base/vector.h"

/* Each may also have rb_ in front. */
static const char *const prefixes[] = {
    "block_call",
    "call0",
    "call_cfunc_",
    "check_funcall",
    "ec_ensure",
    "ensure",
    "funcall",
    "invoke_block",
    "invoke_iseq_block",
    "iterate",
    "jit_exec",
    "protect",
    "ractor_safe_call_cfunc_",
    "rescue",
    "send_internal",
    "vm_call",
    "vm_exec",
    "vm_invoke",
    "vm_opt_send",
    "vm_send",
    "vm_yield",
    "vrescue",
    "yield",
};

bool pf2c_glue_has_name(const char *name) {
    if (strncmp(name, "rb_", strlen("rb_")) == 0) name += strlen("rb_");
    for (size_t at = 0; at < PF2C_COUNT_OF(prefixes); at++) {
        if (strncmp(name, prefixes[at], strlen(prefixes[at])) == 0) return true;
    }
    return false;
}
