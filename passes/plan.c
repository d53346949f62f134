/* Gives each result of a loop or a kernel a buffer, and lays the buffers out.
 *
 * A block has a segment at its start and another after each op that defines a symbol. A buffer
 * goes in the earliest segment that can tell its size. A loop that reads each element of a dying
 * operand just where it writes takes over that operand's memory, even that of a value which a
 * `while` carries. After a commit, the next value of a variable takes over the variable's. Checks
 * must have been hoisted.
 *
 * Firmware is planned at the bounds of its sizes, so a block has one segment. There a call with a
 * `lead` may write over its dying input. A device's buffers have segments of their own. */
#include "passes/passes.h"
#include "passes/stacking.h"
#include "support/text.h"

/* Doubles count bytes exactly below this. */
#define LARGEST_FIXED_SEGMENT 0x1p52

enum { ALIGNMENT = 64, FIRMWARE_ALIGNMENT = 8 };

typedef struct Segment {
    Buffers buffers;
    int number;
    bool is_on_device;
} Segment;

/* What is known of a value that has a buffer, or else lies in a variable or a carried value. */
typedef struct Tenant {
    int last_use;
    Segment *segment;
    Buffer *buffer;
    const Value *predecessor; /* the operand whose memory it takes over, or NULL */
    const Value *destination; /* the variable that it is stored to, or NULL */
} Tenant;

typedef struct Planner {
    Module *module;
    Map tenants;       /* by value */
    Map segment_after; /* by symbol, for the block in hand */
    Segment *segments; /* entries 2k and 2k + 1 are the host's and the device's before op k */
    Segment *latest;
    int commit; /* the position from which variables may change */
} Planner;

static bool needs_buffers(const Op *op) {
    return op->definition == &op_loop || op->definition == &op_call ||
           op->definition == &op_upload || op->definition == &op_download;
}

static Tenant *tenant_of(const Planner *planner, Value *value) {
    return map_get_pointer(&planner->tenants, value_storage(value));
}

static void note_uses(const Planner *planner, Values values, int position) {
    EACH(k, values) {
        Tenant *tenant = tenant_of(planner, values.items[k]);
        if (tenant) {
            tenant->last_use = position;
        }
    }
}

static void note_op_uses(const Planner *planner, const Op *op, int position) {
    note_uses(planner, op->operands, position);
    EACH(b, op->blocks) {
        const Block *inner = op->blocks.items[b];
        EACH(k, inner->ops) {
            note_op_uses(planner, inner->ops.items[k], position);
        }
        note_uses(planner, inner->results, position);
    }
}

static void add_tenants(Planner *planner, Values values, int position) {
    EACH(k, values) {
        const Tenant tenant = {.last_use = position};
        map_put_pointer(&planner->tenants, values.items[k],
                        COPY_ARRAY(planner->module->context, Tenant, &tenant, 1));
    }
}

static void note_store(const Planner *planner, const Op *store, int position) {
    Value *next = store->operands.items[1];
    Tenant *tenant = tenant_of(planner, next);
    if (tenant) {
        tenant->last_use = position;
        tenant->destination =
            value_before_reshapes(next) == value_storage(next) ? store->operands.items[0] : NULL;
    }
}

static void find_lifetimes(Planner *planner, const Block *block) {
    add_tenants(planner, block->arguments, 0);
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        if (op->definition == &op_store) {
            note_store(planner, op, k);
            continue;
        }
        note_op_uses(planner, op, k);
        planner->commit = op->definition == &op_commit ? k : planner->commit;
        if (needs_buffers(op) || op->definition == &op_variable) {
            add_tenants(planner, op->results, k);
        }
    }
    EACH(k, block->ops) {
        /* In a single process, its results are its operands' memory. */
        if (block->ops.items[k]->definition == &op_exchange) {
            note_uses(planner, block->ops.items[k]->operands, block->ops.count);
        }
    }
    note_uses(planner, block->results, block->ops.count);
    EACH(k, planner->module->outputs) {
        Port *port = &planner->module->outputs.items[k];
        note_uses(planner, (Values){&port->value, 1, 1}, block->ops.count);
        note_uses(planner, (Values){port->lod, port->lod_levels, 0}, block->ops.count);
    }
}

/* Whether only the first nest reads the memory of `storage`, and only where it is writing. */
static bool reads_in_step(const Op *loop, const Value *storage) {
    const Expr *written =
        index_flatten(loop->module, loop->nests.items[0].index, op_result(loop)->shape);
    EACH(n, loop->nests) {
        const Exprs nodes = nest_nodes(&loop->nests.items[n]);
        EACH(k, nodes) {
            const Expr *node = nodes.items[k];
            if (node->kind == EXPR_LOAD && value_storage(node->value) == storage &&
                (n > 0 || value_before_reshapes(node->value) != storage ||
                 index_flatten(loop->module, expr_index(node), node->value->shape) != written)) {
                return false;
            }
        }
    }
    return true;
}

static bool may_take_over(const Planner *planner, Value *result, Value *storage, int position) {
    const Tenant *tenant = tenant_of(planner, storage);
    if (!tenant || tenant->last_use != position || storage->element != result->element ||
        value_count(storage) != value_count(result)) {
        return false;
    }
    const bool is_destination = tenant_of(planner, result)->destination == storage;
    return !value_defined_by(storage, &op_variable) ||
           (is_destination && position > planner->commit);
}

/* A kernel updates all of its arguments in place, or none. */
static bool call_works_in_place(const Planner *planner, const Op *call, int position) {
    const int count = op_updated_count(call);
    for (int r = 0; r < count; r++) {
        Value *storage = value_storage(call->operands.items[r]);
        EACH(k, call->operands) {
            if (k != r && value_storage(call->operands.items[k]) == storage) {
                return false;
            }
        }
        if (!may_take_over(planner, call->results.items[r], storage, position)) {
            return false;
        }
    }
    return count > 0;
}

/* The number of the operand whose memory the first result takes over, or -1. */
static int dying_operand(const Planner *planner, const Op *op, int position) {
    if (op->definition == &op_call) {
        return call_works_in_place(planner, op, position) ? 0 : -1;
    }
    Value *result = op_result(op);
    if (op->nests.count == 0 || !nest_is_map(&op->nests.items[0], result->shape)) {
        return -1;
    }
    int found = -1;
    EACH(k, op->operands) {
        Value *storage = value_storage(op->operands.items[k]);
        /* A variable is the best, as it saves the store's copy. */
        if ((found < 0 || value_defined_by(storage, &op_variable)) &&
            may_take_over(planner, result, storage, position) && reads_in_step(op, storage)) {
            found = k;
        }
    }
    return found;
}

static void note_symbol(const Atom *symbol, void *state) {
    Planner *planner = state;
    Segment *segment = map_get_pointer(&planner->segment_after, symbol->dim);
    planner->latest = segment && segment > planner->latest ? segment : planner->latest;
}

static void allow_overlap(const Planner *planner, const Op *call, Buffer *buffer) {
    Value *input = call->operands.items[0];
    const Tenant *tenant = tenant_of(planner, input);
    if (!tenant || !tenant->buffer || tenant->last_use != buffer->first ||
        value_before_reshapes(input) != value_storage(input)) {
        return;
    }
    for (int k = 1; k < call->operands.count; k++) {
        if (value_storage(call->operands.items[k]) == value_storage(input)) {
            return;
        }
    }
    EACH(n, call->nests) {
        const Exprs nodes = nest_nodes(&call->nests.items[n]);
        EACH(k, nodes) {
            if (nodes.items[k]->kind == EXPR_LOAD && nodes.items[k]->value == input) {
                return;
            }
        }
    }
    buffer->overlapped = tenant->buffer;
    buffer->overlap_bytes = (double)op_dim(call, "lead")->most + (double)value_bytes(input)->most;
}

static Buffer *create_buffer(const Planner *planner, const Op *op, int result, int position) {
    Module *module = planner->module;
    Buffer *buffer = NEW(module->context, Buffer);
    *buffer = (Buffer){.bytes = value_bytes(op->results.items[result]), .first = position};
    if (module->target == TARGET_BAREMETAL) {
        buffer->bytes = dim_constant(module, buffer->bytes->most);
        if (result == 0 && op_find_attribute(op, "lead")) {
            allow_overlap(planner, op, buffer);
        }
    }
    return buffer;
}

/* The results of one op share a segment. */
static void assign_buffers(Planner *planner, const Op *op, int position) {
    Context *context = planner->module->context;
    planner->latest = planner->segments;
    EACH(r, op->results) {
        const Shape *shape = &op->results.items[r]->shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            dim_visit_symbols(shape->dims[axis], note_symbol, planner);
        }
    }
    const int first_dying = dying_operand(planner, op, position);
    EACH(r, op->results) {
        Tenant *tenant = tenant_of(planner, op->results.items[r]);
        if (first_dying >= 0) {
            Value *dying = op->operands.items[first_dying + r];
            tenant->segment = tenant_of(planner, dying)->segment;
            tenant->buffer = tenant_of(planner, dying)->buffer;
            tenant->predecessor = dying;
        } else {
            tenant->segment = planner->latest + op_is_on_device(op);
            tenant->segment->is_on_device = op_is_on_device(op);
            tenant->buffer = create_buffer(planner, op, r, position);
            PUSH(context, &tenant->segment->buffers, tenant->buffer);
        }
        if (tenant->buffer) {
            tenant->buffer->last = tenant->last_use;
        }
    }
}

/* The table that pdrt_reserve_plan reads. Equal sizes share an index. */
static Integers plan_table(Context *context, Buffers buffers) {
    Integers table = {0};
    Map size_indices = {.context = context};
    EACH(k, buffers) {
        const Buffer *buffer = buffers.items[k];
        if (!map_get_pointer(&size_indices, buffer->bytes)) {
            const int64_t next = (int64_t)size_indices.count;
            map_put_pointer(&size_indices, buffer->bytes, COPY_ARRAY(context, int64_t, &next, 1));
        }
        PUSH(context, &table, *(const int64_t *)map_get_pointer(&size_indices, buffer->bytes));
        PUSH(context, &table, buffer->below.count);
        EACH(b, buffer->below) {
            PUSH(context, &table, buffer->below.items[b]->index);
        }
    }
    return table;
}

static void build_segment(Module *module, const Segment *segment) {
    const double total =
        buffers_stack(module->context, segment->buffers,
                      module->target == TARGET_BAREMETAL ? FIRMWARE_ALIGNMENT : ALIGNMENT);
    bool is_fixed = total < LARGEST_FIXED_SEGMENT;
    Integers offsets = {0};
    for (int k = 0; is_fixed && k < segment->buffers.count; k++) {
        is_fixed = dim_is_constant(segment->buffers.items[k]->bytes);
        PUSH(module->context, &offsets, (int64_t)segment->buffers.items[k]->offset);
    }
    Op *op = op_create(module, &op_segment);
    op_set_integer(op, "number", segment->number);
    if (segment->is_on_device) {
        op_set_integer(op, "device", 1);
    }
    if (is_fixed) {
        op_set_integer(op, "bytes", (int64_t)total);
        op_set_integers(op, "offsets", offsets.count, offsets.items);
    } else {
        const Integers table = plan_table(module->context, segment->buffers);
        op_set_integers(op, "plan", table.count, table.items);
    }
    op_finish(op);
}

static void record_buffers(const Planner *planner, Op *op) {
    EACH(k, op->operands) {
        if (op->operands.items[k] == tenant_of(planner, op_result(op))->predecessor) {
            op_set_integer(op, "memory.operand", k);
            return;
        }
    }
    Integers indices = {0};
    EACH(r, op->results) {
        PUSH(op->module->context, &indices,
             tenant_of(planner, op->results.items[r])->buffer->index);
    }
    op_set_integer(op, "memory.segment", tenant_of(planner, op_result(op))->segment->number);
    op_set_integers(op, "memory.buffers", indices.count, indices.items);
}

/* IR text may have been planned already. */
static void forget_places(Op *op) {
    int kept = 0;
    EACH(k, op->attributes) {
        if (!string_starts_with(op->attributes.items[k].name, "memory.")) {
            op->attributes.items[kept++] = op->attributes.items[k];
        }
    }
    op->attributes.count = kept;
}

static void plan_block(Module *module, Block *block, int *segment_count) {
    Context *context = module->context;
    Planner planner = {.module = module,
                       .tenants = {.context = context},
                       .segment_after = {.context = context},
                       .segments = NEW_ARRAY(context, Segment, 2 * (size_t)(block->ops.count + 1)),
                       .commit = block->ops.count};
    find_lifetimes(&planner, block);
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        if (needs_buffers(op)) {
            assign_buffers(&planner, op, k);
        }
        for (int s = 0; module->target != TARGET_BAREMETAL && s < op->symbols.count; s++) {
            map_put_pointer(&planner.segment_after, op->symbols.items[s],
                            &planner.segments[2 * k + 2]);
        }
    }
    const Block old = *block;
    block->ops = (Ops){0};
    int pending = 0; /* the first segment that still waits for the checks that come first */
    EACH(k, old.ops) {
        Op *op = old.ops.items[k];
        for (; op->definition != &op_require && pending < 2 * k + 2; pending++) {
            if (planner.segments[pending].buffers.count > 0) {
                planner.segments[pending].number = (*segment_count)++;
                module_enter(module, block);
                build_segment(module, &planner.segments[pending]);
            }
        }
        if (needs_buffers(op) && op->results.count > 0) {
            forget_places(op);
            record_buffers(&planner, op);
        }
        EACH(b, op->blocks) {
            plan_block(module, op->blocks.items[b], segment_count);
        }
        if (op->definition != &op_segment) {
            PUSH(context, &block->ops, op);
        }
    }
}

void plan_memory(Module *module) {
    int segment_count = 0;
    plan_block(module, module->body, &segment_count);
    module_enter(module, module->body);
}
