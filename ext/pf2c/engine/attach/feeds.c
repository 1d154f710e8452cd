#include "engine/attach/feeds.h"

#include <string.h>

#include "engine/guest.h"

/* A guest's own flushes write nothing, but keep its chunks small for a client that reads seldom. */
static const double GUEST_FLUSH_S = 2;

typedef struct {
    pf2c_feed id; /* that of its stream in the writer */
    pf2c_guest_plan plan;
} feed;

/* Oldest first. */
static feed feeds[PF2C_MOST_FEEDS];
static size_t feed_count;

static size_t position_of(pf2c_feed id) {
    size_t at = 0;
    while (at < feed_count && feeds[at].id != id) at++;
    return at;
}

/* Under the engine lock: whether the recording ends with the one feed that is open. */
static bool is_last_reader(void) {
    return feed_count == 1 && pf2c_active_engine && pf2c_active_engine->asked == PF2C_BY_CLIENT;
}

static void remove_feed(size_t at) {
    pf2c_writer_close_stream(feeds[at].id);
    pf2c_buffer_free(&feeds[at].plan.label_texts);
    memmove(&feeds[at], &feeds[at + 1], (--feed_count - at) * sizeof *feeds);
}

/* Under the engine lock. */
static bool connect_feed(feed *added, pf2c_feed_source *source, pf2c_error *error) {
    pf2c_engine *engine = pf2c_active_engine;
    if (engine) pf2c_lifecycle_catch_up(engine, false);
    added->id = pf2c_writer_open_stream(engine ? &engine->writer : NULL, error);
    if (!added->id || (!engine && !pf2c_guest_start(&added->plan, NULL, false, error))) return false;
    *source = (pf2c_feed_source){pf2c_active_engine->sampler->settings, .is_shared = engine != NULL};
    return true;
}

pf2c_feed pf2c_feeds_open(const pf2c_settings *settings, const char *const *labels, size_t label_count,
                          pf2c_feed_source *source, pf2c_error *error) {
    if (feed_count == PF2C_MOST_FEEDS) {
        pf2c_error_set(error, "%d clients are recording it already", PF2C_MOST_FEEDS);
        return 0;
    }
    feed *added = &feeds[feed_count++];
    *added = (feed){.plan = {*settings, PF2C_BY_CLIENT}};
    added->plan.settings.flush_s = GUEST_FLUSH_S;
    for (size_t at = 0; at < 2 * label_count; at++) pf2c_guest_plan_add_label(&added->plan, labels[at]);

    pf2c_lock(PF2C_LOCK_ENGINE);
    bool is_connected = connect_feed(added, source, error);
    pf2c_unlock(PF2C_LOCK_ENGINE);
    if (is_connected) return added->id;
    remove_feed(feed_count - 1);
    return 0;
}

bool pf2c_feeds_read(pf2c_feed id, pf2c_feed_step step, pf2c_buffer *chunks, pf2c_error *error) {
    size_t at = position_of(id);
    if (at == feed_count) return pf2c_error_set(error, "no recording has been started");
    if (step == PF2C_FEED_ENDS) pf2c_guest_refresh();

    pf2c_lock(PF2C_LOCK_ENGINE);
    if (step == PF2C_FEED_ENDS && is_last_reader()) pf2c_guest_stop(false);
    pf2c_engine *engine = pf2c_active_engine;
    if (engine) pf2c_lifecycle_catch_up(engine, false);
    pf2c_stream_cut cut = {.is_last = step != PF2C_FEED_GOES_ON, .starts_afresh = step == PF2C_FEED_STARTS_AFRESH};
    bool is_read = pf2c_writer_read_stream(engine ? &engine->writer : NULL, id, cut, chunks, error);
    pf2c_unlock(PF2C_LOCK_ENGINE);

    if (step == PF2C_FEED_ENDS) remove_feed(at);
    return is_read;
}

void pf2c_feeds_close(pf2c_feed id) {
    size_t at = position_of(id);
    if (at == feed_count) return;
    pf2c_lock(PF2C_LOCK_ENGINE);
    if (is_last_reader()) pf2c_guest_stop(false);
    pf2c_unlock(PF2C_LOCK_ENGINE);
    remove_feed(at);
}

void pf2c_feeds_tend(void) {
    if (!feed_count || pf2c_active_engine) return;
    pf2c_lock(PF2C_LOCK_ENGINE);
    if (!pf2c_active_engine) (void)pf2c_guest_start(&feeds[0].plan, NULL, false, &(pf2c_error){0});
    pf2c_unlock(PF2C_LOCK_ENGINE);
}

/* The fork may have caught the parent's thread in the middle of a change, so nothing is freed. */
void pf2c_feeds_forget(void) {
    feed_count = 0;
}
