#include "advise/framework.h"

#include "advise/old_names.h"
#include "model/tasks.h"

static int take_version_part(ss_bytes *rest) {
    const ss_bytes digits = ss_leading_digits(*rest);
    int64_t number = 0;
    ss_parse_count(digits, &number);
    *rest = ss_after(*rest, digits.size + 1);
    return (int)ss_min(number, INT16_MAX);
}

static ss_bytes fact_of(const ss_profile *profile, uint32_t process, const char *name) {
    const char *value = process == SS_NONE ? NULL : ss_process_fact(profile, process, name);
    return ss_bytes_of(value ? value : "");
}

/* A process that makes no call has no facts. */
static void take_sampled_versions(const ss_profile *profile, ss_bytes *tensorflow, ss_bytes *keras) {
    for (const ss_sampled_process *one = profile->sampled.items; one != SS_END(profile->sampled); one++) {
        if (!one->tensorflow) continue;
        *tensorflow = ss_bytes_at(profile, one->tensorflow);
        *keras = ss_bytes_at(profile, one->keras);
        return;
    }
}

static const ss_call *first_call(const ss_profile *profile, uint32_t kind) {
    for (const ss_call *call = profile->calls.items; call != SS_END(profile->calls); call++) {
        if (call->kind == kind) return call;
    }
    return NULL;
}

/* Of the outermost entry point that the kind is called in, or else `otherwise`. */
static ss_api api_around(const ss_profile *profile, uint32_t kind, ss_api otherwise) {
    const ss_context *contexts = profile->contexts.items;
    ss_api api = otherwise;
    for (uint32_t i = 0; kind != SS_NONE && i < profile->contexts.count; i++) {
        if (contexts[i].kind != kind) continue;
        for (uint32_t outer = contexts[i].parent; outer != SS_NONE; outer = contexts[outer].parent) {
            const ss_bytes name = ss_bytes_at(profile, contexts[outer].name);
            if (ss_starts_with(name, "Estimator.")) return SS_API_ESTIMATOR;
            if (ss_starts_with(name, "Model.")) api = SS_API_KERAS;
        }
    }
    return api;
}

static ss_profiled profiled_caller(const ss_profile *profile, uint32_t kind) {
    const uint32_t step = kind == SS_NONE ? SS_NONE : profile->kinds.items[kind].first_step;
    return step == SS_NONE ? SS_NOT_PROFILED : profile->steps.items[step].profiled;
}

ss_framework ss_framework_of(const ss_profile *profile, uint32_t kind) {
    const ss_call *call = first_call(profile, kind);
    const ss_profiled caller = profiled_caller(profile, kind);
    if (!call && caller != SS_NOT_PROFILED && caller != SS_PROFILED_SESSION)
        return (ss_framework){.api = caller == SS_PROFILED_KERAS ? SS_API_KERAS : SS_API_FUNCTION,
                              .major = 2,
                              .is_inferred = true,
                              .is_jax = caller == SS_PROFILED_JAX};
    const uint32_t process = call ? call->process : profile->processes.count ? 0 : SS_NONE;
    ss_bytes version = fact_of(profile, process, "tensorflow");
    ss_bytes keras = fact_of(profile, process, "keras");
    if (process == SS_NONE) take_sampled_versions(profile, &version, &keras);
    ss_framework framework = {.major = take_version_part(&version), .keras_major = take_version_part(&keras)};
    framework.minor = take_version_part(&version);
    const bool has_session = call ? call->graph_nodes != SS_UNKNOWN : framework.major < 2;
    framework.api = api_around(profile, kind, has_session ? SS_API_SESSION : SS_API_FUNCTION);
    return framework;
}

const char *ss_spell_fix(const char *fix, ss_framework framework, ss_result *result) {
    if (!fix) return NULL;
    const bool is_2 = framework.major >= 2;
    const char *const spellings[][2] = {
        {"{v1}", is_2 ? "tf.compat.v1." : "tf."},
        {"{keras}", framework.keras_major && !is_2 ? "keras" : "tf.keras"},
        {"{autotune}", ss_is_at_least(framework, 2, 4) ? "tf.data.AUTOTUNE" : "tf.data.experimental.AUTOTUNE"},
    };
    ss_text text = {0};
    for (ss_bytes rest = ss_bytes_of(fix); rest.size > 0;) {
        size_t i = 0;
        while (i < SS_COUNT(spellings) && !ss_starts_with(rest, spellings[i][0])) i++;
        const bool is_found = i < SS_COUNT(spellings);
        ss_text_add(&text, is_found ? ss_bytes_of(spellings[i][1]) : ss_head(rest, 1));
        rest = ss_after(rest, is_found ? strlen(spellings[i][0]) : 1);
    }
    return ss_fit_fix_to_old_version(ss_result_take(result, &text), framework, result);
}
