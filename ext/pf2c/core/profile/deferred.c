#include "core/profile/deferred.h"

#include <string.h>

typedef struct {
    uint64_t offset;
    uint64_t length;
} place;

pf2c_deferred pf2c_deferred_new(size_t limit) {
    return (pf2c_deferred){{.limit = limit}, PF2C_LIST_OF(place, limit), PF2C_LIST_OF(pf2c_deferred_link, limit)};
}

void pf2c_deferred_free(pf2c_deferred *deferred) {
    pf2c_spill_free(&deferred->text);
    pf2c_list_free(&deferred->strings);
    pf2c_list_free(&deferred->links);
}

static uint32_t add_row(pf2c_list *list, const void *row) {
    size_t at = list->count;
    return at < PF2C_DEFERRED && pf2c_list_add(list, row) ? (uint32_t)at | PF2C_DEFERRED : PF2C_NO_ID;
}

uint32_t pf2c_deferred_add_string(pf2c_deferred *deferred, const char *text, size_t length) {
    place own = {pf2c_spill_size(&deferred->text), length};
    return pf2c_spill_append(&deferred->text, text, length) ? add_row(&deferred->strings, &own) : PF2C_NO_ID;
}

uint32_t pf2c_deferred_add_link(pf2c_deferred *deferred, pf2c_deferred_link link) {
    return add_row(&deferred->links, &link);
}

const char *pf2c_deferred_string(const pf2c_deferred *deferred, uint32_t id, char *text) {
    const place *own = pf2c_list_row(&deferred->strings, id & ~PF2C_DEFERRED);
    const uint8_t *bytes = pf2c_spill_view(&deferred->text, own->offset);
    if (bytes) memcpy(text, bytes, own->length);
    text[bytes ? own->length : 0] = '\0';
    return text;
}
