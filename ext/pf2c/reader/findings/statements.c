#include "reader/findings/statements.h"

#include <string.h>
#include <strings.h>

#include "core/base/vector.h"

static bool starts_with(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0;
}

static const char *past_comments(const char *sql) {
    for (;;) {
        sql += strspn(sql, " \t\r\n(");
        const char *end = starts_with(sql, "/*") ? strstr(sql, "*/") : NULL;
        if (!end) return sql;
        sql = end + strlen("*/");
    }
}

/* Whether it compares a key with a range or a list, pages by an offset, or has several rows of values. */
static bool takes_many_rows(const char *sql) {
    for (const char *at = sql; *at; at++) {
        if (starts_with(at, " OFFSET ") || starts_with(at, "), (")) return true;
        if (!starts_with(at, "id")) continue;
        const char *next = at + strlen("id");
        next += strspn(next, "\"` ");
        if ((*next == '>' || *next == '<') && next[1] != '>') return true;
        if (starts_with(next, "IN (") && !starts_with(next, "IN (SELECT")) return true;
    }
    return false;
}

pf2c_statement_kind pf2c_statement_kind_of(const char *name, const char *sql) {
    static const struct {
        const char *start;
        pf2c_statement_kind kind;
    } verbs[] = {{"SELECT COUNT(", PF2C_STATEMENT_COUNT}, {"SELECT SUM(", PF2C_STATEMENT_COUNT},
                 {"SELECT", PF2C_STATEMENT_READ},         {"WITH", PF2C_STATEMENT_READ},
                 {"INSERT", PF2C_STATEMENT_INSERT},       {"UPDATE", PF2C_STATEMENT_CHANGE},
                 {"DELETE", PF2C_STATEMENT_CHANGE}};
    if (strcmp(name, "sql SCHEMA") == 0) return PF2C_STATEMENT_OTHER;
    sql = past_comments(sql);
    for (size_t at = 0; at < PF2C_COUNT_OF(verbs); at++) {
        if (!starts_with(sql, verbs[at].start)) continue;
        return strstr(name, " Bulk ") || takes_many_rows(sql) ? PF2C_STATEMENT_BATCH : verbs[at].kind;
    }
    return PF2C_STATEMENT_OTHER;
}
