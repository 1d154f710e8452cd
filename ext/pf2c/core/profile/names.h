/* What reports call frames and threads. No state. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_NAMES_H
#define PF2C_CORE_PROFILE_NAMES_H

#include "core/profile/profile.h"

#define PF2C_FRAME_NONE "[no Ruby frames]"

typedef struct {
    char text[24];
} pf2c_name_space;

/* PF2C_FRAME_NONE for frame 0. */
const char *pf2c_names_frame(const pf2c_profile *profile, uint32_t frame);
/* False for C methods, for those that Ruby has built in (<internal:array>), for native frames, and for frames
 * such as [gc]. Also false for a library's wrapper of `require`, whose cost is its caller's, as that of the real one
 * is. */
bool pf2c_names_has_source(const pf2c_profile *profile, uint32_t frame);
/* Kernel#require and its kin, or a library's wrapper of one. */
bool pf2c_names_is_require(const pf2c_profile *profile, uint32_t frame);
/* [yjit] and [zjit]. */
bool pf2c_names_is_jit(const pf2c_profile *profile, uint32_t frame);
/* The last part of the path of a native frame's library; empty for other frames. */
const char *pf2c_names_library(const pf2c_profile *profile, uint32_t frame);
/* Its own name, else "main" or "thread TID", which is written into `space`. */
const char *pf2c_names_thread(const pf2c_profile *profile, uint32_t thread, pf2c_name_space *space);

/* RubyGems calls one of its files "<internal:/PATH>". Given such a string, gives that of the path; else the same. */
uint32_t pf2c_names_unwrap_file(pf2c_profile *profile, uint32_t file);

/* The words before the name in a label of Ruby's, such as "rescue in block (2 levels) in each". */
typedef struct {
    size_t clauses_length; /* of any "rescue in " and "ensure in " at its start */
    uint32_t block_depth;  /* 0 outside blocks */
} pf2c_label_prefix;

pf2c_label_prefix pf2c_names_parse_label(const char *label, size_t length);

/* By node, the nearest node of its stack (itself included) that has source; else 0.
 * For pf2c_memory_free; NULL when memory runs out. */
uint32_t *pf2c_names_sites(const pf2c_profile *profile);

static inline bool pf2c_names_is_native(const pf2c_profile *profile, uint32_t frame) {
    return pf2c_profile_frame(profile, frame)->category == PF2C_CATEGORY_NATIVE;
}

static inline pf2c_category pf2c_names_category(const pf2c_profile *profile, uint32_t node) {
    return (pf2c_category)pf2c_profile_frame(profile, pf2c_profile_node(profile, node)->frame)->category;
}

/* Whether the method at the top of the stack has one of the names, which end in NULL. */
bool pf2c_names_is_among(const pf2c_profile *profile, uint32_t node, const char *const *names);

/* The frame that tables show for this one: a block's method, else itself. */
static inline uint32_t pf2c_names_method(const pf2c_profile *profile, uint32_t frame) {
    uint32_t method = pf2c_profile_frame(profile, frame)->method;
    return method ? method : frame;
}

static inline uint32_t pf2c_names_method_at(const pf2c_profile *profile, uint32_t node) {
    return pf2c_names_method(profile, pf2c_profile_node(profile, node)->frame);
}

/* The stack without the native frames at its end. */
static inline uint32_t pf2c_names_below_native(const pf2c_profile *profile, uint32_t node) {
    while (node != 0 && pf2c_names_is_native(profile, pf2c_profile_node(profile, node)->frame)) {
        node = pf2c_profile_node(profile, node)->parent;
    }
    return node;
}

#endif
