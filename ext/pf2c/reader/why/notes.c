#include "reader/why/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/profile/summary.h"
#include "reader/why/phrases.h"

enum { NOTABLE_CPU = 200000 };

typedef struct {
    pf2c_why_answer *answer;
    bool failed;
} notebook;

__attribute__((format(printf, 3, 4))) static void note(notebook *book, const char *kind, const char *format, ...) {
    pf2c_why_note own = {kind};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(own.text, sizeof own.text, format, arguments);
    va_end(arguments);
    book->failed |= !pf2c_vector_push(&book->answer->notes, own);
}

static bool has_frame_in(const pf2c_profile *profile, const char *prefix) {
    for (uint32_t id = 1; id < profile->frames.count; id++) {
        if (strncmp(pf2c_profile_text(profile, pf2c_profile_frame(profile, id)->name), prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}

/* Names the integration that the program could use, by the libraries on its stacks. */
static void note_missing_markers(notebook *book, const pf2c_profile *profile, const pf2c_why_totals *totals) {
    static const struct {
        const char *prefix;
        const char *advice;
    } integrations[] = {
        {"RSpec::Core::Example#", "To see each test, require \"pf2c/rspec\"."},
        {"Minitest::Test#", "To see each test, require \"pf2c/minitest\"."},
        {"ActionController::Metal#", "To see each request, require \"pf2c/rails\"."},
        {"Sidekiq::Processor#", "To see each job, require \"pf2c/sidekiq\"."},
        {"Puma::Server#process_client", "To see each request, use Pf2c::Middleware."},
    };
    if (book->answer->names > 0) {
        if (!totals->has_queries && has_frame_in(profile, "ActionController::Metal#") &&
            has_frame_in(profile, "ActiveRecord::Relation#"))
            note(book, "no_queries", "queries are not marked. To tell SQL from other time, require \"pf2c/rails\".");
        return;
    }
    const char *advice = "Pf2c.mark makes a block one.";
    for (size_t at = PF2C_COUNT_OF(integrations); at-- > 0;) {
        if (has_frame_in(profile, integrations[at].prefix)) advice = integrations[at].advice;
    }
    note(book, "no_units", "there are no requests, jobs or tests here. %s", advice);
}

static void note_scarcity(notebook *book, const pf2c_profile *profile) {
    bool lacks_units = false;
    bool lacks_slow = false;
    bool lacks_samples = false;
    for (size_t at = 0; at < book->answer->explanations.count; at++) {
        const pf2c_explanation *own = &book->answer->explanations.items[at];
        lacks_units |= own->kind == PF2C_EXPLAINS_FEW && own->count > 1;
        lacks_slow |= own->kind == PF2C_EXPLAINS_EVEN && own->outliers > 0;
        lacks_samples |= own->rest > own->time / 2;
    }
    if (lacks_units) {
        note(book, "few_units", "it takes %d units of a name to compare the slow with the typical. Record for longer.",
             PF2C_WHY_LEAST_TO_COMPARE);
    }
    if (lacks_slow)
        note(book, "few_slow", "a few outliers make no pattern. Record for longer, or see them with --slower-than.");
    bool can_be_faster = profile->processes.count > 0 && pf2c_profile_process(profile, 0)->interval > 1000;
    if (lacks_samples) {
        note(book, "few_samples", "there are too few samples to explain all of this. Record for longer%s.",
             can_be_faster ? ", or with --interval-ms 1" : "");
    }
}

static void note_losses(notebook *book, const pf2c_selection *selection, const pf2c_why_totals *totals) {
    const pf2c_profile *profile = selection->profile;
    if (totals->lost > 0) {
        note(book, "lost", "%.40s of samples were lost or damaged; pf2c report says why.",
             pf2c_phrase_time(totals->lost).text);
    }
    if (pf2c_summary_unfinished(selection, NULL) > 0) {
        note(book, "not_ended",
             "the recording was not ended, so its last part is missing. The process was killed, could not "
             "write, or is still running.");
    }
    for (uint32_t id = 0; id < profile->notices.count; id++)
        note(book, "notice", "%s", pf2c_profile_notice(profile, id));
}

bool pf2c_why_notes_add(pf2c_why_answer *answer, const pf2c_selection *selection, const pf2c_why_groups *groups,
                        const pf2c_why_totals *totals) {
    const pf2c_profile *profile = selection->profile;
    notebook book = {answer};
    bool is_filtered = pf2c_select_is_filtered(selection);
    bool has_times = pf2c_profile_find_metric(profile, PF2C_METRIC_CPU) != PF2C_NO_ID ||
                     pf2c_profile_find_metric(profile, PF2C_METRIC_WALL) != PF2C_NO_ID;
    if (!has_times && profile->samples.count > 0) {
        note(&book, "empty", "the samples of this profile have no times; pf2c report shows them.");
    } else if (answer->explanations.count == 0) {
        note(&book, "empty", is_filtered ? "nothing matches the filters." : "there are no samples. Record for longer.");
    } else if (!is_filtered) {
        note_missing_markers(&book, profile, totals);
    }
    if (!selection->dropped_nodes) note_scarcity(&book, profile);
    if (groups->is_cut)
        note(&book, "cut", "some units reach outside the window. Only their part inside it is explained.");
    if (totals->has_cpu_mode && has_times) {
        note(&book, "cpu_mode",
             "CPU mode does not see waits. Record with --time-mode wall to see those for the GVL, locks "
             "and sockets, and who caused them.");
    }
    if (answer->names > 0 && totals->cpu > NOTABLE_CPU && totals->cpu_in_units < totals->cpu / 4) {
        note(&book, "outside_units", "most of the CPU time is outside these units; pf2c report shows it.");
    }
    note_losses(&book, selection, totals);
    return !book.failed;
}
