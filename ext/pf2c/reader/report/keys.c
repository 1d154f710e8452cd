#include "reader/report/keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/profile/names.h"
#include "core/profile/native_causes.h"
#include "core/profile/paths.h"

static void add(pf2c_namer *namer, const char *text) {
    pf2c_buffer_append_text(&namer->text, text);
}

static const char *text_of(const pf2c_namer *namer, uint32_t id) {
    return pf2c_profile_text(namer->page->profile, id);
}

const pf2c_node *pf2c_namer_site(const pf2c_namer *namer, uint32_t node) {
    return pf2c_profile_node(namer->page->profile, namer->sites[node]);
}

static const pf2c_frame *frame_of(const pf2c_namer *namer, const pf2c_node *node) {
    return pf2c_profile_frame(namer->page->profile, node->frame);
}

static void name_function(pf2c_namer *namer, pf2c_key key, uint32_t node) {
    add(namer, pf2c_names_frame(namer->page->profile, pf2c_names_method_at(namer->page->profile, node)));
}

static void name_method(pf2c_namer *namer, pf2c_key key, uint32_t node) {
    name_function(namer, key, pf2c_names_below_native(namer->page->profile, node));
}

/* A stack without source, such as [lost], goes by its method. */
static void name_line(pf2c_namer *namer, pf2c_key key, uint32_t node) {
    const pf2c_node *site = pf2c_namer_site(namer, node);
    if (site->frame == 0) {
        name_method(namer, key, node);
        return;
    }
    add(namer, pf2c_page_short_path(namer->page, text_of(namer, frame_of(namer, site)->file)));
    if (site->line) {
        add(namer, pf2c_words_format(":%" PRIu32, site->line).text);
    } else if (frame_of(namer, site)->first_line) {
        add(namer, pf2c_words_format(":%" PRIu32 "+", frame_of(namer, site)->first_line).text);
    }
}

static void name_own_line(pf2c_namer *namer, pf2c_key key, uint32_t node) {
    if (!namer->application.sites) namer->failed |= !pf2c_application_find(&namer->application, namer->page->profile);
    if (namer->failed || namer->sites[node] == 0) return;
    name_line(namer, key, namer->application.sites[node] ? namer->application.sites[node] : node);
}

static void name_line_method(pf2c_namer *namer, pf2c_key key, uint32_t node) {
    if (namer->sites[node]) name_function(namer, key, namer->sites[node]);
}

static void name_cause(pf2c_namer *namer, pf2c_key key, uint32_t node) {
    const pf2c_profile *profile = namer->page->profile;
    uint32_t cause = pf2c_native_causes_of_call(profile, node);
    uint32_t frame = pf2c_profile_node(profile, cause)->frame;
    if (!pf2c_names_is_native(profile, frame) && (cause == namer->sites[node] || namer->sites[node] == 0)) return;
    name_function(namer, key, cause);
    const char *library = pf2c_names_library(profile, frame);
    if (*library == '\0' || pf2c_native_causes_is_runtime(profile, frame)) return;
    add(namer, " (");
    add(namer, library);
    add(namer, ")");
}

/* A frame without source counts for the code that called it. */
static void name_file(pf2c_namer *namer, pf2c_key key, uint32_t node) {
    const char *path = text_of(namer, frame_of(namer, pf2c_namer_site(namer, node))->file);
    add(namer, namer->sites[node] ? pf2c_page_short_path(namer->page, path) : "(no Ruby source)");
}

static void name_gem(pf2c_namer *namer, pf2c_key key, uint32_t node) {
    const pf2c_frame *frame = frame_of(namer, pf2c_namer_site(namer, node));
    size_t length = 0;
    const char *gem = pf2c_paths_gem(text_of(namer, frame->file), &length);
    if (namer->sites[node] == 0) {
        name_file(namer, key, node);
    } else if (gem) {
        pf2c_buffer_append(&namer->text, gem, length);
    } else if (frame->category == PF2C_CATEGORY_GEM) {
        add(namer, "(other gems)");
    } else {
        add(namer, frame->category == PF2C_CATEGORY_STDLIB ? "(stdlib)" : "(application)");
    }
}

static const pf2c_process *process_of(const pf2c_namer *namer, uint32_t thread) {
    return pf2c_profile_process(namer->page->profile, pf2c_profile_thread(namer->page->profile, thread)->process);
}

static void name_thread(pf2c_namer *namer, pf2c_key key, uint32_t thread) {
    pf2c_name_space space;
    add(namer, pf2c_names_thread(namer->page->profile, thread, &space));
    if (namer->page->profile->processes.count == 1) return;
    add(namer, pf2c_words_format(" (pid %" PRIu32 ")", process_of(namer, thread)->pid).text);
}

static void name_process(pf2c_namer *namer, pf2c_key key, uint32_t thread) {
    add(namer, pf2c_words_format("%" PRIu32 " ", process_of(namer, thread)->pid).text);
    add(namer, text_of(namer, process_of(namer, thread)->command));
}

static void name_class(pf2c_namer *namer, pf2c_key key, uint32_t string) {
    add(namer, string ? text_of(namer, string) : "(no class)");
}

static void name_label(pf2c_namer *namer, pf2c_key key, uint32_t set) {
    const pf2c_profile *profile = namer->page->profile;
    uint32_t wanted = pf2c_string_pool_find(&profile->strings, key.label, key.label_length);
    while (set != 0 && pf2c_profile_label(profile, set)->key != wanted) set = pf2c_profile_label(profile, set)->parent;
    add(namer, set ? text_of(namer, pf2c_profile_label(profile, set)->value) : "(no such label)");
}

typedef enum { BY_NODE, BY_THREAD, BY_STRING, BY_LABELS } subject;

static const struct {
    const char *name;
    const char *title;
    void (*write)(pf2c_namer *namer, pf2c_key key, uint32_t id);
    pf2c_column_kind column;
    subject subject;
} kinds[] = {
    [PF2C_KEY_METHOD] = {"method", "Method", name_method, PF2C_COLUMN_NAME, BY_NODE},
    [PF2C_KEY_FUNCTION] = {"function", "Function", name_function, PF2C_COLUMN_NAME, BY_NODE},
    [PF2C_KEY_LINE] = {"line", "Line", name_line, PF2C_COLUMN_NAME, BY_NODE},
    [PF2C_KEY_FILE] = {"file", "File", name_file, PF2C_COLUMN_PATH, BY_NODE},
    [PF2C_KEY_GEM] = {"gem", "Gem", name_gem, PF2C_COLUMN_NAME, BY_NODE},
    [PF2C_KEY_THREAD] = {"thread", "Thread", name_thread, PF2C_COLUMN_NAME, BY_THREAD},
    [PF2C_KEY_PROCESS] = {"process", "Process", name_process, PF2C_COLUMN_PROSE, BY_THREAD},
    [PF2C_KEY_CLASS] = {"class", "Class", name_class, PF2C_COLUMN_NAME, BY_STRING},
    [PF2C_KEY_LABEL] = {"label", "", name_label, PF2C_COLUMN_NAME, BY_LABELS},
    [PF2C_KEY_LINE_METHOD] = {NULL, "Method", name_line_method, PF2C_COLUMN_NAME, BY_NODE},
    [PF2C_KEY_CAUSE] = {NULL, "", name_cause, PF2C_COLUMN_NAME, BY_NODE},
    [PF2C_KEY_OWN_LINE] = {NULL, "From", name_own_line, PF2C_COLUMN_PATH, BY_NODE},
};

static bool parse_key(pf2c_key *key, const char *text, size_t length) {
    for (pf2c_key_kind kind = 0; kinds[kind].name; kind++) {
        size_t own = strlen(kinds[kind].name);
        if (length < own || strncmp(text, kinds[kind].name, own) != 0) continue;
        *key = (pf2c_key){.kind = kind};
        if (length == own) return true;
        *key = (pf2c_key){kind, text + own + 1, length - own - 1};
        return kind == PF2C_KEY_LABEL && text[own] == ':' && key->label_length > 0;
    }
    return false;
}

bool pf2c_keys_parse(pf2c_keys *keys, const char *text, pf2c_error *error) {
    *keys = (pf2c_keys){0};
    for (const char *at = text;; at++) {
        size_t length = strcspn(at, ",");
        pf2c_key key;
        if (keys->count == PF2C_MAX_KEYS || !parse_key(&key, at, length) ||
            (key.kind == PF2C_KEY_LABEL && !key.label && strchr(text, ','))) {
            return pf2c_error_set(error, "cannot group by \"%s\"", text);
        }
        keys->items[keys->count++] = key;
        at += length;
        if (*at == '\0') return true;
    }
}

void pf2c_keys_column(pf2c_grid *grid, pf2c_key key) {
    const char *metric = pf2c_select_metric_name(grid->page->selection);
    bool is_call = key.kind == PF2C_KEY_CLASS && pf2c_metrics_kind(metric) == PF2C_KIND_IO;
    pf2c_grid_column(grid, kinds[key.kind].column, is_call ? "Call" : kinds[key.kind].title);
    if (!key.label) return;
    pf2c_grid_append(grid, key.label, key.label_length);
    pf2c_grid_key(grid, pf2c_words_format("label:%.*s", (int)key.label_length, key.label).text);
}

void pf2c_keys_cell(pf2c_grid *grid, pf2c_key_kind kind, pf2c_style style, const char *name) {
    bool is_split = grid->page->options->json && (kind == PF2C_KEY_LINE || kind == PF2C_KEY_OWN_LINE);
    pf2c_grid_cell(grid, style, is_split ? "" : name);
    if (!is_split) return;
    const char *colon = strrchr(name, ':');
    char *end = NULL;
    long line = colon ? strtol(colon + 1, &end, 10) : 0;
    if (line > 0 && (*end == '\0' || strcmp(end, "+") == 0)) {
        pf2c_grid_field(grid, "file", name, (size_t)(colon - name));
        pf2c_grid_figure_field(grid, *end ? "first_line" : "line", pf2c_words_count(line));
    } else {
        pf2c_grid_field(grid, *name == '/' ? "file" : "method", name, strlen(name));
    }
}

static bool prepare(pf2c_namer *namer, size_t position, subject by) {
    const pf2c_profile *profile = namer->page->profile;
    const size_t counts[] = {profile->nodes.count, profile->threads.count, profile->strings.starts.count,
                             profile->labels.count};
    namer->known[position] = pf2c_memory_zeroed(counts[by], sizeof(uint32_t));
    if (!namer->sites) namer->sites = pf2c_names_sites(profile);
    return namer->known[position] && namer->sites;
}

uint32_t pf2c_namer_name(pf2c_namer *namer, size_t position, const pf2c_sample *sample) {
    pf2c_key key = namer->keys.items[position];
    subject by = kinds[key.kind].subject;
    if (namer->failed || (!namer->known[position] && !prepare(namer, position, by))) {
        namer->failed = true;
        return 0;
    }
    const uint32_t ids[] = {sample->node, sample->thread, sample->class_name, sample->labels};
    uint32_t *known = &namer->known[position][ids[by]];
    if (*known) return *known - 1;

    pf2c_buffer *text = &namer->text;
    text->size = 0;
    kinds[key.kind].write(namer, key, ids[by]);
    const char *bytes = text->size ? (const char *)text->bytes : "";
    *known = text->failed ? 0 : pf2c_string_pool_intern(namer->names, bytes, text->size) + 1;
    namer->failed |= *known == 0;
    return *known ? *known - 1 : 0;
}

void pf2c_namer_free(pf2c_namer *namer) {
    for (size_t at = 0; at < PF2C_MAX_KEYS; at++) pf2c_memory_free(namer->known[at]);
    pf2c_memory_free(namer->sites);
    pf2c_application_free(&namer->application);
    pf2c_buffer_free(&namer->text);
}
