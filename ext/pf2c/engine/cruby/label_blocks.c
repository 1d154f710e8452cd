#include "engine/cruby/label_blocks.h"

#include <ruby.h>

#include "engine/cruby/names.h"

typedef struct {
    VALUE texts[2 * PF2C_BLOCK_MAX_PAIRS];
    size_t count;
} text_list;

static VALUE block_class;

/* Pinned, since the drain reads them without the GVL. */
static void mark_block(void *data) {
    const pf2c_label_block *block = data;
    rb_gc_mark(block->parent);
    rb_gc_mark(block->name);
    rb_gc_mark(block->added);
    for (size_t at = 0; at < block->text_count; at++) rb_gc_mark(block->texts[at]);
}

static const rb_data_type_t block_type = {.wrap_struct_name = "Pf2c labels",
                                          .function = {.dmark = mark_block, .dfree = RUBY_TYPED_DEFAULT_FREE},
                                          .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED |
                                                   RUBY_TYPED_EMBEDDABLE};

void pf2c_label_blocks_init(VALUE class) {
    rb_gc_register_mark_object(class);
    rb_undef_alloc_func(class);
    block_class = class;
}

pf2c_label_block *pf2c_label_block_of(VALUE block) {
    return RTYPEDDATA_GET_DATA(block);
}

static VALUE text_of(VALUE value) {
    if (RB_SYMBOL_P(value)) value = rb_sym2str(value);
    if (!RB_TYPE_P(value, T_STRING) || !RB_OBJ_FROZEN_RAW(value)) value = rb_str_new_frozen(rb_obj_as_string(value));
    return pf2c_vm_utf8_string(value);
}

static int add_pair(VALUE key, VALUE value, VALUE argument) {
    text_list *list = (text_list *)argument;
    if (list->count == 2 * (size_t)PF2C_BLOCK_MAX_PAIRS) return ST_STOP;
    VALUE key_text = NIL_P(value) ? Qnil : text_of(key);
    /* In a profile an empty key stands for an open block. */
    if (NIL_P(key_text) || RSTRING_LEN(key_text) == 0) return ST_CONTINUE;
    list->texts[list->count++] = key_text;
    list->texts[list->count++] = text_of(value);
    return ST_CONTINUE;
}

static void list_pairs(text_list *list, VALUE pairs) {
    list->count = 0;
    if (NIL_P(pairs)) return;
    if (!RB_TYPE_P(pairs, T_HASH)) pairs = rb_convert_type(pairs, T_HASH, "Hash", "to_hash");
    rb_hash_foreach(pairs, add_pair, (VALUE)list);
}

static VALUE new_block(VALUE parent, VALUE name, const text_list *list) {
    VALUE object =
        rb_data_typed_object_zalloc(block_class, sizeof(pf2c_label_block) + list->count * sizeof(VALUE), &block_type);
    pf2c_label_block *block = pf2c_label_block_of(object);
    RB_OBJ_WRITE(object, &block->parent, parent);
    RB_OBJ_WRITE(object, &block->name, name);
    block->depth = parent ? pf2c_label_block_of(parent)->depth + 1 : 1;
    block->text_count = (uint16_t)list->count;
    for (size_t at = 0; at < list->count; at++) RB_OBJ_WRITE(object, &block->texts[at], list->texts[at]);
    return object;
}

VALUE pf2c_label_blocks_open(VALUE parent, VALUE pairs) {
    text_list list;
    list_pairs(&list, pairs);
    parent = pf2c_label_block_in_force(parent, INT64_MAX);
    /* Threads that start one another for ever would make an endless chain. */
    if (parent && pf2c_label_block_of(parent)->depth == PF2C_BLOCK_MAX_DEPTH)
        parent = pf2c_label_block_of(parent)->parent;
    VALUE block = new_block(parent, 0, &list);
    atomic_init(&pf2c_label_block_of(block)->is_open, true);
    return block;
}

VALUE pf2c_label_blocks_new_mark(VALUE name, VALUE pairs) {
    text_list list;
    list_pairs(&list, pairs);
    return new_block(0, text_of(name), &list);
}

static void merge(text_list *list, const VALUE *texts, size_t count) {
    for (size_t from = 0; from < count; from += 2) {
        size_t at = 0;
        while (at < list->count && !RTEST(rb_str_equal(list->texts[at], texts[from]))) at += 2;
        if (at == 2 * (size_t)PF2C_BLOCK_MAX_PAIRS) continue;
        if (at == list->count) list->count += 2;
        list->texts[at] = texts[from];
        list->texts[at + 1] = texts[from + 1];
    }
}

void pf2c_label_blocks_amend(VALUE block, VALUE pairs) {
    text_list given;
    list_pairs(&given, pairs);
    if (!pf2c_label_block_of(block)->is_open) return;

    text_list merged;
    merged.count = 0;
    VALUE earlier = pf2c_label_block_of(block)->added;
    if (earlier) merge(&merged, pf2c_label_block_of(earlier)->texts, pf2c_label_block_of(earlier)->text_count);
    merge(&merged, given.texts, given.count);
    VALUE added = new_block(0, 0, &merged);
    /* Release: the drain that sees the pointer, or the new count, sees the pairs. */
    atomic_store_explicit(&pf2c_label_block_of(block)->added, added, memory_order_release);
    RB_OBJ_WRITTEN(block, earlier, added);
    pf2c_label_block_of(block)->additions++;
}

bool pf2c_label_blocks_is_block(VALUE value) {
    return rb_typeddata_is_kind_of(value, &block_type);
}
