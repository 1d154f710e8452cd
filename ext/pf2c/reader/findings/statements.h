/* What a scrubbed SQL statement is for, as far as an N+1 query is concerned. No state. */
#ifndef PF2C_READER_FINDINGS_STATEMENTS_H
#define PF2C_READER_FINDINGS_STATEMENTS_H

typedef enum {
    PF2C_STATEMENT_OTHER, /* BEGIN, SET, a change of the schema, and so on */
    PF2C_STATEMENT_BATCH, /* it takes many rows at once, as those of find_each, preload and insert_all do */
    PF2C_STATEMENT_READ,
    PF2C_STATEMENT_COUNT,
    PF2C_STATEMENT_INSERT,
    PF2C_STATEMENT_CHANGE,
} pf2c_statement_kind;

/* `name` is its marker's: "sql Order Load". */
pf2c_statement_kind pf2c_statement_kind_of(const char *name, const char *sql);

#endif
