#include "reader/heap/heap_report.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/gzip.h"
#include "core/store/chunk.h"
#include "support/heap_text.h"

/* Dumps are written here with ' for ". */
#define HEAD "{'type':'ROOT', 'root':'pf2c', 'references':[], 'pf2c_pid':7, 'pf2c_time':86400, 'pf2c_ruby':'3.4.8'}\n"
#define TAIL "{'type':'ROOT', 'root':'pf2c', 'references':[], 'pf2c_objects':1}\n"
#define CLASSES                                                                                                        \
    "{'type':'ROOT', 'root':'vm', 'references':['0x1']}\n"                                                             \
    "{'address':'0x1', 'type':'CLASS', 'name':'Object', 'references':['0x2', '0x3', '0x4', '0x5']}\n"                  \
    "{'address':'0x2', 'type':'CLASS', 'name':'String'}\n"                                                             \
    "{'address':'0x3', 'type':'CLASS', 'name':'Array'}\n"                                                              \
    "{'address':'0x4', 'type':'CLASS', 'name':'Node'}\n"

static pf2c_buffer dumps[2], output;
static pf2c_export_options options;

static void free_buffers(void) {
    pf2c_buffer_free(&dumps[0]);
    pf2c_buffer_free(&dumps[1]);
    pf2c_buffer_free(&output);
}

TestSuite(heap_report, .fini = free_buffers);

static __attribute__((format(printf, 2, 3))) void add(int dump, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *at = text; (at = strchr(at, '\''));) *at = '"';
    pf2c_buffer_append_text(&dumps[dump], text);
}

/* The classes, and the module Cache with these members. */
static void begin(int dump, const char *members) {
    add(dump, CLASSES "{'address':'0x5', 'type':'MODULE', 'name':'Cache', %s}\n", members);
}

static void add_string(int dump, unsigned address, int size, const char *members) {
    add(dump, "{'address':'0x%x', 'type':'STRING', 'class':'0x2', 'memsize':%d%s}\n", address, size, members);
}

static void add_array(int dump, unsigned address, unsigned first, unsigned count) {
    add(dump, "{'address':'0x%x', 'type':'ARRAY', 'class':'0x3', 'memsize':100, 'references':[", address);
    for (unsigned at = 0; at < count; at++) add(dump, "%s'0x%x'", at ? ", " : "", first + at);
    add(dump, "]}\n");
}

/* With single spaces. */
static const char *report(size_t count) {
    heap_text texts[] = {{dumps[0].bytes, dumps[0].size, 64}, {dumps[1].bytes, dumps[1].size, 64}};
    output.size = 0;
    heap_text_report(texts, count, options, &output);
    char *text = (char *)output.bytes, *to = text;
    for (const char *at = text; *at; at++) {
        if (*at != ' ' || (to > text && to[-1] != ' ' && to[-1] != '\n')) *to++ = *at;
    }
    *to = '\0';
    return text;
}

static void expect(size_t count, const char *part) {
    const char *text = report(count);
    cr_assert(strstr(text, part), "no\n%s\nin\n%s", part, text);
}

Test(heap_report, names_the_constant_and_says_what_is_inside) {
    add(0, HEAD);
    begin(0, "'references':['0x10'], 'pf2c_names':[['::ENTRIES', '0x10']], 'memsize':900");
    add_array(0, 0x10, 0x100, 4);
    add_string(0, 0x100, 3000, ", 'file':'app.rb', 'line':12");
    add_string(0, 0x101, 1000, ", 'file':'lib.rb', 'line':3");
    add_string(0, 0x102, 2500, "");
    add_string(0, 0x103, 2500, "");
    add_string(0, 0x200, 777, "");
    add(0, TAIL);
    cr_assert_str_eq(report(1), "Live 10.0 kB 10 objects, pid 7, Ruby 3.4.8, 1970-01-02 00:00:00 UTC\n"
                                "Garbage 777 B 1 object that no root leads to, left out below\n\n"
                                "Biggest holders, by the memory that they alone keep alive\n"
                                "Retained % Objects Path\n"
                                "9.1 kB 91.0% 5 Cache::ENTRIES → Array\n"
                                "9.0 kB 90.0% 4 └ String ×4\n"
                                "900 B 9.0% 5 [classes, their code and the VM's own]\n\n"
                                "Inside Cache::ENTRIES → Array\n"
                                "Size % Objects Class Allocated at\n"
                                "9.0 kB 98.9% 4 String app.rb:12 75.0% of 2 known\n"
                                "lib.rb:3 25.0% of 2 known\n"
                                "100 B 1.1% 1 Array\n\n"
                                "All live objects by class\n"
                                "Size % Objects Class\n"
                                "9.0 kB 90.0% 4 String\n"
                                "900 B 9.0% 5 [class or module]\n"
                                "100 B 1.0% 1 Array\n\n"
                                "By allocation site, which is known for 2 objects\n"
                                "Size % Objects Class Allocated at\n"
                                "3.0 kB 75.0% 1 String app.rb:12\n"
                                "1.0 kB 25.0% 1 String lib.rb:3\n");
}

Test(heap_report, prefers_a_long_named_path_to_a_stack_or_an_inline_cache) {
    add(0, "{'type':'ROOT', 'root':'machine_context', 'references':['0x12']}\n");
    begin(0, "'references':['0x20', '0x10'], 'pf2c_names':[['@all', '0x10']]");
    add(0, "{'address':'0x20', 'type':'IMEMO', 'imemo_type':'constcache', 'references':['0x12']}\n");
    add_array(0, 0x10, 0x11, 1);
    add(0, "{'address':'0x11', 'type':'OBJECT', 'class':'0x4', 'references':['0x12'], 'pf2c_names':[['@text', "
           "'0x12']]}\n");
    add_string(0, 0x12, 9900, "");
    expect(1, "9.9 kB 99.0% 1 Cache → @all → Array → Node → @text → String\n100 B");
}

Test(heap_report, charges_shared_objects_to_neither_holder_and_names_both) {
    add(0, "{'type':'ROOT', 'root':'global_tbl', 'references':['0x11'], 'pf2c_names':[['$index', '0x11']]}\n");
    begin(0, "'pf2c_names':[['::LIST', '0x10']]");
    add_array(0, 0x10, 0x100, 2);
    add_array(0, 0x11, 0x100, 2);
    for (unsigned at = 0; at < 2; at++) add_string(0, 0x100 + at, 400, "");
    expect(1, "800 B 80.0% 2 Cache::LIST → Array → String ×2\nalso held by $index → Array\n"
              "100 B 10.0% 1 Cache::LIST → Array\n100 B 10.0% 1 $index → Array\n");
}

Test(heap_report, folds_a_linked_list_and_ends_at_the_object_that_has_the_memory) {
    begin(0, "'pf2c_names':[['::HEAD', '0x100']]");
    for (unsigned at = 0x100; at < 0x100 + 1000; at++) {
        add(0, "{'address':'0x%x', 'type':'OBJECT', 'class':'0x4', 'memsize':40, 'pf2c_names':[['@next', '0x%x']]}\n",
            at, at + 1);
    }
    expect(1, "40.0 kB 100.0% 1,000 Cache::HEAD → Node\n40.0 kB 99.9% 999 └ @next → Node ×999\n");

    begin(1, "'pf2c_names':[['::DEEP', '0x100']]");
    for (unsigned at = 0; at < 20; at++) {
        add(1, "{'address':'0x%x', 'type':'OBJECT', 'class':'0x4', 'pf2c_names':[['@v%u', '0x%x']]}\n", 0x100 + at, at,
            0x101 + at);
    }
    add_string(1, 0x100 + 20, 1000000, "");
    expect(2, "+1.0 MB 100.0% +1 Cache::DEEP → Node → @v0 → Node → @v1 → Node → … → @v16 → Node");
    options.width = 64;
    expect(2, "+1 Cache::DEEP…");
    expect(2, " → @v19 → String\n");
}

Test(heap_report, shows_who_keeps_a_class_that_has_lost_its_constant) {
    begin(0, "'pf2c_names':[['::KEPT', '0x10']]");
    add(0, "{'address':'0x10', 'type':'OBJECT', 'class':'0x11', 'memsize':40}\n"
           "{'address':'0x11', 'type':'CLASS', 'singleton':true, 'superclass':'0x12', 'references':['0x12']}\n"
           "{'address':'0x12', 'type':'CLASS', 'superclass':'0x13', 'references':['0x13']}\n"
           "{'address':'0x13', 'type':'CLASS', 'name':'Reloaded', 'pf2c_names':[['::TEXT', '0x14']]}\n");
    add_string(0, 0x14, 9960, "");
    expect(1, "1 Cache::KEPT → anonymous Reloaded → Class → Class → ::TEXT → String\n");
}

Test(heap_report, finds_growth_though_every_object_moved_and_the_whole_shrank) {
    begin(0, "'pf2c_names':[['::GROWS', '0x10'], ['::SHRINKS', '0x20'], ['::STAYS', '0x21']]");
    add_array(0, 0x10, 0x100, 2);
    for (unsigned at = 0; at < 2; at++) add_string(0, 0x100 + at, 1000, ", 'file':'a.rb', 'line':1");
    add_string(0, 0x20, 9000, "");
    add_string(0, 0x21, 500000, "");
    begin(1, "'pf2c_names':[['::GROWS', '0x30'], ['::SHRINKS', '0x31'], ['::STAYS', '0x32']]");
    add_array(1, 0x30, 0x200, 5);
    for (unsigned at = 0; at < 5; at++) add_string(1, 0x200 + at, 1000, ", 'file':'a.rb', 'line':1");
    add_string(1, 0x31, 1000, "");
    add_string(1, 0x32, 500000, "");
    expect(2, "Growth -5.0 kB +3 objects\n");
    expect(2, "+3.0 kB 100.0% +3 Cache::GROWS → Array\n+3.0 kB 100.0% +3 └ String ×3\n"
              "-8.0 kB 0 [other paths, less what shrank]\n");
    expect(2, "+3.0 kB 100.0% +3 String a.rb:1\n");

    dumps[1].size = 0;
    pf2c_buffer_append(&dumps[1], dumps[0].bytes, dumps[0].size);
    expect(2, "Nothing grew.");
}

Test(heap_report, keeps_names_as_text_and_reads_the_paths_that_dump_all_leaves_raw) {
    begin(0, "'pf2c_names':[['::\\u001b[2J\\u00e9\\n%s\377', '0x10']]");
    add_string(0, 0x10, 100, ", 'value':'a\\', \\'b', 'flags':{'a':[{}, '}']}, 'file':'d\\ir/'q' x.rb', 'line':9");
    expect(1, "Cache::\\x1B[2Jé\\x0A%s\\xFF → String");
    expect(1, "d\\ir/\"q\" x.rb:9");
}

Test(heap_report, reads_gzip_members_and_refuses_every_cut) {
    add(1, HEAD);
    begin(1, "'pf2c_names':[['::TEXT', '0x10']]");
    add_string(1, 0x10, 100, "");
    add(1, TAIL);
    cr_assert(pf2c_gzip_compress(PF2C_WRAP_GZIP, dumps[1].bytes, 100, 0, &dumps[0]));
    cr_assert(pf2c_gzip_compress(PF2C_WRAP_GZIP, dumps[1].bytes + 100, dumps[1].size - 100, 0, &dumps[0]));
    expect(1, "Cache::TEXT → String");
    dumps[0].bytes[dumps[0].size - 5] ^= 1;
    cr_assert_str_eq(report(1), "the gzip data is damaged");
    dumps[0].bytes[dumps[0].size - 5] ^= 1;
    while (--dumps[0].size > 0) expect(1, "the dump is cut short");

    pf2c_buffer_append(&dumps[0], dumps[1].bytes, dumps[1].size - 1);
    while (--dumps[0].size >= strlen("{'type':'ROOT'")) expect(1, "the dump is cut short");
}

Test(heap_report, says_in_one_line_what_is_wrong) {
    static const char *const cases[][2] = {
        {"", "the file is empty"},
        {"hello\n", "this is not a heap dump"},
        {"hello", "this is not a heap dump"},
        {"{'meta':{}}\n", "this is not a heap dump"},
        {"{'address':'0x1', 'type':'STRING'}\n", "the dump has no roots; was it made with since:, or filtered?"},
        {"{'type':'ROOT', 'references':['0x1']}\n", "the dump is cut short: it has no objects"},
        {CLASSES CLASSES, "line 9 repeats an address; is there more than one dump in the file?"},
    };
    for (size_t at = 0; at < PF2C_COUNT_OF(cases); at++) {
        dumps[0].size = 0;
        add(0, "%s", cases[at][0]);
        cr_assert_str_eq(report(1), cases[at][1]);
    }
    dumps[0].size = 0;
    pf2c_buffer_append(&dumps[0], PF2C_CHUNK_MARKER, PF2C_CHUNK_MARKER_BYTES);
    expect(1, "read it with pf2c report");
    dumps[0].size = 0;
    begin(0, "'references':['0x10']");
    add_array(0, 0x10, 0x100, 50);
    cr_assert_str_eq(report(1), "the dump is cut short: it refers to 50 objects that are not in it");
}

Test(heap_report, a_bad_line_costs_that_line_and_a_warning) {
    static const char *const lines[] = {
        "{'address':'0x9' 'type':'HASH'}",
        "{'address':'0x10000000000000000', 'type':'HASH'}",
        "{'address':'0x9', 'type':'HASH', 'memsize':-1}",
        "{'address':'0x9', 'type':'HASH', 'memsize':9223372036854775807}",
        "{'type':'HASH', 'references':['0x11']}",
        "{'address':'0x2', 'type':'HASH', 'references':['0x11']}",
        "{'address':'0x9', 'type':'STRING', 'value':'never closed",
        "{'address':'0x9', 'type':'ARRAY', 'references':['0x1",
        "{'type':'NONE'} \377 and {more}",
        "{}",
        "a line of a log",
    };
    for (size_t at = 0; at < PF2C_COUNT_OF(lines); at++) {
        dumps[0].size = 0;
        begin(0, "'pf2c_names':[['::TEXT', '0x10']]");
        add(0, "%s\n", lines[at]);
        add_string(0, 0x10, 100, "");
        add_string(0, 0x11, 5000, "");
        expect(1, "100 B 100.0% 1 Cache::TEXT → String");
        expect(1, "Warning: line 7 of the dump could not be read in full.");
    }
}

Test(heap_report, passes_over_bad_first_and_last_lines_and_says_whose_they_are) {
    add(0, "Booting\n" HEAD);
    begin(0, "'references':[]");
    add(0, "{'type':'ROOT', 'root\n");
    begin(1, "'references':[]");
    add(1, "{'address':'0x9', 'ty");
    expect(2, "line 1 of the first dump and 1 after it could not");
    expect(2, "line 7 of the second dump could not");
    expect(2, "ends in the middle of a line");
}

Test(heap_report, keeps_what_the_object_of_a_bad_line_holds) {
    begin(0, "'references':['0x10']");
    add(0, "{'address':'0x10', 'type':'CLASS', 'name':'Result['ok']', 'references':['0x11'], 'memsize':40}\n");
    add_string(0, 0x11, 5000, "");
    expect(1, "Live 5.0 kB");
    expect(1, "line 7 of the dump");
}
