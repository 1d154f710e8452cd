/* The `callgrind` export: the cost of each line and of each call, in every metric.
 *
 * Readers take a function's inclusive cost to be the sum of the calls to it. Two things make that sum our total:
 * every stack is called from one root, and a method that is already on the stack is another function, NAME'2, as it is
 * in Callgrind's own files. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/terminal.h"
#include "core/profile/aggregate.h"
#include "core/profile/names.h"
#include "reader/export/export.h"

#define ROOT_NAME "[all]"
#define UNKNOWN "???"

typedef enum { AS_FILE = 1, AS_LIBRARY = 2 } path_role;

/* A function is 2 * its method + 1 if it is the recursive one. Method 0 is the root. */
typedef struct {
    uint32_t name;
    uint32_t file;
    uint32_t library;
    uint32_t frame;
    uint32_t on_stack;
    bool named[2];
} method;

/* A line of a function: its own cost if `callee` is 0, else that of its calls to the callee. */
typedef struct {
    uint32_t function;
    uint32_t line;
    uint32_t callee;
    uint32_t id;
} site;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_profile *profile;
    pf2c_sink *sink;
    uint32_t metrics[PF2C_MAX_METRICS]; /* the chosen one first, since readers sort by that */
    uint32_t metric_count;
    int64_t totals[PF2C_MAX_METRICS];
    pf2c_table methods;
    pf2c_table sites;
    uint32_t *function_of; /* by node, as are the next two */
    uint32_t *own_site_of;
    uint32_t *call_site_of;
    int64_t *costs;   /* by site, then by metric */
    uint8_t *spelled; /* by string: the roles in which it has been spelled out */
    bool has_libraries;
    pf2c_buffer text;
} writer;

static method *method_of(const writer *state, uint32_t function) {
    return pf2c_table_row(&state->methods, function / 2);
}

static bool enter(writer *state, uint32_t node) {
    uint32_t frame = pf2c_profile_node(state->profile, node)->frame;
    const pf2c_frame *row = pf2c_profile_frame(state->profile, frame);
    uint32_t id = pf2c_table_intern(&state->methods, &(method){row->name, row->file, row->library, .frame = frame});
    if (id == PF2C_NO_ID) return false;
    state->has_libraries |= row->library != 0;
    state->function_of[node] = 2 * id + (method_of(state, 2 * id)->on_stack++ > 0);
    return true;
}

/* A walk in depth, without recursion. */
static bool assign_functions(writer *state, uint32_t *first_child, uint32_t *next_sibling) {
    for (uint32_t id = state->profile->nodes.count - 1; id > 0; id--) {
        uint32_t parent = pf2c_profile_node(state->profile, id)->parent;
        next_sibling[id] = first_child[parent];
        first_child[parent] = id;
    }
    if (pf2c_table_intern(&state->methods, &(method){.name = PF2C_NO_ID}) == PF2C_NO_ID) return false;
    for (uint32_t id = 0;;) {
        if (!enter(state, id)) return false;
        uint32_t next = first_child[id];
        for (; next == 0; id = pf2c_profile_node(state->profile, id)->parent) {
            if (id == 0) return true;
            method_of(state, state->function_of[id])->on_stack--;
            next = next_sibling[id];
        }
        id = next;
    }
}

static bool intern_site(writer *state, site key, uint32_t *id) {
    key.id = state->sites.count;
    *id = pf2c_table_intern(&state->sites, &key);
    return *id != PF2C_NO_ID;
}

static bool assign_sites(writer *state) {
    for (uint32_t id = 0; id < state->profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(state->profile, id);
        site own = {.function = state->function_of[id], .line = node->line};
        site call = {.callee = own.function};
        if (node->parent != 0) {
            call.function = state->function_of[node->parent];
            call.line = pf2c_profile_node(state->profile, node->parent)->line;
        }
        /* NAME'2 calling itself would only count its cost again. */
        state->call_site_of[id] = PF2C_NO_ID;
        if (!intern_site(state, own, &state->own_site_of[id]) ||
            (call.function != call.callee && !intern_site(state, call, &state->call_site_of[id]))) {
            return false;
        }
    }
    return true;
}

static bool add_costs(writer *state, uint32_t column) {
    pf2c_selection selection = *state->selection;
    selection.metric = state->metrics[column];
    pf2c_cost *calls = pf2c_memory_zeroed(state->sites.count, sizeof *calls);
    pf2c_aggregate aggregate;
    bool done = pf2c_aggregate_build(&aggregate, &selection) && calls &&
                pf2c_aggregate_groups(&aggregate, state->call_site_of, state->sites.count, calls);
    for (size_t id = 0; done && id < state->sites.count; id++) {
        state->costs[id * state->metric_count + column] = calls[id].total;
    }
    for (uint32_t node = 0; done && node < state->profile->nodes.count; node++) {
        pf2c_weight_add(&state->costs[(size_t)state->own_site_of[node] * state->metric_count + column],
                        aggregate.nodes[node].self);
    }
    state->totals[column] = aggregate.total;
    pf2c_aggregate_free(&aggregate);
    pf2c_memory_free(calls);
    return done;
}

static bool measure(writer *state) {
    state->metrics[state->metric_count++] = state->selection->metric;
    for (uint32_t id = 0; id < state->profile->metrics.count; id++) {
        if (id != state->selection->metric) state->metrics[state->metric_count++] = id;
    }
    /* The walk uses two arrays as scratch space, which are filled only afterwards. */
    if (!assign_functions(state, state->own_site_of, state->call_site_of) || !assign_sites(state)) return false;
    state->costs = pf2c_memory_zeroed(state->sites.count, state->metric_count * sizeof *state->costs);
    bool done = state->costs != NULL;
    for (uint32_t column = 0; done && column < state->metric_count; column++) done = add_costs(state, column);
    return done;
}

static void write_text(writer *state, const char *text) {
    if (*text == '\0') text = UNKNOWN;
    state->text.size = 0;
    pf2c_terminal_append_escaped(&state->text, text, strlen(text));
    pf2c_sink_write(state->sink, state->text.bytes, state->text.size);
}

static void write_word(pf2c_sink *sink, const char *text) {
    for (; *text; text++) pf2c_sink_write(sink, isascii(*text) && isalnum(*text) ? text : "_", 1);
}

static void write_costs(writer *state, const int64_t *costs) {
    for (uint32_t column = 0; column < state->metric_count; column++) {
        pf2c_sink_text(state->sink, " ");
        pf2c_sink_integer(state->sink, costs[column]);
    }
    pf2c_sink_text(state->sink, "\n");
}

static void write_header(writer *state) {
    pf2c_sink *sink = state->sink;
    pf2c_sink_text(sink, "# callgrind format\nversion: 1\ncreator: pf2c\n");
    if (state->profile->processes.count > 0) {
        const pf2c_process *process = pf2c_profile_process(state->profile, 0);
        pf2c_sink_format(sink, "pid: %u\ncmd: ", process->pid);
        write_text(state, pf2c_profile_text(state->profile, process->command));
        pf2c_sink_text(sink, "\n");
    }
    pf2c_sink_text(sink, "positions: line\nevents:");
    for (uint32_t column = 0; column < state->metric_count; column++) {
        pf2c_selection selection = *state->selection;
        selection.metric = state->metrics[column];
        pf2c_sink_text(sink, " ");
        write_word(sink, pf2c_select_metric_name(&selection));
        if (strcmp(pf2c_select_metric_unit(&selection), PF2C_UNIT_MICROSECONDS) == 0) pf2c_sink_text(sink, "_us");
    }
    pf2c_sink_text(sink, "\nsummary:");
    write_costs(state, state->totals);
}

/* A path or a function is spelled out once, and is a number from then on. */
static void write_path(writer *state, const char *prefix, const char *key, path_role role, uint32_t path) {
    pf2c_sink_format(state->sink, "%s%s=(%u)", prefix, key, path + 1);
    if (!(state->spelled[path] & role)) {
        pf2c_sink_text(state->sink, " ");
        write_text(state, pf2c_profile_text(state->profile, path));
    }
    pf2c_sink_text(state->sink, "\n");
    state->spelled[path] |= role;
}

/* `prefix` is "c" for a callee. */
static void write_function(writer *state, const char *prefix, uint32_t function) {
    pf2c_sink *sink = state->sink;
    method *row = method_of(state, function);
    if (state->has_libraries) write_path(state, prefix, "ob", AS_LIBRARY, row->library);
    write_path(state, prefix, "fl", AS_FILE, row->file);
    pf2c_sink_format(sink, "%sfn=(%u)", prefix, function + 1);
    if (!row->named[function % 2]) {
        pf2c_sink_text(sink, " ");
        write_text(state, function == 0 ? ROOT_NAME : pf2c_names_frame(state->profile, row->frame));
        if (function % 2) pf2c_sink_text(sink, "'2");
    }
    pf2c_sink_text(sink, "\n");
    row->named[function % 2] = true;
}

static int by_function_and_line(const void *left, const void *right) {
    const site *one = left;
    const site *other = right;
    if (one->function != other->function) return one->function < other->function ? -1 : 1;
    if (one->line != other->line) return one->line < other->line ? -1 : 1;
    return (one->callee > other->callee) - (one->callee < other->callee);
}

static void write_sites(writer *state) {
    static const int64_t nothing[PF2C_MAX_METRICS];
    site *sites = state->sites.rows;
    qsort(sites, state->sites.count, sizeof *sites, by_function_and_line);
    uint32_t current = PF2C_NO_ID;
    for (const site *each = sites; each < sites + state->sites.count && !state->sink->failed; each++) {
        const int64_t *costs = &state->costs[(size_t)each->id * state->metric_count];
        if (memcmp(costs, nothing, state->metric_count * sizeof *costs) == 0) continue;
        if (each->function != current) write_function(state, "", each->function);
        current = each->function;
        if (each->callee != 0) {
            write_function(state, "c", each->callee);
            /* Sampling cannot count calls, and readers pass over a call that was made no times. */
            pf2c_sink_format(state->sink, "calls=1 %u\n",
                             pf2c_profile_frame(state->profile, method_of(state, each->callee)->frame)->first_line);
        }
        pf2c_sink_integer(state->sink, each->line);
        write_costs(state, costs);
    }
}

bool pf2c_callgrind_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                          pf2c_error *error) {
    const pf2c_profile *profile = selection->profile;
    writer state = {
        .selection = selection,
        .profile = profile,
        .sink = sink,
        .methods = PF2C_TABLE_KEYED(method, frame),
        .sites = PF2C_TABLE_KEYED(site, id),
        .function_of = pf2c_memory_zeroed(profile->nodes.count, sizeof(uint32_t)),
        .own_site_of = pf2c_memory_zeroed(profile->nodes.count, sizeof(uint32_t)),
        .call_site_of = pf2c_memory_zeroed(profile->nodes.count, sizeof(uint32_t)),
        .spelled = pf2c_memory_zeroed(profile->strings.starts.count, sizeof(uint8_t)),
    };
    bool done = state.function_of && state.own_site_of && state.call_site_of && state.spelled && measure(&state);
    if (done) {
        write_header(&state);
        write_sites(&state);
        done = !state.text.failed;
    }
    pf2c_table_free(&state.methods);
    pf2c_table_free(&state.sites);
    pf2c_memory_free(state.function_of);
    pf2c_memory_free(state.own_site_of);
    pf2c_memory_free(state.call_site_of);
    pf2c_memory_free(state.spelled);
    pf2c_memory_free(state.costs);
    pf2c_buffer_free(&state.text);
    return done || pf2c_error_no_memory(error);
}
