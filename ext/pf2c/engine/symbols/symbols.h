/* Names native addresses. What it has read is kept for the whole process, within a fixed budget, under a mutex of its
 * own; no file stays open between calls. A look-up may wait for a disk, so call it under no lock that a fork or the
 * garbage collector takes, and never in a signal handler. A fork does not wait for it. It reads modules that may be
 * unloaded meanwhile, so the fault guard must be installed, and the thread must not block SIGSEGV or SIGBUS. */
#ifndef PF2C_ENGINE_SYMBOLS_SYMBOLS_H
#define PF2C_ENGINE_SYMBOLS_SYMBOLS_H

#include "engine/unwind/modules.h"

enum { PF2C_SYMBOL_FRAME_LIMIT = 16, PF2C_SYMBOL_TEXT_SIZE = 8192 };

typedef enum {
    PF2C_SYMBOL_FUNCTION,   /* in a module */
    PF2C_SYMBOL_GLUE,       /* the interpreter's own calling machinery */
    PF2C_SYMBOL_COLLECTOR,  /* a function of the garbage collector; its callers are what set it off */
    PF2C_SYMBOL_COMPILER,   /* where compiled code calls its JIT for more, which is not time in compiled code */
    PF2C_SYMBOL_OWN,        /* in pf2c's library */
    PF2C_SYMBOL_TRAMPOLINE, /* one of pf2c's */
    PF2C_SYMBOL_YJIT,
    PF2C_SYMBOL_ZJIT,
    PF2C_SYMBOL_GENERATED, /* by something else: named by the perf map, or "[generated code]" */
    PF2C_SYMBOL_UNKNOWN,   /* "[unknown]": a library that came and went, or no code at all */
} pf2c_symbol_kind;

typedef struct {
    bool with_lines; /* source lines and inlined calls */
    bool yjit_is_on;
    bool zjit_is_on;
} pf2c_symbol_options;

typedef struct {
    const char *name;
    const char *file; /* "" if unknown */
    uint32_t line;    /* 0 if unknown */
} pf2c_symbol_frame;

/* Its strings point into itself, and are bytes from files: they need not be UTF-8. */
typedef struct {
    pf2c_symbol_kind kind;
    size_t frame_count;                                /* at least 1 */
    pf2c_symbol_frame frames[PF2C_SYMBOL_FRAME_LIMIT]; /* the function, then what was inlined into it */
    char library[PF2C_MODULE_PATH_SIZE];               /* "" outside modules */
    size_t text_used;
    char text[PF2C_SYMBOL_TEXT_SIZE];
} pf2c_symbol;

/* Loads libdw, which a look-up otherwise does. A fork has to wait for a library that is being loaded, so this is best
 * called where none can happen: on a thread that holds the GVL. */
void pf2c_symbols_prepare(void);
/* `generation` is that of the stack that held the address. Always gives a name. */
void pf2c_symbols_look_up(uintptr_t address, uint32_t generation, pf2c_symbol_options options, pf2c_symbol *symbol);
/* Frees all that was read. */
void pf2c_symbols_forget(void);

#endif
