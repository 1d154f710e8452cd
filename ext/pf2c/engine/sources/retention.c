#include "engine/sources/retention.h"

#include <string.h>

#include "engine/cruby/heap.h"
#include "engine/drain/drain.h"
#include "engine/sampler/sampler.h"

enum { OBJECT_CAP = 1 << 22, PATH_BYTES_CAP = 1 << 20 };

typedef struct {
    VALUE object;
    uint64_t allocation;
    uint32_t path; /* or PF2C_NO_ID */
    int line;
} watched_object;

/* The old come first: only a major collection can free them. */
static PF2C_VECTOR(watched_object) watched;
static size_t old_count;
static size_t major_collections;
static pf2c_string_pool paths;
static VALUE major_count_key;

bool pf2c_retention_has_room(void) {
    if (watched.count < OBJECT_CAP && pf2c_vector_reserve(&watched, watched.count + 1)) return true;
    pf2c_engine_notice(PF2C_NOTICE_TOO_MANY_OBJECTS);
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

void pf2c_retention_init(void) {
    major_count_key = ID2SYM(rb_intern("major_gc_count"));
}

void pf2c_retention_forget(void) {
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

void pf2c_retention_mark(bool hooks_run) {
    if (hooks_run) return;
    if (!pf2c_engine.active) pf2c_retention_forget();
    if (watched.count && pf2c_engine.has_ractors) pf2c_engine_notice(PF2C_NOTICE_DEATHS_UNSEEN);
    for (size_t at = 0; at < watched.count; at++) rb_gc_mark(watched.items[at].object);
}

static void keep(watched_object survivor, size_t *kept) {
    watched.items[(*kept)++] = survivor;
    if (!RB_OBJ_PROMOTED_RAW(survivor.object)) return;
    watched.items[*kept - 1] = watched.items[old_count];
    watched.items[old_count++] = survivor;
}

void pf2c_retention_end_marking(void) {
    if (!watched.count) return;
    size_t majors = rb_gc_stat(major_count_key);
    if (majors != major_collections) old_count = 0;
    major_collections = majors;

    int64_t now = pf2c_clock_now();
    size_t kept = old_count;
    pf2c_drain_lock();
    pf2c_recording *recording = pf2c_drain_recording();
    for (size_t at = old_count; at < watched.count; at++) {
        if (pf2c_heap_internals_is_marked(watched.items[at].object)) {
            keep(watched.items[at], &kept);
        } else if (recording) {
            pf2c_recording_add_free(recording, watched.items[at].allocation, now);
        }
    }
    pf2c_drain_unlock();
    watched.count = kept;
}

void pf2c_retention_follow_compaction(void) {
    for (size_t at = 0; at < watched.count; at++) watched.items[at].object = rb_gc_location(watched.items[at].object);
}
