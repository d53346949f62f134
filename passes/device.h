/* The passes of the CUDA target. The opening comment of each one's file says what it does. */
#ifndef PASSES_DEVICE_H
#define PASSES_DEVICE_H

#include "passes/passes.h"

void select_device_kernels(Module *module);
void sort_scatters(Module *module);
void spread_reductions(Module *module);
void place_on_device(Module *module);
void mark_graphs(Module *module);

/* Where each value of a lowered module is best kept. */
typedef struct Sides {
    Map is_bound_to_device; /* by storage: it follows from what only the device has */
    Map is_wanted_on_host;
} Sides;

Sides sides_choose(Module *module);
/* Where `value` is computed. Inputs are on the host, and constants on both sides. */
bool sides_on_device(const Sides *sides, Value *value);
/* Whether items of that type are kept on the device by tensor arrays. */
bool array_items_on_device(Element element);
bool call_runs_on_device(const Op *call);

#endif
