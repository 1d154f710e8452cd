/* A perf map must read the same however its writes were split. */
#include <stdlib.h>
#include <string.h>

#include "engine/symbols/perf_map_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *text = (const char *)bytes;
    size_t split = size ? bytes[size - 1] % size : 0;
    pf2c_perf_map_reader whole = {0}, pieces = {0};
    pf2c_perf_map_reader_feed(&whole, text, size);
    pf2c_perf_map_reader_feed(&pieces, text, split);
    pf2c_perf_map_reader_feed(&pieces, text + split, size - split);
    for (size_t at = 0; at < whole.entries.count; at++) {
        uintptr_t address = whole.entries.items[at].end - 1;
        const char *name = "", *other_name = "";
        pf2c_symbol_kind kind = pf2c_perf_map_reader_find(&whole, address, &name);
        if (kind == PF2C_SYMBOL_UNKNOWN || kind != pf2c_perf_map_reader_find(&pieces, address, &other_name)) abort();
        if (strcmp(name, other_name) != 0 || (kind == PF2C_SYMBOL_GENERATED && !name[0])) abort();
    }
    pf2c_perf_map_reader_free(&whole);
    pf2c_perf_map_reader_free(&pieces);
    return 0;
}
