/* pdcc emit --target baremetal. */
#ifndef CLI_FIRMWARE_H
#define CLI_FIRMWARE_H

#include "cli/options.h"

/* Writes the sources with their self-test, and prints the RAM, flash and stack that they need.
 * Past a budget it fails, and writes nothing. */
void firmware_emit(Context *context, const Options *options);

#endif
