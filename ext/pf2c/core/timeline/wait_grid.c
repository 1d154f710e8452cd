#include "core/timeline/wait_grid.h"

#include <math.h>
#include <string.h>

enum {
    PAGE_SHIFT = 6,
    SLOTS = 1 << PAGE_SHIFT,
    LEAST_SHIFT = 8,
    MOST_SHIFT = 48,
    MOST_WAIT_PAGES = 1 << 16, /* 18 MB, and two to six times that again for their holds and rates */
    MOST_DOUBLINGS = 7,
    MOST_HOLD_PAGES = 1 << 14, /* of one hold: over two hours at the default interval */
    STEPS_PER_SAMPLE = 16,
    FREE_STEPS = 1 << 24,
    WINDOW_GROWTH = 4,
    LONG_HOLD_SLOTS = 4,
};

typedef struct {
    pf2c_resource resource;
    uint32_t group; /* 0 for holds */
    int64_t number;
    uint32_t next;   /* 1 plus a page of rates for the same time, or 0: a page of holds leads to each group's */
    uint32_t thread; /* of a waiter */
    float slots[SLOTS];
} page;

/* A stretch's place in time, and its weight for each microsecond. */
typedef struct {
    int64_t from;
    int64_t to;
    double density;
} extent;

pf2c_wait_grid pf2c_wait_grid_new(int64_t interval, size_t sample_count) {
    pf2c_table pages = PF2C_TABLE_KEYED(page, next);
    pf2c_wait_grid grid = {pages, pages, pages, .shift = LEAST_SHIFT, .last_hold = PF2C_NO_ID};
    grid.most_steps = FREE_STEPS + (uint64_t)sample_count * STEPS_PER_SAMPLE;
    while (grid.shift < MOST_SHIFT && interval >> (grid.shift + 1) > 0) grid.shift++;
    return grid;
}

void pf2c_wait_grid_free(pf2c_wait_grid *grid) {
    pf2c_table_free(&grid->waits);
    pf2c_table_free(&grid->holds);
    pf2c_table_free(&grid->rates);
}

/* Only the key of the result is set. */
static page *set_key(page *key, pf2c_resource resource, uint32_t group, int64_t number) {
    key->resource = resource;
    key->group = group;
    key->number = number;
    return key;
}

static page *find_page(const pf2c_table *table, pf2c_resource resource, uint32_t group, int64_t number) {
    page key;
    uint32_t id = pf2c_table_find(table, set_key(&key, resource, group, number));
    return id == PF2C_NO_ID ? NULL : pf2c_table_row(table, id);
}

/* NULL when memory runs out. */
static page *need_page(pf2c_wait_grid *grid, pf2c_table *table, pf2c_resource resource, uint32_t group,
                       int64_t number) {
    page *found = find_page(table, resource, group, number);
    if (found) return found;
    uint32_t id = pf2c_table_intern(table, &(page){resource, group, number});
    grid->failed |= id == PF2C_NO_ID;
    return id == PF2C_NO_ID ? NULL : pf2c_table_row(table, id);
}

static extent extent_of(const pf2c_stretch *stretch) {
    const int64_t latest = INT64_C(1) << 60;
    int64_t from = stretch->start < 0 ? 0 : stretch->start;
    int64_t length = stretch->duration < 1 ? 1 : stretch->duration;
    if (from > latest) from = latest;
    if (length > latest) length = latest;
    return (extent){from, from + length, stretch->weight / (double)length};
}

/* Takes off the front of `rest` what lies before the next multiple of 2^shift. */
static extent take_front(extent *rest, unsigned shift) {
    extent front = *rest;
    int64_t edge = ((rest->from >> shift) + 1) << shift;
    if (edge < front.to) front.to = edge;
    rest->from = front.to;
    return front;
}

static double weight_of(extent part) {
    return (double)(part.to - part.from) * part.density;
}

static void fill(const pf2c_wait_grid *grid, page *into, extent rest) {
    while (rest.from < rest.to) {
        extent part = take_front(&rest, grid->shift);
        into->slots[(part.from >> grid->shift) % SLOTS] += (float)weight_of(part);
    }
}

static void double_slots(pf2c_wait_grid *grid) {
    pf2c_table fine = grid->waits;
    grid->waits = PF2C_TABLE_KEYED(page, next);
    for (uint32_t id = 0; id < fine.count; id++) {
        const page *half = pf2c_table_row(&fine, id);
        page *whole = need_page(grid, &grid->waits, half->resource, half->group, half->number / 2);
        if (!whole) break;
        whole->thread = half->thread;
        for (int slot = 0; slot < SLOTS; slot++)
            whole->slots[(half->number % 2 * SLOTS + slot) / 2] += half->slots[slot];
    }
    pf2c_table_free(&fine);
    grid->shift++;
    grid->steps /= 2;
}

bool pf2c_wait_grid_is_full(const pf2c_wait_grid *grid) {
    return grid->waits.count >= MOST_WAIT_PAGES && grid->doublings == MOST_DOUBLINGS;
}

static void make_room(pf2c_wait_grid *grid, int64_t length) {
    if (grid->waits.count >= MOST_WAIT_PAGES && grid->doublings < MOST_DOUBLINGS && grid->shift < MOST_SHIFT) {
        grid->doublings++;
        double_slots(grid);
    }
    while (grid->shift < MOST_SHIFT && (grid->steps + (uint64_t)(length >> grid->shift) > grid->most_steps ||
                                        length >> (grid->shift + PAGE_SHIFT) > MOST_HOLD_PAGES)) {
        double_slots(grid);
    }
    grid->steps += (uint64_t)(length >> grid->shift);
}

void pf2c_wait_grid_add_wait(pf2c_wait_grid *grid, const pf2c_stretch *wait, uint32_t group) {
    extent rest = extent_of(wait);
    make_room(grid, rest.to - rest.from);
    unsigned shift = grid->shift + PAGE_SHIFT;
    while (rest.from < rest.to) {
        page *into = need_page(grid, &grid->waits, wait->resource, group, rest.from >> shift);
        if (!into) return;
        into->thread = wait->thread;
        fill(grid, into, take_front(&rest, shift));
    }
}

void pf2c_wait_grid_close(pf2c_wait_grid *grid) {
    for (uint32_t id = 0; id < grid->waits.count && !grid->failed; id++) {
        const page *waits = pf2c_table_row(&grid->waits, id);
        for (int side = -1; side <= 1; side++) need_page(grid, &grid->holds, waits->resource, 0, waits->number + side);
    }
}

static page *holds_at(pf2c_wait_grid *grid, pf2c_resource resource, int64_t time) {
    page key;
    set_key(&key, resource, 0, time >> (grid->shift + PAGE_SHIFT));
    if (grid->last_hold == PF2C_NO_ID ||
        memcmp(pf2c_table_row(&grid->holds, grid->last_hold), &key, offsetof(page, next)) != 0) {
        grid->last_hold = pf2c_table_find(&grid->holds, &key);
    }
    return grid->last_hold == PF2C_NO_ID ? NULL : pf2c_table_row(&grid->holds, grid->last_hold);
}

static extent extent_of_hold(const pf2c_wait_grid *grid, const pf2c_stretch *hold) {
    extent whole = extent_of(hold);
    unsigned shift = grid->shift + PAGE_SHIFT;
    if ((whole.to - whole.from) >> shift > MOST_HOLD_PAGES) whole.from = whole.to - ((int64_t)MOST_HOLD_PAGES << shift);
    return whole;
}

bool pf2c_wait_grid_add_hold(pf2c_wait_grid *grid, const pf2c_stretch *hold) {
    bool is_near = false;
    for (extent rest = extent_of_hold(grid, hold); rest.from < rest.to;) {
        extent part = take_front(&rest, grid->shift + PAGE_SHIFT);
        page *into = holds_at(grid, hold->resource, part.from);
        if (into) fill(grid, into, part);
        is_near |= into != NULL;
    }
    return is_near;
}

/* A page of waits between its two neighbours. Each array is a running sum, so that any window is one subtraction. */
typedef struct {
    double held[3 * SLOTS + 1];
    double wanted[3 * SLOTS + 1]; /* the time for which anyone waited, however many did */
    double rate_steps[3 * SLOTS + 1];
} surroundings;

static void survey(const pf2c_wait_grid *grid, const page *middle, surroundings *around) {
    double length = (double)(INT64_C(1) << grid->shift);
    *around = (surroundings){0};
    for (int side = 0; side < 3; side++) {
        const page *holds = find_page(&grid->holds, middle->resource, 0, middle->number + side - 1);
        const page *waits = find_page(&grid->waits, middle->resource, middle->group, middle->number + side - 1);
        for (int slot = 0, at = side * SLOTS; slot < SLOTS; slot++, at++) {
            double waited = waits ? waits->slots[slot] : 0;
            around->held[at + 1] = around->held[at] + (holds ? holds->slots[slot] : 0);
            around->wanted[at + 1] = around->wanted[at] + (waited < length ? waited : length);
        }
    }
}

/* While anyone waits, someone holds it. So a window in which far less was held than wanted is missing its holder. For
 * a lock the widest will do all the same: there it lay free, while the waiter that had been woken had yet to run. */
static bool spread(surroundings *around, int at, double waited, bool is_lock) {
    for (int reach = 0; reach <= SLOTS; reach = reach ? reach * WINDOW_GROWTH : 1) {
        int first = at - reach, end = at + reach + 1;
        double held = around->held[end] - around->held[first];
        bool is_enough = 2 * held >= around->wanted[end] - around->wanted[first] || (is_lock && reach == SLOTS);
        if (held < 1 || !is_enough) continue;
        around->rate_steps[first] += waited / held;
        around->rate_steps[end] -= waited / held;
        return true;
    }
    return false;
}

static page *need_rates(pf2c_wait_grid *grid, const page *waits, int64_t number) {
    uint32_t count = grid->rates.count;
    page *rates = need_page(grid, &grid->rates, waits->resource, waits->group, number);
    page *holds = grid->rates.count > count ? find_page(&grid->holds, waits->resource, 0, number) : NULL;
    if (rates && holds) {
        rates->next = holds->next;
        holds->next = count + 1;
    }
    return rates;
}

static void store_rates(pf2c_wait_grid *grid, const page *waits, const surroundings *around) {
    const double rounding_error = 1e-9;
    double rate = 0;
    for (int side = 0; side < 3; side++) {
        page *rates = NULL;
        for (int slot = 0, at = side * SLOTS; slot < SLOTS; slot++, at++) {
            rate += around->rate_steps[at];
            if (rate < rounding_error || around->held[at + 1] <= around->held[at]) continue;
            if (!rates) rates = need_rates(grid, waits, waits->number + side - 1);
            if (rates) rates->slots[slot] += (float)rate;
        }
    }
}

void pf2c_wait_grid_share_out(pf2c_wait_grid *grid, pf2c_wait_grid_visit visit, void *context) {
    surroundings around;
    for (uint32_t id = 0; id < grid->waits.count && !grid->failed; id++) {
        const page *waits = pf2c_table_row(&grid->waits, id);
        survey(grid, waits, &around);
        for (int slot = 0; slot < SLOTS; slot++) {
            double waited = waits->slots[slot];
            if (waited <= 0 || spread(&around, SLOTS + slot, waited, waits->resource.lock != 0)) continue;
            int64_t start = (waits->number * SLOTS + slot) << grid->shift;
            visit(context, waits->group,
                  &(pf2c_stretch){waits->resource, waits->thread, start, INT64_C(1) << grid->shift, waited});
        }
        store_rates(grid, waits, &around);
    }
}

static double rate_at(const pf2c_wait_grid *grid, const page *rates, int64_t time) {
    return rates->slots[(time >> grid->shift) % SLOTS];
}

/* Takes slots off the front while about as many wait, so that what a long hold did can be matched with its own time. */
static pf2c_stretch take_even_part(const pf2c_wait_grid *grid, const page *rates, extent *rest, bool is_long) {
    pf2c_stretch part = {.resource = rates->resource, .start = rest->from};
    double first = rate_at(grid, rates, rest->from);
    while (rest->from < rest->to) {
        double rate = rate_at(grid, rates, rest->from);
        if (is_long && fabs(rate - first) > first / 8) break;
        part.weight += rate * weight_of(take_front(rest, grid->shift));
    }
    part.duration = rest->from - part.start;
    return part;
}

void pf2c_wait_grid_charge(pf2c_wait_grid *grid, const pf2c_stretch *hold, pf2c_wait_grid_visit visit, void *context) {
    bool is_long = hold->duration >> grid->shift >= LONG_HOLD_SLOTS;
    for (extent rest = extent_of_hold(grid, hold); rest.from < rest.to;) {
        extent on_page = take_front(&rest, grid->shift + PAGE_SHIFT);
        const page *link = holds_at(grid, hold->resource, on_page.from);
        while (link && link->next) {
            link = pf2c_table_row(&grid->rates, link->next - 1);
            for (extent left = on_page; left.from < left.to;) {
                pf2c_stretch part = take_even_part(grid, link, &left, is_long);
                part.thread = hold->thread;
                if (part.weight > 0) visit(context, link->group, &part);
            }
        }
    }
}
