/* Ops that make, combine and move complex numbers. */
#include "frontend/complex.h"
#include "frontend/maths.h"
#include "frontend/state.h"

static void output_complex(Import *import, Value *real, Value *imaginary) {
    output(import, "Out", complex_join((Complex){real, imaginary}));
}

static void import_complex(Import *import) {
    Value *parts[] = {real_input(import, "X", 0), real_input(import, "Y", 0)};
    const Shape shape = ir_add(parts[0], parts[1])->shape;
    ir_unify(parts, 2, 0);
    output_complex(import, ir_broadcast(parts[0], shape), parts[1]);
}

/* as_complex and as_real change only what the last axis means. */
static void import_reinterpret(Import *import) {
    Value *pairs = input(import, "X");
    complex_split(import, pairs);
    output(import, "Out", pairs);
}

static void import_real_part(Import *import) {
    output(import, "Out", complex_input(import, "X").real);
}

static void import_imaginary_part(Import *import) {
    output(import, "Out", complex_input(import, "X").imaginary);
}

static Value *squared_magnitude(Complex z) {
    return ir_add(square_of(z.real), square_of(z.imaginary));
}

static void import_magnitude(Import *import) {
    output(import, "Out", ir_unary(FUNCTION_SQRT, squared_magnitude(complex_input(import, "X"))));
}

static void import_angle(Import *import) {
    const Complex z = complex_input(import, "X");
    output(import, "Out", ir_binary(FUNCTION_ATAN2, z.imaginary, z.real));
}

static Complex conjugate(Complex z) {
    return (Complex){z.real, ir_unary(FUNCTION_NEGATE, z.imaginary)};
}

static void import_conjugate(Import *import) {
    output(import, "Out", complex_join(conjugate(complex_input(import, "X"))));
}

static void import_exponential(Import *import) {
    const Complex z = complex_input(import, "X");
    Value *radius = ir_unary(FUNCTION_EXP, z.real);
    output_complex(import, ir_multiply(radius, ir_unary(FUNCTION_COS, z.imaginary)),
                   ir_multiply(radius, ir_unary(FUNCTION_SIN, z.imaginary)));
}

static void import_cast(Import *import) {
    const Complex z = complex_input(import, "X");
    const Element element = attribute_element(import, "out_dtype", z.real->element);
    const FlowVariable *result = output_variable(import, "Out", 0);
    if (result && result->declaration->is_complex) {
        output_complex(import, ir_cast(z.real, element), ir_cast(z.imaginary, element));
    } else {
        output(import, "Out",
               ir_cast(element == ELEMENT_BOOL ? squared_magnitude(z) : z.real, element));
    }
}

static void import_scale(Import *import) {
    const Complex z = complex_input(import, "X");
    Value *scale = attribute_scalar(import, "scale", "ScaleTensor", z.real->element, 1);
    const double bias = attribute_real(import, "bias", 0);
    Value *real = attribute_bool(import, "bias_after_scale", true)
                      ? ir_plus(ir_multiply(z.real, scale), bias)
                      : ir_multiply(ir_plus(z.real, bias), scale);
    output_complex(import, real, ir_multiply(z.imaginary, scale));
}

static Complex product(Complex x, Complex y) {
    return (Complex){
        ir_subtract(ir_multiply(x.real, y.real), ir_multiply(x.imaginary, y.imaginary)),
        ir_add(ir_multiply(x.real, y.imaginary), ir_multiply(x.imaginary, y.real)),
    };
}

static void import_arithmetic(Import *import) {
    const Function function = (Function)import->variant;
    const Complex x = complex_input(import, "X");
    const Complex y = complex_input(import, "Y");
    if (attribute_integer(import, "axis", -1) != -1) {
        import_fail(import, "axis must be -1 for complex numbers");
    }
    if (function == FUNCTION_MULTIPLY) {
        output(import, "Out", complex_join(product(x, y)));
    } else if (function == FUNCTION_DIVIDE) {
        const Complex scaled = product(x, conjugate(y));
        Value *divisor = squared_magnitude(y);
        output_complex(import, ir_divide(scaled.real, divisor),
                       ir_divide(scaled.imaginary, divisor));
    } else {
        output_complex(import, ir_binary(function, x.real, y.real),
                       ir_binary(function, x.imaginary, y.imaginary));
    }
}

static void import_pad(Import *import) {
    double filler = 0;
    if (!stated_number(attribute_scalar(import, "pad_value", NULL, ELEMENT_F32, 0), &filler) ||
        filler != 0) {
        import_fail(import, "pad_value must be 0 for complex numbers");
    }
    import_each_part(import);
}

IMPORTERS(complex_numbers) = {
    {"complex[complex]", .import = import_complex,
     .limits = "Inputs, outputs, parameters and constants cannot be complex. Nor can what a loop "
               "or a branch takes or gives."},
    {"as_complex[complex]", .import = import_reinterpret},
    {"as_real[complex]", .import = import_reinterpret},
    {"real[complex]", .import = import_real_part},
    {"imag[complex]", .import = import_imaginary_part},
    {"abs[complex]", .import = import_magnitude},
    {"angle[complex]", .import = import_angle},
    {"conj[complex]", .import = import_conjugate},
    {"conj", import_real_part, .lod_from = "X"},
    {"exp[complex]", .import = import_exponential},
    {"cast[complex]", .import = import_cast},
    {"scale[complex]", .import = import_scale},
    {"elementwise_add[complex]", import_arithmetic, .variant = FUNCTION_ADD},
    {"elementwise_sub[complex]", import_arithmetic, .variant = FUNCTION_SUBTRACT},
    {"elementwise_mul[complex]", import_arithmetic, .variant = FUNCTION_MULTIPLY},
    {"elementwise_div[complex]", import_arithmetic, .variant = FUNCTION_DIVIDE},
    {"pad[complex]", import_pad, .limits = "pad_value must be 0."},
    {"assign[complex]", .import = import_each_part},
    {"concat[complex]", .import = import_each_part},
    {"expand_v2[complex]", .import = import_each_part},
    {"flatten_contiguous_range[complex]", .import = import_each_part},
    {"flip[complex]", .import = import_each_part},
    {"gather[complex]", .import = import_each_part},
    {"index_select[complex]", .import = import_each_part},
    {"reduce_mean[complex]", .import = import_each_part},
    {"reduce_sum[complex]", .import = import_each_part},
    {"reshape2[complex]", .import = import_each_part},
    {"roll[complex]", .import = import_each_part},
    {"shape[complex]", .import = import_each_part},
    {"shape64[complex]", .import = import_each_part},
    {"slice[complex]", .import = import_each_part},
    {"split[complex]", .import = import_each_part},
    {"squeeze2[complex]", .import = import_each_part},
    {"stack[complex]", .import = import_each_part},
    {"strided_slice[complex]", .import = import_each_part},
    {"tile[complex]", .import = import_each_part},
    {"transpose2[complex]", .import = import_each_part},
    {"unsqueeze2[complex]", .import = import_each_part},
    {0},
};
