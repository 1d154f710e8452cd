#include "engine/drain/dead_names.h"

#include <string.h>

/* A packed name is this, and then each of its three texts after a text_head. Neither has padding, which would make
 * equal names differ. */
typedef struct {
    int64_t first_line;
    uint32_t block_depth;
    uint16_t is_singleton;
    uint8_t is_c_method;
    uint8_t is_string;
} name_head;

typedef struct {
    const char *encoding;
    size_t length;
} text_head;

static void pack_text(pf2c_buffer *out, const pf2c_vm_text *text) {
    pf2c_buffer_append(out, &(text_head){text->encoding, text->length}, sizeof(text_head));
    pf2c_buffer_append(out, text->bytes, text->length);
}

static const char *unpack_text(const char *packed, pf2c_vm_text *text) {
    text_head head;
    memcpy(&head, packed, sizeof head);
    text->encoding = head.encoding;
    text->length = head.length;
    memcpy(text->bytes, packed + sizeof head, head.length);
    return packed + sizeof head + head.length;
}

pf2c_object pf2c_dead_names_add(pf2c_dead_names *names, pf2c_object frame) {
    /* A collection already holds the VM's lock, so this cannot wait for it. */
    pf2c_vm_read_name(frame, true, &names->scratch);
    return pf2c_dead_names_keep(names, &names->scratch);
}

pf2c_object pf2c_dead_names_keep(pf2c_dead_names *names, const pf2c_vm_name *name) {
    pf2c_buffer out = {0};
    name_head head = {name->first_line, name->block_depth, name->is_singleton, name->is_c_method, name->is_string};
    pf2c_buffer_append(&out, &head, sizeof head);
    pack_text(&out, &name->owner);
    pack_text(&out, &name->label);
    pack_text(&out, &name->path);
    uint32_t id = out.failed ? PF2C_NO_ID : pf2c_string_pool_intern(&names->packed, (const char *)out.bytes, out.size);
    pf2c_buffer_free(&out);
    return id == PF2C_NO_ID ? 0 : (pf2c_object)id << 1 | 1;
}

void pf2c_dead_names_read(const pf2c_dead_names *names, pf2c_object stand_in, pf2c_vm_name *name) {
    const char *packed = pf2c_string_pool_text(&names->packed, (uint32_t)(stand_in >> 1));
    name_head head;
    memcpy(&head, packed, sizeof head);
    name->first_line = head.first_line;
    name->block_depth = head.block_depth;
    name->is_singleton = head.is_singleton;
    name->is_c_method = head.is_c_method;
    name->is_string = head.is_string;
    packed = unpack_text(packed + sizeof head, &name->owner);
    packed = unpack_text(packed, &name->label);
    unpack_text(packed, &name->path);
}

void pf2c_dead_names_free(pf2c_dead_names *names) {
    pf2c_string_pool_free(&names->packed);
}
