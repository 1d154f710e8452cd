#include "reader/why/screen.h"

/* The lines leave room for a note or two. */
enum { MOST_LINES = 37, LEAST_ROWS = 4, LEAST_EXPLANATIONS = 2, LEAST_IN_FULL = 3, LEAST_PERCENT_OF_REST = 3 };

bool pf2c_why_screen_shows_rest(const pf2c_explanation *explanation) {
    int64_t least = explanation->time / 100 * LEAST_PERCENT_OF_REST;
    return explanation->causes.count > 0 && (explanation->rest > least || explanation->rest < -least);
}

static size_t lines_of_explanation(const pf2c_explanation *explanation) {
    size_t lines = 2 + pf2c_why_screen_shows_rest(explanation);
    for (size_t at = 0; at < explanation->causes.count; at++) lines += 1 + explanation->causes.items[at].holder_count;
    return lines + explanation->setup.count + (explanation->setup.count > 0);
}

static size_t findings_in_full(const pf2c_why_answer *answer) {
    size_t count = answer->findings.rows.count;
    return (count < PF2C_WHY_FINDINGS_SHOWN ? count : PF2C_WHY_FINDINGS_SHOWN) - answer->brief_findings;
}

static size_t lines_of(const pf2c_why_answer *answer) {
    size_t lines = 1 + answer->rows.count + (answer->names > answer->rows.count);
    for (size_t at = 0; at < answer->explanations.count; at++)
        lines += lines_of_explanation(&answer->explanations.items[at]);
    size_t count = answer->findings.rows.count;
    return lines + (count > 0) + 3 * findings_in_full(answer) + answer->brief_findings +
           (count > PF2C_WHY_FINDINGS_SHOWN);
}

static bool has_ended(const pf2c_explanation *explanation) {
    return explanation->kind != PF2C_EXPLAINS_UNFINISHED;
}

static bool has_no_cause(const pf2c_explanation *explanation) {
    return has_ended(explanation) && explanation->causes.count == 0;
}

static void drop_last(pf2c_why_answer *answer, bool (*may_go)(const pf2c_explanation *)) {
    pf2c_explanation *all = answer->explanations.items;
    for (size_t at = answer->explanations.count; at-- > 1;) {
        if (answer->explanations.count <= LEAST_EXPLANATIONS || lines_of(answer) <= MOST_LINES) return;
        if (!may_go(&all[at])) continue;
        pf2c_explanation_free(&all[at]);
        answer->explanations.count--;
        for (size_t next = at; next < answer->explanations.count; next++) all[next] = all[next + 1];
    }
}

void pf2c_why_screen_fit(pf2c_why_answer *answer) {
    while (answer->rows.count > LEAST_ROWS && lines_of(answer) > MOST_LINES) answer->rows.count--;
    drop_last(answer, has_no_cause);
    drop_last(answer, has_ended);
    while (findings_in_full(answer) > LEAST_IN_FULL && lines_of(answer) > MOST_LINES) answer->brief_findings++;
}
