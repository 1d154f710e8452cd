/* What the bindings of reports share: Native::Model, Native::Selection, and a way to run long C work on them.
 * Ruby's GC owns both objects. Needs the GVL. */
#ifndef PF2C_BINDING_REPORT_H
#define PF2C_BINDING_REPORT_H

#include "binding/binding.h"
#include "core/store/reader.h"
#include "reader/formats.h"

typedef struct {
    pf2c_reader_input *input;
} pf2c_model_input;

typedef struct {
    pf2c_profile profile;
    pf2c_reader *reader;
    PF2C_VECTOR(pf2c_model_input) inputs;
    uint64_t generation; /* goes up whenever the profile may have grown */
    uint32_t users;      /* work under way, which lets other threads run */
    size_t accounted;    /* bytes that Ruby's GC knows of */
} pf2c_model;

/* These raise for another kind of object; the last two also for a selection whose model has grown since. */
pf2c_model *pf2c_binding_model(VALUE model);
pf2c_model *pf2c_binding_model_of(VALUE selection);
const pf2c_selection *pf2c_binding_selection(VALUE selection);

/* Before the profile grows. It raises if work on it is under way, and outdates its selections. */
void pf2c_binding_begin_change(pf2c_model *model);

/* It must not raise. It closes nothing. */
typedef bool (*pf2c_binding_work)(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error);

/* Runs `work` with a sink that leads to `io` (nil if it writes nothing), letting interrupts and other threads in now
 * and then. An exception, from those or from the IO, ends the work early, and is raised once the work has returned. */
void pf2c_binding_stream(VALUE selection, VALUE io, pf2c_binding_work work, void *context);

/* Turns a String of 0 and 1 bytes, one for each of `count` ids, into flags that point into it. */
const bool *pf2c_binding_flags(VALUE bytes, uint32_t count);

static inline VALUE pf2c_binding_text(const pf2c_profile *profile, uint32_t id) {
    return rb_utf8_str_new_cstr(pf2c_profile_text(profile, id));
}

#endif
