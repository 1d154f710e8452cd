/* What pf2c adds to the format of ObjectSpace.dump_all, where other readers pass it over. No state. */
#ifndef PF2C_CORE_STORE_DUMP_FORMAT_H
#define PF2C_CORE_STORE_DUMP_FORMAT_H

/* On an object or a root: what it calls the objects that it holds, as [["@name", "0x7f00"]]. Names can repeat. */
#define PF2C_DUMP_NAMES "pf2c_names"
/* The first record is a root of this name, with the facts of the process and the names of threads and locals. */
#define PF2C_DUMP_ROOT "pf2c"
#define PF2C_DUMP_PID "pf2c_pid"
#define PF2C_DUMP_TIME "pf2c_time"
#define PF2C_DUMP_RUBY "pf2c_ruby"
#define PF2C_DUMP_RSS "pf2c_rss"
/* The last record is another such root, with the number of objects. A dump without it was cut. */
#define PF2C_DUMP_OBJECTS "pf2c_objects"

#endif
