/* pdcc's entry point: it picks the sub-command and turns failures into exit statuses. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/options.h"
#include "cli/progress.h"
#include "support/text.h"

static const Command *const commands[] = {&command_inspect, &command_ir,     &command_emit,
                                          &command_build,   &command_pack,   &command_run,
                                          &command_verify,  &command_record, &command_train};

typedef struct Invocation {
    Context *context;
    int count;
    char *const *words; /* after the program's name */
    const Command *command;
    int status; /* what to exit with, should it end now */
} Invocation;

static void print_help(void) {
    puts("usage: pdcc COMMAND MODEL [options]\n\n"
         "Compiles a saved PaddlePaddle program to self-contained C.\n\ncommands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
    }
    puts("\nMODEL is a directory, a prefix, a program file, or a file from 'pdcc ir'.\n"
         "'pdcc COMMAND --help' lists a command's options.\n"
         "Exit status: 0 done, 1 the model or data is at fault, 2 wrong usage.");
}

static const Command *find_command(Context *context, const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (string_equals(commands[i]->name, name)) {
            return commands[i];
        }
    }
    context_fail(context, "unknown command '%s'", name);
}

static void invoke(void *argument) {
    Invocation *invocation = argument;
    Context *context = invocation->context;
    if (invocation->count < 1) {
        context_fail(context, "no command is given");
    }
    const char *first = invocation->words[0];
    Options options = {.wants_help = string_equals(first, "--help") || string_equals(first, "-h"),
                       .wants_version = string_equals(first, "--version")};
    if (!options.wants_help && !options.wants_version) {
        invocation->command = find_command(context, first);
        options = options_parse(context, invocation->command, invocation->count - 1,
                                invocation->words + 1);
    }
    invocation->status = EXIT_FAULT;
    int status = EXIT_DONE;
    if (options.wants_version) {
        puts("pdcc " PDCC_VERSION);
    } else if (!options.command) {
        print_help();
    } else if (options.wants_help) {
        options_print_help(options.command);
    } else {
        status = options.command->run(context, &options);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        context_fail(context, "cannot write to standard output: %s", strerror(errno));
    }
    invocation->status = status;
}

/* Messages quote names from files, which must not be able to drive the terminal. */
static void print_message(const char *message) {
    fputs("pdcc: ", stderr);
    for (const unsigned char *at = (const unsigned char *)message; *at; at++) {
        const bool is_control = (*at < ' ' && *at != '\n') || *at == 0x7f;
        fprintf(stderr, is_control ? "\\x%02x" : "%c", *at);
    }
    fputs("\n", stderr);
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, 0);
    Invocation invocation = {context_create(), argc - 1, argv + 1, NULL, EXIT_USAGE};
    if (!invocation.context) {
        print_message("out of memory");
        return EXIT_FAULT;
    }
    if (!context_try(invocation.context, invoke, &invocation)) {
        progress_clear();
        print_message(context_message(invocation.context));
        if (invocation.status == EXIT_USAGE) {
            fprintf(stderr, "Try 'pdcc %s%s--help'.\n",
                    invocation.command ? invocation.command->name : "",
                    invocation.command ? " " : "");
        }
    }
    context_destroy(invocation.context);
    return invocation.status;
}
