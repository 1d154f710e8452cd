#include "engine/sources/retention.h"

#include <string.h>

#include "engine/cruby/heap.h"
#include "engine/sampler/source.h"
#include "engine/sources/gc.h"

enum { OBJECT_CAP = 1 << 22, PATH_BYTES_CAP = 1 << 20 };

typedef struct {
    VALUE object;
    uint64_t allocation;
    uint32_t path; /* or PF2C_NO_ID */
    int line;
} watched_object;

/* Those of the GC's old generation come first: only a major collection can free them. */
static PF2C_VECTOR(watched_object) watched;
static size_t old_count;
static pf2c_string_pool paths;

bool pf2c_retention_has_room(void) {
    if (watched.count < OBJECT_CAP && pf2c_vector_reserve(&watched, watched.count + 1)) return true;
    pf2c_sampler_add_notice("Over 4 million sampled objects were alive, and the rest are missing from what is live. "
                            "Raise allocation_interval.");
    return false;
}

static uint32_t intern_path(const char *path) {
    if (!path) return PF2C_NO_ID;
    return paths.text.size < PATH_BYTES_CAP ? pf2c_string_pool_intern(&paths, path, strlen(path))
                                            : pf2c_string_pool_find(&paths, path, strlen(path));
}

void pf2c_retention_watch(VALUE object, uint64_t allocation) {
    watched.items[watched.count++] =
        (watched_object){object, allocation, intern_path(rb_sourcefile()), rb_sourceline()};
}

static void forget(void) {
    pf2c_vector_free(&watched);
    pf2c_string_pool_free(&paths);
    old_count = 0;
}

void pf2c_retention_each(void (*visit)(VALUE object, const char *path, int line, void *argument), void *argument) {
    for (size_t at = 0; at < watched.count; at++) {
        const watched_object *each = &watched.items[at];
        if (each->path != PF2C_NO_ID)
            visit(each->object, pf2c_string_pool_text(&paths, each->path), each->line, argument);
    }
}

static bool prepare(const pf2c_settings *settings, pf2c_error *error) {
    forget();
    return !settings->retained || pf2c_vm_heap_shows_marks() ||
           pf2c_error_set(error, "retained does not work with this Ruby's garbage collector");
}

/* If the hook will not see this marking end, nothing will say what dies: so then everything is kept alive. After a
 * recording the list is freed here rather than at the stop, when another Ractor could be adding to it. */
static void mark(void) {
    if (pf2c_gc_hook_sees_marking()) return;
    if (!pf2c_is_sampling) forget();
    if (watched.count && pf2c_vm.has_ractors)
        pf2c_sampler_add_notice(
            "Ruby 3 hides the collections of other Ractors, so some objects were seen to die late.");
    for (size_t at = 0; at < watched.count; at++) rb_gc_mark(watched.items[at].object);
}

static void keep(watched_object survivor, size_t *kept) {
    watched.items[(*kept)++] = survivor;
    if (!RB_OBJ_PROMOTED_RAW(survivor.object)) return;
    watched.items[*kept - 1] = watched.items[old_count];
    watched.items[old_count++] = survivor;
}

static void on_gc(pf2c_gc_event event) {
    if (event != PF2C_GC_END_MARK || !watched.count) return;
    if (pf2c_vm_heap_is_in_major_collection()) old_count = 0;

    int64_t now = pf2c_clock_now();
    size_t kept = old_count;
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_sampler *sampler = pf2c_current_sampler;
    for (size_t at = old_count; at < watched.count; at++) {
        if (pf2c_vm_heap_is_marked(watched.items[at].object)) {
            keep(watched.items[at], &kept);
        } else if (sampler) {
            pf2c_recording_add_free(sampler->recording, watched.items[at].allocation, now);
        }
    }
    pf2c_unlock(PF2C_LOCK_RECORDING);
    watched.count = kept;
}

static void compact(void) {
    for (size_t at = 0; at < watched.count; at++) watched.items[at].object = rb_gc_location(watched.items[at].object);
}

const pf2c_sample_source pf2c_retention_source = {.prepare = prepare, .mark = mark, .compact = compact, .on_gc = on_gc};
