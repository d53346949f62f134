/* Blocks, variables, numbers and the interface of a program under construction. */
#include "frontend/read/assemble.h"

#include <math.h>
#include <stdlib.h>

SourceBlock *assemble_block(Context *context, SourceProgram *program, SourceBlock *parent) {
    SourceBlock *block = NEW(context, SourceBlock);
    block->index = program->blocks.count;
    block->parent = parent;
    block->variables_by_name.context = context;
    PUSH(context, &program->blocks, block);
    return block;
}

SourceVariable *assemble_variable(Context *context, SourceBlock *block, const char *name) {
    SourceVariable *variable = NEW(context, SourceVariable);
    *variable = (SourceVariable){.name = name, .kind = SOURCE_OTHER, .element = ELEMENT_F32};
    PUSH(context, &block->variables, variable);
    map_put(&block->variables_by_name, name, variable);
    return variable;
}

void assemble_check_variable(Context *context, const SourceVariable *variable) {
    if (variable->shape.count > RANK_LIMIT || variable->lod_levels > RANK_LIMIT) {
        context_fail(context,
                     "variable '%s' declares %d axes and %d levels of sequences, and the limit for "
                     "each is %d" DAMAGED,
                     variable->name, variable->shape.count, variable->lod_levels, RANK_LIMIT);
    }
}

void assemble_integer(Context *context, SourceAttribute *attribute, int64_t value) {
    PUSH(context, &attribute->integers, value);
    PUSH(context, &attribute->reals, (double)value);
}

static int64_t saturate(double value) {
    if (isnan(value)) {
        return 0;
    }
    if (fabs(value) >= 0x1p63) {
        return value > 0 ? INT64_MAX : INT64_MIN;
    }
    return (int64_t)value;
}

void assemble_real(Context *context, SourceAttribute *attribute, double value) {
    PUSH(context, &attribute->integers, saturate(value));
    PUSH(context, &attribute->reals, value);
}

void assemble_port(Context *context, Ports *ports, SourceFetch fetch, int64_t column) {
    const Port port = {fetch, column, ports->count};
    PUSH(context, ports, port);
}

static int compare_ports(const void *left_item, const void *right_item) {
    const Port *left = left_item;
    const Port *right = right_item;
    if (left->column != right->column) {
        return left->column < right->column ? -1 : 1;
    }
    return left->arrival - right->arrival;
}

static void sort_ports(Ports ports) {
    if (ports.count > 1) {
        qsort(ports.items, (size_t)ports.count, sizeof *ports.items, compare_ports);
    }
}

void assemble_interface(Context *context, SourceProgram *program, Ports feeds, Ports fetches) {
    sort_ports(feeds);
    sort_ports(fetches);
    /* A program that was loaded and saved again can hold its feed ops twice. */
    Map fed = {.context = context};
    EACH(index, feeds) {
        const char *name = feeds.items[index].fetch.variable;
        if (!map_get(&fed, name)) {
            map_put(&fed, name, name);
            PUSH(context, &program->feeds, name);
        }
    }
    EACH(index, fetches) {
        PUSH(context, &program->fetches, fetches.items[index].fetch);
    }
}
