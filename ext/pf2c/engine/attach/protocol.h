/* What a client and a listening process say to each other; lib/pf2c/attach/channel.rb is the other end. Pure functions
 * of bytes. Not for signal handlers.
 *
 *     "pf2c" | version: 1 byte | kind: 1 byte | the body's size: 4 bytes, big-endian | body
 *
 * The process speaks first, with WELCOME or FAILURE, and then answers each request in turn. The first five bytes mean
 * the same in every version. Settings are one big-endian double for each of PF2C_PROTOCOL_SETTINGS. */
#ifndef PF2C_ENGINE_ATTACH_PROTOCOL_H
#define PF2C_ENGINE_ATTACH_PROTOCOL_H

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "engine/sampler/settings.h"

#define PF2C_PROTOCOL_SETTINGS(OPTION)                                                                                 \
    PF2C_ENGINE_OPTIONS(OPTION)                                                                                        \
    OPTION(bool, records_wall)                                                                                         \
    OPTION(bool, is_portable)

enum {
    PF2C_PROTOCOL_VERSION = 1,
    PF2C_PROTOCOL_HEADER_SIZE = 10,
    PF2C_PROTOCOL_MOST_LABELS = 64,
    PF2C_PROTOCOL_LONGEST_LABEL = 256,
    PF2C_PROTOCOL_LARGEST_REQUEST = 40 << 10, /* of a body */
    PF2C_PROTOCOL_LARGEST_REPLY = 64 << 20,
};

/* Only START has a body: settings, then the keys and values of labels in turn, with a NUL after each. */
typedef enum {
    PF2C_REQUEST_THREADS = 'T',
    PF2C_REQUEST_START = 'S',
    PF2C_REQUEST_READ = 'R',
    PF2C_REQUEST_READ_AFRESH = 'A',
    PF2C_REQUEST_FINISH = 'F',
} pf2c_request_kind;

typedef enum {
    PF2C_REPLY_WELCOME = 'w',
    PF2C_REPLY_STARTED = 's', /* the settings in force, then a byte: whether the recording was on already */
    PF2C_REPLY_CHUNKS = 'c',
    PF2C_REPLY_LAST_CHUNKS = 'l', /* unasked, as the process ends */
    PF2C_REPLY_FAILURE = 'f',     /* one line; the process then hangs up */
} pf2c_reply_kind;

typedef struct {
    size_t size; /* with its header; of a partial request, how many bytes it takes to say more */
    pf2c_request_kind kind;
    pf2c_settings settings;
    const char *labels[2 * PF2C_PROTOCOL_MOST_LABELS]; /* they point into the bytes */
    size_t label_count;
} pf2c_request;

typedef enum { PF2C_REQUEST_IS_PARTIAL, PF2C_REQUEST_IS_WHOLE, PF2C_REQUEST_IS_BAD } pf2c_request_state;

/* Reads the request that the bytes start with, and holds it to the ranges of lib/pf2c/options. */
pf2c_request_state pf2c_protocol_parse(const uint8_t *bytes, size_t size, pf2c_request *request, pf2c_error *error);

void pf2c_protocol_put_header(pf2c_buffer *out, uint8_t kind, size_t body_size);
void pf2c_protocol_put_settings(pf2c_buffer *out, const pf2c_settings *settings);

#endif
