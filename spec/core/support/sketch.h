/* Small exact profiles, written as text, and what the reports make of them. The test frees the profile. */
#ifndef PF2C_SUPPORT_SKETCH_H
#define PF2C_SUPPORT_SKETCH_H

#include "reader/export/export.h"

#define SKETCH_START INT64_C(1700000000000000)

enum { SKETCH_CPU, SKETCH_WALL, SKETCH_INTERVAL = 1000 };

/* One process, in the given time mode, with a main thread. */
void sketch_init(pf2c_profile *profile, const char *time_mode);
/* `name` may be empty. */
uint32_t sketch_thread(pf2c_profile *profile, const char *name);

/* "main:3;A#run:12;Array#each": a frame with a line is Ruby in /app/app.rb, one without is a C method, "[gc ...]" is
 * GC, "g/run:3" is Ruby in a gem, and "c/malloc" is the native function malloc. "run:3@/a/b.rb" is Ruby in
 * that file. */
uint32_t sketch_stack(pf2c_profile *profile, const char *stack);
uint32_t sketch_frame(const pf2c_profile *profile, const char *name);

/* Each adds a sample after the last one, and makes the process that much longer. */
void sketch_add(pf2c_profile *profile, pf2c_sample sample);
void sketch_run(pf2c_profile *profile, const char *stack, int64_t weight);
void sketch_wait(pf2c_profile *profile, uint32_t thread, const char *stack, int64_t weight);

/* Keys and values in turn, up to a NULL. */
uint32_t sketch_labels(pf2c_profile *profile, const char *const *texts);
/* A sample at the process's end that stands for `count` live objects, or blocks if the class is "malloc". Gives its
 * allocation. */
uint64_t sketch_allocation(pf2c_profile *profile, const char *stack, const char *class_name, int64_t count,
                           int64_t bytes);
/* A reading at the process's end. */
void sketch_counter(pf2c_profile *profile, const char *name, const char *unit, int64_t value);

/* These stay valid until the next call. The second has one space for every run of them, and none around lines. */
const char *sketch_export(const pf2c_selection *selection, const char *format, pf2c_export_options options);
const char *sketch_squeeze(const char *text);

#define assert_includes(text, part) cr_assert(strstr((text), (part)), "no \"%s\" in:\n%s", (part), (text))
#define assert_lacks(text, part) cr_assert(!strstr((text), (part)), "\"%s\" in:\n%s", (part), (text))

#endif
