/* Builds an `if` from two imported arms, bringing what they give to common types. */
#include "frontend/regions.h"

#include "frontend/tensor_array.h"

typedef struct Arm {
    Block *block;
    Contents results;
} Arm;

typedef struct Branch {
    Import *import;
    int first_atom;
    Arm arms[2];
    VECTOR(Value **) targets; /* where each result of the op belongs */
} Branch;

bool known_integer(const Value *value, int64_t *integer) {
    if (!dim_is(value_count(value), 1) || element_is_float(value->element)) {
        return false;
    }
    if (value_data(value)) {
        *integer = element_read(value->element, value_data(value), 0).integer;
        return !value_is_weight(value);
    }
    if (value->known && value->known[0] && dim_is_constant(value->known[0])) {
        *integer = value->known[0]->constant;
        return true;
    }
    return false;
}

Value *as_condition(Value *value) {
    ir_require_equal(value_count(value), dim_constant(value->module, 1),
                     "the elements of a condition and of a scalar");
    return ir_cast(ir_reshape(value, (Shape){0}), ELEMENT_BOOL);
}

static void note_latest(const Atom *symbol, void *state) {
    int *latest = state;
    *latest = symbol->id > *latest ? symbol->id : *latest;
}

bool is_defined_before(const Dim *dim, int first_atom) {
    int latest = -1;
    dim_visit_symbols(dim, note_latest, &latest);
    return latest < first_atom;
}

Value *fill_like(Value *scalar, const Value *model, int first_atom, int64_t unknown) {
    Shape shape = model->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!is_defined_before(shape.dims[axis], first_atom)) {
            shape.dims[axis] = dim_constant(model->module, unknown);
        }
    }
    return ir_broadcast(ir_cast(scalar, model->element), shape);
}

Content with_lod_levels(Content content, int levels) {
    Lod *lod = &content.lod;
    for (; lod->levels < levels && content.value->shape.rank > 0; lod->levels++) {
        const Shape shape = lod->levels > 0 ? lod->offsets[0]->shape
                                            : SHAPE(dim_plus(content.value->shape.dims[0], 1));
        for (int level = lod->levels; level > 0; level--) {
            lod->offsets[level] = lod->offsets[level - 1];
        }
        lod->offsets[0] = ir_generate(shape, index_of(shape).at[0]);
    }
    return content;
}

static Content *enter_arm(const Branch *branch, int side, int index) {
    import_enter(branch->import, branch->arms[side].block)->first_atom = branch->first_atom;
    return &branch->arms[side].results.items[index];
}

/* Paddle's converter of Python code gives a variable that one arm leaves undefined a placeholder
 * there: one number, usually a float64. */
static bool is_placeholder(const Value *value, const Value *other) {
    if (!dim_is(value_count(value), 1)) {
        return false;
    }
    if (value->element != other->element &&
        (value->element == ELEMENT_F64 || other->element == ELEMENT_F64)) {
        return value->element == ELEMENT_F64;
    }
    return value->shape.rank != other->shape.rank && !dim_is(value_count(other), 1);
}

/* Ranks are static, so the lower one must give way. That is harmless only for what marks the lack
 * of a result, such as the [[-1]] of a detector that has found nothing. */
static Value *as_marker(Value *value, const Value *other) {
    const Dim *one = dim_constant(value->module, 1);
    ir_require_at_most(value_count(value), one,
                       string_printf(value->module->context,
                                     "one branch gives rank %d and the other rank %d; the first "
                                     "has {} elements, but may then have only {}",
                                     value->shape.rank, other->shape.rank));
    Shape shape = SHAPE(value_count(value));
    while (shape.rank < other->shape.rank) {
        shape = shape_append(shape, one);
    }
    return ir_reshape(value, shape);
}

/* Gives `content` the element type and the rank that it will share with `other`. */
static void conform(const Branch *branch, Content *content, const Value *other) {
    Value *value = content->value;
    if (!value) {
        content->value = fill_like(ir_like(other, 0), other, branch->first_atom, 0);
    } else if (is_placeholder(value, other)) {
        *content = (Content){
            .value = fill_like(ir_reshape(value, (Shape){0}), other, branch->first_atom, 1)};
    } else if (!is_placeholder(other, value)) {
        if (value->shape.rank < other->shape.rank) {
            value = as_marker(value, other);
        }
        content->value = value->element < other->element ? ir_cast(value, other->element) : value;
    }
}

static void merge_tensors(Branch *branch, int index, Content *merged) {
    Content *first = &branch->arms[0].results.items[index];
    Content *second = &branch->arms[1].results.items[index];
    const Value *others[] = {second->value, first->value};
    const int levels =
        first->lod.levels > second->lod.levels ? first->lod.levels : second->lod.levels;
    for (int side = 0; side < 2; side++) {
        Content *content = enter_arm(branch, side, index);
        if (others[side]) {
            conform(branch, content, others[side]);
        }
        *content = with_lod_levels(*content, levels);
        import_leave(branch->import);
    }
    *merged = *first;
    Context *context = branch->import->context;
    for (int part = 0; part <= merged->lod.levels; part++) {
        if (*content_part(first, part) != *content_part(second, part)) {
            PUSH(context, &branch->arms[0].block->results, *content_part(first, part));
            PUSH(context, &branch->arms[1].block->results, *content_part(second, part));
            PUSH(context, &branch->targets, content_part(merged, part));
        }
    }
}

static TensorArray *merge_arrays(const Branch *branch, int index) {
    TensorArray *first = branch->arms[0].results.items[index].array;
    if (first == branch->arms[1].results.items[index].array) {
        return first;
    }
    TensorArray *merged = array_create(branch->import, NULL);
    for (int side = 0; side < 2; side++) {
        const Content *content = enter_arm(branch, side, index);
        if (content->array) {
            array_assign(branch->import, merged, content->array);
        }
        import_leave(branch->import);
    }
    return merged;
}

Contents import_branch(Import *import, Value *condition, ArmImporter *import_arm, void *state) {
    int64_t known = 0;
    if (known_integer(condition, &known)) {
        return import_arm(import, state, known != 0);
    }
    condition = as_condition(condition);
    Branch branch = {.import = import, .first_atom = import->module->atom_count};
    for (int side = 0; side < 2; side++) {
        branch.arms[side].block = block_create(import->module);
        import_enter(import, branch.arms[side].block);
        branch.arms[side].results = import_arm(import, state, side == 0);
        import_leave(import);
    }
    const int count = branch.arms[0].results.count;
    const Contents merged = {NEW_ARRAY(import->context, Content, count), count, count};
    EACH(i, merged) {
        const Content *first = &branch.arms[0].results.items[i];
        const Content *second = &branch.arms[1].results.items[i];
        if (first->array || second->array) {
            merged.items[i].array = merge_arrays(&branch, i);
        } else if (first->value || second->value) {
            merge_tensors(&branch, i, &merged.items[i]);
        }
    }
    const Op *op = ir_if(condition, branch.arms[0].block, branch.arms[1].block);
    EACH(i, branch.targets) {
        *branch.targets.items[i] = op->results.items[i];
    }
    return merged;
}
