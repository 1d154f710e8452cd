#include "reader/why/phrases.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/profile/names.h"
#include "reader/report/page.h"

enum { LONG_NAME = 32 };
static const char NO_METHOD[] = "this line";

__attribute__((format(printf, 2, 3))) static void add(pf2c_phrase *phrase, const char *format, ...) {
    size_t length = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(phrase->text + length, sizeof phrase->text - length, format, arguments);
    va_end(arguments);
}

pf2c_phrase pf2c_phrase_time(int64_t microseconds) {
    int64_t size = microseconds < -INT64_MAX ? INT64_MAX : llabs(microseconds);
    pf2c_page scale = {.decimals = size == 0 ? 0 : (size < 9950) + (size < 995)};
    pf2c_phrase phrase = {0};
    const char *sign = microseconds < 0 ? "-" : "";
    if (size > 0 && size < 100) {
        add(&phrase, "%s%d us", sign, (int)size);
    } else {
        add(&phrase, "%s%s ms", sign, pf2c_page_time(&scale, size).text);
    }
    return phrase;
}

static void add_tail(pf2c_phrase *phrase, const char *name, const pf2c_explanation *tail) {
    if (tail->count >= tail->out_of / 100 && tail->count <= tail->out_of / 95) {
        add(phrase, "The slowest 1%% of %s", name);
    } else {
        add(phrase, "The %s slowest of %s", pf2c_words_count(tail->count).text, name);
    }
    if (tail->outliers > 0) add(phrase, " (%s aside)", pf2c_words_counted(tail->outliers, "outlier").text);
    add(phrase, " take %s more than a typical one", pf2c_phrase_time(tail->time).text);
}

pf2c_phrase pf2c_phrase_explanation(const pf2c_profile *profile, const pf2c_explanation *explanation) {
    const char *name = pf2c_profile_text(profile, explanation->unit);
    /* These are about particular units, whose whole time is known even if little of it was recorded. */
    bool is_cut = (explanation->kind == PF2C_EXPLAINS_FEW || explanation->kind == PF2C_EXPLAINS_UNFINISHED) &&
                  explanation->outside > explanation->time / 10;
    pf2c_phrase time = pf2c_phrase_time(explanation->time + (is_cut ? explanation->outside : 0));
    pf2c_words count = pf2c_words_count(explanation->count);
    bool is_one = explanation->count == 1;
    pf2c_phrase phrase = {0};
    switch (explanation->kind) {
    case PF2C_EXPLAINS_TAIL: add_tail(&phrase, name, explanation); break;
    case PF2C_EXPLAINS_TYPICAL: add(&phrase, "A typical %s takes %s", name, time.text); break;
    case PF2C_EXPLAINS_EVEN:
        add(&phrase, "%s %stakes %s on average", name, explanation->outliers ? "" : "has no slow tail, and ",
            time.text);
        if (explanation->outliers)
            add(&phrase, " (%s aside)", pf2c_words_counted(explanation->outliers, "outlier").text);
        break;
    case PF2C_EXPLAINS_FEW:
        if (is_one) add(&phrase, "%s took %s", name, time.text);
        if (!is_one) add(&phrase, "%s ran %s times, and took %s on average", name, count.text, time.text);
        break;
    case PF2C_EXPLAINS_CHOSEN:
        add(&phrase, "The %s slowest of %s take %s on average", count.text, name, time.text);
        break;
    case PF2C_EXPLAINS_UNFINISHED:
        if (is_one) add(&phrase, "One %s has not ended after %s", name, time.text);
        if (!is_one) add(&phrase, "%s of %s have not ended, after %s on average", count.text, name, time.text);
        break;
    case PF2C_EXPLAINS_SUITE: add(&phrase, "The %s tests took %s in all", count.text, time.text); break;
    case PF2C_EXPLAINS_PROGRAM:
        add(&phrase, "The program took %s", time.text);
        if (pf2c_profile_find_metric(profile, PF2C_METRIC_WALL) == PF2C_NO_ID) {
            add(&phrase, " of CPU time");
            break;
        }
        if (profile->threads.count > 1) add(&phrase, ", summed over its threads, idle time aside");
        break;
    }
    if (is_cut) add(&phrase, ", of which %s is in the window", pf2c_phrase_time(explanation->time).text);
    return phrase;
}

const char *pf2c_phrase_method(const pf2c_profile *profile, uint32_t site) {
    return site ? pf2c_names_frame(profile, pf2c_names_method_at(profile, site)) : "";
}

const char *pf2c_phrase_subject(const pf2c_profile *profile, pf2c_cause_kind kind, uint32_t subject) {
    const char *name = pf2c_profile_text(profile, subject);
    if (kind != PF2C_CAUSE_SQL && kind != PF2C_CAUSE_HTTP) return name;
    name += strcspn(name, " ");
    return name + (*name == ' ');
}

/* A long name loses its outer modules, and a template its folders: the site shows the file anyway. Code outside
 * methods has no name worth showing. */
static const char *short_method(const pf2c_profile *profile, uint32_t site) {
    const char *method = pf2c_phrase_method(profile, site);
    const char *file =
        pf2c_profile_text(profile, pf2c_profile_frame(profile, pf2c_profile_node(profile, site)->frame)->file);
    if (*method == '<' || strstr(method, " in <")) return NO_METHOD;
    const char *last = strrchr(method, '/');
    const char *base = strrchr(file, '/');
    if (last && base && strcmp(last, base) == 0) return last + 1;
    while (strlen(method) > LONG_NAME && *method >= 'A' && *method <= 'Z' && strstr(method, "::"))
        method = strstr(method, "::") + 2;
    return method;
}

/* Says nothing that the site beside it does not. */
static void add_method(pf2c_phrase *phrase, const char *before, const char *method, const char *after) {
    if (*method && method != NO_METHOD) add(phrase, "%s%s%s", before, method, after);
}

static void add_code(pf2c_phrase *phrase, const pf2c_why_cause *cause, const char *method) {
    if (cause->is_at_site && cause->is_in_application) {
        add(phrase, "running %s", method);
        return;
    }
    add(phrase, "running %s", cause->is_at_site ? "libraries" : cause->is_remainder ? "other code" : "code");
    if (*method) add(phrase, ", such as %s", method);
}

static void add_wait(pf2c_phrase *phrase, const pf2c_why_cause *cause, const char *method, const char *subject) {
    bool is_call = cause->kind == PF2C_CAUSE_HTTP;
    if (!*subject) {
        add(phrase, "in %s%s", cause->is_remainder ? "other " : "", is_call ? "outside calls" : "waits");
        if (*method) add(phrase, ", as in %s", method);
        return;
    }
    if (strcmp(method, subject) != 0) add_method(phrase, "in ", method, ", ");
    add(phrase, "waiting on %s", subject);
}

pf2c_phrase pf2c_phrase_cause(const pf2c_profile *profile, const pf2c_why_cause *cause) {
    const char *method = short_method(profile, cause->site);
    const char *subject = pf2c_phrase_subject(profile, cause->kind, cause->subject);
    pf2c_phrase phrase = {0};
    switch (cause->kind) {
    case PF2C_CAUSE_CODE: add_code(&phrase, cause, method); break;
    case PF2C_CAUSE_SQL:
        add(&phrase, "in %sSQL", cause->is_remainder ? "other " : "");
        if (*subject && strcmp(subject, "SQL") != 0) add(&phrase, ": %s", subject);
        break;
    case PF2C_CAUSE_HTTP:
    case PF2C_CAUSE_WAIT: add_wait(&phrase, cause, method, subject); break;
    case PF2C_CAUSE_GC: add(&phrase, "in GC"); break;
    case PF2C_CAUSE_GVL: add(&phrase, "waiting for the GVL"); break;
    case PF2C_CAUSE_LOCK:
        add(&phrase, "waiting for %s", cause->is_remainder ? "other locks" : "a lock");
        if (cause->is_at_site) add_method(&phrase, " in ", method, "");
        break;
    case PF2C_CAUSE_POOL: add(&phrase, "waiting for a connection"); break;
    case PF2C_CAUSE_NO_CORE: add(&phrase, "ready to run, with no core free"); break;
    case PF2C_CAUSE_QUEUE: add(&phrase, "in the server's queue"); break;
    case PF2C_CAUSE_OFF_CPU: add(&phrase, "off the CPU; wall mode would say why"); break;
    default: add(&phrase, "lost by the recording"); break;
    }
    return phrase;
}

static void add_doing(pf2c_phrase *phrase, const pf2c_profile *profile, const pf2c_why_holder *holder) {
    const char *method = short_method(profile, holder->site);
    const char *host = pf2c_phrase_subject(profile, holder->doing, holder->subject);
    switch (holder->doing) {
    case PF2C_CAUSE_CODE: add(phrase, ", running %s", method); return;
    case PF2C_CAUSE_NO_CORE: add(phrase, ", running %s, short of CPU", method); return;
    case PF2C_CAUSE_SQL: add(phrase, ", running a query"); break;
    case PF2C_CAUSE_HTTP: add(phrase, ", waiting on %s", *host ? host : "an outside call"); break;
    case PF2C_CAUSE_GC: add(phrase, ", collecting garbage"); break;
    case PF2C_CAUSE_GVL: add(phrase, ", waiting for the GVL"); break;
    case PF2C_CAUSE_LOCK: add(phrase, ", waiting for a lock"); break;
    case PF2C_CAUSE_POOL: add(phrase, ", waiting for a connection"); break;
    default: add(phrase, ", waiting"); break;
    }
    add_method(phrase, " in ", method, "");
}

pf2c_phrase pf2c_phrase_holder(const pf2c_profile *profile, const pf2c_why_cause *cause,
                               const pf2c_why_holder *holder) {
    pf2c_phrase phrase = {0};
    int percent = (int)(100 * (double)holder->time / (double)cause->time + 0.5);
    if (percent < 90) add(&phrase, "%d%% ", percent);
    pf2c_name_space space;
    const char *name =
        holder->unit ? pf2c_profile_text(profile, holder->unit) : pf2c_names_thread(profile, holder->thread, &space);
    bool needs_noun = !holder->unit && strncmp(name, "thread ", strlen("thread ")) != 0;
    if (holder->threads > 1) {
        add(&phrase, "held by %s", pf2c_words_counted(holder->threads, "thread").text);
    } else {
        add(&phrase, "held by %s%s", needs_noun ? "thread " : "", name);
    }
    if (holder->site) add_doing(&phrase, profile, holder);
    return phrase;
}
