#include "reader/export/upload_labels.h"

#include <stdio.h>
#include <string.h>

enum { NOTE_BYTES = 256, CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };

static const char host_name[] = "host";
static const char pyroscope_names[] = "service_name pyroscope_spy";
/* Pyroscope keeps these with each sample, and makes no series of them. */
static const char tracing_names[] = "trace_id span_id profile_id";

typedef struct {
    uint32_t name;
    uint32_t value;
} pair;

typedef struct {
    uint32_t key; /* in `from` */
    pair sent;
} fitted;

typedef struct {
    char text[PF2C_UPLOAD_NAME_BYTES + 1];
} label_name;

static bool is_listed(const char *list, const char *name) {
    for (size_t length; (length = strcspn(list, " ")) > 0; list += length + strspn(list + length, " ")) {
        if (length == strlen(name) && memcmp(list, name, length) == 0) return true;
    }
    return false;
}

static uint32_t count_listed(const char *list) {
    uint32_t count = *list != '\0';
    for (; *list; list++) count += *list == ' ';
    return count;
}

static void note(pf2c_label_fitter *fitter, const char *name, const char *what_happened) {
    char text[NOTE_BYTES];
    (void)snprintf(text, sizeof text, "the label %.100s %s", name, what_happened);
    fitter->to->failed |= pf2c_string_pool_intern(fitter->notes, text, strlen(text)) == PF2C_NO_ID;
}

/* [a-zA-Z_][a-zA-Z0-9_]*, and not with two underscores in front, which are Pyroscope's own. */
static label_name spell(const char *key) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    label_name name = {"_"};
    size_t skipped = strcspn(key, allowed);
    size_t length = skipped > 0 || *key <= '9' ? 1 : 0;
    for (key += skipped; *key && length < PF2C_UPLOAD_NAME_BYTES; key++)
        name.text[length++] = *(strchr(allowed, *key) ? key : "_");
    return name;
}

static label_name name_for(pf2c_label_fitter *fitter, const char *key) {
    label_name name = spell(key);
    if (strlen(name.text) == PF2C_UPLOAD_NAME_BYTES && strlen(key) > PF2C_UPLOAD_NAME_BYTES)
        note(fitter, name.text, "has its name cut to 1,024 bytes");
    if (!is_listed(pyroscope_names, name.text) && !is_listed(fitter->rules->fixed, name.text)) return name;

    /* Prometheus settles such a clash with the same prefix. */
    note(fitter, name.text, "is set for the whole upload, so the program's is sent with exported_ before its name");
    label_name renamed;
    (void)snprintf(renamed.text, sizeof renamed.text, "exported_%.1015s", name.text);
    return renamed;
}

static uint32_t copy_value(pf2c_label_fitter *fitter, const char *name, const char *value) {
    size_t length = strlen(value);
    if (length > PF2C_UPLOAD_VALUE_BYTES) {
        note(fitter, name, "has values that are cut to 2,048 bytes");
        length = PF2C_UPLOAD_VALUE_BYTES;
        while (((unsigned char)value[length] & CONTINUATION_MASK) == CONTINUATION) length--;
    }
    return pf2c_profile_intern_bytes(fitter->to, value, length);
}

bool pf2c_label_fitter_begin(pf2c_label_fitter *fitter) {
    const pf2c_profile *from = fitter->from;
    bool has_default_host = *fitter->rules->host != '\0';
    uint32_t key = pf2c_string_pool_find(&from->strings, host_name, strlen(host_name));
    for (uint32_t id = 1; has_default_host && id < from->labels.count; id++)
        fitter->has_own_host |= pf2c_profile_label(from, id)->key == key;

    uint32_t taken = count_listed(fitter->rules->fixed) + (has_default_host && !fitter->has_own_host);
    fitter->room = taken < PF2C_UPLOAD_MOST_LABELS ? PF2C_UPLOAD_MOST_LABELS - taken : 0;
    fitter->pairs = PF2C_TABLE_OF(pair);
    return fitter->has_own_host;
}

void pf2c_label_fitter_free(pf2c_label_fitter *fitter) {
    pf2c_table_free(&fitter->pairs);
    pf2c_vector_free(&fitter->chain);
}

/* Adds the label to those that are `kept`, or gives the one of its name a new value. Yields their new count. */
static uint32_t keep(pf2c_label_fitter *fitter, const pf2c_label *label, fitted *kept, uint32_t count) {
    label_name name = name_for(fitter, pf2c_profile_text(fitter->from, label->key));
    if (is_listed(fitter->rules->left_out, name.text)) return count;
    uint32_t at = 0;
    while (at < count && strcmp(pf2c_profile_text(fitter->to, kept[at].sent.name), name.text) != 0) at++;
    if (at == fitter->room) {
        note(fitter, name.text, "is left out of samples that have more labels than Pyroscope takes");
        return count;
    }
    if (at < count && kept[at].key != 0 && kept[at].key != label->key)
        note(fitter, name.text, "stands for two of the program's, so only the inner one is sent");
    uint32_t value = copy_value(fitter, name.text, pf2c_profile_text(fitter->from, label->value));
    kept[at] = (fitted){label->key, {pf2c_profile_intern_text(fitter->to, name.text), value}};
    return at < count ? count : count + 1;
}

/* The outer labels come first, so that a sample with too many keeps those that it shares with others. */
uint32_t pf2c_label_fitter_copy(pf2c_label_fitter *fitter, uint32_t set) {
    pf2c_profile *to = fitter->to;
    fitted kept[PF2C_UPLOAD_MOST_LABELS];
    uint32_t count = 0;
    if (fitter->has_own_host && fitter->room > 0) {
        pair host = {pf2c_profile_intern_text(to, host_name), pf2c_profile_intern_text(to, fitter->rules->host)};
        kept[count++] = (fitted){.sent = host};
    }
    for (; set != 0; set = pf2c_profile_label(fitter->from, set)->parent)
        to->failed |= !pf2c_vector_push(&fitter->chain, set);
    while (fitter->chain.count > 0)
        count = keep(fitter, pf2c_profile_label(fitter->from, fitter->chain.items[--fitter->chain.count]), kept, count);

    uint32_t copy = 0;
    for (const fitted *each = kept; each < kept + count; each++) {
        copy = pf2c_profile_intern_label(to, (pf2c_label){copy, each->sent.name, each->sent.value});
        if (is_listed(tracing_names, pf2c_profile_text(to, each->sent.name))) continue;
        to->failed |= pf2c_table_intern(&fitter->pairs, &each->sent) == PF2C_NO_ID;
    }
    return copy;
}

uint32_t pf2c_label_fitter_most_varied(const pf2c_label_fitter *fitter, uint32_t *value_count) {
    uint32_t *counts = pf2c_memory_zeroed(fitter->to->strings.starts.count, sizeof *counts);
    fitter->to->failed |= !counts;
    uint32_t most = 0;
    for (uint32_t id = 0; counts && id < fitter->pairs.count; id++) {
        uint32_t name = ((const pair *)pf2c_table_row(&fitter->pairs, id))->name;
        if (++counts[name] > counts[most]) most = name;
    }
    *value_count = counts ? counts[most] : 0;
    pf2c_memory_free(counts);
    return most;
}
