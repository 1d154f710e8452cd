#include "engine/attach/listener.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/fork.h"
#include "engine/attach/client.h"
#include "engine/attach/socket_file.h"
#include "engine/os/local_sockets.h"
#include "engine/os/os.h"
#include "engine/os/own_calls.h"

enum { MOST_CLIENTS = 2 * PF2C_MOST_FEEDS, TURN_MS = 100 };
enum { POLL_SOCKET = MOST_CLIENTS, POLL_BELL, POLL_COUNT };

static const int64_t TURN = TURN_MS * PF2C_MILLISECOND;
static const int64_t LONGEST_SILENCE = 30 * PF2C_SECOND;
/* A process that ends waits this long for slow clients, and this long in all: the last chunks may need symbols. */
static const int64_t LONGEST_FAREWELL = 200 * PF2C_MILLISECOND;
static const int64_t LONGEST_STOP = 2 * PF2C_SECOND;

/* Descriptors are opened and closed under PF2C_LOCK_LISTENER, so that the child of a fork knows of all that it has. */
static struct {
    pf2c_socket_file file;
    pf2c_held_file bell[2]; /* a byte sent into the second wakes the thread */
    pf2c_held_file spare;   /* given up for a client when the program has used all other descriptors */
    char tmpdir[sizeof(struct sockaddr_un)];
    bool has_thread;
    atomic_bool is_on;
    atomic_bool is_engaged;   /* the thread has clients, or is about to */
    atomic_bool must_dismiss; /* the clients are from before a stop */

    /* The rest is the thread's own. */
    pf2c_client clients[MOST_CLIENTS];
    int64_t accepts_from;
    int64_t tends_at;
} listener;

static bool is_held(const pf2c_held_file *held) {
    return held->inode != 0;
}

static bool is_lost(const pf2c_held_file *held) {
    return is_held(held) && pf2c_held_file_descriptor(held) < 0;
}

static void keep_a_spare(void) {
    if (pf2c_held_file_descriptor(&listener.spare) < 0)
        pf2c_held_file_take(&listener.spare, pf2c_local_socket_open(SOCK_DGRAM));
}

static void open_bell(void) {
    int ends[2];
    bool is_open = pf2c_local_socket_open_pair(ends);
    for (int at = 0; at < 2; at++) {
        pf2c_held_file_close(&listener.bell[at]);
        if (is_open) pf2c_held_file_take(&listener.bell[at], ends[at]);
    }
}

static void ring_bell(void) {
    send(pf2c_held_file_descriptor(&listener.bell[1]), "", 1, MSG_NOSIGNAL);
}

/* /tmp comes first, since a client finds it whatever its own TMPDIR is. */
static void open_socket(void) {
    const char *parents[] = {"/tmp", listener.tmpdir, "/dev/shm", "/var/tmp"};
    pf2c_socket_file_remove(&listener.file);
    for (size_t at = 0; at < sizeof parents / sizeof *parents; at++) {
        if (pf2c_socket_file_open(&listener.file, parents[at])) break;
    }
    keep_a_spare();
}

/* A daemon may close every descriptor. On Linux, poll keeps the socket alive until the next client wakes the thread,
 * and that client tries again. */
static void replace_what_is_lost(void) {
    if (!is_lost(&listener.file.socket) && !is_lost(&listener.bell[0]) && !is_lost(&listener.bell[1])) return;
    pf2c_clock_pause(TURN); /* the program may not be done closing */
    pf2c_lock(PF2C_LOCK_LISTENER);
    open_bell();
    if (listener.is_on && is_lost(&listener.file.socket)) open_socket();
    pf2c_unlock(PF2C_LOCK_LISTENER);
}

static void drop(pf2c_client *client) {
    pf2c_client_free(client);
    pf2c_lock(PF2C_LOCK_LISTENER);
    pf2c_held_file_close(&client->socket);
    keep_a_spare();
    pf2c_unlock(PF2C_LOCK_LISTENER);
}

static void serve(pf2c_client *client) {
    if (!pf2c_client_serve(client)) drop(client);
}

static void send_away(pf2c_client *client, const char *reason) {
    pf2c_client_dismiss(client, reason);
    pf2c_client_serve(client);
    drop(client);
}

/* If no place is free, the longest silent of those that do not record gives way. */
static pf2c_client *make_room(void) {
    pf2c_client *quietest = listener.clients;
    for (pf2c_client *client = listener.clients; client < listener.clients + MOST_CLIENTS; client++) {
        if (!is_held(&client->socket)) return client;
        if (!client->feed && (quietest->feed || client->heard_at < quietest->heard_at)) quietest = client;
    }
    send_away(quietest, "it has too many clients; try again");
    return quietest;
}

static void accept_client(void) {
    pf2c_client *client = make_room();
    pf2c_lock(PF2C_LOCK_LISTENER);
    int socket = pf2c_held_file_descriptor(&listener.file.socket);
    int connection = pf2c_local_socket_accept(socket);
    if (connection < 0 && errno == EMFILE) {
        pf2c_held_file_close(&listener.spare);
        connection = pf2c_local_socket_accept(socket);
    }
    bool is_accepted = pf2c_held_file_take(&client->socket, connection);
    pf2c_unlock(PF2C_LOCK_LISTENER);
    if (is_accepted) {
        pf2c_client_greet(client);
        serve(client);
    } else {
        listener.accepts_from = pf2c_clock_now() + TURN; /* poll would tell of the same client at once */
    }
}

/* Gives the number of clients. */
static int list_clients(struct pollfd *waits) {
    int count = 0;
    for (int at = 0; at < MOST_CLIENTS; at++) {
        bool is_there = is_held(&listener.clients[at].socket);
        waits[at] = is_there ? pf2c_client_poll(&listener.clients[at]) : (struct pollfd){.fd = -1};
        count += is_there;
    }
    return count;
}

static void wait_for(struct pollfd *waits, nfds_t count, int timeout_ms) {
    /* It fails if the program has set its limit on descriptors below the count. */
    if (poll(waits, count, timeout_ms) < 0 && errno != EINTR) pf2c_clock_pause(TURN);
}

static void dismiss_all(void) {
    pf2c_client *clients = listener.clients;
    for (int at = 0; at < MOST_CLIENTS; at++) {
        if (!is_held(&clients[at].socket)) continue;
        pf2c_client_give_last_chunks(&clients[at]);
        serve(&clients[at]);
    }
    struct pollfd waits[MOST_CLIENTS];
    int64_t deadline = pf2c_clock_now() + LONGEST_FAREWELL;
    while (list_clients(waits)) {
        int64_t left_ms = (deadline - pf2c_clock_now()) / PF2C_MILLISECOND;
        if (left_ms > 0) wait_for(waits, MOST_CLIENTS, (int)left_ms);
        for (int at = 0; at < MOST_CLIENTS; at++) {
            if (waits[at].fd >= 0 && (!pf2c_client_serve(&clients[at]) || left_ms <= 0)) drop(&clients[at]);
        }
    }
}

/* `polled_at` is from before the poll, so that no client is blamed for the time that others have taken since. */
static void serve_all(const struct pollfd *waits, int64_t polled_at) {
    bool has_feed = false;
    for (int at = 0; at < MOST_CLIENTS; at++) {
        pf2c_client *client = &listener.clients[at];
        if (waits[at].revents || is_lost(&client->socket)) serve(client);
        if (is_held(&client->socket) && polled_at - client->heard_at > LONGEST_SILENCE)
            send_away(client, "it heard nothing from this command for 30 s, and hung up");
        has_feed |= client->feed != 0;
    }
    if (waits[POLL_SOCKET].revents) accept_client();
    if (has_feed && pf2c_clock_now() >= listener.tends_at) {
        listener.tends_at = pf2c_clock_now() + TURN;
        pf2c_feeds_tend();
    }
}

static void take_a_turn(void) {
    struct pollfd waits[POLL_COUNT];
    int64_t now = pf2c_clock_now();
    bool accepts = now >= listener.accepts_from;
    bool has_clients = list_clients(waits) > 0;
    int socket = accepts ? pf2c_held_file_descriptor(&listener.file.socket) : -1;
    waits[POLL_SOCKET] = (struct pollfd){.fd = socket, .events = POLLIN};
    waits[POLL_BELL] = (struct pollfd){.fd = pf2c_held_file_descriptor(&listener.bell[0]), .events = POLLIN};
    bool is_idle = !has_clients && accepts && !is_lost(&listener.file.socket);

    listener.is_engaged = has_clients;
    wait_for(waits, POLL_COUNT, is_idle ? -1 : TURN_MS);
    /* Before is_on is read: either a stop waits for this turn, or the turn sees the stop. */
    listener.is_engaged = true;

    if (waits[POLL_BELL].revents) recv(pf2c_held_file_descriptor(&listener.bell[0]), &(char){0}, 1, 0);
    if (atomic_exchange(&listener.must_dismiss, false))
        dismiss_all();
    else if (listener.is_on)
        serve_all(waits, now);
    replace_what_is_lost();
}

static void *run(void *unused) {
    pf2c_os_name_thread("pf2c listener");
    pf2c_own_calls_begin();
    pf2c_feeds_forget();
    for (;;) take_a_turn();
    return NULL;
}

static void before_fork(void) {
    pf2c_lock(PF2C_LOCK_LISTENER);
}

static void after_fork(void) {
    pf2c_unlock(PF2C_LOCK_LISTENER);
}

/* The clients' buffers are not freed, since the thread may have been changing them. */
static void after_fork_in_child(void) {
    pf2c_own_calls_begin();
    pf2c_socket_file_disown(&listener.file);
    pf2c_held_file_close(&listener.spare);
    for (int at = 0; at < 2; at++) pf2c_held_file_close(&listener.bell[at]);
    for (int at = 0; at < MOST_CLIENTS; at++) pf2c_held_file_close(&listener.clients[at].socket);
    memset(&listener, 0, sizeof listener);
    pf2c_own_calls_end();
    after_fork();
}

__attribute__((constructor)) static void watch_forks(void) {
    pf2c_fork_watch(PF2C_LOCK_LISTENER, (pf2c_fork_steps){before_fork, after_fork, after_fork_in_child});
}

/* The thread starts even with no socket, so that a client can tell why there is none. It stays through a stop. */
static void turn_on(void) {
    const char *tmpdir = getenv("TMPDIR");
    (void)snprintf(listener.tmpdir, sizeof listener.tmpdir, "%s", tmpdir ? tmpdir : "");
    open_socket();
    listener.is_on = true;
    if (listener.has_thread) {
        ring_bell();
        return;
    }
    open_bell();
    pthread_t thread;
    listener.has_thread = pf2c_os_start_thread(&thread, run, NULL);
    if (listener.has_thread)
        pthread_detach(thread);
    else
        pf2c_socket_file_remove(&listener.file);
}

void pf2c_listener_start(void) {
    pf2c_own_calls_begin();
    pf2c_lock(PF2C_LOCK_LISTENER);
    if (!listener.is_on) turn_on();
    pf2c_unlock(PF2C_LOCK_LISTENER);
    pf2c_own_calls_end();
}

void pf2c_listener_stop(void) {
    pf2c_own_calls_begin();
    pf2c_lock(PF2C_LOCK_LISTENER);
    listener.is_on = false;
    pf2c_socket_file_remove(&listener.file);
    if (listener.is_engaged) {
        listener.must_dismiss = true;
        ring_bell();
    }
    pf2c_unlock(PF2C_LOCK_LISTENER);
    int64_t deadline = pf2c_clock_now() + LONGEST_STOP;
    while (listener.is_engaged && pf2c_clock_now() < deadline) pf2c_clock_pause(PF2C_MILLISECOND);
    pf2c_own_calls_end();
}
