/* The words that a dump of threads has for a sample's class (docs/reference/file-format.md). */
#ifndef PF2C_CORE_PROFILE_DUMP_TERMS_H
#define PF2C_CORE_PROFILE_DUMP_TERMS_H

#define PF2C_DUMP_LOCK "lock"
#define PF2C_DUMP_JOIN "join"
#define PF2C_DUMP_TIMED_JOIN "timed join"
#define PF2C_DUMP_POOL "pool"
/* These two are for a thread that has the GVL. */
#define PF2C_DUMP_ASLEEP "asleep"
#define PF2C_DUMP_COLLECTING "gc"

#endif
