/* pdcc train: compiles the phases of a PaddleRec project, and runs its runners in this process. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for flock and the set of CPUs */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/model.h"
#include "cli/progress.h"
#include "cli/project_gpus.h"
#include "cli/project_programs.h"
#include "cli/project_weights.h"
#include "cli/startup.h"
#include "cli/toolchain.h"
#include "frontend/inference_program.h"
#include "ir/verify.h"
#include "runner/scope.h"
#include "runtime/train/launcher.h"

/* A runner, with the programs and the network of each phase. */
typedef struct Plan {
    const Options *options;
    Job *job;
    const Runner *runner;
    Programs *programs;
    Network *networks;
    const char *init_from;
} Plan;

/* One compilation. Only the network outlasts it. */
typedef struct Build {
    Context *owner;
    const Plan *plan;
    int phase;
    const char *evaluated; /* the weights of a runner that infers */
} Build;

/* Other ranks on this machine wait until the turn ends, or the process does, and then find the work
 * in the cache. The config serves as the lock. */
static int take_turn(const Job *job, const char *config) {
    const int turn = job->ranks.count > 1 ? open(config, O_RDONLY | O_CLOEXEC) : -1;
    if (turn >= 0) {
        flock(turn, LOCK_EX);
    }
    return turn;
}

static void end_turn(int turn) {
    if (turn >= 0) {
        close(turn);
    }
}

/* More threads than cores would only wait for one another. */
static int count_threads(const Phase *phase) {
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#if defined(__linux__)
    cpu_set_t allowed;
    cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : cores;
#endif
    return cores > 0 && cores < phase->threads ? (int)cores : phase->threads;
}

static void add_fetch(Context *context, Strings *fetches, const char *name) {
    EACH(i, *fetches) {
        if (string_equals(fetches->items[i], name)) {
            return;
        }
    }
    PUSH(context, fetches, name);
}

/* A trainer can show its counters at any time, but an evaluation must fetch them. */
static Strings list_fetches(Context *context, const Network *network, bool trains) {
    Strings fetches = {0};
    EACH(i, network->metrics) {
        add_fetch(context, &fetches, network->metrics.items[i].variable);
    }
    for (int i = 0; !trains && i < network->summaries.count; i++) {
        EACH(k, network->summaries.items[i].variables) {
            add_fetch(context, &fetches, network->summaries.items[i].variables.items[k]);
        }
    }
    return fetches;
}

static void enter_test_mode(SourceProgram *program) {
    EACH(b, program->blocks) {
        EACH(i, program->blocks.items[b]->ops) {
            const SourceOp *op = program->blocks.items[b]->ops.items[i];
            const SourceAttribute *is_test = source_find_attribute(op, "is_test");
            if (is_test && is_test->integers.count == 1) {
                is_test->integers.items[0] = 1;
                is_test->reals.items[0] = 1;
            }
        }
    }
}

static Engine *load_module(const Build *build, Module *module, const Options *options,
                           Context *owner) {
    Context *context = module->context;
    const Toolchain toolchain = toolchain_find(context, options);
    const Package *package = model_finish(module, options, toolchain.isa, false);
    const int turn = take_turn(build->plan->job, build->plan->options->model);
    const char *library = toolchain_build_loadable(&toolchain, package);
    end_turn(turn);
    progress_clear();
    return engine_load(context, owner, library, package->weights, options->frontend.trains);
}

/* The variables point to its outputs, with no copy on the way. */
static void run_startup(Context *context, const Build *build, const Options *options,
                        SourceProgram *program) {
    Options startup = startup_options(context, options, program);
    startup.name = ENGINE_NAME;
    Engine *engine = load_module(build, model_load(context, &startup), &startup, context);
    engine_start(context, engine, count_threads(build->plan->networks[build->phase].phase));
    pdrt_error error = {0};
    engine_check(context, engine->step(engine->context, NULL, engine->outputs, &error), &error);
    startup_assign(context, options, program,
                   arrays_of_outputs(context, engine->signature, engine->outputs));
}

static void require_optimizer(Context *context, const SourceProgram *program) {
    EACH(b, program->blocks) {
        EACH(i, program->blocks.items[b]->ops) {
            if (source_slot(&program->blocks.items[b]->ops.items[i]->inputs, "Param").count > 0) {
                return;
            }
        }
    }
    context_fail(context, "%s has no optimizer, so it cannot train; save the training program",
                 program->path);
}

static void initialise_training(Context *context, const Build *build, const Options *options,
                                SourceProgram *program) {
    const Plan *plan = build->plan;
    const Journal *journal = &plan->job->journal;
    const Programs *programs = &plan->programs[build->phase];
    if (plan->runner->init_model_path && !plan->init_from) {
        const SourceProgram *startup =
            options->startup ? source_read(context, options->startup) : NULL;
        context_set_place(context, plan->runner->place);
        project_load_all(context, journal, program, startup, plan->runner->init_model_path);
        context_set_place(context, NULL);
        return;
    }
    if (programs->has_weights) {
        source_read_weights(context, program, NULL);
    } else {
        run_startup(context, build, options, program);
    }
    if (plan->init_from) {
        project_load_weights(context, journal, program, plan->init_from);
    }
}

static void cut_inference_program(Context *context, const Build *build,
                                  const SourceProgram *program) {
    const Runner *runner = build->plan->runner;
    Network *network = &build->plan->networks[build->phase];
    const Bytes saved = file_read(context, build->plan->programs[build->phase].main);
    context_set_place(context,
                      string_printf(context, "%s: the runner '%s' cannot save an inference model",
                                    build->plan->options->model, runner->name));
    const InferenceProgram cut = inference_program_cut(
        context, program, saved, runner->inference_feeds, runner->inference_fetches);
    context_set_place(context, NULL);
    network->inference_program = (Bytes){
        COPY_ARRAY(build->owner, unsigned char, cut.file.data, cut.file.size), cut.file.size};
    EACH(i, cut.variables) {
        PUSH(build->owner, &network->inference_variables,
             string_printf(build->owner, "%s", cut.variables.items[i]));
    }
}

static void compile_network(Context *context, void *argument) {
    const Build *build = argument;
    const Runner *runner = build->plan->runner;
    const Programs *programs = &build->plan->programs[build->phase];
    Network *network = &build->plan->networks[build->phase];
    Options options = *build->plan->options;
    options.name = ENGINE_NAME;
    options.model = network->phase->model;
    options.startup = programs->startup;
    options.target = runner->uses_gpu ? "cuda" : NULL;
    options.uses_blas &= !runner->uses_gpu;
    options.frontend.trains = runner->trains;
    options.frontend.fetches = list_fetches(context, network, runner->trains);

    SourceProgram *program = source_read(context, programs->main);
    source_digest(program, &network->identity);
    program->path = programs->is_exported ? options.model : program->path;
    if (runner->inference.path) {
        cut_inference_program(context, build, program);
    }
    if (runner->trains) {
        require_optimizer(context, program);
        initialise_training(context, build, &options, program);
    } else {
        if (!programs->is_exported) {
            enter_test_mode(program);
        }
        project_load_for_evaluation(context, program, &options.frontend, build->evaluated);
    }
    Module *module = frontend_import(context, program, &options.frontend);
    module_verify(module);
    module->target = options_target(&options);
    network->engine = load_module(build, module, &options, build->owner);
}

static void start_network(Context *context, Build build) {
    build.owner = context;
    scope_run(context, compile_network, &build);
    const Network *network = &build.plan->networks[build.phase];
    engine_start(context, network->engine, count_threads(network->phase));
}

static void train(Context *context, void *argument) {
    const Plan *plan = argument;
    const Runner *runner = plan->runner;
    EACH(i, runner->phases) {
        start_network(context, (Build){.plan = plan, .phase = i});
    }
    const char *start = plan->init_from ? string_printf(context, "--init-from %s", plan->init_from)
                        : runner->init_model_path ? runner->init_model_path
                                                  : "the model";
    job_train(context, plan->job, runner, plan->networks, start);
}

/* Each set of weights is packed afresh, and finds the same library in the cache. */
static void evaluate(Context *context, void *argument) {
    const Build *build = argument;
    const Plan *plan = build->plan;
    start_network(context, *build);
    job_infer(context, plan->job, plan->runner, &plan->networks[build->phase], build->evaluated);
}

static void infer(Context *context, const Plan *plan) {
    const Strings folders = job_list_evaluated(context, plan->runner);
    EACH(i, folders) {
        EACH(k, plan->runner->phases) {
            scope_run(context, evaluate, &(Build){NULL, plan, k, folders.items[i]});
        }
    }
}

static void choose_metrics(Context *context, const Programs *programs, Network *network) {
    if (network->phase->metrics.count > 0) {
        network->metrics = network->phase->metrics;
    } else if (programs->is_exported) {
        return;
    }
    network->summaries = (Summaries){0};
    EACH(i, network->metrics) {
        Metric *metric = &network->metrics.items[i];
        PUSH(context, &network->summaries,
             (Summary){"Variable", metric->name, {&metric->variable, 1, 1}});
    }
}

static void prepare_phase(Context *context, const Config *config, const Plan *plan, int index) {
    const Runner *runner = plan->runner;
    const Phase *phase = &runner->phases.items[index];
    Network *network = &plan->networks[index];
    Programs *programs = &plan->programs[index];
    network->phase = phase;
    context_set_place(context, phase->dataset.place);
    network->data = data_files_list(context, phase->dataset.path);
    context_set_place(context, phase->place);
    *programs = string_ends_with(phase->model, ".py")
                    ? project_export(context, plan->options, config, runner->trains, network)
                    : project_find_saved(context, network);
    choose_metrics(context, programs, network);
    if (!runner->trains && network->metrics.count == 0) {
        context_fail(context, "%s has no results to evaluate; name some in the phase's 'metrics'",
                     phase->model);
    }
    context_set_place(context, runner->place);
    if (!runner->trains && !runner->init_model_path && !programs->has_weights) {
        context_fail(context,
                     "the runner '%s' needs 'init_model_path', with the weights to evaluate",
                     runner->name);
    }
    context_set_place(context, NULL);
}

/* The nearest folder that exists must take new ones. */
static void check_save_path(Context *context, const Runner *runner, const char *path) {
    const char *existing = path;
    while (existing && access(existing, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR) &&
           !string_equals(existing, path_parent(context, existing))) {
        existing = path_parent(context, existing);
    }
    if (existing && (!path_is_directory(existing) || access(existing, W_OK) != 0)) {
        context_fail(context, "%s: cannot save in '%s', since '%s' is not a writable folder",
                     runner->place, path, existing);
    }
}

/* All that can be checked is, before any runner starts. */
static Plan *prepare_plans(Context *context, const Options *options, const Config *config,
                           Job *job) {
    Plan *plans = NEW_ARRAY(context, Plan, config->runners.count);
    const char *init_from = options->init_from;
    if (config->gpus.count > 0) {
        context_set_place(context,
                          string_printf(context, "%s: 'device' is gpu", config->gpus_place));
        cuda_toolkit_find(context, cuda_architectures(context, options->architectures));
        context_set_place(context, NULL);
    }
    EACH(i, config->runners) {
        const Runner *runner = &config->runners.items[i];
        plans[i] = (Plan){options,
                          job,
                          runner,
                          NEW_ARRAY(context, Programs, runner->phases.count),
                          NEW_ARRAY(context, Network, runner->phases.count),
                          runner->trains ? init_from : NULL};
        init_from = runner->trains ? NULL : init_from;
        check_save_path(context, runner, runner->checkpoints.path);
        check_save_path(context, runner, runner->steps.path);
        check_save_path(context, runner, runner->inference.path);
        EACH(k, runner->phases) {
            prepare_phase(context, config, &plans[i], k);
        }
    }
    if (init_from) {
        context_fail(context,
                     "--init-from is for training, and 'mode' names no runner that trains");
    }
    return plans;
}

typedef struct Project {
    const Options *options;
    const Config *config;
} Project;

/* Before there are ranks, so that a mistake is reported once. */
static void rehearse(Context *context, void *argument) {
    const Project *project = argument;
    prepare_plans(context, project->options, project->config, NULL);
}

/* A rank that fails just exits, and mpirun then ends the others. */
static int run(Context *context, const Options *options) {
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size fails the write, which tidies up */
    const Config *config =
        config_parse(context, options->model, document_read(context, options->model));
    project_select_gpus(context, config);
    if (project_needs_ranks(config)) {
        scope_run(context, rehearse, &(Project){options, config});
        project_start_ranks(context, options, config);
    }
    Job *job = NEW(context, Job);
    *job = (Job){.seed = options->frontend.seed, .resumes = options->resumes};
    pdrt_error error = {0};
    engine_check(context, pdrt_launcher_join(&job->ranks, &error), &error);
    job->journal = (Journal){job->ranks.rank > 0, progress_show, .clear_status = progress_clear};
    EACH(i, config->warnings) {
        journal_warn(&job->journal, "%s", config->warnings.items[i]);
    }
    const int turn = take_turn(job, options->model);
    Plan *plans = prepare_plans(context, options, config, job);
    end_turn(turn);
    if (options->log) {
        journal_open_events(context, &job->journal, options->log, options->resumes);
    }
    EACH(i, config->runners) {
        if (plans[i].runner->trains) {
            scope_run(context, train, &plans[i]);
        } else if (job->ranks.rank == 0) {
            infer(context, &plans[i]);
        }
    }
    progress_clear();
    pdrt_launcher_leave(&job->ranks);
    return EXIT_DONE;
}

const Command command_train = {
    .name = "train",
    .arguments = "CONFIG.yaml",
    .summary = "Runs a PaddleRec project: trains, saves and evaluates",
    .example = "pdcc train config.yaml --python venv/bin/python",
    .flag_groups = FLAGS_PROJECT | FLAGS_LEVEL,
    .run = run,
};
