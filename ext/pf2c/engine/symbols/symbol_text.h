/* Puts strings into a symbol's own room, cut short where that runs out. */
#ifndef PF2C_ENGINE_SYMBOLS_SYMBOL_TEXT_H
#define PF2C_ENGINE_SYMBOLS_SYMBOL_TEXT_H

#include <string.h>

#include "engine/symbols/symbols.h"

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
