/* Any bytes, as a client's request, are refused in one line, or ask for a bounded number more, or give a request that
 * is within its limits and is written back as it came. */
#include <stdlib.h>
#include <string.h>

#include "core/base/utf8.h"
#include "engine/attach/protocol.h"

static void require(bool holds) {
    if (!holds) abort();
}

static void check_start(const pf2c_request *request, const uint8_t *bytes) {
    const pf2c_settings *settings = &request->settings;
    require(settings->interval_ms >= 0.05 && settings->interval_ms <= 10000 && settings->flush_s >= 0.01);
    require(settings->allocation_interval > 0 && settings->malloc_interval > 0 && !settings->only_listed);
    require(request->label_count <= PF2C_PROTOCOL_MOST_LABELS);

    pf2c_buffer copy = {0};
    pf2c_protocol_put_header(&copy, request->kind, request->size - PF2C_PROTOCOL_HEADER_SIZE);
    require(memcmp(copy.bytes, bytes, copy.size) == 0);
    pf2c_protocol_put_settings(&copy, settings);
    size_t labels_at = copy.size;
    for (size_t at = 0; at < 2 * request->label_count; at++) {
        size_t length = strlen(request->labels[at]);
        require(length <= PF2C_PROTOCOL_LONGEST_LABEL && pf2c_utf8_is_clean(request->labels[at], length));
        pf2c_buffer_append(&copy, request->labels[at], length + 1);
    }
    require(copy.size == request->size);
    require(memcmp(copy.bytes + labels_at, bytes + labels_at, copy.size - labels_at) == 0);
    pf2c_buffer_free(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    pf2c_request request;
    pf2c_error error = {0};
    pf2c_request_state state = pf2c_protocol_parse(bytes, size, &request, &error);
    require((state == PF2C_REQUEST_IS_BAD) == (error.message[0] != '\0') && !strchr(error.message, '\n'));
    require(request.size <= PF2C_PROTOCOL_HEADER_SIZE + PF2C_PROTOCOL_LARGEST_REQUEST);
    require((state == PF2C_REQUEST_IS_PARTIAL) == (request.size > size));
    if (state != PF2C_REQUEST_IS_WHOLE) return 0;

    if (request.kind == PF2C_REQUEST_START) check_start(&request, bytes);
    require(pf2c_protocol_parse(bytes, request.size - 1, &request, &error) == PF2C_REQUEST_IS_PARTIAL);
    return 0;
}
