/* Strings, label sets and stacks that a large profile has not interned. They are kept as they were read, duplicates and
 * all, and mostly on disk. Their ids have PF2C_DEFERRED in them. Once a profile is read, only the data of its markers
 * can have such an id. The holder frees them. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_DEFERRED_H
#define PF2C_CORE_PROFILE_DEFERRED_H

#include "core/base/index.h"
#include "core/base/list.h"

#define PF2C_DEFERRED (UINT32_C(1) << 30)

/* A label set (its key and value) or a stack (its frame and line). The parent and the value may be deferred too. */
typedef struct {
    uint32_t parent;
    uint32_t key;
    uint32_t value;
    uint16_t depth;
    uint16_t is_late; /* of a label set: it has a placeholder */
} pf2c_deferred_link;

typedef struct {
    pf2c_spill text;
    pf2c_list strings;
    pf2c_list links;
} pf2c_deferred;

static inline bool pf2c_is_deferred(uint32_t id) {
    return id >> 30 == 1;
}

/* `limit` is that of a spill. */
pf2c_deferred pf2c_deferred_new(size_t limit);
void pf2c_deferred_free(pf2c_deferred *deferred);

/* These yield PF2C_NO_ID when memory or ids run out. A string has at most PF2C_SPILL_LARGEST_VIEW bytes. */
uint32_t pf2c_deferred_add_string(pf2c_deferred *deferred, const char *text, size_t length);
uint32_t pf2c_deferred_add_link(pf2c_deferred *deferred, pf2c_deferred_link link);

/* Copies the string and a NUL into `text`, and yields that. */
const char *pf2c_deferred_string(const pf2c_deferred *deferred, uint32_t id, char *text);

static inline pf2c_deferred_link pf2c_deferred_link_of(const pf2c_deferred *deferred, uint32_t id) {
    return *(const pf2c_deferred_link *)pf2c_list_row(&deferred->links, id & ~PF2C_DEFERRED);
}

#endif
