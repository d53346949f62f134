/* The attributes of the op being imported, and the tensors that may override them. */
#include "frontend/state.h"

#include <math.h>
#include <string.h>

bool has_attribute(const Import *import, const char *name) {
    return source_find_attribute(import->op, name) != NULL;
}

static const SourceAttribute *find_attribute(const Import *import, const char *name) {
    return name ? source_find_attribute(import->op, name) : NULL;
}

/* The tensors of the first of `slots` that has any, or else those that the attribute names. */
static Values supplied_tensors(Import *import, const char *name, const char *slots) {
    while (slots && *slots) {
        const size_t length = strcspn(slots, " ");
        const char *slot = string_copy(import->context, slots, length);
        if (has_input(import, slot)) {
            return inputs(import, slot);
        }
        slots += length + strspn(slots + length, " ");
    }
    Values tensors = {0};
    const SourceAttribute *attribute = find_attribute(import, name);
    if (attribute && attribute->kind == SOURCE_VARIABLES) {
        EACH(i, attribute->strings) {
            const FlowVariable *variable = import_variable(import, attribute->strings.items[i]);
            PUSH(import->context, &tensors, variable_tensor(import, variable).value);
        }
    }
    return tensors;
}

/* Appends the elements of a tensor, which must be known now. */
static void append_elements(Import *import, SourceAttribute *numbers, Value *tensor) {
    const char *what = string_printf(import->context, "the attribute %s", numbers->name);
    const int64_t count = dim_fixed(value_count(tensor), what);
    const void *data = value_data(tensor);
    for (int64_t i = 0; i < count; i++) {
        Scalar element;
        if (data) {
            element = element_read(tensor->element, data, i);
        } else if (!element_is_float(tensor->element) && tensor->known && tensor->known[i] &&
                   dim_is_constant(tensor->known[i])) {
            element.integer = tensor->known[i]->constant;
        } else {
            import_fail(import, "%s must be a constant, but %s is computed at run time", what,
                        tensor->name ? tensor->name : "it");
        }
        Scalar integer;
        const Scalar *operands[] = {&element};
        function_evaluate(FUNCTION_CAST, tensor->element, ELEMENT_I64, 1, operands, &integer);
        PUSH(import->context, &numbers->integers, integer.integer);
        PUSH(import->context, &numbers->reals,
             element_is_float(tensor->element) ? element.real : (double)element.integer);
    }
}

static SourceAttribute fixed_numbers(Import *import, const char *name, const char *slots) {
    SourceAttribute numbers = {.name = name ? name : slots};
    const Values tensors = supplied_tensors(import, name, slots);
    EACH(i, tensors) {
        append_elements(import, &numbers, tensors.items[i]);
    }
    const SourceAttribute *attribute = find_attribute(import, name);
    if (tensors.count > 0 || !attribute) {
        return numbers;
    }
    if (attribute->strings.count > 0 || attribute->blocks.count > 0) {
        import_fail(import, "the attribute %s must hold numbers", name);
    }
    /* Copies, since importers may change the lists, and a loop's body is imported repeatedly. */
    EACH(i, attribute->integers) {
        PUSH(import->context, &numbers.integers, attribute->integers.items[i]);
        PUSH(import->context, &numbers.reals, attribute->reals.items[i]);
    }
    return numbers;
}

Integers attribute_fixed_integers(Import *import, const char *name, const char *slots) {
    return fixed_numbers(import, name, slots).integers;
}

Integers attribute_integers(Import *import, const char *name) {
    return fixed_numbers(import, name, NULL).integers;
}

Reals attribute_reals(Import *import, const char *name) {
    return fixed_numbers(import, name, NULL).reals;
}

int64_t attribute_integer(Import *import, const char *name, int64_t otherwise) {
    const Integers integers = attribute_integers(import, name);
    return integers.count > 0 ? integers.items[0] : otherwise;
}

double attribute_real(Import *import, const char *name, double otherwise) {
    const Reals reals = attribute_reals(import, name);
    return reals.count > 0 ? reals.items[0] : otherwise;
}

bool attribute_bool(Import *import, const char *name, bool otherwise) {
    return attribute_real(import, name, otherwise) != 0;
}

const char *attribute_string(Import *import, const char *name, const char *otherwise) {
    const SourceAttribute *attribute = find_attribute(import, name);
    if (!attribute) {
        return otherwise;
    }
    if (attribute->kind != SOURCE_STRINGS) {
        import_fail(import, "the attribute %s must be a string", name);
    }
    const bool is_empty = attribute->strings.count == 0 || attribute->strings.items[0][0] == '\0';
    return is_empty ? otherwise : attribute->strings.items[0];
}

Element attribute_element(Import *import, const char *name, Element otherwise) {
    const int64_t code = attribute_integer(import, name, -1);
    Element element = otherwise;
    if (code >= 0 && !source_element(code, &element)) {
        import_fail(import, "the attribute %s names element type %lld, which is not supported",
                    name, (long long)code);
    }
    return element;
}

int attribute_choice(Import *import, const char *name, const char *const *choices) {
    const char *chosen = attribute_string(import, name, choices[0]);
    Text list = {.context = import->context};
    for (int i = 0; choices[i]; i++) {
        if (string_equals(chosen, choices[i])) {
            return i;
        }
        text_printf(&list, "%s\"%s\"", i > 0 ? ", " : "", choices[i]);
    }
    import_fail(import, "%s = \"%s\" is not supported; the choices are %s", name, chosen,
                text_string(&list));
}

int import_axis(const Import *import, int64_t axis, int rank) {
    const int count = rank > 0 ? rank : 1;
    if (axis < -count || axis >= count) {
        import_fail(import, "a tensor of rank %d has no axis %lld", rank, (long long)axis);
    }
    return (int)(axis < 0 ? axis + count : axis);
}

int attribute_axis(Import *import, const char *name, int64_t otherwise, int rank) {
    return import_axis(import, attribute_integer(import, name, otherwise), rank);
}

Dims attribute_dims(Import *import, const char *name, const char *slots) {
    Dims dims = {0};
    const Values tensors = supplied_tensors(import, name, slots);
    EACH(i, tensors) {
        const Dims elements = ir_bind_all(tensors.items[i]);
        EACH(j, elements) {
            PUSH(import->context, &dims, elements.items[j]);
        }
    }
    const Integers integers = tensors.count == 0 ? attribute_integers(import, name) : (Integers){0};
    EACH(i, integers) {
        const int64_t capped = integers.items[i] < MAX_EXTENT ? integers.items[i] : MAX_EXTENT;
        PUSH(import->context, &dims,
             dim_constant(import->module, capped > -MAX_EXTENT ? capped : -MAX_EXTENT));
    }
    return dims;
}

Value *attribute_scalar(Import *import, const char *name, const char *slots, Element element,
                        double otherwise) {
    const Values tensors = supplied_tensors(import, name, slots);
    if (tensors.count > 0) {
        return ir_cast(ir_reshape(tensors.items[0], (Shape){0}), element);
    }
    const SourceAttribute numbers = fixed_numbers(import, name, NULL);
    if (numbers.reals.count == 0) {
        return ir_number(import->module, element, otherwise);
    }
    if (element_is_float(element) || element == ELEMENT_BOOL) {
        return ir_cast(ir_number(import->module, ELEMENT_F64, numbers.reals.items[0]), element);
    }
    const Scalar integer = {.integer = numbers.integers.items[0]};
    return ir_cast(ir_scalar(import->module, ELEMENT_I64, integer), element);
}

static bool differs_from(const SourceAttribute *attribute, double idle) {
    EACH(i, attribute->reals) {
        if (attribute->reals.items[i] != idle) {
            return true;
        }
    }
    return attribute->strings.count > 0 && attribute->strings.items[0][0] != '\0';
}

void refuse_onednn_fusions(const Import *import) {
    static const struct {
        const char *name;
        double idle; /* the value that does nothing; NAN for a list, which must be empty */
    } fusions[] = {
        {"fuse_activation", 0},
        {"fuse_brelu", 0},
        {"fuse_relu", 0},
        {"fuse_relu_before_depthwise_conv", 0},
        {"fuse_residual_connection", 0},
        {"fuse_with_relu", 0},
        {"fused_output_scale", 1},
        {"fused_reshape2_shape", NAN},
        {"fused_squeeze2_axes", NAN},
        {"fused_transpose_Out", NAN},
        {"fused_transpose_X", NAN},
        {"fused_transpose_Y", NAN},
        {"fused_unsqueeze2_axes", NAN},
    };
    for (size_t index = 0; index < COUNT_OF(fusions); index++) {
        const SourceAttribute *attribute = find_attribute(import, fusions[index].name);
        if (attribute && differs_from(attribute, fusions[index].idle)) {
            import_fail(import,
                        "%s is not implemented; use the model as it was before Paddle optimised it",
                        fusions[index].name);
        }
    }
}
