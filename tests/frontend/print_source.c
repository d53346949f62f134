/* print_source [--weights] MODEL [PARAMS]: prints the source form of a saved program. With
 * --weights or PARAMS, it reads the weights too. */
#include <stdio.h>

#include "frontend/source.h"
#include "support/text.h"

typedef struct Request {
    Context *context;
    const char *model;
    const char *params;
    bool reads_weights;
} Request;

static void print(void *argument) {
    const Request *request = argument;
    SourceProgram *program = source_read(request->context, request->model);
    if (request->reads_weights || request->params) {
        source_read_weights(request->context, program, request->params);
    }
    fputs(source_print(request->context, program), stdout);
}

int main(int count, char **arguments) {
    const bool reads_weights = count > 1 && string_equals(arguments[1], "--weights");
    const int first = 1 + reads_weights;
    if (count <= first || count > first + 2) {
        fputs("usage: print_source [--weights] MODEL [PARAMS]\n", stderr);
        return 2;
    }
    Request request = {context_create(), arguments[first], arguments[first + 1], reads_weights};
    if (!request.context) {
        return 1;
    }
    const bool is_done = context_try(request.context, print, &request);
    if (!is_done) {
        fprintf(stderr, "%s\n", context_message(request.context));
    }
    context_destroy(request.context);
    return is_done ? 0 : 1;
}
