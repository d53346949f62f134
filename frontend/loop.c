/* Builds a `while` from an imported body.
 *
 * What a loop carries is found optimistically. The first attempt takes every value to be
 * invariant, so it is the loop's first iteration. Whatever an attempt shows to change becomes an
 * argument of the next, with a symbol for each extent that changes, until nothing more does.
 * Where the first iteration changes more than extents, it is peeled off. */
#include "frontend/regions.h"

#include "frontend/tensor_array.h"

/* How one part of a content changes between iterations. */
typedef struct Change {
    bool is_carried;
    unsigned varying_axes;
} Change;

typedef struct Loop {
    Import *import;
    BodyImporter *import_body;
    void *state;
    Contents initial;
    Change (*changes)[1 + MAX_LOD_LEVELS];
    /* Of the latest attempt. */
    Block *body;
    int first_atom;
    Contents current;
    Contents next;
    Value *condition;
} Loop;

static Contents copy_contents(Context *context, Contents contents) {
    return (Contents){COPY_ARRAY(context, Content, contents.items, contents.count), contents.count,
                      contents.count};
}

static int part_count(const Content *content) {
    return content->value ? 1 + content->lod.levels : 0;
}

static Value *add_argument(const Loop *loop, const Value *initial, Change change) {
    Module *module = loop->import->module;
    Shape shape = initial->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (change.varying_axes & (1U << axis)) {
            shape.dims[axis] = dim_symbol(module, "m", 0, MAX_EXTENT);
        }
    }
    Value *argument = value_create(module, initial->element, shape);
    argument->name = initial->name;
    PUSH(module->context, &loop->body->arguments, argument);
    return argument;
}

/* An array keeps its handle, so another one that takes its place is copied into it. */
static void carry_array(const Loop *loop, int index) {
    TensorArray *array = loop->initial.items[index].array;
    TensorArray *next = loop->next.items[index].array;
    if (!array || !next || next == array) {
        return;
    }
    for (int i = 0; i < index; i++) {
        if (loop->initial.items[i].array == next && loop->next.items[i].array != next) {
            import_fail(loop->import, "a loop that exchanges tensor arrays is not supported");
        }
    }
    array_assign(loop->import, array, next);
}

/* Returns false if an array's type changed, which voids the attempt. */
static bool attempt(Loop *loop) {
    Import *import = loop->import;
    loop->body = block_create(import->module);
    const Frame *frame = import_enter(import, loop->body);
    loop->first_atom = frame->first_atom;
    loop->current = copy_contents(import->context, loop->initial);
    EACH(i, loop->current) {
        for (int part = 0; part < part_count(&loop->current.items[i]); part++) {
            Value **value = content_part(&loop->current.items[i], part);
            if (loop->changes[i][part].is_carried) {
                *value = add_argument(loop, *value, loop->changes[i][part]);
            }
        }
    }
    loop->next = copy_contents(import->context, loop->current);
    loop->condition = as_condition(loop->import_body(import, loop->state, loop->next));
    EACH(i, loop->next) {
        Content *next = &loop->next.items[i];
        if (next->value) {
            *next = with_lod_levels(*next, loop->initial.items[i].lod.levels);
        }
        carry_array(loop, i);
    }
    const bool is_valid = !frame->is_stale;
    import_leave(import);
    return is_valid;
}

static bool changes_kind(const Content *before, const Content *after) {
    if (!before->value || !after->value) {
        return (before->value && after->array) || (before->array && after->value);
    }
    return before->value->element != after->value->element ||
           before->value->shape.rank != after->value->shape.rank;
}

/* An extent of 1 may be broadcast in the first iteration, which a symbol never is. */
static bool outgrows_one(const Content *before, const Content *after) {
    for (int axis = 0; before->value && after->value && axis < before->value->shape.rank; axis++) {
        if (dim_is(before->value->shape.dims[axis], 1) &&
            !dim_is(after->value->shape.dims[axis], 1)) {
            return true;
        }
    }
    return false;
}

static bool needs_peeling(const Loop *loop) {
    EACH(i, loop->current) {
        const Content *before = &loop->current.items[i];
        const Content *after = &loop->next.items[i];
        if (changes_kind(before, after) || outgrows_one(before, after)) {
            return true;
        }
    }
    return false;
}

static bool generalise_part(Change *change, const Value *before, const Value *after) {
    const Change old = *change;
    change->is_carried |= after != before;
    for (int axis = 0; axis < before->shape.rank; axis++) {
        if (after->shape.dims[axis] != before->shape.dims[axis]) {
            change->varying_axes |= 1U << axis;
        }
    }
    return change->is_carried != old.is_carried || change->varying_axes != old.varying_axes;
}

static const char *describe_content(const Content *content) {
    return content->value ? value_type_string(content->value) : "a tensor array";
}

/* Learns from the latest attempt about one content. Returns whether there was anything to learn. */
static bool generalise(const Loop *loop, int index) {
    Content *initial = &loop->initial.items[index];
    Content *before = &loop->current.items[index];
    Content *after = &loop->next.items[index];
    if (changes_kind(before, after)) {
        import_fail(loop->import, "an iteration turns %s into %s, but must keep its type and rank",
                    describe_content(before), describe_content(after));
    }
    if (after->array && !initial->array) {
        initial->array = array_create(loop->import, NULL);
        return true;
    }
    if (!after->value) {
        *after = *before;
        return false;
    }
    if (!initial->value) {
        initial->value = fill_like(ir_like(after->value, 0), after->value, loop->first_atom, 0);
        return true;
    }
    if (after->lod.levels > initial->lod.levels) {
        *initial = with_lod_levels(*initial, after->lod.levels);
        return true;
    }
    bool has_changed = false;
    for (int part = 0; part < part_count(before); part++) {
        has_changed |= generalise_part(&loop->changes[index][part], *content_part(before, part),
                                       *content_part(after, part));
    }
    return has_changed;
}

static Contents finish(const Loop *loop, Value *condition) {
    Context *context = loop->import->context;
    const Contents last = copy_contents(context, loop->initial);
    Values initial = {0};
    VECTOR(Value **) targets = {0};
    PUSH(context, &loop->body->results, loop->condition);
    EACH(i, last) {
        for (int part = 0; part < part_count(&last.items[i]); part++) {
            if (loop->changes[i][part].is_carried) {
                PUSH(context, &initial, *content_part(&last.items[i], part));
                PUSH(context, &targets, content_part(&last.items[i], part));
                PUSH(context, &loop->body->results, *content_part(&loop->next.items[i], part));
            }
        }
    }
    const Op *op = ir_while(as_condition(condition), initial, loop->body);
    EACH(i, targets) {
        *targets.items[i] = op->results.items[i];
    }
    return last;
}

static Contents build_loop(Loop loop, Value *condition, bool may_peel);

static Contents import_peeled(Import *import, void *state, bool runs) {
    Loop loop = *(const Loop *)state;
    loop.initial = copy_contents(import->context, loop.initial);
    if (!runs) {
        return loop.initial;
    }
    Value *condition = loop.import_body(import, loop.state, loop.initial);
    return build_loop(loop, condition, false);
}

static Contents build_loop(Loop loop, Value *condition, bool may_peel) {
    Context *context = loop.import->context;
    int64_t runs = 0;
    if (known_integer(condition, &runs) && !runs) {
        return loop.initial;
    }
    Loop unpeeled = loop;
    loop.initial = copy_contents(context, loop.initial);
    loop.changes = context_allocate(context, (size_t)loop.initial.count, sizeof *loop.changes);
    for (bool is_stable = false; !is_stable;) {
        is_stable = attempt(&loop);
        if (may_peel && needs_peeling(&loop)) {
            return import_branch(loop.import, condition, import_peeled, &unpeeled);
        }
        EACH(i, loop.initial) {
            is_stable &= !generalise(&loop, i);
        }
    }
    return finish(&loop, condition);
}

typedef struct NumberedLoop {
    BodyImporter *import_body;
    void *state;
} NumberedLoop;

/* The iteration's number comes last. It changes, and so is carried, only if the body reads it. */
static Value *import_numbered_body(Import *import, void *state, Contents carried) {
    const NumberedLoop *loop = state;
    Content *number = &carried.items[--carried.count];
    Value *outer = import->state->iteration;
    const int64_t draws = import->state->draws;
    import->state->iteration = number->value;
    Value *condition = loop->import_body(import, loop->state, carried);
    import->state->iteration = outer;
    number->value = ir_plus(number->value, import->state->draws > draws);
    return condition;
}

Contents import_loop(Import *import, Value *condition, Contents initial, BodyImporter *import_body,
                     void *state) {
    NumberedLoop numbered = {import_body, state};
    Loop loop = {.import = import,
                 .import_body = import_numbered_body,
                 .state = &numbered,
                 .initial = copy_contents(import->context, initial)};
    Value *outer = import->state->iteration;
    Value *first =
        outer ? ir_times(outer, (double)MAX_EXTENT) : ir_number(import->module, ELEMENT_I64, 0);
    PUSH(import->context, &loop.initial, (Content){.value = first});
    Contents last = build_loop(loop, condition, true);
    last.count--;
    return last;
}

typedef struct CountedLoop {
    Value *count;
    StepImporter *import_step;
    void *state;
} CountedLoop;

/* The index is carried last. */
static Value *import_counted_body(Import *import, void *state, Contents carried) {
    const CountedLoop *loop = state;
    Content *index = &carried.items[--carried.count];
    loop->import_step(import, loop->state, index->value, carried);
    index->value = ir_plus(index->value, 1);
    return ir_less(index->value, loop->count);
}

Contents import_counted_loop(Import *import, const Dim *count, Contents initial,
                             StepImporter *import_step, void *state) {
    CountedLoop loop = {ir_dim(ELEMENT_I64, count), import_step, state};
    Value *zero = ir_like(loop.count, 0);
    PUSH(import->context, &initial, (Content){.value = zero});
    Contents last =
        import_loop(import, ir_less(zero, loop.count), initial, import_counted_body, &loop);
    last.count--;
    return last;
}
