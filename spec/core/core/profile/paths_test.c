#include "core/profile/paths.h"

#include <criterion/criterion.h>
#include <string.h>

#define GEM PF2C_CATEGORY_GEM
#define STDLIB PF2C_CATEGORY_STDLIB
#define APPLICATION PF2C_CATEGORY_APPLICATION

static const struct {
    const char *path;
    pf2c_category category;
    const char *gem;
    const char *feature;
} cases[] = {
    /* RubyGems */
    {"/usr/lib/ruby/gems/3.4.0/gems/net-http-0.6.0/lib/net/http.rb", GEM, "net-http", "net/http.rb"},
    {"/usr/local/bundle/gems/rails-8.0.0.rc1/lib/rails.rb", GEM, "rails", "rails.rb"},
    {"/usr/local/bundle/gems/http-2-1.0.0/lib/http/2.rb", GEM, "http-2", "http/2.rb"},
    {"/usr/local/bundle/gems/rake-13.2.1/exe/rake", GEM, "rake", "exe/rake"},
    {"/home/me/.rvm/gems/ruby-3.4.1/gems/rack-3.1.8/lib/rack.rb", GEM, "rack", "rack.rb"},
    {"/usr/local/bundle/gems/nokogiri-1.18.1-x86_64-linux-gnu/lib/nokogiri.rb", GEM, "nokogiri", "nokogiri.rb"},
    /* Bundler */
    {"/app/vendor/bundle/ruby/3.4.0/gems/puma-6.5.0/lib/puma/server.rb", GEM, "puma", "puma/server.rb"},
    {"/usr/local/bundle/bundler/gems/rails-ab12cd34ef56/activejob/lib/a.rb", GEM, "rails", "activejob/lib/a.rb"},
    {"/usr/local/bundle/bundler/gems/my-gem-0123456789ab/lib/my/gem.rb", GEM, "my-gem", "my/gem.rb"},
    /* Debian */
    {"/var/lib/gems/3.3.0/gems/rack-3.1.8/lib/rack.rb", GEM, "rack", "rack.rb"},
    {"/usr/share/rubygems-integration/all/gems/i18n-1.14.7/lib/i18n.rb", GEM, "i18n", "i18n.rb"},
    {"/usr/lib/ruby/vendor_ruby/rubygems.rb", STDLIB, NULL, NULL},
    {"/usr/lib/x86_64-linux-gnu/ruby/3.3.0/rbconfig.rb", STDLIB, NULL, "rbconfig.rb"},
    {"/usr/lib/arm-linux-gnueabihf/ruby/3.3.0/json/ext/parser.so", STDLIB, NULL, "json/ext/parser.so"},
    {"/usr/lib/aarch64-linux-gnu/ruby/vendor_ruby/3.3.0/ffi_c.so", STDLIB, NULL, NULL},
    {"/usr/lib/x86_64-linux-gnu/shop/ruby/shop.rb", APPLICATION, NULL, NULL},
    {"/app/lib/x86_64-linux-gnu/ruby/shop.rb", APPLICATION, NULL, NULL},
    /* Default gems live in the standard library, except for their executables. */
    {"/usr/lib/ruby/3.4.0/json/common.rb", STDLIB, NULL, "json/common.rb"},
    {"/usr/lib/ruby/gems/3.4.0/gems/bundler-2.6.2/exe/bundle", GEM, "bundler", "exe/bundle"},
    {"<internal:array>", STDLIB, NULL, NULL},
    {"<internal:/usr/lib/ruby/3.4.0/rubygems/core_ext/kernel_require.rb>", STDLIB, NULL, NULL},
    {"(eval at /usr/lib/ruby/3.4.0/forwardable.rb:7)", STDLIB, NULL, NULL},
    /* Applications, some with a gems folder of their own */
    {"/app/app/models/user.rb", APPLICATION, NULL, NULL},
    {"/app/gems/billing/lib/billing.rb", APPLICATION, NULL, NULL},
    {"/app/gems/auth-2fa/lib/auth.rb", APPLICATION, NULL, NULL},
    {"/app/gems/front-face/lib/face.rb", APPLICATION, NULL, NULL},
    {"/app/gems/notes-1.0.rb", APPLICATION, NULL, NULL},
    {"/app/lib/ruby/parser.rb", APPLICATION, NULL, NULL},
    {"/gems/", APPLICATION, NULL, NULL},
    {"-e", APPLICATION, NULL, NULL},
    {"", APPLICATION, NULL, NULL},
};

Test(paths, tells_whose_code_a_path_is) {
    for (size_t at = 0; at < PF2C_COUNT_OF(cases); at++) {
        const char *path = cases[at].path;
        cr_expect_eq(pf2c_paths_category(path, "/usr/lib/ruby/"), cases[at].category, "%s", path);

        size_t length = 0;
        const char *gem = pf2c_paths_gem(path, &length);
        const char *name = cases[at].gem;
        cr_expect(name ? gem && length == strlen(name) && strncmp(gem, name, length) == 0 : !gem, "%s", path);

        const char *feature = pf2c_paths_feature(path, "/usr/lib/ruby/");
        cr_expect(cases[at].feature ? feature && strcmp(feature, cases[at].feature) == 0 : !feature, "%s", path);
    }
}

Test(paths, guesses_the_standard_library_only_where_its_directory_is_unknown) {
    const char *path = "/opt/3.4/lib/ruby/3.4.0/net/http.rb";
    cr_assert_eq(pf2c_paths_category(path, NULL), STDLIB);
    cr_assert_str_eq(pf2c_paths_feature(path, NULL), "net/http.rb");
    cr_assert_str_eq(pf2c_paths_from_stdlib(path), "ruby/3.4.0/net/http.rb");
    cr_assert_eq(pf2c_paths_category(path, "/usr/lib/ruby/"), APPLICATION);
    cr_assert_null(pf2c_paths_from_stdlib("/app/lib/shop.rb"));
    cr_assert_eq(pf2c_paths_category("/app/lib/shop.rb", NULL), APPLICATION);
}
