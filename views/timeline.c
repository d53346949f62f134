/* Reads back what the planner wrote in the IR, and works out the lifetimes again. */
#include "views/timeline.h"

#include <math.h>

#include "ir/estimate.h"
#include "ir/ops.h"

enum { ALIGNMENT = 64 };

typedef struct Reader {
    Context *context;
    Timeline timeline;
    Ops segments;
    Map buffers;  /* by a segment's number and an index in it */
    Map by_value; /* the same buffers */
} Reader;

static double bytes_of(const Value *value) {
    return fmax(dim_estimate(value_count(value)), 0) * (double)element_size(value->element);
}

static TimedBuffer *buffer_at(Reader *reader, int64_t segment, int64_t index) {
    const int64_t key[] = {segment, index};
    TimedBuffer *buffer = map_get_bytes(&reader->buffers, key, sizeof key);
    if (!buffer) {
        buffer = NEW(reader->context, TimedBuffer);
        map_put_bytes(&reader->buffers, key, sizeof key, buffer);
    }
    return buffer;
}

/* Keeps alive until the latest step those that were filled before step `before`. */
static void note_uses(const Reader *reader, Values values, int before) {
    EACH(i, values) {
        TimedBuffer *buffer = map_get_pointer(&reader->by_value, value_storage(values.items[i]));
        if (buffer && buffer->first < before) {
            buffer->last = reader->timeline.steps.count - 1;
        }
    }
}

static void note_inner_uses(const Reader *reader, const Op *op, int before) {
    EACH(b, op->blocks) {
        const Block *block = op->blocks.items[b];
        EACH(i, block->ops) {
            note_uses(reader, block->ops.items[i]->operands, before);
            note_inner_uses(reader, block->ops.items[i], before);
        }
        note_uses(reader, block->results, before);
    }
}

static void place_results(Reader *reader, Op *op) {
    const int step = reader->timeline.steps.count;
    const Attribute *indices = op_find_attribute(op, "memory.buffers");
    PUSH(reader->context, &reader->timeline.steps, op);
    EACH(r, op->results) {
        TimedBuffer *buffer = NULL;
        if (indices) {
            buffer = buffer_at(reader, op_integer(op, "memory.segment"),
                               indices->dims.items[r]->constant);
            *buffer = (TimedBuffer){step, step, 0, bytes_of(op->results.items[r])};
            PUSH(reader->context, &reader->timeline.buffers, buffer);
        } else if (op_find_attribute(op, "memory.operand")) {
            Value *dying = op->operands.items[op_integer(op, "memory.operand") + r];
            buffer = map_get_pointer(&reader->by_value, value_storage(dying));
        }
        map_put_pointer(&reader->by_value, op->results.items[r], buffer);
    }
}

static void read_block(Reader *reader, const Block *block) {
    Timeline *timeline = &reader->timeline;
    EACH(i, block->ops) {
        Op *op = block->ops.items[i];
        const int start = timeline->steps.count;
        if (op->definition == &op_loop || op->definition == &op_call) {
            place_results(reader, op);
        } else if (op->definition == &op_segment) {
            PUSH(reader->context, &reader->segments, op);
        } else if (op->definition == &op_constant) {
            timeline->constant_bytes += bytes_of(op_result(op));
        } else if (op->definition == &op_variable) {
            timeline->state_bytes += bytes_of(op_result(op));
        }
        EACH(b, op->blocks) {
            read_block(reader, op->blocks.items[b]);
        }
        note_uses(reader, op->operands, start);
        note_inner_uses(reader, op, start);
    }
    note_uses(reader, block->results, timeline->steps.count);
}

static double end_of(const TimedBuffer *buffer) {
    return buffer->offset + ceil(buffer->bytes / ALIGNMENT) * ALIGNMENT;
}

/* As pdrt_reserve_plan does. */
static void lay_out(Reader *reader, const Op *segment) {
    const int64_t number = op_integer(segment, "number");
    const Attribute *offsets = op_find_attribute(segment, "offsets");
    const Dims table = (offsets ? offsets : op_find_attribute(segment, "plan"))->dims;
    const double base = reader->timeline.arena_bytes;
    for (int at = 0, index = 0; at < table.count; index++) {
        TimedBuffer *buffer = buffer_at(reader, number, index);
        buffer->offset = base + (offsets ? (double)table.items[at]->constant : 0);
        const int below = offsets ? 0 : (int)table.items[++at]->constant;
        for (int k = 1; k <= below; k++) {
            const TimedBuffer *other = buffer_at(reader, number, table.items[at + k]->constant);
            buffer->offset = fmax(buffer->offset, end_of(other));
        }
        at += 1 + below;
        reader->timeline.arena_bytes = fmax(reader->timeline.arena_bytes, end_of(buffer));
    }
}

Timeline timeline_create(const Module *module) {
    Context *context = module->context;
    Reader reader = {context, .buffers = {.context = context}, .by_value = {.context = context}};
    read_block(&reader, module->body);
    const int end = reader.timeline.steps.count;
    EACH(i, module->outputs) {
        Port *port = &module->outputs.items[i];
        note_uses(&reader, (Values){&port->value, 1, 1}, end);
        note_uses(&reader, (Values){port->lod, port->lod_levels, 0}, end);
    }
    EACH(i, reader.segments) {
        lay_out(&reader, reader.segments.items[i]);
    }
    return reader.timeline;
}
