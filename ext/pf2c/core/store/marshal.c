#include "core/store/marshal.h"

#include <string.h>

/* Work is limited, since Marshal's links let a short file refer to one large value again and again. */
enum { MAX_STEPS = 256000000 };

enum {
    NIL = '0',
    TRUE = 'T',
    FALSE = 'F',
    FIXNUM = 'i',
    BIGNUM = 'l',
    FLOAT = 'f',
    STRING = '"',
    SYMBOL = ':',
    ARRAY = '[',
    HASH = '{',
    WITH_VARIABLES = 'I',
    OBJECT_LINK = '@',
    SYMBOL_LINK = ';',
};

void pf2c_marshal_fail(pf2c_marshal *marshal, const char *message) {
    if (!marshal->failed) pf2c_error_set(marshal->error, "%s", message);
    marshal->failed = true;
}

void pf2c_marshal_past_limit(pf2c_marshal *marshal, int limit, const char *what) {
    if (!marshal->failed) pf2c_error_set(marshal->error, "the Marshal data is past the limit of %d %s", limit, what);
    marshal->failed = true;
}

static void malformed(pf2c_marshal *marshal) {
    pf2c_marshal_fail(marshal, "the Marshal data is cut or damaged");
}

static uint8_t take_byte(pf2c_marshal *marshal, uint32_t *at) {
    if (*at >= marshal->size) malformed(marshal);
    return marshal->failed ? 0 : marshal->bytes[(*at)++];
}

/* A first byte from -4 to 4 gives the sign and the number of bytes; any other is the number itself, 5 further out. */
static int64_t take_long(pf2c_marshal *marshal, uint32_t *at) {
    int first = take_byte(marshal, at);
    if (first > INT8_MAX) first -= UINT8_MAX + 1;
    if (first > 4) return first - 5;
    if (first < -4) return first + 5;
    int width = first < 0 ? -first : first;
    int64_t value = 0;
    for (int byte = 0; byte < width; byte++) value |= (int64_t)take_byte(marshal, at) << 8 * byte;
    return first < 0 ? value - (INT64_C(1) << 8 * width) : value;
}

/* Of things that take at least `unit` bytes each. */
static uint32_t take_count(pf2c_marshal *marshal, uint32_t *at, uint32_t unit) {
    int64_t count = take_long(marshal, at);
    if (count < 0 || count * unit > marshal->size - *at) malformed(marshal);
    return marshal->failed ? 0 : (uint32_t)count;
}

static void pass_bytes(pf2c_marshal *marshal, uint32_t *at, uint32_t unit) {
    uint32_t count = take_count(marshal, at, unit);
    *at += count * unit;
}

/* A link names a symbol or an object by number. Each kind is numbered separately, in order of appearance. */
static void index_value(pf2c_marshal *marshal, uint8_t type, pf2c_marshal_value value) {
    bool fits = true;
    if (type == SYMBOL) {
        fits = pf2c_vector_push(&marshal->symbols, value);
    } else if (type == BIGNUM || type == FLOAT || type == STRING || type == ARRAY || type == HASH) {
        fits = pf2c_vector_push(&marshal->objects, value);
    }
    if (!fits) pf2c_marshal_fail(marshal, "out of memory");
    if (marshal->symbols.count + marshal->objects.count > PF2C_MARSHAL_MAX_OBJECTS) {
        pf2c_marshal_past_limit(marshal, PF2C_MARSHAL_MAX_OBJECTS, "objects");
    }
}

static pf2c_marshal_value take_link(pf2c_marshal *marshal, uint32_t *at, uint8_t type) {
    uint64_t position = (uint64_t)take_long(marshal, at);
    if (type == SYMBOL_LINK && position < marshal->symbols.count) return marshal->symbols.items[position];
    if (type == OBJECT_LINK && position < marshal->objects.count) return marshal->objects.items[position];
    malformed(marshal);
    return 0;
}

static void pass(pf2c_marshal *marshal, uint32_t *at, int depth);

static void pass_group(pf2c_marshal *marshal, uint32_t *at, int depth, uint32_t values_each) {
    for (uint32_t left = take_count(marshal, at, values_each) * values_each; left > 0 && !marshal->failed; left--) {
        pass(marshal, at, depth + 1);
    }
}

static void pass(pf2c_marshal *marshal, uint32_t *at, int depth) {
    if (depth > PF2C_MARSHAL_MAX_NESTING)
        pf2c_marshal_past_limit(marshal, PF2C_MARSHAL_MAX_NESTING, "levels of nesting");
    if (++marshal->steps > MAX_STEPS) pf2c_marshal_past_limit(marshal, MAX_STEPS, "values read");
    uint8_t type = take_byte(marshal, at);
    if (marshal->failed) return;
    if (!marshal->is_indexed) index_value(marshal, type, *at - 1);
    switch (type) {
    case NIL:
    case TRUE:
    case FALSE: break;
    case FIXNUM: take_long(marshal, at); break;
    case OBJECT_LINK:
    case SYMBOL_LINK: take_link(marshal, at, type); break;
    case FLOAT:
    case STRING:
    case SYMBOL: pass_bytes(marshal, at, 1); break;
    case BIGNUM:
        take_byte(marshal, at);
        pass_bytes(marshal, at, 2);
        break;
    case ARRAY: pass_group(marshal, at, depth, 1); break;
    case HASH: pass_group(marshal, at, depth, 2); break;
    case WITH_VARIABLES:
        pass(marshal, at, depth + 1);
        pass_group(marshal, at, depth, 2);
        break;
    default: pf2c_marshal_fail(marshal, "this is Marshal data that holds Ruby objects, not a profile");
    }
}

bool pf2c_marshal_open(pf2c_marshal *marshal, const uint8_t *bytes, size_t size, pf2c_error *error) {
    *marshal = (pf2c_marshal){.bytes = bytes, .size = (uint32_t)size, .root = 2, .error = error};
    if (size > PF2C_MARSHAL_MAX_BYTES) pf2c_marshal_past_limit(marshal, PF2C_MARSHAL_MAX_BYTES >> 20, "MiB");
    if (size < 2 || memcmp(bytes, "\x04\x08", 2) != 0) malformed(marshal);
    uint32_t at = marshal->root;
    pass(marshal, &at, 0);
    if (at != size) pf2c_marshal_fail(marshal, "more bytes follow the Marshal data");
    marshal->is_indexed = true;
    return !marshal->failed;
}

void pf2c_marshal_free(pf2c_marshal *marshal) {
    pf2c_vector_free(&marshal->symbols);
    pf2c_vector_free(&marshal->objects);
}

/* Follows links and wrappers, and leaves `*at` after the type that it yields. */
static uint8_t take_type(pf2c_marshal *marshal, uint32_t *at) {
    while (*at != 0 && !marshal->failed) {
        uint8_t type = take_byte(marshal, at);
        if (type == OBJECT_LINK || type == SYMBOL_LINK) {
            *at = take_link(marshal, at, type);
        } else if (type != WITH_VARIABLES) {
            return type;
        }
    }
    return NIL;
}

static bool expect(pf2c_marshal *marshal, uint8_t type, uint8_t wanted) {
    if (type != wanted && type != NIL) pf2c_marshal_fail(marshal, "a value in the Marshal data has the wrong type");
    return type == wanted;
}

pf2c_marshal_value pf2c_marshal_next(pf2c_marshal *marshal, pf2c_marshal_list *list) {
    if (list->left == 0) return 0;
    list->left--;
    pf2c_marshal_value value = list->next;
    pass(marshal, &list->next, 0);
    return marshal->failed ? 0 : value;
}

static bool is_symbol(pf2c_marshal *marshal, pf2c_marshal_value value, const char *name) {
    if (take_type(marshal, &value) != SYMBOL) return false;
    uint32_t length = take_count(marshal, &value, 1);
    return length == strlen(name) && memcmp(marshal->bytes + value, name, length) == 0;
}

pf2c_marshal_value pf2c_marshal_get(pf2c_marshal *marshal, pf2c_marshal_value hash, const char *key) {
    if (!expect(marshal, take_type(marshal, &hash), HASH)) return 0;
    pf2c_marshal_list entries = {.left = 2 * take_count(marshal, &hash, 2)};
    entries.next = hash;
    for (pf2c_marshal_value name; (name = pf2c_marshal_next(marshal, &entries));) {
        if (is_symbol(marshal, name, key)) return entries.next;
        pf2c_marshal_next(marshal, &entries);
    }
    return 0;
}

pf2c_marshal_list pf2c_marshal_array(pf2c_marshal *marshal, pf2c_marshal_value value) {
    if (!expect(marshal, take_type(marshal, &value), ARRAY)) return (pf2c_marshal_list){0};
    uint32_t count = take_count(marshal, &value, 1);
    return (pf2c_marshal_list){value, count};
}

uint64_t pf2c_marshal_unsigned(pf2c_marshal *marshal, pf2c_marshal_value value) {
    uint8_t type = take_type(marshal, &value);
    if (type == FIXNUM) {
        int64_t number = take_long(marshal, &value);
        return number < 0 ? 0 : (uint64_t)number;
    }
    if (!expect(marshal, type, BIGNUM) || take_byte(marshal, &value) == '-') return 0;
    uint32_t width = 2 * take_count(marshal, &value, 2);
    if (width > sizeof(uint64_t)) pf2c_marshal_past_limit(marshal, 64, "bits in a number");
    uint64_t number = 0;
    for (uint32_t byte = 0; byte < width && !marshal->failed; byte++) {
        number |= (uint64_t)take_byte(marshal, &value) << 8 * byte;
    }
    return number;
}

const char *pf2c_marshal_text(pf2c_marshal *marshal, pf2c_marshal_value value, size_t *length) {
    *length = expect(marshal, take_type(marshal, &value), STRING) ? take_count(marshal, &value, 1) : 0;
    return *length ? (const char *)marshal->bytes + value : "";
}
