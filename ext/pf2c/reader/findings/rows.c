#include "reader/findings/rows.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FINDINGS = 100, EXCERPT_BYTES = 72 };

pf2c_finding pf2c_finding_new(const pf2c_evidence *evidence, const char *kind, const char *title, uint32_t group,
                              uint32_t line, int64_t cost) {
    uint32_t name = group == evidence->outside ? 0 : pf2c_percentiles_group(&evidence->units->by_name, group)->key;
    return (pf2c_finding){.kind = kind, .title = title, .unit = name, .node = line, .cost = cost};
}

/* What is quoted is an excerpt, so that nothing is cut here. */
__attribute__((format(printf, 2, 0))) static void append(char *text, const char *format, va_list arguments) {
    size_t length = strlen(text);
    (void)vsnprintf(text + length, PF2C_FINDING_TEXT_BYTES - length, format, arguments);
}

void pf2c_finding_say(pf2c_finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(finding->sentence, format, arguments);
    va_end(arguments);
}

void pf2c_finding_advise(pf2c_finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(finding->action, format, arguments);
    va_end(arguments);
}

/* Copies at most `most` bytes, cut between two characters. `to` has room for those, an ellipsis and a NUL. */
static void copy_start(char *to, size_t room, const char *text, size_t most) {
    size_t length = strnlen(text, most);
    while (length > 0 && ((uint8_t)text[length] & 0xC0) == 0x80) length--;
    (void)snprintf(to, room, "%.*s%s", (int)length, text, text[length] ? "…" : "");
}

void pf2c_finding_number(pf2c_finding *finding, const char *name, double number) {
    if (finding->figure_count < PF2C_FINDING_MAX_FIGURES)
        finding->figures[finding->figure_count++] = (pf2c_finding_figure){.name = name, .number = number};
}

void pf2c_finding_time(pf2c_finding *finding, const char *name, int64_t microseconds) {
    pf2c_finding_number(finding, name, (double)microseconds / 1000);
}

void pf2c_finding_text(pf2c_finding *finding, const char *name, const char *text) {
    if (*text == '\0' || finding->figure_count == PF2C_FINDING_MAX_FIGURES) return;
    pf2c_finding_figure *figure = &finding->figures[finding->figure_count++];
    figure->name = name;
    copy_start(figure->text, sizeof figure->text, text, sizeof figure->text - sizeof "…");
}

void pf2c_finding_add(pf2c_evidence *evidence, const pf2c_finding *finding) {
    pf2c_finding_list *found = evidence->found;
    if (found->count < MOST_FINDINGS) {
        evidence->failed |= !pf2c_vector_push(found, *finding);
        return;
    }
    pf2c_finding *cheapest = found->items;
    for (size_t at = 1; at < found->count; at++) {
        if (found->items[at].cost < cheapest->cost) cheapest = &found->items[at];
    }
    if (finding->cost > cheapest->cost) *cheapest = *finding;
}

pf2c_words pf2c_finding_ms(int64_t microseconds) {
    return pf2c_words_format("%s ms", pf2c_words_count(microseconds / 1000 + (microseconds % 1000 >= 500)).text);
}

pf2c_words pf2c_finding_share(int64_t part, int64_t whole) {
    return pf2c_words_format("%.0f%%", part >= whole ? 100 : 100 * (double)part / (double)whole);
}

pf2c_words pf2c_finding_excerpt(const char *text) {
    pf2c_words words;
    copy_start(words.text, sizeof words.text, text, EXCERPT_BYTES);
    return words;
}

pf2c_words pf2c_finding_subject(const pf2c_evidence *evidence, const pf2c_finding *finding, const char *otherwise) {
    return pf2c_finding_excerpt(finding->unit ? pf2c_profile_text(evidence->profile, finding->unit) : otherwise);
}
