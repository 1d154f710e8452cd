#include <criterion/criterion.h>
#include <string.h>

#include "engine/recording/title.h"

#define LINE(text) ((pf2c_command_line){text, sizeof(text)})

static const char arguments[] = "ruby\0-I\0lib\0/srv/shop/import.rb\0--password=OpenSesame\0-phunter2\0config/puma.rb\0"
                                "tcp://0.0.0.0:9292";

static void expect_title(const pf2c_title_rule *rule, const char *set, const char *expected) {
    char padded[256] = {0};
    char title[PF2C_TITLE_BYTES];
    memcpy(padded, set, strlen(set) + 1);
    pf2c_title_choose(rule, (pf2c_command_line){padded, sizeof padded - 1}, title);
    cr_expect_str_eq(title, expected, "\"%s\" became \"%s\"", set, title);
}

Test(title, is_the_program_until_one_is_set) {
    pf2c_title_rule rule = {"ruby /srv/shop/import.rb", false, LINE(arguments)};
    char title[PF2C_TITLE_BYTES];
    pf2c_title_choose(&rule, LINE(arguments), title);
    cr_expect_str_eq(title, rule.program);
    expect_title(&rule, "", rule.program);
}

Test(title, ends_where_an_argument_begins) {
    pf2c_title_rule rule = {"ruby /srv/shop/import.rb", false, LINE(arguments)};
    expect_title(&rule, "/srv/shop/import.rb --password=OpenSesame", "import.rb");
    expect_title(&rule, "loader: opensesame now", "loader");
    expect_title(&rule, "loader shard[hunter2]", "loader");
    expect_title(&rule, "loader OpenSe", "loader");
    expect_title(&rule, "loader asOpenSesame1", "loader");
    expect_title(&rule, "worker 9292", "worker");
    expect_title(&rule, "hunter2", rule.program);
}

Test(title, ends_at_a_flag_or_a_url_from_anywhere) {
    pf2c_title_rule rule = {"ruby /srv/shop/import.rb", false, LINE(arguments)};
    expect_title(&rule, "unicorn worker[12] -k key", "unicorn worker[12]");
    expect_title(&rule, "puma 8.1.7 (ssl://me:key@here) [shop]", "puma 8.1.7");
    expect_title(&rule, "redis://me@here/key", rule.program);
}

Test(title, is_whole_if_it_has_no_argument) {
    pf2c_title_rule rule = {"ruby /srv/shop/import.rb", false, LINE(arguments)};
    expect_title(&rule, "puma: cluster worker 0: 4711 [shop]", "puma: cluster worker 0: 4711 [shop]");
    expect_title(&rule, "shop: mailer #3 (größe)", "shop: mailer #3 (größe)");
}

Test(title, has_only_known_words_if_the_arguments_are_lost) {
    pf2c_title_rule rule = {"bundle exec /gems/bin/rake"};
    expect_title(&rule, "/gems/bin/rake import[key]", "rake");
    expect_title(&rule, "puma: cluster worker 0: 4711 [shop]", "puma: cluster worker 0");
    expect_title(&rule, "key", rule.program);
}

Test(title, keeps_the_arguments_if_asked) {
    pf2c_title_rule rule = {"ruby import.rb", true};
    char title[PF2C_TITLE_BYTES];
    pf2c_title_choose(&rule, LINE("/usr/bin/ruby\0import.rb\0-p\0two\nlines"), title);
    cr_expect_str_eq(title, "ruby import.rb -p two lines");
}
