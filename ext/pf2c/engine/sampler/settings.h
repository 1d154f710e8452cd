/* What a recording has been asked to do. It does not change while the recording runs. */
#ifndef PF2C_ENGINE_SAMPLER_SETTINGS_H
#define PF2C_ENGINE_SAMPLER_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

/* The options that the engine takes as they are. The binding reads each from Pf2c::Options, by its name. */
#define PF2C_ENGINE_OPTIONS(OPTION)                                                                                    \
    OPTION(double, interval_ms)                                                                                        \
    OPTION(double, flush_s)                                                                                            \
    OPTION(bool, command_line)                                                                                         \
    OPTION(bool, native)                                                                                               \
    OPTION(bool, native_lines)                                                                                         \
    OPTION(bool, allocations)                                                                                          \
    OPTION(int64_t, allocation_interval)                                                                               \
    OPTION(bool, retained)                                                                                             \
    OPTION(bool, malloc)                                                                                               \
    OPTION(int64_t, malloc_interval)                                                                                   \
    OPTION(bool, io)                                                                                                   \
    OPTION(bool, exceptions)

#define PF2C_DECLARE_OPTION(type, name) type name;

typedef struct {
    PF2C_ENGINE_OPTIONS(PF2C_DECLARE_OPTION)
    bool records_wall;
    bool is_portable; /* the portable engine was asked for */
    bool only_listed; /* threads that start during the recording are left alone */
} pf2c_settings;

#endif
