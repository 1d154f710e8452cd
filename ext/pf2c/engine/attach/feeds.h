/* The chunks that this process records from some moment on, for a client. While any feed is open something records: the
 * program's own recording if it has one, else a guest (engine/engine.h) with the settings of the oldest feed. A feed
 * goes on from one to the other, and all that it has given is a profile file.
 *
 * It needs lib/pf2c/recording/standby.rb to have run. One thread that Ruby does not know calls it, between
 * pf2c_own_calls_begin and _end, under no lock. No call needs the GVL, but each may take as long as reading symbols
 * does. */
#ifndef PF2C_ENGINE_ATTACH_FEEDS_H
#define PF2C_ENGINE_ATTACH_FEEDS_H

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "engine/sampler/settings.h"

enum { PF2C_MOST_FEEDS = 8 };

/* Zero is none. */
typedef uint64_t pf2c_feed;

/* What is recording for a new feed. */
typedef struct {
    pf2c_settings settings;
    bool is_shared; /* it was on already, so the feed's own settings and labels do not count */
} pf2c_feed_source;

typedef enum {
    PF2C_FEED_GOES_ON,
    PF2C_FEED_STARTS_AFRESH, /* what it gives next can be read without what it has given so far */
    PF2C_FEED_ENDS,          /* it is closed, even if the call fails */
} pf2c_feed_step;

/* `labels` are keys and values in turn, and are copied. Zero if it fails. */
pf2c_feed pf2c_feeds_open(const pf2c_settings *settings, const char *const *labels, size_t label_count,
                          pf2c_feed_source *source, pf2c_error *error);
/* Brings the recording up to this moment, and appends the chunks since the last call. It fails if they have passed
 * 16 MiB. */
bool pf2c_feeds_read(pf2c_feed id, pf2c_feed_step step, pf2c_buffer *chunks, pf2c_error *error);
/* For a client that has gone. */
void pf2c_feeds_close(pf2c_feed id);
/* Ten times a second while any is open: starts a guest if the program's recording has ended. */
void pf2c_feeds_tend(void);
/* In the child of a fork, before its first call. */
void pf2c_feeds_forget(void);

#endif
