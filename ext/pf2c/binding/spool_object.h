/* The C side of Pf2c::Native::Spool, which the Ruby object owns. Needs the GVL. */
#ifndef PF2C_BINDING_SPOOL_OBJECT_H
#define PF2C_BINDING_SPOOL_OBJECT_H

#include <ruby.h>

#include "engine/recording/spool.h"

typedef struct {
    pf2c_spool spool;
    bool is_lent; /* to the background thread, so it may be neither closed nor freed */
} pf2c_spool_object;

pf2c_spool_object *pf2c_binding_spool(VALUE self);
/* The whole file, as Native::Bytes. */
VALUE pf2c_binding_read_spool(VALUE self);
/* A binary String of the bytes. Frees the buffer. */
VALUE pf2c_binding_take_bytes(pf2c_buffer *buffer);
/* All but its directory. */
pf2c_rotation pf2c_binding_rotation(VALUE id, VALUE period_s, VALUE most_bytes);
pf2c_loss_listener pf2c_binding_loss_listener(VALUE address);

#endif
