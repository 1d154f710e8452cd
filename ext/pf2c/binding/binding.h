/* The Ruby face of the C code. Each file defines its part under Pf2c::Native, which is private. Needs the GVL. */
#ifndef PF2C_BINDING_BINDING_H
#define PF2C_BINDING_BINDING_H

#include <ruby.h>

#include "core/base/error.h"
#include "engine/sampler/settings.h"

/* Raises Pf2c::Error. */
_Noreturn void pf2c_binding_raise(const pf2c_error *error);
/* The same, after a fault of a spill. */
_Noreturn void pf2c_binding_raise_unreadable(void);
/* These two read the Hash that Startup.settings gives. */
VALUE pf2c_binding_setting(VALUE settings, const char *name);
pf2c_settings pf2c_binding_settings(VALUE given);

void pf2c_binding_define_bytes(VALUE native);
void pf2c_binding_define_config(VALUE native);
void pf2c_binding_define_files(VALUE pf2c, VALUE native);
void pf2c_binding_define_paths(VALUE native);
void pf2c_binding_define_spool(VALUE native);
void pf2c_binding_define_sampler(VALUE native);
void pf2c_binding_define_toggle(VALUE native);
void pf2c_binding_define_model(VALUE native);
void pf2c_binding_define_selection(VALUE native);
void pf2c_binding_define_figures(VALUE native);
void pf2c_binding_define_delays(VALUE native);
void pf2c_binding_define_export(VALUE native);
void pf2c_binding_define_pf2_import(VALUE native);
void pf2c_binding_define_upload(VALUE native);
void pf2c_binding_define_viewer(VALUE native);
void pf2c_binding_define_trampolines(VALUE native);
void pf2c_binding_define_labels(VALUE native);
void pf2c_binding_define_marks(VALUE native);
void pf2c_binding_define_digests(VALUE native);
void pf2c_binding_define_leases(VALUE native);
void pf2c_binding_define_listener(VALUE native);
void pf2c_binding_define_heap(VALUE native);
void pf2c_binding_define_threads(VALUE native);
void pf2c_binding_define_heap_dump(VALUE native);
void pf2c_binding_define_trace(VALUE native);

#endif
