/* Keeps each state variable as the one item of an array that outlives the run. */
#include "frontend/persistence.h"

#include "frontend/regions.h"

FlowVariables persistence_find(const Import *import) {
    const ImportState *state = import->state;
    FlowVariables found = {0};
    EACH(i, state->flow->main->variables) {
        FlowVariable *variable = state->flow->main->variables.items[i];
        const Value *saved = state->initial[variable->number].value;
        const Value *last = state->contents[variable->number].value;
        if (saved && last && last != saved &&
            flow_is_live(state->flow->main->live_at_start, variable) &&
            flow_is_live(state->flow->main->live_at_end, variable)) {
            PUSH(import->context, &found, variable);
        }
    }
    return found;
}

typedef struct Kept {
    Value *keeper;
    Value *saved;
} Kept;

static Value *first_index(const Import *import) {
    return ir_number(import->module, ELEMENT_I64, 0);
}

static Contents take_latest(Import *import, void *state, bool has_run) {
    const Kept *kept = state;
    Value *value = kept->saved;
    if (has_run) {
        value = ir_array_read(kept->keeper, first_index(import), value->element, value->shape);
    }
    Contents contents = {0};
    PUSH(import->context, &contents, (Content){.value = value});
    return contents;
}

Values persistence_load(Import *import, FlowVariables variables) {
    Values keepers = {0};
    EACH(i, variables) {
        Kept kept = {ir_array_resume(import->module),
                     variable_tensor(import, variables.items[i]).value};
        kept.keeper->name = kept.saved->name;
        const Contents latest =
            import_branch(import, ir_array_length(kept.keeper), take_latest, &kept);
        variable_assign(import, variables.items[i], latest.items[0]);
        PUSH(import->context, &keepers, kept.keeper);
    }
    return keepers;
}

void persistence_store(const Import *import, FlowVariables variables, Values keepers) {
    Values last = {0};
    EACH(i, variables) {
        const Value *saved = import->state->initial[variables.items[i]->number].value;
        Value *value = variable_tensor(import, variables.items[i]).value;
        ir_require_equal(value_count(value), value_count(saved),
                         string_printf(import->context,
                                       "the elements of the state %s after a run and before it",
                                       variables.items[i]->declaration->name));
        PUSH(import->context, &last, ir_cast(ir_reshape(value, saved->shape), saved->element));
    }
    EACH(i, last) {
        ir_array_write(keepers.items[i], first_index(import), last.items[i]);
    }
}
