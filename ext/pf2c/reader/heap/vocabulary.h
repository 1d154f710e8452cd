/* Turns the VM's words for objects and roots into a Ruby programmer's, and finds the namespaces. The holder frees the
 * table of modules. */
#ifndef PF2C_READER_HEAP_VOCABULARY_H
#define PF2C_READER_HEAP_VOCABULARY_H

#include "reader/heap/catalog.h"
#include "reader/heap/object_graph.h"

typedef struct {
    const char *text;
    pf2c_object_role role;
} pf2c_heap_kind;

/* A class, a module, or the VM's stand-in for an included one. */
typedef struct {
    uint32_t object;
    uint32_t name;       /* or PF2C_NO_ID */
    uint32_t superclass; /* an object, or PF2C_NO_ID */
    uint32_t kind_of_instances;
    bool is_hidden;
} pf2c_heap_module;

#define PF2C_HEAP_MODULES_EMPTY PF2C_TABLE_KEYED(pf2c_heap_module, name)

/* `detail` is the record's imemo_type or struct, or empty. The text is static, and serves if no class has a name. */
pf2c_heap_kind pf2c_vocabulary_of_object(const char *type, const char *detail, bool has_class, bool is_singleton);
pf2c_heap_kind pf2c_vocabulary_of_root(const char *name);

/* Once all objects are in: names each after its class, and gives object 0 its edges. False when memory runs out. */
bool pf2c_vocabulary_settle(pf2c_graph *graph, pf2c_table *modules, pf2c_heap_catalog *catalog);

#endif
