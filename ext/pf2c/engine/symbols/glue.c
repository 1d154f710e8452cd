#include "engine/symbols/glue.h"

#include <string.h>

#include "core/base/vector.h"

/* Each may also have rb_ in front. */
static const char *const glue_prefixes[] = {
    "CALLER_",       "block_call",
    "call0",         "call_cfunc_",
    "check_funcall", "ec_ensure",
    "ensure",        "funcall",
    "invoke_block",  "invoke_iseq_block",
    "iterate",       "jit_exec",
    "protect",       "ractor_safe_call_cfunc_",
    "rescue",        "send_internal",
    "vm_call",       "vm_exec",
    "vm_invoke",     "vm_opt_send",
    "vm_pop_frame",  "vm_push_frame",
    "vm_send",       "vm_yield",
    "vrescue",       "yield",
};

static bool starts_with(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

pf2c_symbol_kind pf2c_glue_kind_of(const char *name) {
    if (starts_with(name, "gc_") || starts_with(name, "garbage_collect")) return PF2C_SYMBOL_COLLECTOR;
    if (strstr(name, "jit::") && strstr(name, "_stub_hit")) return PF2C_SYMBOL_COMPILER;
    if (starts_with(name, "rb_")) name += strlen("rb_");
    for (size_t at = 0; at < PF2C_COUNT_OF(glue_prefixes); at++) {
        if (starts_with(name, glue_prefixes[at])) return PF2C_SYMBOL_GLUE;
    }
    return PF2C_SYMBOL_FUNCTION;
}
