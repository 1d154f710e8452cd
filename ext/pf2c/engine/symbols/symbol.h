/* What a native address turns out to be. The caller owns it. */
#ifndef PF2C_ENGINE_SYMBOLS_SYMBOL_H
#define PF2C_ENGINE_SYMBOLS_SYMBOL_H

#include <string.h>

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

/* Copies text into the symbol's own room, cut short where that runs out. */
static inline const char *pf2c_symbol_keep(pf2c_symbol *symbol, const char *text) {
    size_t room = PF2C_SYMBOL_TEXT_SIZE - symbol->text_used;
    if (room == 0) return "";
    char *kept = symbol->text + symbol->text_used;
    size_t length = strnlen(text, room - 1);
    memcpy(kept, text, length);
    kept[length] = '\0';
    symbol->text_used += length + 1;
    return kept;
}

#endif
