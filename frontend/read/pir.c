/* PIR to the source form. */
#include "frontend/read/pir.h"

void pir_read(Context *context, Bytes contents, SourceProgram *program) {
    (void)contents;
    (void)program;
    context_fail(context, "PIR programs are not supported");
}
