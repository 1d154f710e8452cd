#include "engine/attach/protocol.h"

#include <math.h>
#include <string.h>

#include "core/base/utf8.h"

#define MAGIC "pf2c"
#define INDEX_OF(type, name) SETTING_##name,

enum { VERSION_AT = sizeof MAGIC - 1, KIND_AT, SIZE_AT, SIZE_BYTES = 4 };
enum { PF2C_PROTOCOL_SETTINGS(INDEX_OF) SETTING_COUNT };
enum { SETTINGS_SIZE = SETTING_COUNT * sizeof(double) };

_Static_assert(SETTING_COUNT == 14 && PF2C_PROTOCOL_VERSION == 1, "other settings make another version");

typedef struct {
    double least;
    double most;
} range;

/* Those of lib/pf2c/options/table.rb. A boolean needs none. */
static const range RANGES[SETTING_COUNT] = {
    [SETTING_interval_ms] = {0.05, 10000},
    [SETTING_flush_s] = {0.01, 86400},
    [SETTING_allocation_interval] = {1, 1e9},
    [SETTING_malloc_interval] = {1, 1e12},
};

static uint64_t big_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t at = 0; at < size; at++) value = value << 8 | bytes[at];
    return value;
}

static void put_big_endian(pf2c_buffer *out, uint64_t value, size_t size) {
    while (size--) pf2c_buffer_append(out, &(uint8_t){(uint8_t)(value >> (8 * size))}, 1);
}

static double number_at(const uint8_t *body, size_t index) {
    uint64_t bits = big_endian(body + index * sizeof bits, sizeof bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static void put_number(pf2c_buffer *out, double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    put_big_endian(out, bits, sizeof bits);
}

static bool fits_double(double number, range allowed) {
    return number >= allowed.least && number <= allowed.most;
}

static bool fits_int64_t(double number, range allowed) {
    return fits_double(number, allowed) && number == floor(number);
}

static bool fits_bool(double number, range unused) {
    return number == 0 || number == 1;
}

#define PARSE_SETTING(type, name)                                                                                      \
    if (fits_##type(number_at(body, SETTING_##name), RANGES[SETTING_##name]))                                          \
        settings->name = (type)number_at(body, SETTING_##name);                                                        \
    else                                                                                                               \
        misfit = #name;

static bool parse_settings(const uint8_t *body, pf2c_settings *settings, pf2c_error *error) {
    const char *misfit = NULL;
    PF2C_PROTOCOL_SETTINGS(PARSE_SETTING)
    return !misfit || pf2c_error_set(error, "%s is out of range", misfit);
}

static bool is_new_key(const pf2c_request *request, size_t count, const char *key) {
    for (size_t at = 0; at < count; at += 2) {
        if (strcmp(request->labels[at], key) == 0) return false;
    }
    return key[0] != '\0';
}

static bool parse_labels(const char *text, size_t size, pf2c_request *request, pf2c_error *error) {
    size_t count = 0;
    for (size_t at = 0, length = 0; at < size; at += length + 1) {
        length = strnlen(text + at, size - at);
        if (count / 2 == PF2C_PROTOCOL_MOST_LABELS) return pf2c_error_set(error, "there are too many labels");
        if (length == size - at || length > PF2C_PROTOCOL_LONGEST_LABEL)
            return pf2c_error_set(error, "a label is too long, or has no end");
        if (!pf2c_utf8_is_clean(text + at, length)) return pf2c_error_set(error, "a label is not UTF-8 text");
        if (count % 2 == 0 && !is_new_key(request, count, text + at))
            return pf2c_error_set(error, "a label's key is empty, or is given twice");
        request->labels[count++] = text + at;
    }
    request->label_count = count / 2;
    return count % 2 == 0 || pf2c_error_set(error, "a label has no value");
}

static bool parse_header(const uint8_t *bytes, pf2c_request *request, pf2c_error *error) {
    if (memcmp(bytes, MAGIC, VERSION_AT) != 0) return pf2c_error_set(error, "this is not a request of pf2c's");
    if (bytes[VERSION_AT] != PF2C_PROTOCOL_VERSION)
        return pf2c_error_set(error, "the request is from another version of pf2c");
    size_t size = big_endian(bytes + SIZE_AT, SIZE_BYTES);
    bool fits = size == 0;
    switch (bytes[KIND_AT]) {
    case PF2C_REQUEST_START: fits = size >= SETTINGS_SIZE && size <= PF2C_PROTOCOL_LARGEST_REQUEST; break;
    case PF2C_REQUEST_THREADS:
    case PF2C_REQUEST_READ:
    case PF2C_REQUEST_READ_AFRESH:
    case PF2C_REQUEST_FINISH: break;
    default: return pf2c_error_set(error, "the request is of an unknown kind");
    }
    if (!fits) return pf2c_error_set(error, "the request has the wrong size");
    request->kind = bytes[KIND_AT];
    request->size += size;
    return true;
}

pf2c_request_state pf2c_protocol_parse(const uint8_t *bytes, size_t size, pf2c_request *request, pf2c_error *error) {
    *request = (pf2c_request){.size = PF2C_PROTOCOL_HEADER_SIZE};
    if (size < request->size) return PF2C_REQUEST_IS_PARTIAL;
    if (!parse_header(bytes, request, error)) return PF2C_REQUEST_IS_BAD;
    if (size < request->size) return PF2C_REQUEST_IS_PARTIAL;
    if (request->kind != PF2C_REQUEST_START) return PF2C_REQUEST_IS_WHOLE;

    size_t labels_at = PF2C_PROTOCOL_HEADER_SIZE + SETTINGS_SIZE;
    bool is_sound = parse_settings(bytes + PF2C_PROTOCOL_HEADER_SIZE, &request->settings, error) &&
                    parse_labels((const char *)bytes + labels_at, request->size - labels_at, request, error);
    return is_sound ? PF2C_REQUEST_IS_WHOLE : PF2C_REQUEST_IS_BAD;
}

void pf2c_protocol_put_header(pf2c_buffer *out, uint8_t kind, size_t body_size) {
    pf2c_buffer_append_text(out, MAGIC);
    put_big_endian(out, PF2C_PROTOCOL_VERSION, 1);
    put_big_endian(out, kind, 1);
    put_big_endian(out, body_size, SIZE_BYTES);
}

#define PUT_SETTING(type, name) put_number(out, (double)settings->name);

void pf2c_protocol_put_settings(pf2c_buffer *out, const pf2c_settings *settings) {
    PF2C_PROTOCOL_SETTINGS(PUT_SETTING)
}
