/* One client of the listener: its requests, its feed, and the reply that it has yet to take. No call waits for it. A
 * zeroed one is a free place. Only the listener's thread uses it. */
#ifndef PF2C_ENGINE_ATTACH_CLIENT_H
#define PF2C_ENGINE_ATTACH_CLIENT_H

#include <poll.h>

#include "engine/attach/feeds.h"
#include "engine/recording/held_file.h"

typedef struct {
    pf2c_held_file socket; /* the listener opens and closes it */
    pf2c_buffer request;
    pf2c_buffer reply;
    size_t sent;
    pf2c_feed feed;
    int64_t heard_at;  /* when it last made a request, or took some of a reply */
    bool is_dismissed; /* the reply is its last */
} pf2c_client;

/* Welcomes the process's own user and root, and dismisses any other. */
void pf2c_client_greet(pf2c_client *client);
/* What it is waiting for. */
struct pollfd pf2c_client_poll(const pf2c_client *client);
/* Goes as far as it can with one request. False once the client is done with. */
bool pf2c_client_serve(pf2c_client *client);
/* These two close its feed, and make its last reply. */
void pf2c_client_dismiss(pf2c_client *client, const char *reason);
void pf2c_client_give_last_chunks(pf2c_client *client);
/* Frees all but the socket. */
void pf2c_client_free(pf2c_client *client);

#endif
