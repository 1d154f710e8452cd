/* Rust's two schemes: the older one, which borrows C++'s _ZN and ends in a hash, and v0, which starts with _R. Ruby's
 * JITs have names in both. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/vector.h"
#include "engine/symbols/demangle_rust.h"

enum { HASH_LENGTH = 17, NESTING_LIMIT = 48, STEP_LIMIT = 4096 };

typedef struct {
    const char *text;
    size_t length;
} word;

typedef struct {
    word symbol; /* after its prefix */
    size_t at;
    bool failed;
    int muted; /* what is read is not written */
    int nesting;
    int steps; /* references to earlier parts can make a short symbol endless */
    char *name;
    size_t written;
} parser;

static void put_word(parser *state, word part) {
    for (size_t at = 0; !state->muted && at < part.length && state->written < PF2C_NAME_SIZE - 1; at++) {
        state->name[state->written++] = part.text[at];
    }
}

static void put(parser *state, const char *text) {
    put_word(state, (word){text, strlen(text)});
}

static int peek(const parser *state) {
    return !state->failed && state->at < state->symbol.length ? state->symbol.text[state->at] : '\0';
}

static int take(parser *state) {
    int letter = peek(state);
    state->at += letter != '\0';
    state->failed = letter == '\0';
    return letter;
}

static bool takes(parser *state, char letter) {
    return peek(state) == letter && take(state);
}

static bool is_digit(int letter) {
    return letter >= '0' && letter <= '9';
}

static word take_word(parser *state, bool may_have_separator) {
    size_t length = 0;
    if (!is_digit(peek(state))) state->failed = true;
    if (!takes(state, '0')) {
        while (is_digit(peek(state)) && length <= state->symbol.length) length = length * 10 + (take(state) - '0');
    }
    if (may_have_separator) takes(state, '_');
    if (length > state->symbol.length - state->at) state->failed = true;
    if (state->failed) return (word){"", 0};
    state->at += length;
    return (word){state->symbol.text + state->at - length, length};
}

/* Returns how much of the part the escape took, or 0. */
static size_t put_escape(parser *state, word part) {
    static const char *const escapes[][2] = {{"..", "::"},  {"$SP$", "@"}, {"$BP$", "*"}, {"$RF$", "&"}, {"$LT$", "<"},
                                             {"$GT$", ">"}, {"$LP$", "("}, {"$RP$", ")"}, {"$C$", ","}};
    for (size_t at = 0; at < PF2C_COUNT_OF(escapes); at++) {
        size_t length = strlen(escapes[at][0]);
        if (length > part.length || memcmp(part.text, escapes[at][0], length) != 0) continue;
        put(state, escapes[at][1]);
        return length;
    }
    if (part.length < strlen("$u20$") || memcmp(part.text, "$u", 2) != 0 || part.text[4] != '$') return 0;
    long code = strtol(part.text + 2, NULL, 16);
    if (code < ' ' || code > '~') return 0;
    put_word(state, (word){&(char){(char)code}, 1});
    return strlen("$u20$");
}

static void put_escaped(parser *state, word part) {
    size_t at = part.length > 1 && memcmp(part.text, "_$", 2) == 0;
    while (at < part.length) {
        size_t taken = put_escape(state, (word){part.text + at, part.length - at});
        if (!taken) put_word(state, (word){part.text + at, 1});
        at += taken ? taken : 1;
    }
}

static void read_older_scheme(parser *state) {
    while (!state->failed) {
        word part = take_word(state, false);
        if (takes(state, 'E')) {
            state->failed = part.length != HASH_LENGTH || part.text[0] != 'h' ||
                            strspn(part.text + 1, "0123456789abcdef") != HASH_LENGTH - 1 || peek(state);
            return;
        }
        if (state->written) put(state, "::");
        put_escaped(state, part);
    }
}

static uint64_t take_base62(parser *state) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (takes(state, '_')) return 0;
    uint64_t value = 0;
    while (!state->failed && !takes(state, '_')) {
        const char *digit = strchr(digits, take(state));
        if (!digit) state->failed = true;
        if (digit) value = value * (sizeof(digits) - 1) + (uint64_t)(digit - digits);
    }
    return value + 1;
}

static void skip_numbered(parser *state, char tag) {
    if (takes(state, tag)) take_base62(state);
}

static word take_identifier(parser *state) {
    skip_numbered(state, 's');
    takes(state, 'u');
    return take_word(state, true);
}

/* Paths and types start with different letters, so one function reads both. */
static void read_item(parser *state);

static void skip_item(parser *state) {
    state->muted++;
    read_item(state);
    state->muted--;
}

static void skip_constant(parser *state) {
    if (takes(state, 'p')) return;
    if (takes(state, 'B')) {
        take_base62(state);
        return;
    }
    skip_item(state);
    while (!state->failed && !takes(state, '_')) take(state);
}

static void skip_arguments(parser *state) {
    while (!state->failed && !takes(state, 'E')) {
        if (takes(state, 'L')) {
            take_base62(state);
        } else if (takes(state, 'K')) {
            skip_constant(state);
        } else {
            skip_item(state);
        }
    }
}

static void read_reference_back(parser *state) {
    uint64_t target = take_base62(state);
    size_t resume = state->at;
    if (target >= resume) state->failed = true;
    if (state->failed || state->muted) return;
    state->at = target;
    read_item(state);
    state->at = resume;
}

static void read_nested(parser *state) {
    int namespace = take(state);
    read_item(state);
    word part = take_identifier(state);
    if (namespace >= 'A' && namespace <= 'Z') {
        put(state, namespace == 'C' ? "::{{closure}}" : "::{{shim}}");
    } else if (part.length) {
        put(state, "::");
        put_word(state, part);
    }
}

static void read_implementation(parser *state, int tag) {
    if (tag != 'Y') {
        skip_numbered(state, 's');
        skip_item(state);
    }
    put(state, "<");
    read_item(state);
    if (tag != 'M') {
        put(state, " as ");
        read_item(state);
    }
    put(state, ">");
}

static void read_list(parser *state) {
    put(state, "(");
    for (int count = 0; !state->failed && !takes(state, 'E'); count++) {
        if (count) put(state, ", ");
        read_item(state);
    }
    put(state, ")");
}

static void read_function_type(parser *state) {
    skip_numbered(state, 'G');
    takes(state, 'U');
    if (takes(state, 'K') && !takes(state, 'C')) take_word(state, true);
    put(state, "fn");
    read_list(state);
    skip_item(state);
}

static void read_trait_object(parser *state) {
    skip_numbered(state, 'G');
    for (int count = 0; !state->failed && !takes(state, 'E'); count++) {
        put(state, count ? " + " : "dyn ");
        read_item(state);
        while (takes(state, 'p')) {
            take_word(state, true);
            skip_item(state);
        }
    }
    skip_numbered(state, 'L');
}

static void read_basic_type(parser *state, int tag) {
    static const char *const names[] = {"i8",    "bool", "char", "f64", "str",  "f32",  NULL,  "u8", "isize",
                                        "usize", NULL,   "i32",  "u32", "i128", "u128", "_",   NULL, NULL,
                                        "i16",   "u16",  "()",   "...", NULL,   "i64",  "u64", "!"};
    const char *name = tag >= 'a' && tag <= 'z' ? names[tag - 'a'] : NULL;
    if (name) put(state, name);
    state->failed |= !name;
}

static void read_tagged(parser *state, int tag) {
    switch (tag) {
    case 'B': read_reference_back(state); break;
    case 'C': put_word(state, take_identifier(state)); break;
    case 'N': read_nested(state); break;
    case 'M':
    case 'X':
    case 'Y': read_implementation(state, tag); break;
    case 'I':
        read_item(state);
        skip_arguments(state);
        break;
    case 'A':
    case 'S':
        put(state, "[");
        read_item(state);
        if (tag == 'A') skip_constant(state);
        put(state, "]");
        break;
    case 'R':
    case 'Q':
        skip_numbered(state, 'L');
        put(state, tag == 'R' ? "&" : "&mut ");
        read_item(state);
        break;
    case 'P':
    case 'O':
        put(state, tag == 'P' ? "*const " : "*mut ");
        read_item(state);
        break;
    case 'T': read_list(state); break;
    case 'F': read_function_type(state); break;
    case 'D': read_trait_object(state); break;
    default: read_basic_type(state, tag);
    }
}

static void read_item(parser *state) {
    if (++state->nesting > NESTING_LIMIT || ++state->steps > STEP_LIMIT) state->failed = true;
    if (!state->failed) read_tagged(state, take(state));
    state->nesting--;
}

bool pf2c_demangle_rust(const char *symbol, char name[PF2C_NAME_SIZE]) {
    bool is_older = strncmp(symbol, "_ZN", 3) == 0;
    if (!is_older && (strncmp(symbol, "_R", 2) != 0 || !strchr("NI", symbol[2]))) return false;
    symbol += is_older ? 3 : 2;
    parser state = {.symbol = {symbol, strlen(symbol)}, .name = name};
    if (is_older) {
        read_older_scheme(&state);
    } else {
        read_item(&state);
    }
    name[state.written] = '\0';
    return !state.failed && state.written > 0;
}
