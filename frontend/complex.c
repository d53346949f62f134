/* Takes complex tensors apart and puts them together. */
#include "frontend/complex.h"

#include "frontend/state.h"

static Value *part_of(Value *pairs, int part) {
    Module *module = pairs->module;
    const int last = pairs->shape.rank - 1;
    Value *column = ir_slice(pairs, last, dim_constant(module, part), dim_constant(module, 1), 1);
    return ir_squeeze(column, 1U << last);
}

Complex complex_split(const Import *import, Value *pairs) {
    if (pairs->shape.rank == 0 || !element_is_float(pairs->element)) {
        import_fail(import, "%s does not hold pairs of reals", value_type_string(pairs));
    }
    pairs = ir_assume_dim(pairs, pairs->shape.rank - 1, dim_constant(import->module, 2),
                          "the tensor of real and imaginary parts");
    return (Complex){part_of(pairs, 0), part_of(pairs, 1)};
}

Value *complex_join(Complex parts) {
    const int rank = parts.real->shape.rank;
    Value *real = ir_unsqueeze(parts.real, rank);
    Value *imaginary = ir_unsqueeze(parts.imaginary, parts.imaginary->shape.rank);
    return ir_concat((Value *[]){real, ir_broadcast(imaginary, real->shape)}, 2, rank);
}

bool input_is_complex(const Import *import, const char *slot) {
    return input_variable(import, slot, 0)->declaration->is_complex;
}

Complex complex_input(Import *import, const char *slot) {
    Value *value = input(import, slot);
    return input_is_complex(import, slot)
               ? complex_split(import, value)
               : (Complex){value, ir_broadcast(ir_like(value, 0), value->shape)};
}

void import_each_part(Import *import) {
    const Importer *ordinary = map_get(&import->state->importers, import->op->type);
    Frame *frame = import_frame(import);
    Import each = *import;
    each.variant = ordinary->variant;
    each.part = PART_REAL;
    ordinary->import(&each);
    const int count = frame->outputs.count;
    each.part = PART_IMAGINARY;
    ordinary->import(&each);
    if (frame->outputs.count != 2 * count) {
        import_fail(import, "the real and imaginary parts give different outputs");
    }
    frame->outputs.count = count;
    EACH(i, frame->outputs) {
        Assignment *real = &frame->outputs.items[i];
        if (real->variable->declaration->is_complex) {
            Value *imaginary = frame->outputs.items[count + i].content.value;
            real->content.value = complex_join((Complex){real->content.value, imaginary});
        }
    }
}
