#include "core/profile/application.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/profile/names.h"
#include "support/sketch.h"

#define LINT "/gems/lint-1.0/"
#define LINT_STARTED "<main>:25@/usr/local/stubs/lint;Kernel#load;<top (required)>:9@" LINT "exe/lint;"
#define BUNDLE_EXEC                                                                                                    \
    "<main>:25@/usr/bin/bundle;Kernel#load;<top (required)>:20@/gems/bundler-2.6.9/exe/bundle;"                        \
    "kernel_load:59@/usr/lib/ruby/3.4.0/bundler/cli/exec.rb;Kernel#load;<top (required)>:4@/app/vendor/"               \
    "stubs/lint;Kernel#load;<top (required)>:9@" LINT "exe/lint;"

static pf2c_profile profile;
static char gem[sizeof(pf2c_application){0}.gem];

static void start(void) {
    sketch_init(&profile, "wall");
}

static void finish(void) {
    pf2c_profile_free(&profile);
}

TestSuite(application, .init = start, .fini = finish);

/* The method in which the stack was last in the application. */
static const char *site_of(const char *stack) {
    uint32_t node = sketch_stack(&profile, stack);
    pf2c_application application;
    cr_assert(pf2c_application_find(&application, &profile));
    uint32_t frame = pf2c_application_line(&application, &profile, node)->frame;
    memcpy(gem, application.gem, sizeof gem);
    pf2c_application_free(&application);
    return frame ? pf2c_names_frame(&profile, frame) : "";
}

Test(application, is_the_innermost_code_that_is_no_librarys) {
    cr_assert_str_eq(site_of("main:1;g/each:2;work:3;g/query:4;wait:5@/usr/lib/ruby/3.4.0/monitor.rb;sleep"), "work");
    cr_assert_str_eq(site_of("main:1;query:4@/app/vendor/bundle/ruby/3.4.0/gems/pg-1.5.0/lib/pg.rb"), "main");
    cr_assert_str_eq(site_of("main:1;query:4@/b/bundler/gems/pg-0123456789ab/lib/pg.rb"), "main");
    cr_assert_str_eq(site_of("main:1;bill:4@/app/engines/billing/lib/billing.rb"), "bill");
    cr_assert_str_eq(site_of("main:1;call:4@/src/pf2c/lib/pf2c/middleware.rb"), "main");
    cr_assert_str_eq(site_of("g/serve:1;read"), "");
}

Test(application, has_the_text_that_it_evals_but_none_of_unknown_origin) {
    cr_assert_str_eq(site_of("main:1;made:1@(eval at /app/app.rb:3)"), "made");
    cr_assert_str_eq(site_of("main:1;made:1@(eval at /gems/pool-1.0/lib/pool.rb:3)"), "main");
    cr_assert_str_eq(site_of("main:1;made:1@(erb)"), "main");
    cr_assert_str_eq(site_of("<main>:1@-e"), "<main>");
}

Test(application, has_a_script_in_bin_only_if_it_does_more_than_load_files) {
    cr_assert_str_eq(site_of("<main>:4@/app/bin/serve;Kernel#require;g/run:1;sleep"), "");
    cr_assert_str_eq(site_of("<main>:5@/app/bin/serve;g/each:1"), "<main>");
    cr_assert_str_eq(site_of("<main>:2@/app/bin/count"), "<main>");
}

Test(application, is_the_gem_that_was_run_with_its_plugins_where_own_code_does_little) {
    sketch_run(&profile, BUNDLE_EXEC "walk:1@" LINT "lib/lint.rb", 1000);
    sketch_run(&profile, BUNDLE_EXEC "config:1@/app/.lint.yml", 10);
    cr_assert_str_eq(site_of(BUNDLE_EXEC "walk:1@" LINT "lib/lint.rb;g/parse:1"), "walk");
    cr_assert_str_eq(gem, "lint");
    cr_assert_str_eq(site_of(LINT_STARTED "check:1@/gems/lint-rails-2.0/lib/check.rb"), "check");
    cr_assert_str_eq(site_of(LINT_STARTED "check:1@/gems/linter-2.0/lib/check.rb"), "<top (required)>");
    cr_assert_str_eq(site_of(LINT_STARTED "my_rule:1@/app/rule.rb;walk:1@" LINT "lib/lint.rb"), "my_rule");
}

Test(application, is_a_gem_of_the_standard_library_that_was_run) {
    const char *stack = "<main>:9@/usr/lib/ruby/gems/3.4.0/gems/doc-6.0/exe/doc;scan:1@/usr/lib/ruby/3.4.0/doc/scan.rb;"
                        "add:1@/usr/lib/ruby/3.4.0/set.rb";
    sketch_run(&profile, stack, 1000);
    cr_assert_str_eq(site_of(stack), "scan");
}

Test(application, is_not_the_gem_that_runs_the_programs_own_code_or_waits_for_it) {
    sketch_run(&profile, LINT_STARTED "boot:1@" LINT "lib/lint.rb", 1000);
    sketch_wait(&profile, 0, LINT_STARTED "join:1@" LINT "lib/lint.rb;sleep", 1000000);
    sketch_wait(&profile, sketch_thread(&profile, ""), "serve:1@" LINT "lib/lint.rb;action:3;sleep", 1000);
    cr_assert_str_eq(site_of(LINT_STARTED "boot:1@" LINT "lib/lint.rb"), "");
    cr_assert_str_eq(gem, "");
}
