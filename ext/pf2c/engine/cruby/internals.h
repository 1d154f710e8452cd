/* CRuby's private structures for threads and frames, checked against the running VM at load. Only this folder includes
 * it, and calls it only under PF2C_USES_LAYOUT. Unless its comment says otherwise, a function only reads memory, and
 * runs wherever the objects cannot move. */
#ifndef PF2C_ENGINE_CRUBY_INTERNALS_H
#define PF2C_ENGINE_CRUBY_INTERNALS_H

#include <ruby.h>
#include <stdbool.h>

#include "engine/cruby/versions.h"

#if PF2C_RUBY_LAYOUT_IS_KNOWN
/* The leading members of rb_control_frame_t, rb_execution_context_t and rb_thread_t, from vm_core.h. */
typedef struct {
    const void *pc;
    VALUE *sp;
    VALUE iseq;
    VALUE self;
    const VALUE *ep;
    const void *block_code;
    const void *jit_return;
} cruby_frame;

typedef struct {
    VALUE *stack;
    size_t stack_words;
    cruby_frame *top;
    const void *tag;
    unsigned interrupts;
    unsigned masked_interrupts;
    const void *fiber;
    const void *thread;
#if PF2C_RUBY_CONTEXT_HAS_SERIALS
    uint64_t serials[2];
#endif
    const void *thread_locals[3];
    VALUE fiber_storage;
} cruby_context;

typedef struct {
    void *list_links[2];
    VALUE self;
    const void *ractor;
    const void *vm;
    const void *native_thread;
    cruby_context *context;
} cruby_thread;

/* Those of rb_iseq_t and its body. */
typedef struct {
    int type;
    unsigned size;
    const VALUE *instructions;
    unsigned parameter_counts[8];
    const void *parameter_tables[2];
    VALUE path;
} cruby_code_body;

typedef struct {
    VALUE header[2];
    const cruby_code_body *body;
} cruby_code;

/* Those of rb_method_entry_t and its definition, and of rb_proc_t. */
typedef struct {
    unsigned type : 4;
    VALUE body[3]; /* for a method that define_method made, the first is its Proc */
    ID name;
} cruby_definition;

typedef struct {
    VALUE header[2];
    const cruby_definition *definition;
} cruby_method;

typedef struct {
    VALUE self;
    const VALUE *ep;
    VALUE code;
    int type;
} cruby_proc;

enum { CRUBY_PROC_METHOD = 4, CRUBY_CODE_PROC = 0 };

/* A frame's `ep` points at the last of three slots. A block's environment points at the one around it, with a tag. */
enum { CRUBY_METHOD_SLOT = -2, CRUBY_OUTER_SLOT = -1, CRUBY_FLAGS_SLOT = 0, CRUBY_ENVIRONMENT_SLOTS = 3 };
enum { CRUBY_OUTERMOST_FLAG = 2, CRUBY_C_FRAME_FLAG = 0x80, CRUBY_LEAST_FLAGS = 0x11110001, CRUBY_OUTER_TAG = 1 };
/* A frame's kind is in its flags. */
enum { CRUBY_FRAME_KIND_MASK = 0x7fff0001, CRUBY_METHOD_FRAME = 0x11110001, CRUBY_CALLED_FROM_C_FLAG = 0x20 };
enum { CRUBY_TOP_FRAME = 0x44440001, CRUBY_DUMMY_FRAME = 0x79990001 };
enum { CRUBY_TIMER_INTERRUPT = 1, CRUBY_PENDING_INTERRUPT = 2, CRUBY_JOB_INTERRUPT = 4, CRUBY_TRAP_INTERRUPT = 8 };

static inline const cruby_thread *pf2c_internals_of(VALUE thread) {
    return RTYPEDDATA(thread)->data;
}
#endif

/* With the GVL, while a Ruby file requires the extension. If it is false, nothing else here may be used. */
bool pf2c_internals_probe(void);

/* False before a thread begins and once it is ending. Ruby 3.3's walker runs off the end of such a stack:
 * https://bugs.ruby-lang.org/issues/21441 */
bool pf2c_internals_has_stack(VALUE thread);
size_t pf2c_internals_depth(VALUE thread);
/* Whether a word from the VM's walker is an instruction sequence, or else a method entry. */
bool pf2c_internals_is_code(VALUE word);
bool pf2c_internals_is_method(VALUE word);
/* The class or module that has a method, as its own or for its instances. Nil for a method of any other single object,
 * and for code outside methods. */
VALUE pf2c_internals_owner(VALUE frame);
/* The code of the block that define_method made a method of. Zero for any other word. */
VALUE pf2c_internals_defining_block(VALUE word);
/* The name that such a method was given. */
ID pf2c_internals_defined_name(VALUE method);

/* As pf2c_vm_ractor_of. */
uintptr_t pf2c_internals_ractor(VALUE thread);
/* As pf2c_vm_fiber_storage and pf2c_vm_storage_of. */
VALUE pf2c_internals_thread_storage(VALUE thread);
VALUE pf2c_internals_fiber_storage(const void *fiber);
/* In the job: holds the caller's Thread#raise and #kill back, or lets them through again. False if it cannot. */
bool pf2c_internals_hold_interrupts(bool holds);

#endif
