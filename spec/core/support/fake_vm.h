/* Stands in for engine/cruby and for the table of sources, so that the real engine runs without Ruby, under the
 * sanitizers. Its collector really frees what nobody marks, so an object that the engine keeps too long is a use after
 * free. Everything needs the fake GVL unless it says otherwise. */
#ifndef PF2C_SUPPORT_FAKE_VM_H
#define PF2C_SUPPORT_FAKE_VM_H

#include "engine/engine.h"
#include "engine/sampler/records.h"

enum { FAKE_MOST_DEPTH = 3000 };

/* Starts the VM, with the caller as its main thread, holding the GVL. */
void fake_boot(void);
/* Frees every object. */
void fake_shut_down(void);

/* The program holds each of these until it drops it. */
pf2c_object fake_method(const char *name);
/* One whose name can be read only with the GVL. */
pf2c_object fake_locked_method(const char *name);
/* One whose name is in an encoding that converts to capitals. */
pf2c_object fake_foreign_method(const char *name);
pf2c_object fake_string(const char *text);
pf2c_object fake_labels(const char *key, const char *value);
pf2c_object fake_thread(void);
void fake_drop(pf2c_object object);
/* The third is one whose end of marking the engine does not see. The fourth is a minor one that moves old objects. */
typedef enum { FAKE_MAJOR, FAKE_MINOR, FAKE_UNSEEN, FAKE_COMPACTING, FAKE_COLLECTION_KINDS } fake_collection;

/* Returns how many objects are left. */
size_t fake_collect(fake_collection kind);
/* If set, it runs in each compaction. */
extern void (*fake_while_moving)(void);

/* Without the GVL: makes the calling native thread run this Ruby thread, and takes the GVL. */
void fake_thread_begin(pf2c_object thread);
/* Releases the GVL for good. */
void fake_thread_end(void);
/* While this is set, a release is for a wait of the VM's own, rather than for a C call. */
extern bool fake_waits_in_vm;
void fake_release_gvl(void);
void fake_take_gvl(void);
/* Releases the GVL for that many microseconds. */
void fake_sleep(long microseconds);

void fake_call(pf2c_object method, int line);
void fake_return(void);
int fake_depth(void);
/* Runs the postponed job if it has been triggered, and says whether it had. */
bool fake_check_interrupts(void);
/* Records one object under the caller's stack. Either argument may be zero. */
bool fake_allocate(pf2c_object class_name, const pf2c_native_stack *native);

/* The one source. It counts objects, and writes down each call. */
typedef struct {
    char calls[256];
    bool refuses;
    atomic_bool holds_background; /* its poll does not return, so the background thread does nothing */
    atomic_bool has_held_background;
} fake_source_state;

extern fake_source_state fake_source;

/* Starts a recording into a temporary file. With an interval of zero, no timer ever fires. */
bool fake_start(pf2c_settings settings, pf2c_error *error);
/* These fill a profile, which the caller frees. */
bool fake_snapshot(pf2c_profile *profile);
bool fake_stop(pf2c_profile *profile);
bool fake_load(const pf2c_buffer *chunks, pf2c_profile *profile);

/* "outer:1;inner:2" */
void fake_describe_stack(const pf2c_profile *profile, uint32_t node, pf2c_buffer *text);
/* The weight of the samples whose described stack holds that text. */
int64_t fake_weight(const pf2c_profile *profile, const char *metric, const char *stack);

#endif
