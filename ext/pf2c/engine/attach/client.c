#include "engine/attach/client.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "engine/attach/dump.h"
#include "engine/attach/protocol.h"
#include "engine/cruby/facts.h"
#include "engine/os/local_sockets.h"

/* Room for the last chunks, which a client takes only after the process has gone. The system may allow less. */
static const int SEND_BUFFER_SIZE = 2 << 20;

static void reply(pf2c_client *client, pf2c_reply_kind kind, const void *body, size_t size) {
    pf2c_protocol_put_header(&client->reply, kind, size);
    if (size) pf2c_buffer_append(&client->reply, body, size);
}

static void close_feed(pf2c_client *client) {
    if (client->feed) pf2c_feeds_close(client->feed);
    client->feed = 0;
}

void pf2c_client_dismiss(pf2c_client *client, const char *reason) {
    close_feed(client);
    if (!client->is_dismissed) reply(client, PF2C_REPLY_FAILURE, reason, strlen(reason));
    client->is_dismissed = true;
}

void pf2c_client_greet(pf2c_client *client) {
    int socket = client->socket.descriptor;
    uid_t user;
    client->heard_at = pf2c_clock_now();
    if (pf2c_local_socket_peer(socket, &user) && (user == 0 || user == geteuid())) {
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &SEND_BUFFER_SIZE, sizeof SEND_BUFFER_SIZE);
        reply(client, PF2C_REPLY_WELCOME, NULL, 0);
    } else {
        pf2c_client_dismiss(client, "it answers only its own user and root; run pf2c as one of them");
    }
}

/* The client has checked its options too, but it may run on another Ruby, or another build. */
static bool can_record(const pf2c_settings *settings, pf2c_error *error) {
#ifdef PF2C_POSIX
    if (settings->native || settings->native_lines || settings->malloc || settings->io)
        return pf2c_error_set(error, "native, malloc and io need Linux, and it has pf2c's POSIX build");
#endif
    if (settings->retained && pf2c_vm.is_unknown)
        return pf2c_error_set(error, "retained needs CRuby's private structures, and pf2c does not know its Ruby");
    return true;
}

static bool start(pf2c_client *client, const pf2c_request *request, pf2c_buffer *body, pf2c_error *error) {
    if (client->feed) return pf2c_error_set(error, "this client is recording already");
    if (!can_record(&request->settings, error)) return false;
    pf2c_feed_source source;
    client->feed = pf2c_feeds_open(&request->settings, request->labels, request->label_count, &source, error);
    if (!client->feed) return false;
    pf2c_protocol_put_settings(body, &source.settings);
    pf2c_buffer_append(body, &(uint8_t){source.is_shared}, 1);
    return true;
}

static bool read_feed(pf2c_client *client, pf2c_feed_step step, pf2c_buffer *body, pf2c_error *error) {
    pf2c_feed feed = client->feed;
    if (!feed) return pf2c_error_set(error, "this client is not recording");
    if (step == PF2C_FEED_ENDS) client->feed = 0;
    return pf2c_feeds_read(feed, step, body, error);
}

static bool carry_out(pf2c_client *client, const pf2c_request *request, pf2c_buffer *body, pf2c_error *error) {
    switch (request->kind) {
    case PF2C_REQUEST_THREADS: return pf2c_dump_take(body, error);
    case PF2C_REQUEST_START: return start(client, request, body, error);
    case PF2C_REQUEST_READ: return read_feed(client, PF2C_FEED_GOES_ON, body, error);
    case PF2C_REQUEST_READ_AFRESH: return read_feed(client, PF2C_FEED_STARTS_AFRESH, body, error);
    default: return read_feed(client, PF2C_FEED_ENDS, body, error);
    }
}

static bool can_send(const pf2c_buffer *body, pf2c_error *error) {
    if (body->failed) return pf2c_error_no_memory(error);
    return body->size <= PF2C_PROTOCOL_LARGEST_REPLY ||
           pf2c_error_set(error, "the answer is over %d MiB", PF2C_PROTOCOL_LARGEST_REPLY >> 20);
}

static void answer(pf2c_client *client, const pf2c_request *request, pf2c_reply_kind kind) {
    pf2c_buffer body = {0};
    pf2c_error error;
    if (carry_out(client, request, &body, &error) && can_send(&body, &error))
        reply(client, kind, body.bytes, body.size);
    else
        pf2c_client_dismiss(client, error.message);
    pf2c_buffer_free(&body);
    client->heard_at = pf2c_clock_now();
}

void pf2c_client_give_last_chunks(pf2c_client *client) {
    if (client->feed) answer(client, &(pf2c_request){.kind = PF2C_REQUEST_FINISH}, PF2C_REPLY_LAST_CHUNKS);
    client->is_dismissed = true;
}

static bool must_wait(ssize_t result) {
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

/* It reads no further than the request's end, so poll tells of the next one. */
static bool receive(pf2c_client *client) {
    pf2c_buffer *bytes = &client->request;
    pf2c_request request;
    pf2c_error error;
    pf2c_request_state state;
    while ((state = pf2c_protocol_parse(bytes->bytes, bytes->size, &request, &error)) == PF2C_REQUEST_IS_PARTIAL) {
        size_t missing = request.size - bytes->size;
        uint8_t *room = pf2c_buffer_room(bytes, missing);
        if (!room) return false;
        ssize_t size = recv(pf2c_held_file_descriptor(&client->socket), room, missing, 0);
        if (size <= 0) return must_wait(size);
        bytes->size += (size_t)size;
    }
    if (state == PF2C_REQUEST_IS_BAD)
        pf2c_client_dismiss(client, error.message);
    else
        answer(client, &request, request.kind == PF2C_REQUEST_START ? PF2C_REPLY_STARTED : PF2C_REPLY_CHUNKS);
    pf2c_buffer_free(bytes);
    return true;
}

static bool send_reply(pf2c_client *client) {
    pf2c_buffer *bytes = &client->reply;
    if (bytes->failed) return false;
    while (client->sent < bytes->size) {
        ssize_t size = send(pf2c_held_file_descriptor(&client->socket), bytes->bytes + client->sent,
                            bytes->size - client->sent, MSG_NOSIGNAL);
        if (size <= 0) return must_wait(size);
        client->sent += (size_t)size;
        client->heard_at = pf2c_clock_now();
    }
    pf2c_buffer_free(bytes);
    client->sent = 0;
    return !client->is_dismissed;
}

struct pollfd pf2c_client_poll(const pf2c_client *client) {
    return (struct pollfd){.fd = client->socket.descriptor, .events = client->reply.size ? POLLOUT : POLLIN};
}

bool pf2c_client_serve(pf2c_client *client) {
    if (pf2c_held_file_descriptor(&client->socket) < 0) return false;
    return (client->reply.size || client->is_dismissed || receive(client)) && send_reply(client);
}

void pf2c_client_free(pf2c_client *client) {
    close_feed(client);
    pf2c_buffer_free(&client->request);
    pf2c_buffer_free(&client->reply);
    client->sent = 0;
    client->is_dismissed = false;
}
