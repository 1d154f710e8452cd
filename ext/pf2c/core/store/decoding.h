/* The decoder's state, and checked reads of a chunk's body. The first fault in a chunk sets `failed` and the error, and
 * reads yield harmless values from then on, so a caller checks once for each row. Not for signal handlers. */
#ifndef PF2C_CORE_STORE_DECODING_H
#define PF2C_CORE_STORE_DECODING_H

#include "core/base/varint.h"
#include "core/profile/profile.h"
#include "core/store/chunk.h"
#include "core/store/decoder_terms.h"
#include "core/store/layout.h"
#include "core/store/unpacker.h"

#define PF2C_OVERFLOW "[overflow]"

/* From a recording's row numbers to the profile's ids, which may be deferred; PF2C_NO_ID for a row that was in a
 * missing chunk. */
typedef PF2C_VECTOR(uint32_t) pf2c_id_map;
typedef PF2C_VECTOR(uint16_t) pf2c_depths;
/* By id: the time of the chunk that last described a process or thread, so that the order of files does not matter. */
typedef PF2C_VECTOR(int64_t) pf2c_described;

/* The tables of one recording, from one reset to the next. */
typedef struct {
    uint64_t recording;
    uint64_t reset;
    pf2c_id_map strings;
    pf2c_id_map frames;
    pf2c_id_map nodes;
    pf2c_id_map labels;
    enum { PF2C_MAPS_NEW, PF2C_MAPS_IN_MEMORY, PF2C_MAPS_PARKED } place;
    uint64_t parked_at;
} pf2c_generation;

typedef struct {
    pf2c_table table;
    PF2C_VECTOR(uint32_t) in_memory;
    size_t bytes; /* of the maps in memory */
    size_t bytes_fetched;
    pf2c_spill parked;
} pf2c_generations;

void pf2c_generations_free(pf2c_generations *all);

/* decoder_budget.c explains the eager limits and the caps. Text is in bytes, and the other tables in rows. */
typedef struct {
    size_t text[PF2C_PURPOSE_COUNT];
    size_t labels;
    size_t nodes;
    size_t threads;
} pf2c_caps;

typedef struct {
    size_t memory;
    size_t uncapped_memory;
    size_t spill;
    size_t id_maps;
    size_t eager_text;
    size_t eager_labels;
    size_t eager_nodes;
    size_t eager_threads;
    size_t marker_serials;
    pf2c_caps caps;
} pf2c_budget;

pf2c_budget pf2c_budget_of(size_t memory);

/* The ids that deferred rows were given of late. There is room for the stacks of a whole generation. */
enum { PF2C_RESOLVED_SLOTS = 1 << 19 };

typedef struct {
    uint32_t deferred;
    uint32_t interned;
} pf2c_resolved;

typedef struct {
    uint32_t key_text; /* in the filter's texts */
    uint32_t value_text;
    uint32_t key; /* in the profile, or PF2C_NO_ID */
    uint32_t value;
} pf2c_wanted_label;

typedef struct {
    bool is_set;
    bool keeps_holders;
    bool skims; /* only the processes are read */
    pf2c_read_times times;
    int64_t start; /* of the profile, as far as it has been read */
    int64_t assumed_start;
    pf2c_string_pool texts;
    PF2C_VECTOR(pf2c_wanted_label) labels;
} pf2c_read_filter;

/* Label sets with placeholders, and what fills those. */
typedef struct {
    pf2c_table sets;
    pf2c_table blocks;
    pf2c_table pairs;
    PF2C_VECTOR(uint32_t) changed; /* the blocks that this chunk amends */
    PF2C_VECTOR(uint32_t) stale;   /* sets */
} pf2c_late_labels;

pf2c_late_labels pf2c_late_labels_new(void);
void pf2c_late_labels_free(pf2c_late_labels *late);

/* Where the profile has the marker that later versions replace. */
typedef struct {
    uint32_t process;
    uint32_t serial;
    uint64_t offset;
} pf2c_marker_serial;

struct pf2c_decoder {
    pf2c_profile *profile;
    pf2c_table recordings;
    pf2c_generations generations;
    pf2c_table seen;
    pf2c_table marker_serials;
    pf2c_late_labels late;
    pf2c_depths node_depths;
    pf2c_depths label_depths;
    pf2c_described processes;
    pf2c_described threads;
    pf2c_budget budget;
    size_t text_spent[PF2C_PURPOSE_COUNT];
    pf2c_resolved *resolved;
    PF2C_VECTOR(uint32_t) path;
    pf2c_read_filter filter;
    int64_t weight_totals[PF2C_MAX_METRICS];
    int64_t duration_total;
    int64_t stat_total;
};

/* One chunk. */
typedef struct {
    struct pf2c_decoder *decoder;
    pf2c_profile *profile;
    const msgpack_object *body;
    pf2c_generation *tables;
    const pf2c_caps *caps;
    uint32_t process;
    int64_t offset;   /* from the recording's clock to the Unix epoch */
    int64_t now;      /* since the epoch */
    const char *part; /* the key being read, for messages */
    pf2c_decoded result;
    pf2c_error *error;
    bool failed;
    struct {
        uint64_t serial_plus_one;
        uint32_t id;
    } recent_threads[16]; /* by serial, since each marker names one */
} pf2c_decoding;

/* The caps that hold for this chunk. */
const pf2c_caps *pf2c_decode_caps(const pf2c_decoding *decoding);

/* The parts of a chunk, which the decoder_*.c files read. */
void pf2c_decode_tables(pf2c_decoding *decoding);
void pf2c_decode_events(pf2c_decoding *decoding);
void pf2c_decode_samples(pf2c_decoding *decoding);
/* The set's id, which has PF2C_LATE_LABELS in it if the set has a placeholder; PF2C_NO_ID after a fault. */
uint32_t pf2c_decode_label_set(pf2c_decoding *decoding, pf2c_label label);
/* The sets that amendments change are brought up to date once, after the last of a chunk. */
void pf2c_decode_amend(pf2c_decoding *decoding, pf2c_amendment amendment);
void pf2c_decode_end_amendments(pf2c_decoding *decoding);
/* As pf2c_decode_label_set, but PF2C_NO_ID if the set is new. */
uint32_t pf2c_decode_find_set(const pf2c_decoding *decoding, pf2c_label label);
/* These three take any set: interned, late or deferred. The last fails the chunk if it can take no more pairs. */
bool pf2c_decode_is_late(const pf2c_decoding *decoding, uint32_t set);
unsigned pf2c_decode_set_depth(pf2c_decoding *decoding, uint32_t set);
bool pf2c_decode_set_has_room(pf2c_decoding *decoding, uint32_t set);
/* The thread with this serial in the chunk's process. One that has not been described is made up. */
uint32_t pf2c_decode_thread(pf2c_decoding *decoding, uint64_t serial);

/* The first yields NULL after a fault; the second fills a map with PF2C_NO_ID up to `count`. */
pf2c_generation *pf2c_decode_generation(pf2c_decoding *decoding, uint64_t recording, uint64_t reset);
void pf2c_decode_grow_map(pf2c_decoding *decoding, pf2c_id_map *map, size_t count);

/* decoder_budget.c. The id of a table's row, which may be deferred; PF2C_NO_ID after a fault. */
uint32_t pf2c_decode_string_row(pf2c_decoding *decoding, msgpack_object_str text);
uint32_t pf2c_decode_label_row(pf2c_decoding *decoding, pf2c_label label);
uint32_t pf2c_decode_node_row(pf2c_decoding *decoding, pf2c_node node);
/* These turn a deferred id into one of the profile's tables, and pass any other through. */
uint32_t pf2c_decode_use_string(pf2c_decoding *decoding, uint32_t id, pf2c_purpose purpose);
uint32_t pf2c_decode_use_labels(pf2c_decoding *decoding, uint32_t set);
uint32_t pf2c_decode_use_node(pf2c_decoding *decoding, uint32_t node);
void pf2c_decode_use_marker(pf2c_decoding *decoding, pf2c_marker *marker);
/* False if there is no room for it. */
bool pf2c_decode_use_amendment(pf2c_decoding *decoding, pf2c_amendment *amendment);
/* The thread's id, or that of the one that stands for all past the cap; PF2C_NO_ID after a fault. */
uint32_t pf2c_decode_use_thread(pf2c_decoding *decoding, pf2c_thread thread);

/* decoder_filter.c */
bool pf2c_decode_is_wanted_text(const pf2c_decoding *decoding, msgpack_object_str text);
void pf2c_decode_find_wanted_labels(pf2c_decoding *decoding);
bool pf2c_decode_is_in_window(pf2c_decoding *decoding, int64_t start, int64_t end);
/* These two are for the chunk's process. */
bool pf2c_decode_needs_collection(const pf2c_decoding *decoding, pf2c_collection collection);
int64_t pf2c_decode_last_needed_free(const pf2c_decoding *decoding);
bool pf2c_decode_passes(pf2c_decoding *decoding, int64_t start, int64_t duration, uint32_t labels);
/* The same for a sample and for a marker, whose labels they may take off. */
bool pf2c_decode_keeps_sample(pf2c_decoding *decoding, pf2c_sample *sample, uint32_t wall_metric);
bool pf2c_decode_keeps_marker(pf2c_decoding *decoding, pf2c_marker *marker);

/* The chunk's process started no later than this. */
void pf2c_decode_start_by(pf2c_decoding *decoding, int64_t time);
/* The length of the chain of parents of a node or a label set. */
unsigned pf2c_decode_depth(pf2c_decoding *decoding, pf2c_depths *depths, const pf2c_table *table, uint32_t id);
/* The row with this key; NULL after a fault. */
void *pf2c_decode_intern(pf2c_decoding *decoding, pf2c_table *table, const void *row);
/* Whether the profile may grow by `more` bytes; fails the chunk if not. */
bool pf2c_decode_has_room(pf2c_decoding *decoding, size_t more);
/* Whether this chunk is the newest to describe a process or thread. If so, its time is stored in `described`. */
bool pf2c_decode_is_latest(pf2c_decoding *decoding, pf2c_described *described, uint32_t id);

void pf2c_decode_fault(pf2c_decoding *decoding, const char *what);
void pf2c_decode_past_limit(pf2c_decoding *decoding, long long limit, const char *what);
void pf2c_decode_no_memory(pf2c_decoding *decoding);

/* Single values. NULL, which stands for a missing key, is a fault. */
uint64_t pf2c_decode_unsigned(pf2c_decoding *decoding, const msgpack_object *value, uint64_t most);
int64_t pf2c_decode_quantity(pf2c_decoding *decoding, const msgpack_object *value);
msgpack_object_str pf2c_decode_checked_text(pf2c_decoding *decoding, const msgpack_object *value);
uint32_t pf2c_decode_text(pf2c_decoding *decoding, const msgpack_object *value);
/* Fills `text`, which has room for PF2C_MAX_STRING_BYTES and a NUL. */
void pf2c_decode_copy_text(pf2c_decoding *decoding, const msgpack_object *value, char *text);
/* An array of at least `least` elements; empty after a fault. */
msgpack_object_array pf2c_decode_array(pf2c_decoding *decoding, const msgpack_object *value, size_t least);

/* `at` is NULL in a column of zeros. */
typedef struct {
    const uint8_t *at;
    const uint8_t *end;
} pf2c_column;

typedef struct {
    const msgpack_object *map; /* NULL if the chunk has no such table */
    size_t count;
    pf2c_column columns[PF2C_MAX_COLUMNS];
} pf2c_rows;

pf2c_rows pf2c_decode_rows(pf2c_decoding *decoding, const pf2c_layout *layout);
pf2c_column pf2c_decode_column(pf2c_decoding *decoding, const msgpack_object *value);

static inline uint64_t pf2c_decode_cell(pf2c_decoding *decoding, pf2c_column *column, uint64_t most) {
    uint64_t value = 0;
    if (!column->at) return 0;
    if (pf2c_varint_get(&column->at, column->end, &value) && value <= most) return value;
    pf2c_decode_fault(decoding, "a column is too short or holds a number out of range");
    return 0;
}

/* For a column whose numbers differ in length, such as times. `most` is not below 2^21. */
static inline uint64_t pf2c_decode_uneven_cell(pf2c_decoding *decoding, pf2c_column *column, uint64_t most) {
    uint64_t value = 0;
    if (!column->at || (column->end - column->at >= 3 && pf2c_varint_get_uneven(&column->at, &value))) return value;
    return pf2c_decode_cell(decoding, column, most);
}

static inline uint32_t pf2c_decode_word(pf2c_decoding *decoding, pf2c_column *column) {
    return (uint32_t)pf2c_decode_uneven_cell(decoding, column, UINT32_MAX);
}

static inline int64_t pf2c_decode_length(pf2c_decoding *decoding, pf2c_column *column) {
    return (int64_t)pf2c_decode_uneven_cell(decoding, column, PF2C_MAX_QUANTITY);
}

static inline int64_t pf2c_decode_difference(pf2c_decoding *decoding, pf2c_column *column) {
    return pf2c_unzigzag(pf2c_decode_uneven_cell(decoding, column, 4 * PF2C_MAX_QUANTITY));
}

static inline int64_t pf2c_decode_time(pf2c_decoding *decoding, int64_t time) {
    if (time >= 0 && time <= PF2C_MAX_QUANTITY) return time;
    pf2c_decode_fault(decoding, "a time is out of range");
    return 0;
}

/* `cell` holds the difference from the previous allocation's id. */
static inline uint64_t pf2c_decode_allocation(pf2c_decoding *decoding, uint64_t before, uint64_t cell) {
    uint64_t allocation = before + (uint64_t)pf2c_unzigzag(cell);
    if (allocation > PF2C_MAX_QUANTITY) pf2c_decode_fault(decoding, "an allocation is out of range");
    return allocation;
}

/* Adds to one of the totals that bound every sum in a report. */
static inline void pf2c_decode_count(pf2c_decoding *decoding, int64_t *total, int64_t amount) {
    if (amount > PF2C_MAX_QUANTITY - *total) {
        pf2c_decode_past_limit(decoding, PF2C_MAX_QUANTITY, "for a total");
    } else {
        *total += amount;
    }
}

static inline uint32_t pf2c_decode_look_up(const pf2c_id_map *map, uint64_t row) {
    if (row == 0) return 0;
    return row < map->count ? map->items[row] : PF2C_NO_ID;
}

static inline uint32_t pf2c_decode_reference(pf2c_decoding *decoding, pf2c_column *column, const pf2c_id_map *map) {
    return pf2c_decode_look_up(map, pf2c_decode_word(decoding, column));
}

/* For optional fields: a reference into a missing chunk becomes the empty row. */
static inline uint32_t pf2c_decode_or_empty(uint32_t id) {
    return id == PF2C_NO_ID ? 0 : id;
}

static inline uint32_t pf2c_decode_category(pf2c_decoding *decoding, pf2c_column *column) {
    uint32_t category = pf2c_decode_word(decoding, column);
    return category < PF2C_CATEGORY_COUNT ? category : PF2C_CATEGORY_OTHER;
}

#endif
