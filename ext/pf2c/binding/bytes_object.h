/* The C side of Pf2c::Native::Bytes, which the Ruby object owns. Needs the GVL. */
#ifndef PF2C_BINDING_BYTES_OBJECT_H
#define PF2C_BINDING_BYTES_OBJECT_H

#include <ruby.h>

#include "core/base/spill.h"

VALUE pf2c_binding_new_bytes(void);
pf2c_spill *pf2c_binding_bytes(VALUE self);
/* Adds a String, or other Bytes, to its end. */
VALUE pf2c_binding_append_bytes(VALUE self, VALUE more);
/* Tells Ruby's GC that it has grown. */
void pf2c_binding_account_bytes(VALUE self);

#endif
