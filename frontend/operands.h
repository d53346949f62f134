/* Taking checked operands and attributes from an op, and handing them to a kernel. */
#ifndef FRONTEND_OPERANDS_H
#define FRONTEND_OPERANDS_H

#include "frontend/import.h"

/* The `limits` of an importer that narrows its inputs. */
#define IN_FLOAT32 "float64 is computed in float32."

/* An input that must hold reals and have that rank, narrowed to f32 for a kernel. */
Value *f32_input(Import *import, const char *slot, int rank);
/* An input that must have as many elements as `shape`, seen as that shape and element type. */
Value *input_as(Import *import, const char *slot, Element element, Shape shape);

/* An integer attribute that must lie in [least, MAX_EXTENT]. */
int64_t attribute_at_least(Import *import, const char *name, int64_t otherwise, int64_t least);

/* The activations that recurrent and fused ops offer, by Paddle's codes, which kernels share. */
typedef enum Activation {
    ACTIVATION_IDENTITY,
    ACTIVATION_SIGMOID,
    ACTIVATION_TANH,
    ACTIVATION_RELU
} Activation;

Activation attribute_activation(Import *import, const char *name, Activation otherwise);
Value *activate(Value *x, Activation activation);

/* Starts a call, as ir_call does, and adds its arguments. */
Op *call_with(const char *kernel, Value *const *arguments, int count);
#define CALL(kernel, ...)                                                                          \
    call_with(kernel, (Value *const[]){__VA_ARGS__},                                               \
              (int)(sizeof((Value *const[]){__VA_ARGS__}) / sizeof(Value *)))

#endif
