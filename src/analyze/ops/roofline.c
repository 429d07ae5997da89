#include "analyze/ops/roofline.h"

#include <math.h>

#include "analyze/ops/flops.h"
#include "model/op.h"

enum {
    WIDE_OP_NS = 50000,         /* A shorter op stays on one core. */
    CORE_CACHE_BYTES = 1 << 20, /* About what a core has to itself. */
    /* An op with less work than the first, which took less than the second, spent it being handed to threads. */
    TRIFLING_WORK_NS = 1000,
    SLOW_HANDOVER_NS = 100000,
    USUAL_ELEMENT_BYTES = 4,
};

typedef enum { NOT_LOOKED_UP, ALL_OPERANDS, NO_DATA, OUTPUT_ONLY, COPIES_PART, UPDATES } traffic;

static traffic traffic_of(const ss_profile *profile, const ss_op *op) {
    static const char views[] =
        " NoOp Const HostConst Identity IdentityN RefIdentity StopGradient PreventGradient Placeholder _Arg _Retval"
        " PlaceholderWithDefault Variable VariableV2 VarHandleOp ReadVariableOp Shape ShapeN Size Rank Reshape Squeeze"
        " ExpandDims Switch RefSwitch Merge RefMerge Enter RefEnter Exit RefExit NextIteration RefNextIteration"
        " StackPushV2 StackPopV2 TensorArrayReadV3 TensorArrayWriteV3 ";
    const ss_bytes type = ss_plain_type(ss_bytes_at(profile, op->type));
    if (ss_lists_word(views, type)) return NO_DATA;
    if (ss_lists_word(" ZerosLike OnesLike ", type)) return OUTPUT_ONLY;
    if (ss_lists_word(" Slice StridedSlice Gather GatherV2 GatherNd ResourceGather ", type)) return COPIES_PART;
    return op->traits.is_update || ss_contains_any(type, SS_NAMES("Scatter", "AssignAdd", "AssignSub")) ? UPDATES
                                                                                                        : ALL_OPERANDS;
}

static double elements_of(ss_shape shape) { return (double)ss_max(ss_shape_elements(shape), 0); }

/* An update reads its gradient, and reads and writes as much of the variable and of each slot. */
static double elements_updated(const ss_roofline *roofline, uint32_t execution, const ss_op *op) {
    const ss_bytes type = ss_bytes_at(roofline->producers->profile, op->type);
    const int slots = ss_contains_any(type, SS_NAMES("Adam", "RMSProp"))       ? 2
                      : ss_contains_any(type, SS_NAMES("Momentum", "Adagrad")) ? 1
                                                                               : 0;
    double gradient = 0;
    const ss_profile *profile = roofline->producers->profile;
    const uint32_t count = ss_data_input_count(profile, op->inputs, profile->executions.items[execution].outputs);
    for (uint32_t i = 1; i < count; i++)
        gradient = fmax(gradient, elements_of(ss_input_shape(roofline->producers, execution, i)));
    return gradient * (3 + 2 * slots);
}

/* One that takes long has made a copy after all, as the read of a variable with sparse updates does. */
static bool is_view(const ss_roofline *roofline, uint32_t execution) {
    const ss_profile *profile = roofline->producers->profile;
    const ss_execution *run = &profile->executions.items[execution];
    return roofline->traffic[run->op] == NO_DATA &&
           (run->duration_ns < SLOW_HANDOVER_NS ||
            elements_of(ss_output_shape(profile, run->outputs, 0)) * USUAL_ELEMENT_BYTES < CORE_CACHE_BYTES);
}

/* Each operand counts once, and one whose shape is missing not at all, so this is a lower bound. */
static double elements_moved(const ss_roofline *roofline, uint32_t execution) {
    const ss_profile *profile = roofline->producers->profile;
    const ss_execution *run = &profile->executions.items[execution];
    const ss_op *op = &profile->ops.items[run->op];
    uint8_t *sort = &roofline->traffic[run->op];
    if (*sort == NOT_LOOKED_UP) *sort = (uint8_t)traffic_of(profile, op);
    if (is_view(roofline, execution)) return 0;
    if (*sort == UPDATES) return elements_updated(roofline, execution, op);
    double elements = 0;
    for (int slot = 0; slot == 0 || ss_outputs_have(profile, run->outputs, slot); slot++)
        elements += elements_of(ss_output_shape(profile, run->outputs, slot));
    if (*sort != ALL_OPERANDS) return *sort == OUTPUT_ONLY ? elements : 2 * elements;
    const uint32_t count = ss_data_input_count(profile, op->inputs, run->outputs);
    for (uint32_t i = 0; i < count; i++) elements += elements_of(ss_input_shape(roofline->producers, execution, i));
    return elements;
}

static bool computes_on_cpu(const ss_profile *profile, const ss_op *op) {
    return !op->waits_for && profile->devices.items[op->device].kind == SS_CPU;
}

static bool is_wide(const ss_profile *profile, uint32_t execution) {
    return profile->executions.items[execution].duration_ns >= WIDE_OP_NS &&
           computes_on_cpu(profile, ss_op_of(profile, execution));
}

static bool measure_overlap(ss_roofline *roofline, const ss_step *step) {
    const ss_profile *profile = roofline->producers->profile;
    ss_keyed_vector edges = {0}; /* Twice the execution's place, and 1 more for its end. */
    bool ok = (roofline->overlap_ns = SS_NEW_ARRAY(double, step->executions.count)) != NULL;
    SS_EACH(i, step->executions) {
        const ss_execution *run = &profile->executions.items[i];
        const int64_t start = INT64_C(2) * (i - step->executions.first);
        ok = ok && (!is_wide(profile, i) || (SS_PUSH(edges, (ss_keyed){run->start_ns, start}) &&
                                             SS_PUSH(edges, (ss_keyed){run->start_ns + run->duration_ns, start + 1})));
    }
    ok = ok && ss_sort_keyed(edges.items, edges.count);
    double busy_ns = 0;
    for (uint32_t i = 0, running = 0; ok && i < edges.count; i++) {
        if (i > 0) busy_ns += running * (double)(edges.items[i].key - edges.items[i - 1].key);
        const bool is_end = edges.items[i].value % 2;
        roofline->overlap_ns[edges.items[i].value / 2] += is_end ? busy_ns : -busy_ns;
        running = is_end ? running - 1 : running + 1;
    }
    free(edges.items);
    return ok;
}

const ss_machine_limits *ss_limits_of_kind(const ss_profile *profile, uint32_t kind) {
    const uint32_t run = kind == SS_NONE ? SS_NONE : profile->kinds.items[kind].run;
    return run != SS_NONE && ss_has_limits(&profile->runs.items[run].limits) ? &profile->runs.items[run].limits : NULL;
}

bool ss_roofline_enter(ss_roofline *roofline, const ss_producers *producers, const ss_step *step) {
    const ss_profile *profile = producers->profile;
    free(roofline->overlap_ns);
    *roofline = (ss_roofline){
        .producers = producers, .limits = ss_limits_of_kind(profile, step->kind), .traffic = roofline->traffic};
    if (!roofline->limits) return true;
    const int64_t pool = profile->kinds.items[step->kind].intra_op_threads;
    roofline->most_cores = pool > 0 ? fmin((double)pool, roofline->limits->cores) : roofline->limits->cores;
    if (!roofline->traffic) roofline->traffic = SS_NEW_ARRAY(uint8_t, profile->ops.count);
    return roofline->traffic && measure_overlap(roofline, step);
}

/* Ops that run side by side share the cores equally. */
static double cores_for(const ss_roofline *roofline, uint32_t execution) {
    const ss_profile *profile = roofline->producers->profile;
    if (!is_wide(profile, execution)) return 1;
    const double side_by_side = roofline->overlap_ns[execution - roofline->producers->executions.first] /
                                (double)profile->executions.items[execution].duration_ns;
    return fmax(fmin(roofline->limits->cores / fmax(side_by_side, 1), roofline->most_cores), 1);
}

static double rate_per_ns(const ss_machine_limits *limits, ss_limit limit, double cores) {
    const double part = limits->cores > 1 ? (cores - 1) / (limits->cores - 1) : 0;
    return (limits->one_core[limit] + part * (ss_rate_of_all_cores(limits, limit) - limits->one_core[limit])) / 1e9;
}

double ss_roofline_bytes(const ss_roofline *roofline, uint32_t execution) {
    if (!roofline->limits) return 0;
    const ss_op *op = ss_op_of(roofline->producers->profile, execution);
    const double element_bytes = op->attributes.element_bytes ? op->attributes.element_bytes : USUAL_ELEMENT_BYTES;
    return computes_on_cpu(roofline->producers->profile, op) ? elements_moved(roofline, execution) * element_bytes : 0;
}

bool ss_roofline_judge(const ss_roofline *roofline, uint32_t execution, int64_t flops, ss_bound *bound,
                       int64_t *least_ns) {
    const ss_profile *profile = roofline->producers->profile;
    const ss_op *op = ss_op_of(profile, execution);
    if (!roofline->limits || !computes_on_cpu(profile, op)) return false;
    const double ns = (double)ss_self_ns(profile, execution);
    const double bytes = ss_roofline_bytes(roofline, execution);
    const bool moves_nothing = is_view(roofline, execution);
    const bool knows_work =
        flops != SS_UNKNOWN && (bytes > 0 || moves_nothing) && op->attributes.dtype != SS_DTYPE_STRING;
    if (!knows_work && ns >= SS_TINY_OP_NS) return false;

    const double cores = cores_for(roofline, execution);
    const double lanes = op->attributes.dtype == SS_DTYPE_FLOAT64 ? 0.5 : 1;
    const double compute_ns = (double)ss_max(flops, 0) / (lanes * rate_per_ns(roofline->limits, SS_LIMIT_FLOPS, cores));
    const ss_limit level = bytes <= CORE_CACHE_BYTES * cores ? SS_LIMIT_CACHE : SS_LIMIT_MEMORY;
    const double memory_ns = bytes / rate_per_ns(roofline->limits, level, cores);
    const double least = fmin(fmax(compute_ns, memory_ns), ns);
    const bool is_overhead =
        moves_nothing || (ns < SS_TINY_OP_NS && least < ns / 2) || (ns < SLOW_HANDOVER_NS && least < TRIFLING_WORK_NS);
    *bound = is_overhead ? SS_BOUND_OVERHEAD : compute_ns >= memory_ns ? SS_BOUND_COMPUTE : SS_BOUND_MEMORY;
    *least_ns = ss_round(least);
    return true;
}

void ss_roofline_free(ss_roofline *roofline) {
    free(roofline->overlap_ns);
    free(roofline->traffic);
}

const char *ss_bound_name(ss_bound bound) {
    static const char *const names[SS_BOUND_COUNT] = {"compute", "memory", "overhead"};
    return bound < SS_BOUND_COUNT ? names[bound] : NULL;
}
