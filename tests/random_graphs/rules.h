/* Random ops. A graph is built several times in step: once with symbolic extents, to be compiled,
 * and once for each sample with constant inputs, so that the evaluator folds every op. */
#ifndef TESTS_RANDOM_GRAPHS_RULES_H
#define TESTS_RANDOM_GRAPHS_RULES_H

#include "ir/ops.h"

enum { SAMPLE_COUNT = 4, SYMBOLIC = SAMPLE_COUNT, WORLD_COUNT };

typedef struct Tensor {
    Value *in[WORLD_COUNT];
    bool is_used;
} Tensor;

typedef VECTOR(Tensor) Tensors;

typedef struct Random {
    uint64_t state;
} Random;

/* From `least` to `most`, both included. */
int random_between(Random *random, int least, int most);
/* A parameter of a fixed shape, whose elements lie within +-scale. */
Value *random_tensor(Random *random, Module *module, Shape shape, double scale);

/* Applies random ops to a tensor in one world. Its choices depend only on `random` and on the
 * symbolic world. It returns NULL if the ops that it chose do not suit the tensor. */
Value *random_step(Random *random, Tensors tensors, int operand, int world);

#endif
