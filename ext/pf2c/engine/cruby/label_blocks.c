#include "engine/cruby/label_blocks.h"

#include <ruby.h>
#include <string.h>

#include "core/base/index.h"
#include "engine/cruby/names.h"
#include "engine/cruby/vm.h"

/* A profile cuts a string at the last whole character within its limit, and must see that there was more. */
enum { MOST_TEXT_BYTES = PF2C_MAX_STRING_BYTES + 4 };

/* It lies on the stack, which keeps the sources in place. It is small, so that a fiber which labels or marks seldom
 * needs another page of stack. */
typedef struct {
    VALUE sources[2 * PF2C_BLOCK_MAX_PAIRS + 1];  /* strings, or blocks */
    uint8_t places[2 * PF2C_BLOCK_MAX_PAIRS + 1]; /* of a block: which of its texts */
    size_t count;
} text_list;

enum { RECENT_MARKS = 256 };

static VALUE block_class;
static VALUE recent_marks; /* an Array, by hash; the main Ractor's alone */

/* Pinned, since the drain reads them without the GVL. */
static void mark_block(void *data) {
    const pf2c_label_block *block = data;
    rb_gc_mark(block->parent);
    rb_gc_mark(block->added);
}

static const rb_data_type_t block_type = {.wrap_struct_name = "Pf2c labels",
                                          .function = {.dmark = mark_block, .dfree = RUBY_TYPED_DEFAULT_FREE},
                                          .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED |
                                                   RUBY_TYPED_EMBEDDABLE};

void pf2c_label_blocks_init(VALUE class) {
    rb_gc_register_mark_object(class);
    rb_undef_alloc_func(class);
    block_class = class;
    recent_marks = rb_ary_hidden_new(RECENT_MARKS);
    rb_gc_register_mark_object(recent_marks);
}

pf2c_label_block *pf2c_label_block_of(VALUE block) {
    return RTYPEDDATA_GET_DATA(block);
}

static VALUE text_of(VALUE value) {
    if (RB_SYMBOL_P(value)) value = rb_sym2str(value);
    return pf2c_vm_utf8_string(RB_TYPE_P(value, T_STRING) ? value : rb_obj_as_string(value));
}

static int add_pair(VALUE key, VALUE value, VALUE argument) {
    text_list *list = (text_list *)argument;
    if (list->count == 2 * (size_t)PF2C_BLOCK_MAX_PAIRS) return ST_STOP;
    VALUE key_text = NIL_P(value) ? Qnil : text_of(key);
    /* In a profile an empty key stands for an open block. */
    if (NIL_P(key_text) || RSTRING_LEN(key_text) == 0) return ST_CONTINUE;
    list->sources[list->count++] = key_text;
    VALUE value_text = text_of(value);
    list->sources[list->count++] = value_text;
    return ST_CONTINUE;
}

static void list_texts(text_list *list, VALUE block) {
    list->count = block ? pf2c_label_block_of(block)->text_count & ~1U : 0;
    for (size_t at = 0; at < list->count; at++) {
        list->sources[at] = block;
        list->places[at] = (uint8_t)at;
    }
}

static void list_pairs(text_list *list, VALUE pairs) {
    list->count = 0;
    if (NIL_P(pairs)) return;
    if (!RB_TYPE_P(pairs, T_HASH) && pf2c_label_blocks_is_block(pairs)) return list_texts(list, pairs);
    if (!RB_TYPE_P(pairs, T_HASH)) pairs = rb_convert_type(pairs, T_HASH, "Hash", "to_hash");
    rb_hash_foreach(pairs, add_pair, (VALUE)list);
}

/* Only once every to_s has run, since one could change the strings before it. Making an object may move the bytes. */
static pf2c_label_text text_at(const text_list *list, size_t at) {
    VALUE source = list->sources[at];
    if (!RB_TYPE_P(source, T_STRING)) return pf2c_label_block_text(pf2c_label_block_of(source), list->places[at]);
    size_t length = (size_t)RSTRING_LEN(source);
    return (pf2c_label_text){RSTRING_PTR(source), length < MOST_TEXT_BYTES ? length : MOST_TEXT_BYTES};
}

static VALUE new_block(VALUE parent, const text_list *list) {
    size_t size = sizeof(pf2c_label_block) + list->count * sizeof(uint32_t);
    for (size_t at = 0; at < list->count; at++) size += text_at(list, at).length;
    VALUE object = rb_data_typed_object_zalloc(block_class, size, &block_type);
    pf2c_label_block *block = pf2c_label_block_of(object);
    RB_OBJ_WRITE(object, &block->parent, parent);
    block->depth = parent ? pf2c_label_block_of(parent)->depth + 1 : 1;
    block->text_count = (uint16_t)list->count;
    char *bytes = (char *)(block->text_ends + list->count);
    for (uint32_t at = 0, end = 0; at < list->count; at++) {
        pf2c_label_text text = text_at(list, at);
        memcpy(bytes + end, text.bytes, text.length);
        block->text_ends[at] = end += (uint32_t)text.length;
    }
    return object;
}

VALUE pf2c_label_blocks_open(VALUE parent, VALUE pairs) {
    text_list list;
    list_pairs(&list, pairs);
    parent = pf2c_label_block_in_force(parent, INT64_MAX);
    /* Threads that start one another for ever would make an endless chain. */
    if (parent && pf2c_label_block_of(parent)->depth == PF2C_BLOCK_MAX_DEPTH)
        parent = pf2c_label_block_of(parent)->parent;
    VALUE block = new_block(parent, &list);
    atomic_init(&pf2c_label_block_of(block)->is_open, true);
    return block;
}

static void list_mark(text_list *list, VALUE name, VALUE pairs) {
    list_pairs(list, pairs);
    VALUE name_text = text_of(name);
    list->sources[list->count++] = name_text;
}

VALUE pf2c_label_blocks_new_mark(VALUE name, VALUE pairs) {
    text_list list;
    list_mark(&list, name, pairs);
    return new_block(0, &list);
}

static bool is_same(pf2c_label_text one, pf2c_label_text other) {
    return one.length == other.length && memcmp(one.bytes, other.bytes, one.length) == 0;
}

static bool has_texts(const pf2c_label_block *block, const text_list *list) {
    bool is_equal = block->text_count == list->count;
    for (size_t at = 0; is_equal && at < list->count; at++)
        is_equal = is_same(pf2c_label_block_text(block, at), text_at(list, at));
    return is_equal;
}

/* The place goes by the name alone, so that marks whose data never repeats do not push the others out. */
VALUE pf2c_label_blocks_recent_mark(VALUE name, VALUE pairs) {
    text_list list;
    list_mark(&list, name, pairs);
    if (!pf2c_vm_is_in_main_ractor(rb_thread_current())) return new_block(0, &list);
    pf2c_label_text text = text_at(&list, list.count - 1);
    long place = (long)(pf2c_index_hash(text.bytes, text.length) % RECENT_MARKS);
    VALUE mark = rb_ary_entry(recent_marks, place);
    if (!NIL_P(mark) && has_texts(pf2c_label_block_of(mark), &list)) return mark;
    mark = new_block(0, &list);
    rb_ary_store(recent_marks, place, mark);
    return mark;
}

VALUE pf2c_label_blocks_new_pairs(VALUE pairs) {
    text_list list;
    list_pairs(&list, pairs);
    return new_block(0, &list);
}

static void merge(text_list *list, const text_list *newer) {
    for (size_t from = 0; from < newer->count; from += 2) {
        size_t at = 0;
        while (at < list->count && !is_same(text_at(list, at), text_at(newer, from))) at += 2;
        if (at == 2 * (size_t)PF2C_BLOCK_MAX_PAIRS) continue;
        if (at == list->count) list->count += 2;
        memcpy(list->sources + at, newer->sources + from, 2 * sizeof *list->sources);
        memcpy(list->places + at, newer->places + from, 2 * sizeof *list->places);
    }
}

void pf2c_label_blocks_amend(VALUE block, VALUE pairs) {
    text_list given, merged;
    list_pairs(&given, pairs);
    if (!pf2c_label_block_of(block)->is_open) return;

    VALUE earlier = pf2c_label_block_of(block)->added;
    VALUE added = pairs;
    /* What has been added never changes, so blocks can share it. */
    if (earlier || !pf2c_label_blocks_is_block(pairs)) {
        list_texts(&merged, earlier);
        merge(&merged, &given);
        added = new_block(0, &merged);
    }
    /* Release: the drain that sees the pointer, or the new count, sees the pairs. */
    atomic_store_explicit(&pf2c_label_block_of(block)->added, added, memory_order_release);
    RB_OBJ_WRITTEN(block, earlier, added);
    pf2c_label_block_of(block)->additions++;
}

bool pf2c_label_blocks_is_block(VALUE value) {
    return rb_typeddata_is_kind_of(value, &block_type);
}
