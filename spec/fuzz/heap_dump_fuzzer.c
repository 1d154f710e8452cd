/* A dump gives one report or one error however its reads were split, and nothing in it can drive a terminal.
 * A form feed parts two dumps to compare. */
#include <stdlib.h>

#include "core/base/utf8.h"
#include "support/heap_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const uint8_t *parting = size && bytes[0] == '{' ? memchr(bytes, '\f', size) : NULL;
    size_t first = parting ? (size_t)(parting - bytes) : size;
    heap_text dumps[2] = {{bytes, first, SIZE_MAX}, {parting ? parting + 1 : NULL, size - first - 1, SIZE_MAX}};
    pf2c_export_options options = {.width = size % 3 ? 0 : (uint32_t)(size % 100), .limit = (uint32_t)(size % 5)};
    pf2c_buffer whole = {0}, pieces = {0};
    bool done = heap_text_report(dumps, parting ? 2 : 1, options, &whole);
    dumps[0].piece = dumps[1].piece = 1 + size % 7;
    if (heap_text_report(dumps, parting ? 2 : 1, options, &pieces) != done) abort();

    const char *text = (const char *)whole.bytes;
    if (!text[0] || strchr(text, '\033') || !pf2c_utf8_is_clean(text, whole.size - 1)) abort();
    if (done ? strcmp(text, (const char *)pieces.bytes) != 0 : strchr(text, '\n') != NULL) abort();
    pf2c_buffer_free(&whole);
    pf2c_buffer_free(&pieces);
    return 0;
}
