/* Modules, blocks and values. */
#include "ir/ops.h"
#include "support/text.h"

Module *module_create(Context *context) {
    Module *module = NEW(context, Module);
    module->context = context;
    module->interned.context = context;
    module->symbols.context = context;
    module->typical_extents.context = context;
    module->body = module->block = block_create(module);
    module->fold_limit = MOST_KNOWN_ELEMENTS;
    return module;
}

Block *block_create(Module *module) {
    return NEW(module->context, Block);
}

Block *module_enter(Module *module, Block *block) {
    Block *previous = module->block;
    module->block = block;
    return previous;
}

void module_fail(const Module *module, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    context_fail_list(module->context, format, arguments);
}

Value *value_create(Module *module, Element element, Shape shape) {
    Value *value = NEW(module->context, Value);
    *value = (Value){.module = module, .element = element, .shape = shape};
    return value;
}

Value *value_create_array(Module *module) {
    Value *value = value_create(module, ELEMENT_BOOL, (Shape){0});
    value->is_array = true;
    return value;
}

const Dim *value_count(const Value *value) {
    return shape_count(value->module, value->shape);
}

const Dim *value_bytes(const Value *value) {
    return dim_times(value_count(value), (int64_t)element_size(value->element));
}

bool value_same_type(const Value *left, const Value *right) {
    return left->is_array == right->is_array && left->element == right->element &&
           shape_equals(left->shape, right->shape);
}

const char *value_type_string(const Value *value) {
    return value->is_array
               ? "array"
               : string_printf(value->module->context, "%s%s", element_name(value->element),
                               shape_string(value->module, value->shape));
}

Op *value_defined_by(const Value *value, const OpDefinition *definition) {
    return value->op && value->op->definition == definition ? value->op : NULL;
}

Value *value_storage(Value *value) {
    while (value->op && value->op->definition->traits & OP_IS_VIEW) {
        value = value->op->operands.items[0];
    }
    return value;
}

Value *value_before_reshapes(Value *value) {
    while (value_defined_by(value, &op_reshape) || value_defined_by(value, &op_assume)) {
        value = value->op->operands.items[0];
    }
    return value;
}

const void *value_data(const Value *value) {
    return value_defined_by(value, &op_constant) ? value->op->data : NULL;
}

bool value_is_weight(const Value *value) {
    return value_defined_by(value, &op_constant) && op_find_attribute(value->op, "weight");
}
