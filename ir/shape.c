/* Shapes: short lists of dimensions, passed by value. */
#include "ir/ir.h"
#include "support/text.h"

#include <assert.h>

Shape shape_fixed(Module *module, int rank, const int64_t *extents) {
    Shape shape = {0};
    for (int axis = 0; axis < rank; axis++) {
        shape = shape_append(shape, dim_constant(module, extents[axis]));
    }
    return shape;
}

Shape shape_insert(Shape shape, int axis, const Dim *dim) {
    assert(axis >= 0 && axis <= shape.rank);
    if (shape.rank == MAX_RANK) {
        module_fail(dim->module, "a tensor would have more than %d axes", MAX_RANK);
    }
    for (int k = shape.rank++; k > axis; k--) {
        shape.dims[k] = shape.dims[k - 1];
    }
    shape.dims[axis] = dim;
    return shape;
}

Shape shape_append(Shape shape, const Dim *dim) {
    return shape_insert(shape, shape.rank, dim);
}

Shape shape_join(Shape left, Shape right) {
    for (int axis = 0; axis < right.rank; axis++) {
        left = shape_append(left, right.dims[axis]);
    }
    return left;
}

Shape shape_with(Shape shape, int axis, const Dim *dim) {
    assert(axis >= 0 && axis < shape.rank);
    shape.dims[axis] = dim;
    return shape;
}

Shape shape_remove(Shape shape, int axis) {
    return shape_join(shape_part(shape, 0, axis), shape_part(shape, axis + 1, shape.rank));
}

Shape shape_part(Shape shape, int begin, int end) {
    assert(begin >= 0 && begin <= end && end <= shape.rank);
    Shape part = {0};
    for (int axis = begin; axis < end; axis++) {
        part.dims[part.rank++] = shape.dims[axis];
    }
    return part;
}

Shape shape_permute(Shape shape, const int *permutation) {
    Shape permuted = shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        permuted.dims[axis] = shape.dims[permutation[axis]];
    }
    return permuted;
}

const Dim *shape_count(Module *module, Shape shape) {
    const Dim *count = dim_constant(module, 1);
    for (int axis = 0; axis < shape.rank; axis++) {
        count = dim_multiply(count, shape.dims[axis]);
    }
    return count;
}

bool shape_equals(Shape left, Shape right) {
    bool equal = left.rank == right.rank;
    for (int axis = 0; equal && axis < left.rank; axis++) {
        equal = left.dims[axis] == right.dims[axis];
    }
    return equal;
}

bool shape_is_fixed(Shape shape) {
    bool fixed = true;
    for (int axis = 0; fixed && axis < shape.rank; axis++) {
        fixed = dim_is_constant(shape.dims[axis]);
    }
    return fixed;
}

const char *shape_string(Module *module, Shape shape) {
    Text text = {.context = module->context};
    text_append(&text, "[");
    for (int axis = 0; axis < shape.rank; axis++) {
        text_printf(&text, "%s%s", axis > 0 ? "," : "", dim_string(shape.dims[axis]));
    }
    text_append(&text, "]");
    return text_string(&text);
}
