/* Looks at plain data in Ruby's Marshal format where it lies, building no object and running no code. Anything but
 * nil, booleans, numbers, symbols, strings, arrays and hashes is refused. The holder frees it; the bytes stay the
 * caller's. Not for signal handlers.
 *
 * The first fault sets `failed` and the error, and reads yield empty values from then on. */
#ifndef PF2C_CORE_STORE_MARSHAL_H
#define PF2C_CORE_STORE_MARSHAL_H

#include <stdint.h>

#include "core/base/error.h"
#include "core/base/vector.h"

enum {
    PF2C_MARSHAL_MAX_BYTES = 64 * 1024 * 1024,
    PF2C_MARSHAL_MAX_OBJECTS = 4000000,
    PF2C_MARSHAL_MAX_NESTING = 16,
};

/* A position in the bytes. 0 is a missing value, which reads as nil. */
typedef uint32_t pf2c_marshal_value;

typedef struct {
    const uint8_t *bytes;
    uint32_t size;
    pf2c_marshal_value root;
    PF2C_VECTOR(pf2c_marshal_value) symbols;
    PF2C_VECTOR(pf2c_marshal_value) objects;
    bool is_indexed;
    uint64_t steps;
    pf2c_error *error;
    bool failed;
} pf2c_marshal;

typedef struct {
    pf2c_marshal_value next;
    uint32_t left;
} pf2c_marshal_list;

/* Checks all of the bytes. Free it either way. */
bool pf2c_marshal_open(pf2c_marshal *marshal, const uint8_t *bytes, size_t size, pf2c_error *error);
void pf2c_marshal_free(pf2c_marshal *marshal);
void pf2c_marshal_fail(pf2c_marshal *marshal, const char *message);
void pf2c_marshal_past_limit(pf2c_marshal *marshal, int limit, const char *what);

/* The value of a symbol in a hash. */
pf2c_marshal_value pf2c_marshal_get(pf2c_marshal *marshal, pf2c_marshal_value hash, const char *key);
/* For these three, nil is empty or 0; so is a negative number. Another type is a fault. */
pf2c_marshal_list pf2c_marshal_array(pf2c_marshal *marshal, pf2c_marshal_value value);
uint64_t pf2c_marshal_unsigned(pf2c_marshal *marshal, pf2c_marshal_value value);
const char *pf2c_marshal_text(pf2c_marshal *marshal, pf2c_marshal_value value, size_t *length);
/* The next element, or 0 at the end. */
pf2c_marshal_value pf2c_marshal_next(pf2c_marshal *marshal, pf2c_marshal_list *list);

#endif
