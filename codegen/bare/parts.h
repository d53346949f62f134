/* The parts of firmware. Texts are written as shipped files are, with pdrt_ prefixes. */
#ifndef CODEGEN_BARE_PARTS_H
#define CODEGEN_BARE_PARTS_H

#include "codegen/bare/firmware.h"
#include "support/text.h"

#define WEIGHTS_HEADER "generated/weights.h"

/* limits.c */
/* Fails on an op or a tensor that firmware cannot have. Returns the bytes of the workspace. */
int64_t limits_check(const Module *module);

/* weights.c */
const char *weights_header(const Firmware *firmware);
const char *weights_source(const Firmware *firmware);
/* Appends the elements of an array's initialiser, a few to each line. */
void write_elements(Text *text, Element element, const void *data, int64_t count);

/* interface.c */
/* Whether the caller gives an input's shape. */
bool input_has_shape(const Port *port);
const char *firmware_header(const Firmware *firmware, bool has_self_test);
const char *firmware_source(const Firmware *firmware);
const char *firmware_build_script(const Package *package);

/* self_test.c */
const char *self_test_recorder(const Firmware *firmware);
const char *self_test_source(const Firmware *firmware, Bytes recording);

/* hosted.c: steps for the hosted runtime that call the firmware. */
Steps hosted_steps(const Firmware *firmware);

#endif
