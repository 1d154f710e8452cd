#include "core/profile/copier.h"

typedef struct {
    uint32_t from;
    uint32_t to;
} copied;

typedef uint32_t (*link_copier)(pf2c_copier *copier, uint32_t id, uint32_t copied_parent);

pf2c_copier pf2c_copier_new(const pf2c_profile *from, pf2c_profile *to) {
    pf2c_table empty = PF2C_TABLE_KEYED(copied, to);
    return (pf2c_copier){.from = from, .to = to, .nodes = empty, .labels = empty, .threads = empty};
}

void pf2c_copier_free(pf2c_copier *copier) {
    pf2c_table_free(&copier->nodes);
    pf2c_table_free(&copier->labels);
    pf2c_table_free(&copier->threads);
    pf2c_vector_free(&copier->path);
}

static uint32_t recall(const pf2c_table *known, uint32_t id) {
    uint32_t row = pf2c_table_find(known, &id);
    return row == PF2C_NO_ID ? row : ((const copied *)pf2c_table_row(known, row))->to;
}

static uint32_t remember(pf2c_copier *copier, pf2c_table *known, copied pair) {
    copier->to->failed |= pair.to == PF2C_NO_ID || pf2c_table_intern(known, &pair) == PF2C_NO_ID;
    return copier->to->failed ? 0 : pair.to;
}

uint32_t pf2c_copier_string(pf2c_copier *copier, uint32_t id) {
    pf2c_text_space space;
    return id ? pf2c_profile_intern_text(copier->to, pf2c_profile_value(copier->from, id, &space)) : 0;
}

static uint32_t parent_of(const pf2c_copier *copier, const pf2c_table *known, uint32_t id) {
    return known == &copier->nodes ? pf2c_profile_node(copier->from, id)->parent
                                   : pf2c_profile_pair(copier->from, id).parent;
}

/* Climbs to the nearest row that has been copied, then copies on the way back down. */
static uint32_t copy_chain(pf2c_copier *copier, pf2c_table *known, uint32_t id, link_copier copy_link) {
    uint32_t parent = 0;
    for (; id != 0; id = parent_of(copier, known, id)) {
        uint32_t found = recall(known, id);
        if (found != PF2C_NO_ID) {
            parent = found;
            break;
        }
        copier->to->failed |= !pf2c_vector_push(&copier->path, id);
    }
    while (copier->path.count > 0) {
        id = copier->path.items[--copier->path.count];
        parent = remember(copier, known, (copied){id, copy_link(copier, id, parent)});
    }
    return parent;
}

static uint32_t copy_frame(pf2c_copier *copier, uint32_t id, uint32_t copied_method) {
    pf2c_frame frame = *pf2c_profile_frame(copier->from, id);
    frame.name = pf2c_copier_string(copier, frame.name);
    frame.file = pf2c_copier_string(copier, frame.file);
    frame.library = pf2c_copier_string(copier, frame.library);
    frame.method = copied_method;
    return pf2c_profile_intern_frame(copier->to, frame);
}

static uint32_t copy_node(pf2c_copier *copier, uint32_t id, uint32_t copied_parent) {
    const pf2c_node *node = pf2c_profile_node(copier->from, id);
    uint32_t method = pf2c_profile_frame(copier->from, node->frame)->method;
    if (method) method = copy_frame(copier, method, 0);
    pf2c_node copy = {copied_parent, copy_frame(copier, node->frame, method), node->line};
    return pf2c_profile_intern_node(copier->to, copy);
}

static uint32_t copy_label(pf2c_copier *copier, uint32_t id, uint32_t copied_parent) {
    pf2c_label label = pf2c_profile_pair(copier->from, id);
    label.parent = copied_parent;
    label.key = pf2c_copier_string(copier, label.key);
    label.value = pf2c_copier_string(copier, label.value);
    return pf2c_profile_intern_label(copier->to, label);
}

uint32_t pf2c_copier_node(pf2c_copier *copier, uint32_t id) {
    return copy_chain(copier, &copier->nodes, id, copy_node);
}

uint32_t pf2c_copier_labels(pf2c_copier *copier, uint32_t id) {
    return copy_chain(copier, &copier->labels, id, copy_label);
}

uint32_t pf2c_copier_process(pf2c_copier *copier, uint32_t id) {
    pf2c_process process = *pf2c_profile_process(copier->from, id);
    process.command = pf2c_copier_string(copier, process.command);
    process.host = pf2c_copier_string(copier, process.host);
    process.ruby = pf2c_copier_string(copier, process.ruby);
    process.default_metric = pf2c_copier_string(copier, process.default_metric);
    uint32_t copy = pf2c_profile_intern_process(copier->to, &process);
    return copy == PF2C_NO_ID ? 0 : copy;
}

uint32_t pf2c_copier_thread(pf2c_copier *copier, uint32_t id) {
    uint32_t found = recall(&copier->threads, id);
    if (found != PF2C_NO_ID) return found;
    pf2c_thread thread = *pf2c_profile_thread(copier->from, id);
    thread.process = pf2c_copier_process(copier, thread.process);
    thread.name = pf2c_copier_string(copier, thread.name);
    return remember(copier, &copier->threads, (copied){id, pf2c_profile_intern_thread(copier->to, &thread)});
}
