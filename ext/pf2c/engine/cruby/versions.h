/* Every way in which the engine treats one version of CRuby differently from another. */
#ifndef PF2C_ENGINE_CRUBY_VERSIONS_H
#define PF2C_ENGINE_CRUBY_VERSIONS_H

#include <ruby/version.h>

#include "engine/cruby/facts.h"

/* Someone has compared this folder's private structures with this version's source. For any other they are not even
 * compiled, nor is what Ruby exports without declaring it. The tests define PF2C_UNKNOWN_RUBY to get such a build. */
#if RUBY_API_VERSION_CODE <= 40000 && !defined(PF2C_UNKNOWN_RUBY)
#define PF2C_RUBY_LAYOUT_IS_KNOWN 1
#else
#define PF2C_RUBY_LAYOUT_IS_KNOWN 0
#endif

/* Whether they may be used in this process. A macro, so that even without optimisation the compiler drops the calls of
 * functions that the build lacks. */
#define PF2C_USES_LAYOUT (PF2C_RUBY_LAYOUT_IS_KNOWN && !pf2c_vm.is_unknown)

/* ruby_thread_has_gvl_p is in a public header. */
#define PF2C_RUBY_DECLARES_HAS_GVL (RUBY_API_VERSION_CODE >= 40000)

/* rb_execution_context_t has two serial numbers before its thread-local storage. */
#define PF2C_RUBY_CONTEXT_HAS_SERIALS (RUBY_API_VERSION_CODE >= 40000)

/* Compiled code stores its position only when it calls out. Ruby 3 then reports no line for the top frame; later
 * versions report the stale one: https://github.com/ruby/ruby/pull/14311 */
#define PF2C_RUBY_REPORTS_STALE_LINES (RUBY_API_VERSION_CODE >= 40000)

/* Hooks on the GC and on new objects run only in the Ractor that added them, and freeing any Ractor turns them off
 * until the next one is added: https://bugs.ruby-lang.org/issues/19112 */
#define PF2C_RUBY_HOOKS_MISS_RACTORS (RUBY_API_VERSION_CODE < 40000)

/* With a hook on new objects in, the VM takes its lock after it has made an object and before that is filled in.
 * Another Ractor may collect meanwhile, which corrupts the heap. */
#define PF2C_RUBY_OBJECT_HOOK_RACES_RACTORS (RUBY_API_VERSION_CODE == 30400)

/* The size of the collector's struct heap_page, which it gets by calloc(1, size) as the heap grows. It does so outside
 * any collection, and in a stripped Ruby nothing else tells those calls from the program's. */
#define PF2C_RUBY_HEAP_PAGE_BYTES (RUBY_API_VERSION_CODE < 30400 ? 1728 : 1736)

/* YJIT counts the times that it could not compile, which is nearly always for lack of memory. */
#define PF2C_RUBY_YJIT_COUNTS_FAILURES (RUBY_API_VERSION_CODE >= 30400)

/* Before that, the room for its code, unless --yjit-exec-mem-size is given. */
#define PF2C_RUBY_YJIT_DEFAULT_MIB 48

/* A JIT can give one of its figures, rather than a Hash of all. */
#define PF2C_RUBY_JIT_STATS_TAKE_A_KEY (RUBY_API_VERSION_CODE >= 30400)

#endif
