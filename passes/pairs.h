/* Quantising a float module: which tensors become levels, and a copy in which they do. */
#ifndef PASSES_PAIRS_H
#define PASSES_PAIRS_H

#include "ir/clone.h"
#include "passes/integer_layers.h"

/* What the samples gave. The range holds 0. */
typedef struct Channel {
    double least;
    double most;
    double sum;
} Channel;

/* A tensor that is to pass through `quantize` and `dequantize`. */
typedef struct Pair {
    Value *value;
    bool is_only_for_layers; /* its other readers keep the exact reals */
    bool takes_gains;
    Ops layers; /* that read it directly */
    /* For the caller to measure. With no such layers, the whole tensor counts as one channel. */
    VECTOR(Channel) channels;
    double rows;
    /* Then set by pair_balance. The range is that of the tensor times the gains, and holds 0. */
    const float *gains; /* by channel, or NULL */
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
 * stands for each value. The passes before `integers` must run again, to fold gains and biases. */
Cloner pairs_insert(Module *module, const Block *body, Pairs pairs);
/* The ports of the copy. */
Ports cloned_ports(const Cloner *cloner, Ports ports);

/* After the `integers` pass: makes levels of each input that is only quantized, and of each output
 * that is dequantized. */
void expose_levels(Module *module);

#endif
