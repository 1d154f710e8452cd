/* Names a Ruby frame as a backtrace would, without allocating a Ruby object: so the collector can do it for a process
 * that has gone idle, and no method is thrown out of compiled code for it. The caller owns the text. The frame must be
 * pinned, and without the GVL the caller holds the drain lock, outside a collection. Not for signal handlers. */
#ifndef PF2C_ENGINE_DRAIN_FRAME_NAMES_H
#define PF2C_ENGINE_DRAIN_FRAME_NAMES_H

#include <ruby.h>

#include "core/profile/profile.h"

typedef struct {
    char bytes[PF2C_MAX_STRING_BYTES];
    size_t length;
    const char *encoding; /* NULL for UTF-8, ASCII and raw bytes */
} pf2c_copied_string;

typedef struct {
    pf2c_copied_string owner;
    pf2c_copied_string label;
    pf2c_copied_string path;
    long first_line;
    bool is_singleton;
    bool is_c_method;
} pf2c_frame_text;

typedef enum {
    PF2C_FRAME_IS_METHOD = 1,
    PF2C_FRAME_EVALUATES = 2,    /* eval */
    PF2C_FRAME_MAY_EVALUATE = 4, /* instance_eval and its kin, which also take a block */
    PF2C_FRAME_WRAPS = 8,        /* pf2c/perf's call from a method to its own body */
    PF2C_FRAME_RUNS_MAIN = 16,   /* pf2c/perf's call of the main script */
} pf2c_frame_traits;

typedef struct {
    VALUE value;
    uint32_t id;
    uint32_t traits;
} pf2c_named_frame;

/* False if the VM would take its lock for a part, which only a Ruby thread can: `text` then has a stand-in for it. */
bool pf2c_frame_names_read(VALUE frame, bool has_gvl, pf2c_frame_text *text);
/* Files under `stdlib_directory` that belong to no gem are the standard library. */
pf2c_named_frame pf2c_frame_names_intern(pf2c_profile *profile, const pf2c_frame_text *text,
                                         const char *stdlib_directory);
/* Ruby calls the top level of a file that pf2c/perf rewrote "<compiled>". From now on such frames get their usual
 * names. `main_script` is that file's real path, if it is rewritten, else nil. Needs the GVL. */
void pf2c_frame_names_expect_rewritten(VALUE main_script);
/* Needs the GVL. Appends a String in UTF-8 as far as its encoding is known. */
void pf2c_frame_names_append_string(pf2c_buffer *out, VALUE string);
/* The same for a pinned String, into a profile, wherever a frame may be named. */
uint32_t pf2c_frame_names_intern_string(pf2c_profile *profile, VALUE string);

#endif
