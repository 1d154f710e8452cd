#include "reader/findings/evidence.h"

#include <string.h>

#include "core/profile/names.h"
#include "core/timeline/steps.h"

enum { LEAST_COST = 50000, LEAST_PART_OF_CPU = 200, LEAST_PERCENT_SEEN = 5 };
/* Roles in a tally of lines. */
enum { IS_KNOWN = 1, IS_UNKNOWN = 2 };
/* Traits that only frames have. */
enum { IS_REQUIRE = 1 << 4, IS_NATIVE = 1 << 5, IS_COMPILED = 1 << 6 };

typedef struct {
    uint32_t file;
    uint32_t line;
    uint32_t first_line; /* of the method, where the line is not known */
    uint32_t node;
} line_row;

static uint8_t traits_of_frame(const pf2c_profile *profile, uint32_t frame) {
    const char *name = pf2c_names_frame(profile, frame);
    if (pf2c_names_is_native(profile, frame)) return IS_NATIVE | (pf2c_names_is_jit(profile, frame) ? IS_COMPILED : 0);
    if (pf2c_profile_frame(profile, frame)->category == PF2C_CATEGORY_GC) return PF2C_STACK_IN_GC;
    if (strcmp(name, PF2C_FRAME_CPU_WAIT) == 0) return PF2C_STACK_LACKS_CORE;
    if (pf2c_names_is_require(profile, frame) || strcmp(name, PF2C_FRAME_LOAD) == 0) return IS_REQUIRE;
    bool is_ruby = pf2c_profile_frame(profile, frame)->file != 0;
    return (pf2c_steps_of_method(name) == PF2C_STEP_SQL ? PF2C_STACK_IN_QUERY : 0) |
           (is_ruby ? PF2C_STACK_INTERPRETED : 0);
}

static bool describe_stacks(pf2c_evidence *evidence) {
    const pf2c_profile *profile = evidence->profile;
    uint8_t *frames = pf2c_memory_zeroed(profile->frames.count, sizeof *frames);
    if (!frames) return false;
    for (uint32_t id = 1; id < profile->frames.count; id++) frames[id] = traits_of_frame(profile, id);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        uint8_t own = frames[node->frame], inherited = evidence->traits[node->parent];
        if (!(own & IS_NATIVE) || own & IS_COMPILED) inherited &= (uint8_t)~PF2C_STACK_INTERPRETED;
        evidence->traits[id] = inherited | (own & (IS_REQUIRE - 1));
        evidence->last_requires[id] = own & IS_REQUIRE ? id : evidence->last_requires[node->parent];
    }
    pf2c_memory_free(frames);
    return true;
}

bool pf2c_evidence_init(pf2c_evidence *evidence, pf2c_finding_list *found, const pf2c_selection *selection,
                        const pf2c_units *units, const pf2c_application *application) {
    const pf2c_profile *profile = selection->profile;
    size_t nodes = profile->nodes.count;
    *evidence = (pf2c_evidence){
        .selection = selection,
        .profile = profile,
        .units = units,
        .sites = application->sites,
        .found = found,
        .cpu_metric = pf2c_profile_find_metric(profile, PF2C_METRIC_CPU),
        .wall_metric = pf2c_profile_find_metric(profile, PF2C_METRIC_WALL),
        .interval = profile->processes.count ? pf2c_profile_process(profile, 0)->interval : 0,
        .outside = units->by_name.groups.count,
        .traits = pf2c_memory_zeroed(nodes, sizeof *evidence->traits),
        .last_requires = pf2c_memory_zeroed(nodes, sizeof *evidence->last_requires),
        .stacks = pf2c_memory_zeroed(nodes, sizeof *evidence->stacks),
        .known_lines = pf2c_memory_zeroed(nodes, sizeof *evidence->known_lines),
        .lines = PF2C_TABLE_KEYED(line_row, node),
        .groups = pf2c_memory_zeroed((size_t)units->by_name.groups.count + 1, sizeof *evidence->groups),
        .thread_cpu = pf2c_memory_zeroed((size_t)profile->threads.count + 1, sizeof *evidence->thread_cpu),
        .is_load = pf2c_memory_zeroed(nodes, sizeof *evidence->is_load),
    };
    return evidence->traits && evidence->last_requires && evidence->stacks && evidence->known_lines &&
           evidence->groups && evidence->thread_cpu && evidence->is_load && describe_stacks(evidence);
}

void pf2c_evidence_free(pf2c_evidence *evidence) {
    pf2c_memory_free(evidence->traits);
    pf2c_memory_free(evidence->last_requires);
    pf2c_memory_free(evidence->stacks);
    pf2c_memory_free(evidence->known_lines);
    pf2c_table_free(&evidence->lines);
    pf2c_memory_free(evidence->groups);
    pf2c_memory_free(evidence->thread_cpu);
    pf2c_memory_free(evidence->is_load);
}

void pf2c_evidence_add(pf2c_evidence *evidence, const pf2c_sample *sample, uint32_t group, bool waits_for_lock) {
    int64_t cpu = pf2c_sample_weight(sample, evidence->cpu_metric);
    int64_t wall = pf2c_sample_weight(sample, evidence->wall_metric);
    int64_t time = wall > 0 ? wall : cpu;
    pf2c_stack_times *stack = &evidence->stacks[sample->node];
    pf2c_weight_add(&stack->cpu, cpu);
    if (!waits_for_lock) pf2c_weight_add(&stack->time, time);
    pf2c_weight_add(&evidence->groups[group].cpu, cpu);
    pf2c_weight_add(&evidence->thread_cpu[sample->thread], cpu);
    if (group == evidence->outside && evidence->sites[sample->node])
        pf2c_weight_add(&evidence->groups[group].time, time);
}

/* Commands such as rake and `rails runner` do all their work inside a require or a load. So one counts as loading code
 * only if it has under half of the CPU time, or lies within one that does. */
static bool find_loads(pf2c_evidence *evidence) {
    const pf2c_profile *profile = evidence->profile;
    int64_t *totals = pf2c_memory_zeroed(profile->nodes.count, sizeof *totals);
    if (!totals) return false;
    for (uint32_t id = profile->nodes.count - 1; id > 0; id--) {
        pf2c_weight_add(&totals[id], evidence->stacks[id].cpu);
        pf2c_weight_add(&totals[pf2c_profile_node(profile, id)->parent], totals[id]);
    }
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        if (evidence->last_requires[id] == id) evidence->is_load[id] = totals[id] < totals[0] / 2;
    }
    pf2c_memory_free(totals);
    return true;
}

bool pf2c_evidence_close(pf2c_evidence *evidence) {
    if (!find_loads(evidence)) return false;
    for (uint32_t id = 0; id < evidence->profile->nodes.count; id++) {
        if (!pf2c_evidence_is_loading(evidence, id)) pf2c_weight_add(&evidence->cpu, evidence->stacks[id].cpu);
    }
    for (uint32_t group = 0; group <= evidence->outside; group++) {
        if (group != evidence->outside)
            evidence->groups[group].time = pf2c_percentiles_group(&evidence->units->by_name, group)->total;
        pf2c_weight_add(&evidence->time, evidence->groups[group].time);
    }
    return true;
}

uint32_t pf2c_evidence_group_of_holder(const pf2c_evidence *evidence, const pf2c_holder *holder) {
    size_t unit = pf2c_units_at(evidence->units, holder->thread, holder->fiber, pf2c_holder_moment(holder));
    return unit == PF2C_NO_UNIT ? evidence->outside : pf2c_units_get(evidence->units, unit).group;
}

uint32_t pf2c_evidence_line(pf2c_evidence *evidence, uint32_t node) {
    uint32_t site = evidence->sites[node];
    if (site == 0 || evidence->known_lines[site]) return evidence->known_lines[site];
    const pf2c_node *place = pf2c_profile_node(evidence->profile, site);
    const pf2c_frame *frame = pf2c_profile_frame(evidence->profile, place->frame);
    line_row row = {frame->file, place->line, place->line ? 0 : frame->first_line, site};
    uint32_t id = pf2c_table_intern(&evidence->lines, &row);
    evidence->failed |= id == PF2C_NO_ID;
    if (id != PF2C_NO_ID) evidence->known_lines[site] = ((const line_row *)pf2c_table_row(&evidence->lines, id))->node;
    return evidence->known_lines[site];
}

bool pf2c_evidence_matters(const pf2c_evidence *evidence, int64_t cost, int64_t whole, int percent) {
    return cost >= LEAST_COST && cost >= evidence->cpu / LEAST_PART_OF_CPU && cost >= whole / 100 * percent;
}

bool pf2c_evidence_names(const pf2c_evidence *evidence, const char *kind, uint32_t line) {
    for (size_t at = 0; line != 0 && at < evidence->found->count; at++) {
        const pf2c_finding *finding = &evidence->found->items[at];
        if (finding->node == line && (!kind || strcmp(finding->kind, kind) == 0)) return true;
    }
    return false;
}

uint32_t pf2c_evidence_hottest_line(pf2c_evidence *evidence, uint8_t traits) {
    uint32_t count = evidence->profile->nodes.count, hottest = 0;
    int64_t *by_line = pf2c_memory_zeroed(count, sizeof *by_line);
    evidence->failed |= !by_line;
    if (!by_line) return 0;
    for (uint32_t id = 1; id < count; id++) {
        bool counts = (evidence->traits[id] & traits) == traits && !pf2c_evidence_is_loading(evidence, id);
        uint32_t line = counts && evidence->stacks[id].cpu ? pf2c_evidence_line(evidence, id) : 0;
        if (line) pf2c_weight_add(&by_line[line], evidence->stacks[id].cpu);
    }
    for (uint32_t line = 1; line < count; line++) {
        if (by_line[line] > by_line[hottest] && !pf2c_evidence_names(evidence, NULL, line)) hottest = line;
    }
    pf2c_memory_free(by_line);
    return hottest;
}

uint32_t pf2c_evidence_known_line(const pf2c_evidence *evidence, uint32_t line) {
    const pf2c_profile *profile = evidence->profile;
    const pf2c_node *unknown = pf2c_profile_node(profile, line);
    if (line == 0 || unknown->line != 0) return line;
    pf2c_tally tally = pf2c_tally_new();
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const pf2c_node *site = pf2c_profile_node(profile, evidence->sites[id]);
        if (site->frame != unknown->frame) continue;
        pf2c_tally_row row = {{0, site->line ? IS_KNOWN : IS_UNKNOWN, site->line, 0, evidence->sites[id]}};
        pf2c_tally_add(&tally, row, evidence->stacks[id].cpu);
    }
    pf2c_tally_rows rows = pf2c_tally_close(&tally), most = pf2c_tally_heaviest(rows, IS_KNOWN, PF2C_BY_LINE);
    if (most.count && pf2c_tally_sum(most, IS_KNOWN) >= pf2c_tally_sum(rows, IS_UNKNOWN) / 100 * LEAST_PERCENT_SEEN)
        line = most.items->keys[PF2C_BY_DETAIL];
    pf2c_tally_free(&tally);
    return line;
}
