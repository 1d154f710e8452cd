#include "reader/threads/text.h"

#include <string.h>

#include "core/profile/names.h"
#include "reader/threads/phrases.h"
#include "reader/threads/stack_lines.h"

/* For each process, unless all is asked for. */
enum { STACKS = 8, STACKS_OF_WORKER = 4, LINES = 20, MEMBERS = 3, DEADLOCKS = 5, DEADLOCK_MEMBERS = 12 };

typedef struct {
    pf2c_page page;
    const pf2c_snapshot *snapshot;
    bool is_full;
    pf2c_buffer line; /* not yet escaped */
} writer;

static void add(writer *out, const char *text) {
    pf2c_buffer_append_text(&out->line, text);
}

static void end_line(writer *out, size_t indent, pf2c_style style) {
    pf2c_buffer_append(&out->line, "", 1);
    out->page.indent = indent;
    out->page.sink->failed |= out->line.failed;
    if (!out->line.failed) pf2c_page_paragraph(&out->page, style, "%s", (const char *)out->line.bytes);
    out->line.size = 0;
}

static size_t at_most(const writer *out, size_t count, size_t limit) {
    return out->is_full || count < limit ? count : limit;
}

static void write_rest(writer *out, size_t count) {
    if (!count) return;
    add(out, pf2c_words_between("and ", pf2c_words_count((int64_t)count), " more").text);
    end_line(out, 2, PF2C_STYLE_FAINT);
}

/* " at app.rb:12": the application's line, or else the innermost that has source. */
static void add_place(writer *out, uint32_t node) {
    const pf2c_profile *profile = out->page.profile;
    if (out->snapshot->application.sites[node]) node = out->snapshot->application.sites[node];
    while (node && !pf2c_names_has_source(profile, pf2c_profile_node(profile, node)->frame))
        node = pf2c_profile_node(profile, node)->parent;
    if (!node) return;
    add(out, ", at ");
    pf2c_stack_lines_append_place(&out->line, &out->page, node);
}

static void add_state(writer *out, const pf2c_fold *fold) {
    add(out, ": ");
    pf2c_strand_append_state(&out->line, out->snapshot, fold);
}

static void write_deadlock(writer *out, uint32_t first) {
    const pf2c_strand *strands = out->snapshot->strands.items;
    size_t members = 0, behind = 0;
    for (size_t at = 0; at < out->snapshot->strands.count; at++) {
        if (strands[at].deadlock == first) ++*(strands[at].rank == PF2C_RANK_DEADLOCKED ? &members : &behind);
    }
    pf2c_page_gap(&out->page);
    add(out, pf2c_words_format("Deadlock: these %zu wait for each other", members).text);
    if (behind)
        add(out, pf2c_words_format(", and %zu more %s stuck behind them", behind, behind == 1 ? "is" : "are").text);
    end_line(out, 0, PF2C_STYLE_RED);
    const pf2c_strand *strand = &strands[first];
    for (size_t at = 0; at < at_most(out, members, DEADLOCK_MEMBERS); at++, strand = &strands[strand->blocker]) {
        pf2c_strand_append_name(&out->line, out->page.profile, strand, true);
        add_state(out, &(pf2c_fold){strand->node, &strand, 1});
        if (strand->blocker != pf2c_snapshot_first_holder(out->snapshot, strand))
            add(out, ", while its thread is blocked");
        add_place(out, strand->node);
        end_line(out, 2, PF2C_STYLE_PLAIN);
    }
    write_rest(out, members - at_most(out, members, DEADLOCK_MEMBERS));
}

static void write_deadlocks(writer *out, uint32_t process) {
    size_t count = 0;
    for (uint32_t at = 0; at < out->snapshot->strands.count; at++) {
        if (!pf2c_snapshot_begins_deadlock(out->snapshot, at) || out->snapshot->strands.items[at].process != process)
            continue;
        if (count++ < DEADLOCKS || out->is_full) write_deadlock(out, at);
    }
    if (count == at_most(out, count, DEADLOCKS)) return;
    pf2c_page_heading(&out->page, "There are %zu deadlocks in all.", count);
}

static void add_names(writer *out, const pf2c_fold *fold, size_t shown) {
    const pf2c_profile *profile = out->page.profile;
    bool share_name = shown > 1 && pf2c_profile_thread(profile, fold->members[0]->thread)->name ==
                                       pf2c_profile_thread(profile, fold->members[1]->thread)->name;
    for (size_t at = 0; at < shown; at++) {
        if (at) add(out, ", ");
        pf2c_strand_append_name(&out->line, profile, fold->members[at], out->is_full || share_name);
    }
    if (shown < fold->count) add(out, ", …");
}

static bool has_work(const pf2c_strand *strand) {
    return strand->has_unit || strand->labels;
}

/* A line for each one if they have units or labels, which differ; else one for all. */
static void write_members(writer *out, const pf2c_fold *fold) {
    size_t shown = at_most(out, fold->count, MEMBERS);
    bool is_listed = out->is_full;
    for (size_t at = 0; at < shown; at++) is_listed |= has_work(fold->members[at]);
    if (!is_listed && fold->count > 1) {
        add_names(out, fold, shown);
        end_line(out, 2, PF2C_STYLE_FAINT);
    }
    for (size_t at = 0; is_listed && at < shown; at++) {
        const pf2c_strand *strand = fold->members[at];
        if (fold->count > 1) pf2c_strand_append_name(&out->line, out->page.profile, strand, true);
        if (fold->count > 1 && has_work(strand)) add(out, ": ");
        pf2c_strand_append_work(&out->line, out->page.profile, strand);
        end_line(out, 2, PF2C_STYLE_YELLOW);
    }
    if (is_listed) write_rest(out, fold->count - shown);
}

static bool waits_for_fold(const pf2c_snapshot *snapshot, const pf2c_strand *strand, const pf2c_fold *fold) {
    for (uint32_t hold = strand->first_hold; hold != PF2C_NO_ID; hold = snapshot->holds.items[hold].next) {
        for (size_t at = 0; at < fold->count; at++) {
            if (fold->members[at] == &snapshot->strands.items[snapshot->holds.items[hold].holder]) return true;
        }
    }
    return false;
}

/* One that waits for a pool waits for all who have its connections, and counts once. */
static size_t waiters_of(const pf2c_snapshot *snapshot, const pf2c_fold *fold) {
    size_t sum = 0, distinct = 0;
    for (size_t at = 0; at < fold->count; at++) sum += fold->members[at]->waiters;
    for (size_t at = 0; distinct < sum && at < snapshot->strands.count; at++) {
        const pf2c_strand *strand = &snapshot->strands.items[at];
        distinct += strand->doing != PF2C_DOING_JOIN && waits_for_fold(snapshot, strand, fold);
    }
    return distinct;
}

static void write_fold(writer *out, const pf2c_fold *fold) {
    pf2c_page_gap(&out->page);
    pf2c_strand_append_subject(&out->line, out->page.profile, fold);
    add_state(out, fold);
    size_t waiters = waiters_of(out->snapshot, fold);
    if (waiters) add(out, pf2c_words_format("; holds up %s", pf2c_words_counted((int64_t)waiters, "other").text).text);
    end_line(out, 0, PF2C_STYLE_BOLD);
    write_members(out, fold);
    pf2c_stack_lines_write(&out->page, &out->snapshot->application, fold->node, out->is_full);
}

static void write_fold_line(writer *out, const pf2c_fold *fold) {
    const pf2c_profile *profile = out->page.profile;
    const pf2c_strand *first = fold->members[0];
    pf2c_strand_append_subject(&out->line, profile, fold);
    if (fold->count > 1) {
        add(out, " (");
        add_names(out, fold, 1);
        add(out, ")");
    }
    if (first->rank != PF2C_RANK_IDLE) add_state(out, fold);
    add(out, first->rank == PF2C_RANK_IDLE ? ": " : ", in ");
    add(out, pf2c_names_frame(profile, pf2c_profile_node(profile, pf2c_snapshot_ruby_top(profile, fold->node))->frame));
    add_place(out, fold->node);
    if (first->has_unit) add(out, "; ");
    if (first->has_unit) pf2c_strand_append_work(&out->line, profile, first);
    end_line(out, 2, PF2C_STYLE_PLAIN);
}

static size_t members_of(const pf2c_fold *folds, size_t count) {
    size_t members = 0;
    for (size_t at = 0; at < count; at++) members += folds[at].count;
    return members;
}

static void write_fold_lines(writer *out, const char *title, const pf2c_fold *folds, size_t count) {
    if (!count) return;
    out->page.indent = 0;
    pf2c_page_heading(&out->page, "%s (%s)", title, pf2c_words_count((int64_t)members_of(folds, count)).text);
    size_t shown = at_most(out, count, LINES);
    for (size_t at = 0; at < shown; at++) write_fold_line(out, &folds[at]);
    write_rest(out, members_of(folds + shown, count - shown));
}

static void write_title(writer *out, const pf2c_fold *folds, size_t count) {
    const pf2c_profile *profile = out->page.profile;
    const pf2c_process *process = pf2c_profile_process(profile, folds->members[0]->process);
    int64_t threads = 0, fibers = 0;
    for (size_t at = 0; at < count; at++)
        *(folds[at].members[0]->fiber ? &fibers : &threads) += (int64_t)folds[at].count;
    pf2c_page_gap(&out->page);
    add(out, pf2c_words_format("Process %u, ", (unsigned)process->pid).text);
    add(out, pf2c_profile_text(profile, process->command));
    add(out, pf2c_words_between(": ", pf2c_words_counted(threads, "thread"), "").text);
    if (fibers) add(out, pf2c_words_between(" and ", pf2c_words_counted(fibers, "suspended fiber"), "").text);
    end_line(out, 0, PF2C_STYLE_GREEN);
}

/* The workers of a server all have the same idle threads. */
static void write_idle_count(writer *out, size_t count, bool follows_others) {
    if (!count) return;
    if (follows_others) pf2c_page_gap(&out->page);
    add(out, pf2c_words_between("Idle (", pf2c_words_count((int64_t)count), ")").text);
    end_line(out, 0, PF2C_STYLE_FAINT);
}

static size_t count_before(const writer *out, const pf2c_fold *folds, size_t count, pf2c_strand_rank rank) {
    size_t at = 0;
    while (at < count && (out->is_full || folds[at].members[0]->rank < rank)) at++;
    return at;
}

static void write_process(writer *out, const pf2c_fold *folds, size_t count, bool is_first) {
    write_title(out, folds, count);
    write_deadlocks(out, folds->members[0]->process);
    size_t busy = count_before(out, folds, count, PF2C_RANK_IDLE);
    size_t shown =
        at_most(out, count_before(out, folds, count, PF2C_RANK_BACKGROUND), is_first ? STACKS : STACKS_OF_WORKER);
    for (size_t at = 0; at < shown; at++) write_fold(out, &folds[at]);
    write_fold_lines(out, "Others", folds + shown, busy - shown);
    if (is_first) {
        write_fold_lines(out, "Idle", folds + busy, count - busy);
    } else {
        write_idle_count(out, members_of(folds + busy, count - busy), busy > 0);
    }
}

void pf2c_threads_text_write(const pf2c_snapshot *snapshot, const pf2c_folds *folds, bool is_full,
                             const pf2c_export_options *options, pf2c_sink *sink) {
    const pf2c_profile *profile = snapshot->profile;
    writer out = {{.profile = profile, .options = options, .sink = sink}, snapshot, is_full};
    for (uint32_t id = 0; id < profile->notices.count; id++)
        pf2c_page_paragraph(&out.page, PF2C_STYLE_YELLOW, "%s", pf2c_profile_notice(profile, id));
    for (size_t at = 0, count = 0; at < folds->all.count; at += count) {
        count = pf2c_folds_of_process(folds, at);
        write_process(&out, &folds->all.items[at], count, at == 0);
    }
    sink->failed |= !pf2c_page_close(&out.page, true, &(pf2c_error){0});
    pf2c_buffer_free(&out.line);
}
