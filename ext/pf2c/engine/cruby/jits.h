/* What YJIT and ZJIT say about themselves. It owns nothing. All need the GVL. */
#ifndef PF2C_ENGINE_CRUBY_JITS_H
#define PF2C_ENGINE_CRUBY_JITS_H

#include <stdbool.h>
#include <stdint.h>

/* A figure that the JIT does not give is zero. */
typedef struct {
    int64_t code; /* bytes */
    int64_t data;
    bool is_full; /* it has reached its limit on memory, and compiles no more */
} pf2c_jit_figures;

/* Whether this Ruby was built with YJIT. */
bool pf2c_jits_have_yjit(void);
/* These call Ruby, and need their JIT to be on. */
pf2c_jit_figures pf2c_jits_read_yjit(void);
pf2c_jit_figures pf2c_jits_read_zjit(void);

#endif
