#include "core/profile/native_causes.h"

#include <string.h>

#include "core/profile/names.h"

typedef enum { TELLING, PLUMBING, GENERIC } role;

/* The VM's way from a method to the code that does its work. */
static const char *const plumbing[] = {
    "[",        "vm_",        "rb_vm_",           "rb_call",   "rb_funcall",
    "rb_yield", "rb_ensure",  "rb_protect",       "rb_rescue", "rb_block_call",
    "invoke_",  "call_cfunc", "ractor_safe_call", "rb_nogvl",  "rb_thread_call_",
    "jit_exec",
};

/* These functions are called from everywhere, so their caller is the better explanation. */
static const char *const generic[] = {
    "malloc",    "calloc", "realloc", "free",         "cfree",     "_int_",       "__",
    "mem",       "strlen", "ruby_x",  "ruby_sized_x", "objspace_", "rb_gc_impl_", "newobj",
    "rb_newobj", "rb_wb_", "st_",     "rb_st_",       "pthread_",  "syscall",     "je_",
};

static bool starts_with_one(const char *name, const char *const *prefixes, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (strncmp(name, prefixes[at], strlen(prefixes[at])) == 0) return true;
    }
    return false;
}

static role role_of(const char *name) {
    if (starts_with_one(name, plumbing, PF2C_COUNT_OF(plumbing))) return PLUMBING;
    return starts_with_one(name, generic, PF2C_COUNT_OF(generic)) || strstr(name, "+0x") ? GENERIC : TELLING;
}

bool pf2c_native_causes_is_runtime(const pf2c_profile *profile, uint32_t frame) {
    static const char *const runtimes[] = {"libruby", "libc.", "libc-", "ld-", "libjemalloc", "libstdc++"};
    const char *library = pf2c_names_library(profile, frame);
    bool is_executable = strncmp(library, "ruby", strlen("ruby")) == 0 && !strstr(library, ".so");
    return *library == '\0' || is_executable || starts_with_one(library, runtimes, PF2C_COUNT_OF(runtimes));
}

uint32_t pf2c_native_causes_of_call(const pf2c_profile *profile, uint32_t node) {
    for (; node != 0; node = pf2c_profile_node(profile, node)->parent) {
        uint32_t frame = pf2c_profile_node(profile, node)->frame;
        if (!pf2c_names_is_native(profile, frame) || !pf2c_native_causes_is_runtime(profile, frame) ||
            role_of(pf2c_names_frame(profile, frame)) == TELLING) {
            break;
        }
    }
    return node;
}

/* The native calls under each method, whatever the stack below the method. */
typedef struct {
    uint32_t method;
    uint32_t parent; /* PF2C_NO_ID right under the method */
    uint32_t frame;
    role role;
    int64_t total;
    int64_t handed_on; /* to callees that would explain it better */
    bool is_heir;      /* one of those callees */
    bool is_passed;    /* the search goes on in its callees */
} native_call;

static bool merge_calls(const pf2c_aggregate *aggregate, pf2c_table *calls) {
    const pf2c_profile *profile = aggregate->selection->profile;
    uint32_t *call_of = pf2c_memory_zeroed(profile->nodes.count, sizeof *call_of); /* plus one */
    bool fits = call_of != NULL;
    for (uint32_t id = 1; fits && id < profile->nodes.count; id++) {
        if (aggregate->native[id] == 0) continue;
        const pf2c_node *node = pf2c_profile_node(profile, id);
        uint32_t parent = call_of[node->parent] - 1;
        uint32_t method = parent == PF2C_NO_ID ? pf2c_names_method_at(profile, node->parent)
                                               : ((const native_call *)pf2c_table_row(calls, parent))->method;
        call_of[id] =
            pf2c_table_intern(calls, &(native_call){.method = method, .parent = parent, .frame = node->frame}) + 1;
        fits = call_of[id] != 0;
        if (fits) ((native_call *)pf2c_table_row(calls, call_of[id] - 1))->total += aggregate->native[id];
    }
    pf2c_memory_free(call_of);
    return fits;
}

/* An heir is a callee to report in place of its caller: it has most of the caller's time, or much of the method's. */
static void find_heirs(const pf2c_profile *profile, native_call *calls, uint32_t count, const pf2c_cost *frames) {
    for (uint32_t id = 0; id < count; id++) {
        native_call *call = &calls[id];
        call->role = role_of(pf2c_names_frame(profile, call->frame));
        if (call->parent == PF2C_NO_ID || call->role != TELLING) continue;
        native_call *parent = &calls[call->parent];
        call->is_heir =
            (double)call->total >= 0.8 * (double)parent->total || call->total > frames[call->method].self / 4;
        if (call->is_heir) parent->handed_on += call->total;
    }
}

typedef struct {
    uint32_t method;
    uint32_t frame;
    int64_t weight;
} cause;

/* Goes down from each method, through plumbing and to heirs, and stops at the last function that holds the time. */
static bool choose_causes(native_call *calls, uint32_t count, pf2c_table *causes) {
    for (uint32_t id = 0; id < count; id++) {
        native_call *call = &calls[id];
        const native_call *parent = call->parent == PF2C_NO_ID ? NULL : &calls[call->parent];
        if (parent && !(parent->is_passed && (parent->role == PLUMBING || call->is_heir))) continue;
        call->is_passed = call->role == PLUMBING || (double)call->handed_on >= 0.8 * (double)call->total;
        if (call->is_passed) continue;
        uint32_t row = pf2c_table_intern(causes, &(cause){call->method, call->frame, 0});
        if (row == PF2C_NO_ID) return false;
        ((cause *)pf2c_table_row(causes, row))->weight += call->total;
    }
    return true;
}

static void keep_if_heavy(pf2c_native_story *story, pf2c_native_cause next) {
    for (size_t at = 0; at < PF2C_MAX_NATIVE_CAUSES; at++) {
        if (next.weight <= story->causes[at].weight) continue;
        pf2c_native_cause displaced = story->causes[at];
        story->causes[at] = next;
        next = displaced;
    }
}

pf2c_native_story *pf2c_native_causes_find(const pf2c_aggregate *aggregate, const pf2c_cost *frames) {
    const pf2c_profile *profile = aggregate->selection->profile;
    pf2c_table calls = PF2C_TABLE_KEYED(native_call, role);
    pf2c_table causes = PF2C_TABLE_KEYED(cause, weight);
    pf2c_native_story *stories = NULL;
    if (merge_calls(aggregate, &calls)) {
        find_heirs(profile, calls.rows, calls.count, frames);
        if (choose_causes(calls.rows, calls.count, &causes))
            stories = pf2c_memory_zeroed(profile->frames.count, sizeof *stories);
    }
    for (uint32_t id = 0; stories && id < causes.count; id++) {
        const cause *row = pf2c_table_row(&causes, id);
        keep_if_heavy(&stories[row->method], (pf2c_native_cause){row->frame, row->weight});
    }
    for (uint32_t id = 0; stories && id < calls.count; id++) {
        const native_call *call = pf2c_table_row(&calls, id);
        if (call->parent == PF2C_NO_ID && pf2c_names_is_jit(profile, call->frame))
            stories[call->method].compiled += call->total;
    }
    pf2c_table_free(&calls);
    pf2c_table_free(&causes);
    return stories;
}
