/* The words for a strand and what it is doing. Each function appends text that has yet to be escaped. No state. */
#ifndef PF2C_READER_THREADS_PHRASES_H
#define PF2C_READER_THREADS_PHRASES_H

#include "reader/report/page.h"
#include "reader/threads/folds.h"

/* "puma srv tp 001", "thread 4250" or "fiber 3 of main"; if it `is_exact`, a name has its thread's id after it. */
void pf2c_strand_append_name(pf2c_buffer *out, const pf2c_profile *profile, const pf2c_strand *strand, bool is_exact);
/* A fold's one member, or "5 threads". */
void pf2c_strand_append_subject(pf2c_buffer *out, const pf2c_profile *profile, const pf2c_fold *fold);
/* "waiting for a Mutex for 2.0 s to 9.1 s, held by main" */
void pf2c_strand_append_state(pf2c_buffer *out, const pf2c_snapshot *snapshot, const pf2c_fold *fold);
/* "in GET /users for 3.0 s; tenant=acme", or nothing. */
void pf2c_strand_append_work(pf2c_buffer *out, const pf2c_profile *profile, const pf2c_strand *strand);

#endif
