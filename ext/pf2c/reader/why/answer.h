/* What `pf2c why` has found out, as data. Times are microseconds. Names are strings of the profile, and a site is a
 * node whose frame and line are the place to show, or 0. reader/why/why.h makes and frees it. */
#ifndef PF2C_READER_WHY_ANSWER_H
#define PF2C_READER_WHY_ANSWER_H

#include "reader/findings/findings.h"

/* Each moment has exactly one of these. The innermost wins: a wait for the GVL inside a query is not SQL. */
typedef enum {
    PF2C_CAUSE_CODE,
    PF2C_CAUSE_SQL,
    PF2C_CAUSE_HTTP,
    PF2C_CAUSE_WAIT, /* blocked with no marker around it: on a socket, or asleep */
    PF2C_CAUSE_GC,
    PF2C_CAUSE_GVL,
    PF2C_CAUSE_LOCK,
    PF2C_CAUSE_POOL,
    PF2C_CAUSE_NO_CORE,
    PF2C_CAUSE_QUEUE,
    PF2C_CAUSE_OFF_CPU, /* in CPU mode, which does not see what for */
    PF2C_CAUSE_LOST,
    PF2C_CAUSE_UNKNOWN, /* no sample fell in it, or a filter took those away; it counts in an explanation's `rest` */
    PF2C_CAUSE_COUNT
} pf2c_cause_kind;

enum { PF2C_WHY_MOST_HOLDERS = 3 };

/* Who had the GVL, the lock or the connection during a wait, and where it spent most of that time. */
typedef struct {
    uint32_t unit;   /* a name; 0 if it was in no unit */
    uint32_t thread; /* if it was in none: the first of `threads` that did the same */
    uint32_t threads;
    uint32_t site;
    pf2c_cause_kind doing;
    uint32_t subject; /* the name of its outside call's marker, or 0 */
    int64_t time;     /* its part of the cause's */
} pf2c_why_holder;

typedef struct {
    pf2c_cause_kind kind;
    uint32_t subject;  /* the name of the marker, or of the method that blocked; else 0 */
    uint32_t site;     /* where most of it is */
    bool is_at_site;   /* and not spread over many */
    bool is_remainder; /* of its kind, after the causes that have rows of their own */
    bool is_in_application;
    int64_t time;
    int64_t noise; /* a standard deviation; 0 if the time was measured */
    pf2c_why_holder holders[PF2C_WHY_MOST_HOLDERS];
    size_t holder_count;
} pf2c_why_cause;

/* A let, a hook or an initializer. Its time leaves out the others within it, and is also in the causes. */
typedef struct {
    uint32_t name;
    uint32_t source; /* "path:line", to be read with pf2c_profile_value; or 0 */
    int64_t count;
    int64_t time;
} pf2c_why_setup;

typedef enum {
    PF2C_EXPLAINS_TAIL,       /* how much longer a slow unit takes than a typical one */
    PF2C_EXPLAINS_TYPICAL,    /* a unit of the middle half */
    PF2C_EXPLAINS_EVEN,       /* the mean unit, where there is no tail */
    PF2C_EXPLAINS_FEW,        /* the mean unit, where there are too few to tell */
    PF2C_EXPLAINS_CHOSEN,     /* the mean of those that a filter has chosen for being slow */
    PF2C_EXPLAINS_UNFINISHED, /* the mean of those that have not ended, and are long overdue */
    PF2C_EXPLAINS_SUITE,      /* the sum of all tests */
    PF2C_EXPLAINS_PROGRAM,    /* the sum of all threads, where there are no units */
} pf2c_explanation_kind;

typedef struct {
    pf2c_explanation_kind kind;
    uint32_t unit;    /* a name; 0 for a suite or a program */
    int64_t count;    /* of the units that it is about */
    int64_t out_of;   /* for a tail: all those of that name that have ended */
    int64_t typical;  /* for a tail: what `time` is added to */
    int64_t outliers; /* the slowest few, left out since they would outweigh all the others */
    int64_t time;     /* the causes and the rest add up to this */
    int64_t outside;  /* for a mean: the time that lay before the recording, or outside the window */
    int64_t rest;     /* too small to show, or within the noise; below zero if the slow ones save time elsewhere */
    PF2C_VECTOR(pf2c_why_cause) causes; /* the largest first, as are the next */
    PF2C_VECTOR(pf2c_why_setup) setup;
} pf2c_explanation;

static inline void pf2c_explanation_free(pf2c_explanation *explanation) {
    pf2c_vector_free(&explanation->causes);
    pf2c_vector_free(&explanation->setup);
}

/* The units of one name. */
typedef struct {
    uint32_t name;
    int64_t count;
    int64_t unfinished;
    int64_t total;
    int64_t p50;
    int64_t p95;
    int64_t p99;
} pf2c_why_row;

/* What limits the answer, and what to do about that. */
typedef struct {
    const char *kind; /* static, for JSON */
    char text[PF2C_FINDING_TEXT_BYTES];
} pf2c_why_note;

typedef struct {
    PF2C_VECTOR(pf2c_why_row) rows; /* those with the most time in all */
    size_t names;                   /* how many rows there could be */
    PF2C_VECTOR(pf2c_explanation) explanations;
    pf2c_findings findings;
    size_t brief_findings; /* the last of those shown, for which the screen has only a line each */
    PF2C_VECTOR(pf2c_why_note) notes;
} pf2c_why_answer;

#endif
