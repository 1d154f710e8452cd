#include "reader/heap/vocabulary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/store/dump_format.h"

#define CODE "[compiled code]"
#define INTERNALS "[VM internals]"

/* A damaged dump may have a loop of superclasses. */
enum { MOST_ANCESTORS = 256, NAME_BYTES = 1100 };

typedef struct {
    const char *word;
    pf2c_heap_kind kind;
} translation;

static const translation by_imemo_type[] = {
    {"iseq", {CODE, PF2C_ROLE_CODE}},
    {"callcache", {"[inline cache]", PF2C_ROLE_CODE}},
    {"callinfo", {"[inline cache]", PF2C_ROLE_CODE}},
    {"constcache", {"[inline cache]", PF2C_ROLE_CODE}},
    {"ment", {"[method]", PF2C_ROLE_INTERNAL}},
    {"env", {"[captured variables]", PF2C_ROLE_INTERNAL}},
    {"fields", {"[instance variables]", PF2C_ROLE_INTERNAL}},
};

static const translation by_struct[] = {
    {"VM", {INTERNALS, PF2C_ROLE_INTERNAL}},
    {"ractor", {"Ractor", PF2C_ROLE_INTERNAL}},
    {"VM/thread", {"Thread", PF2C_ROLE_THREAD}},
    {"fiber", {"Fiber", PF2C_ROLE_FIBER}},
};

static const translation by_type[] = {
    {"STRING", {"String", PF2C_ROLE_OBJECT}}, {"ARRAY", {"Array", PF2C_ROLE_OBJECT}},
    {"HASH", {"Hash", PF2C_ROLE_OBJECT}},     {"CLASS", {"Class", PF2C_ROLE_MODULE}},
    {"MODULE", {"Module", PF2C_ROLE_MODULE}}, {"ICLASS", {"[included module]", PF2C_ROLE_INTERNAL}},
};

static const translation by_root[] = {
    {PF2C_DUMP_ROOT, {"[VM]", PF2C_ROLE_ROOT_OF_VARIABLES}},
    {"global_tbl", {"[global variable]", PF2C_ROLE_ROOT_OF_VARIABLES}},
    {"end_proc", {"[at_exit]", PF2C_ROLE_ROOT_OF_VM}},
    {"finalizers", {"[finalizer]", PF2C_ROLE_ROOT_OF_VM}},
    {"machine_context", {"[C stack]", PF2C_ROLE_ROOT_OF_LAST_RESORT}},
    {"YJIT", {CODE, PF2C_ROLE_ROOT_OF_LAST_RESORT}},
    {"ZJIT", {CODE, PF2C_ROLE_ROOT_OF_LAST_RESORT}},
};

static pf2c_heap_kind translate(const translation *table, size_t count, const char *word, pf2c_heap_kind other) {
    for (size_t at = 0; at < count; at++) {
        if (table[at].word[0] == word[0] && strcmp(table[at].word, word) == 0) return table[at].kind;
    }
    return other;
}

#define TRANSLATE(table, word, other) translate(table, PF2C_COUNT_OF(table), word, other)

pf2c_heap_kind pf2c_vocabulary_of_object(const char *type, const char *detail, bool has_class, bool is_singleton) {
    const pf2c_heap_kind internal = {INTERNALS, PF2C_ROLE_INTERNAL};
    const pf2c_heap_kind unknown = {"[unknown class]", PF2C_ROLE_OBJECT};
    if (strcmp(type, "IMEMO") == 0) return TRANSLATE(by_imemo_type, detail, internal);
    if (is_singleton) return (pf2c_heap_kind){"[singleton class]", PF2C_ROLE_INTERNAL};

    pf2c_heap_kind kind = TRANSLATE(by_type, type, has_class ? unknown : internal);
    if (strcmp(type, "DATA") == 0) kind = TRANSLATE(by_struct, detail, kind);
    /* An array without a class is the VM's shared storage for the elements of other arrays. */
    if (!has_class && strcmp(type, "ARRAY") == 0) kind.role = PF2C_ROLE_INTERNAL;
    return kind;
}

pf2c_heap_kind pf2c_vocabulary_of_root(const char *name) {
    const pf2c_heap_kind vm = {"[VM]", PF2C_ROLE_ROOT_OF_VM};
    return TRANSLATE(by_root, name, vm);
}

static pf2c_heap_module *module_of(const pf2c_table *modules, uint32_t object) {
    uint32_t id = pf2c_table_find(modules, &object);
    return id == PF2C_NO_ID ? NULL : pf2c_table_row(modules, id);
}

static uint32_t name_instances(const pf2c_table *modules, const pf2c_heap_module *module, pf2c_heap_catalog *catalog) {
    bool is_anonymous = false;
    for (int count = 0; module && count < MOST_ANCESTORS; count++, module = module_of(modules, module->superclass)) {
        if (module->is_hidden) continue;
        if (module->name != PF2C_NO_ID && !is_anonymous) return module->name;
        is_anonymous = true;
        if (module->name == PF2C_NO_ID) continue;
        char text[NAME_BYTES];
        (void)snprintf(text, sizeof text, "anonymous %s", pf2c_heap_catalog_text(catalog, module->name));
        return pf2c_heap_catalog_intern(catalog, text);
    }
    return PF2C_NO_ID;
}

static void name_after_classes(pf2c_graph *graph, pf2c_table *modules, pf2c_heap_catalog *catalog) {
    for (uint32_t id = 0; id < modules->count; id++) {
        pf2c_heap_module *module = pf2c_table_row(modules, id);
        module->kind_of_instances = name_instances(modules, module, catalog);
    }
    for (size_t id = 0; id < graph->objects.count; id++) {
        pf2c_graph_object *object = &graph->objects.items[id];
        if (!pf2c_graph_is_holder(object) || object->role == PF2C_ROLE_MODULE) continue;
        pf2c_graph_edge edge = {0};
        for (uint32_t cursor = object->edges; !edge.is_class && pf2c_graph_next_edge(graph, &cursor, &edge);) continue;
        const pf2c_heap_module *klass = edge.is_class ? module_of(modules, edge.target) : NULL;
        if (klass && klass->kind_of_instances != PF2C_NO_ID) object->kind = klass->kind_of_instances;
    }
}

typedef struct {
    const char *name;
    uint32_t object;
} namespace;

typedef PF2C_VECTOR(namespace) namespace_list;

static bool add_if_named(namespace_list *found, pf2c_graph *graph, const pf2c_heap_module *module,
                         const pf2c_heap_catalog *catalog) {
    if (!module || module->name == PF2C_NO_ID) return true;
    pf2c_graph_object *object = &graph->objects.items[module->object];
    if (object->role != PF2C_ROLE_MODULE) return true;
    object->role = PF2C_ROLE_NAMESPACE;
    object->kind = module->name;
    return pf2c_vector_push(found, (namespace){pf2c_heap_catalog_text(catalog, module->name), module->object});
}

/* A name alone is not enough: a class that was reloaded keeps its name, and something else keeps the class. */
static bool find_namespaces(namespace_list *found, pf2c_graph *graph, const pf2c_table *modules,
                            const pf2c_heap_catalog *catalog) {
    uint32_t top = pf2c_string_pool_find(&catalog->texts, "Object", strlen("Object"));
    for (uint32_t id = 0; id < modules->count; id++) {
        const pf2c_heap_module *module = pf2c_table_row(modules, id);
        if (module->name == top && !add_if_named(found, graph, module, catalog)) return false;
    }
    for (size_t at = 0; at < found->count; at++) {
        pf2c_graph_edge edge;
        uint32_t cursor = graph->objects.items[found->items[at].object].edges;
        while (pf2c_graph_next_edge(graph, &cursor, &edge)) {
            if (!add_if_named(found, graph, module_of(modules, edge.target), catalog)) return false;
        }
    }
    return true;
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const namespace *)left)->name, ((const namespace *)right)->name);
}

static bool link_top(pf2c_graph *graph, uint32_t object) {
    return pf2c_graph_add_edge(graph, (pf2c_graph_edge){.target = object, .name = PF2C_NO_ID});
}

bool pf2c_vocabulary_settle(pf2c_graph *graph, pf2c_table *modules, pf2c_heap_catalog *catalog) {
    name_after_classes(graph, modules, catalog);
    namespace_list found = {0};
    bool done = !catalog->failed && find_namespaces(&found, graph, modules, catalog);
    /* So that two dumps choose alike between paths of one length. */
    if (found.count > 0) qsort(found.items, found.count, sizeof *found.items, by_name);

    graph->objects.items[0].edges = (uint32_t)graph->words.count;
    for (size_t at = 0; done && at < found.count; at++) done = link_top(graph, found.items[at].object);
    for (uint32_t id = 1; done && id < graph->objects.count; id++) {
        if (pf2c_graph_is_root(&graph->objects.items[id])) done = link_top(graph, id);
    }
    graph->objects.items[0].role = PF2C_ROLE_ROOT_OF_VARIABLES;
    pf2c_vector_free(&found);
    return done && pf2c_graph_end_edges(graph);
}
