/* Measuring a float module on samples. Both functions leave the module as it is. */
#ifndef CLI_CALIBRATE_H
#define CLI_CALIBRATE_H

#include "cli/samples.h"
#include "passes/pairs.h"

/* Measures the channels of each pair, and sets its range and its gains. */
void calibrate_ranges(Module *module, const Samples *samples, Pairs pairs);
/* Prints on standard error how far each layer of the quantised network is from the float one. */
void calibrate_report(Module *module, const Samples *samples, Pairs pairs);

#endif
