#include "reader/heap/holder_tree.h"

#include <stdlib.h>

static uint32_t branch_of_path(const pf2c_holder_tree *tree, uint32_t path) {
    return pf2c_heap_catalog_is_anchor(tree->catalog, path) ? 0 : path + 1;
}

/* Growth goes by path: who retains an object can change with one more reference to it, but its path seldom does. */
static uint32_t branch_of(const pf2c_holder_tree *tree, const pf2c_heap_group *group) {
    return tree->earlier ? branch_of_path(tree, group->path) : group->holder;
}

/* The groups of the earlier dump count against those of the later. NULL past the last. */
static const pf2c_heap_group *group_at(const pf2c_holder_tree *tree, size_t position, int64_t *sign) {
    const pf2c_table *groups = &tree->census->groups;
    *sign = position < groups->count ? 1 : -1;
    if (position >= groups->count && tree->earlier) {
        position -= groups->count;
        groups = &tree->earlier->groups;
    }
    return position < groups->count ? pf2c_table_row(groups, (uint32_t)position) : NULL;
}

static void place_branch(pf2c_holder_tree *tree, uint32_t id) {
    pf2c_heap_branch *branch = &tree->branches[id];
    if (tree->earlier) {
        branch->path = id - 1;
        branch->parent = branch_of_path(tree, pf2c_heap_catalog_path(tree->catalog, branch->path)->parent);
    } else {
        const pf2c_heap_holder *holder = pf2c_table_row(&tree->census->holders, id);
        branch->path = holder->path;
        branch->parent = holder->parent;
    }
    branch->next_sibling = tree->branches[branch->parent].first_child;
    tree->branches[branch->parent].first_child = id;
}

bool pf2c_holder_tree_build(pf2c_holder_tree *tree, const pf2c_heap_catalog *catalog, const pf2c_heap_census *earlier,
                            const pf2c_heap_census *census) {
    uint32_t count = earlier ? catalog->paths.count + 1 : census->holders.count;
    *tree = (pf2c_holder_tree){catalog, earlier, census, pf2c_memory_zeroed(count, sizeof *tree->branches), count};
    if (!tree->branches) return false;
    tree->branches[0].path = PF2C_NO_ID;
    for (uint32_t id = 1; id < count; id++) place_branch(tree, id);

    int64_t sign = 0;
    const pf2c_heap_group *group = NULL;
    for (size_t at = 0; (group = group_at(tree, at, &sign)); at++) {
        pf2c_heap_branch *branch = &tree->branches[branch_of(tree, group)];
        pf2c_heap_amount_add(&branch->own, group->amount, sign);
        pf2c_heap_amount_add(&branch->total, group->amount, sign);
        if (group->path == branch->path && group->kind == pf2c_heap_catalog_path(catalog, group->path)->kind) {
            branch->members += sign * group->amount.objects;
        }
    }
    for (uint32_t id = count - 1; id > 0; id--) {
        pf2c_heap_amount_add(&tree->branches[tree->branches[id].parent].total, tree->branches[id].total, 1);
    }
    return true;
}

static int by_bytes(const void *left_row, const void *right_row) {
    const pf2c_heap_row *left = left_row;
    const pf2c_heap_row *right = right_row;
    if (left->amount.bytes != right->amount.bytes) return left->amount.bytes > right->amount.bytes ? -1 : 1;
    if (left->id != right->id) return left->id < right->id ? -1 : 1;
    return (left->site > right->site) - (left->site < right->site);
}

static void sort(pf2c_heap_rows *rows) {
    if (rows->count > 0) qsort(rows->items, rows->count, sizeof *rows->items, by_bytes);
}

static uint32_t follow_chain(const pf2c_holder_tree *tree, uint32_t id) {
    int64_t bytes = tree->branches[id].total.bytes;
    for (uint32_t child = tree->branches[id].first_child; child != 0 && tree->branches[id].members <= 1;) {
        const pf2c_heap_branch *branch = &tree->branches[child];
        bool takes_over = branch->members <= 1 && llabs(branch->total.bytes - bytes) <= bytes / 10;
        if (takes_over) id = child;
        child = takes_over ? branch->first_child : branch->next_sibling;
    }
    return id;
}

bool pf2c_holder_tree_children(const pf2c_holder_tree *tree, uint32_t branch, pf2c_heap_rows *rows) {
    for (uint32_t child = tree->branches[branch].first_child; child != 0; child = tree->branches[child].next_sibling) {
        if (tree->branches[child].total.bytes <= 0) continue;
        uint32_t id = follow_chain(tree, child);
        if (!pf2c_vector_push(rows, (pf2c_heap_row){id, PF2C_NO_ID, tree->branches[id].total})) return false;
    }
    sort(rows);
    return true;
}

static bool is_under(const pf2c_holder_tree *tree, uint32_t id, uint32_t top) {
    while (id > top) id = tree->branches[id].parent;
    return id == top;
}

bool pf2c_holder_tree_contents(const pf2c_holder_tree *tree, uint32_t branch, bool by_site, pf2c_heap_rows *rows) {
    pf2c_table sums = PF2C_TABLE_KEYED(pf2c_heap_row, amount);
    bool done = true;
    int64_t sign = 0;
    const pf2c_heap_group *group = NULL;
    for (size_t at = 0; done && (group = group_at(tree, at, &sign)); at++) {
        if ((by_site && group->site == PF2C_NO_ID) || !is_under(tree, branch_of(tree, group), branch)) continue;
        uint32_t id = pf2c_table_intern(&sums, &(pf2c_heap_row){group->kind, by_site ? group->site : PF2C_NO_ID});
        done = id != PF2C_NO_ID;
        if (done) pf2c_heap_amount_add(&((pf2c_heap_row *)pf2c_table_row(&sums, id))->amount, group->amount, sign);
    }
    for (uint32_t id = 0; done && id < sums.count; id++) {
        const pf2c_heap_row *row = pf2c_table_row(&sums, id);
        if (row->amount.bytes > 0) done = pf2c_vector_push(rows, *row);
    }
    pf2c_table_free(&sums);
    sort(rows);
    return done;
}

void pf2c_holder_tree_free(pf2c_holder_tree *tree) {
    pf2c_memory_free(tree->branches);
    tree->branches = NULL;
}
