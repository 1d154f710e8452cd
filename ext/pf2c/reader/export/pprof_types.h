/* What pprof's readers call each metric. Go's names and units are the ones that they know. No state. */
#ifndef PF2C_READER_EXPORT_PPROF_TYPES_H
#define PF2C_READER_EXPORT_PPROF_TYPES_H

#include "core/profile/profile.h"

/* Pyroscope files a whole upload under one of these. */
typedef enum { PF2C_PPROF_OTHER, PF2C_PPROF_CPU, PF2C_PPROF_WALL, PF2C_PPROF_MEMORY, PF2C_PPROF_IO } pf2c_pprof_kind;

typedef struct {
    const char *name;
    const char *unit;
    uint64_t scale; /* from our unit to this one */
    pf2c_pprof_kind kind;
} pf2c_pprof_type;

/* A name or a unit that has no counterpart is passed on, so the result may point at the arguments. */
pf2c_pprof_type pf2c_pprof_type_of(const char *metric, const char *unit);

#endif
