/* Quantising a float module: which tensors become levels, and a copy in which they do. */
#ifndef PASSES_PAIRS_H
#define PASSES_PAIRS_H

#include "ir/clone.h"
#include "passes/integer_layers.h"

/* A tensor that is to pass through `quantize` and `dequantize`. */
typedef struct Pair {
    Value *value;
    bool is_only_for_layers; /* its other readers keep the exact reals */
    /* Its range, which holds 0. For the caller to widen to what samples give. */
    double least;
    double most;
} Pair;

typedef VECTOR(Pair) Pairs;

/* The pairs with which the `integers` pass can convert each layer outside control flow, and the
 * ops between them. The passes before that one must have run. With `at_ports`, each f32 input and
 * output has a pair too. */
Pairs pairs_choose(Module *module, bool at_ports);
/* Sets the range of a tensor that has one whatever the samples: that of a softmax or a sigmoid. */
bool pair_assume_range(Pair *pair);
Levels pair_levels(const Pair *pair);

/* Appends a copy of `body`, with those pairs, to the module's current block. The cloner gives what
 * stands for each value. */
Cloner pairs_insert(Module *module, const Block *body, Pairs pairs);
/* The ports of the copy. */
Ports cloned_ports(const Cloner *cloner, Ports ports);

/* After the `integers` pass: makes levels of each input that is only quantized, and of each output
 * that is dequantized. */
void expose_levels(Module *module);

#endif
