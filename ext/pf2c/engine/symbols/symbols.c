#include "engine/symbols/symbols.h"

#include <inttypes.h>

#include "core/base/fork.h"
#include "engine/os/fault_guard.h"
#include "engine/os/own_calls.h"
#include "engine/symbols/debug_lines.h"
#include "engine/symbols/demangle.h"
#include "engine/symbols/generated_code.h"
#include "engine/symbols/glue.h"
#include "engine/symbols/libdw.h"
#include "engine/symbols/symbol_table.h"
#include "engine/unwind/calibration.h"
#include "engine/unwind/cfi.h"

enum { TABLES_KEPT = 128, TABLES_BUDGET = 32 << 20 };

typedef struct {
    uintptr_t serial;
    pf2c_symbol_table table;
} known_module;

/* Under PF2C_LOCK_SYMBOLS. */
static struct {
    known_module modules[TABLES_KEPT]; /* the one used last comes first */
    pf2c_generated_code generated;
} known;

/* A child keeps what its parent had read, unless the fork caught that half-way through a change. */
static void after_fork_in_child(void) {
    if (pf2c_try_lock(PF2C_LOCK_SYMBOLS, 0)) return pf2c_unlock(PF2C_LOCK_SYMBOLS);
    memset(&known, 0, sizeof(known));
    pf2c_debug_lines_abandon();
    pf2c_reset_lock(PF2C_LOCK_SYMBOLS);
}

__attribute__((constructor)) static void watch_forks(void) {
    pf2c_fork_watch(PF2C_LOCK_SYMBOLS, (pf2c_fork_steps){.in_child = after_fork_in_child});
}

static void drop(known_module *module) {
    pf2c_symbol_table_free(&module->table);
    *module = (known_module){0};
}

static void keep_within_budget(void) {
    size_t bytes = pf2c_symbol_table_bytes(&known.modules[0].table);
    for (size_t at = 1; at < TABLES_KEPT; at++) {
        bytes += pf2c_symbol_table_bytes(&known.modules[at].table);
        if (bytes > TABLES_BUDGET) drop(&known.modules[at]);
    }
}

static const pf2c_symbol_table *table_of(const pf2c_module_facts *facts, const char *path) {
    size_t at = 0;
    while (at < TABLES_KEPT - 1 && known.modules[at].serial != facts->module.serial) at++;
    bool is_new = known.modules[at].serial != facts->module.serial;
    if (is_new) {
        drop(&known.modules[at]);
        known.modules[at].serial = facts->module.serial;
        pf2c_symbol_table *table = &known.modules[at].table;
        pf2c_symbol_table_add_from_file(table, facts, path);
        if (table->rows.count == 0) pf2c_symbol_table_add_exported(table, facts);
        pf2c_symbol_table_sort(table);
        pf2c_libdw_release_pages();
    }
    known_module used = known.modules[at];
    memmove(known.modules + 1, known.modules, at * sizeof(known_module));
    known.modules[0] = used;
    if (is_new) keep_within_budget();
    return &known.modules[0].table;
}

typedef struct {
    const pf2c_module *module;
    uintptr_t address;
} function_search;

static void move_to_function_start(void *argument) {
    function_search *search = argument;
    pf2c_cfi_function function;
    if (pf2c_modules_is_in_place(search->module) && pf2c_cfi_find(search->module, search->address, &function)) {
        search->address = function.start;
    }
}

static void name_function(const pf2c_module_facts *facts, uintptr_t address, const char *path,
                          char name[PF2C_NAME_SIZE]) {
    const pf2c_symbol_table *table = table_of(facts, path);
    uintptr_t offset = address - facts->bias;
    const pf2c_symbol_row *row = pf2c_symbol_table_before(table, offset);
    if (!row || offset - row->start >= row->size) {
        /* The unwind tables say where a function starts, with or without a symbol that says where it ends. */
        function_search search = {&facts->module, address};
        pf2c_fault_guard_run(move_to_function_start, &search);
        offset = search.address - facts->bias;
        if (row && row->start != offset) row = NULL;
    }
    if (row) {
        pf2c_demangle(pf2c_symbol_table_name(table, row), name);
    } else {
        const char *slash = strrchr(path, '/');
        snprintf(name, PF2C_NAME_SIZE, "%.255s+0x%" PRIxPTR, slash ? slash + 1 : path, offset);
    }
}

static bool holds(const pf2c_module *module, uintptr_t address) {
    return address >= module->start && address < module->end;
}

static pf2c_symbol_kind kind_of(const pf2c_module *module, uintptr_t address, const char *name) {
    if (holds(module, pf2c_unwind_interpreter())) {
        return pf2c_unwind_is_glue(address) ? PF2C_SYMBOL_GLUE : pf2c_glue_kind_of(name);
    }
    return holds(module, (uintptr_t)&known) ? PF2C_SYMBOL_OWN : PF2C_SYMBOL_FUNCTION;
}

void pf2c_symbols_prepare(void) {
    /* Whoever holds the lock may be waiting for a disk, and loads it anyway. */
    if (!pf2c_try_lock(PF2C_LOCK_SYMBOLS, 0)) return;
    pf2c_libdw_load(PF2C_LIBDW_NAME);
    pf2c_unlock(PF2C_LOCK_SYMBOLS);
}

void pf2c_symbols_look_up(uintptr_t address, uint32_t generation, pf2c_symbol_options options, pf2c_symbol *symbol) {
    symbol->frame_count = 1;
    symbol->frames[0] = (pf2c_symbol_frame){.file = ""};
    symbol->library[0] = '\0';
    symbol->text_used = 0;
    pf2c_module_facts facts;
    bool is_in_module =
        generation <= pf2c_modules_generation() && pf2c_modules_describe(address, generation, &facts, symbol->library);
    if (!is_in_module) {
        pf2c_modules_refresh();
        is_in_module = pf2c_modules_describe(address, generation, &facts, symbol->library);
    }

    pf2c_lock(PF2C_LOCK_SYMBOLS);
    pf2c_own_calls_begin();
    if (is_in_module) {
        char name[PF2C_NAME_SIZE];
        name_function(&facts, address, symbol->library, name);
        symbol->frames[0].name = pf2c_symbol_keep(symbol, name);
        symbol->kind = kind_of(&facts.module, address, name);
        if (options.with_lines) pf2c_debug_lines_add(&facts, address, symbol);
    } else {
        pf2c_generated_code_name(&known.generated, address, options, symbol);
    }
    pf2c_own_calls_end();
    pf2c_unlock(PF2C_LOCK_SYMBOLS);
}

void pf2c_symbols_forget(void) {
    pf2c_lock(PF2C_LOCK_SYMBOLS);
    for (size_t at = 0; at < TABLES_KEPT; at++) drop(&known.modules[at]);
    pf2c_generated_code_free(&known.generated);
    pf2c_debug_lines_free();
    pf2c_unlock(PF2C_LOCK_SYMBOLS);
}
