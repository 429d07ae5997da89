#include "record/injected/sampling/contexts.h"

#include "base/arena.h"
#include "read/recording/samples_format.h"
#include "record/injected/sampling/clock.h"
#include "record/injected/sampling/records.h"
#include "record/injected/sampling/run.h"

/* Beyond this, time stays with the context outside, whose samples share it out. */
enum { MOST_CONTEXTS = 1 << 16 };

typedef struct {
    const char *name, *kind;
    ss_phase phase;
} entry_point;

typedef struct {
    uint32_t entry_point;
    ss_phase phase; /* Its parent's, if it has none. */
    int64_t count, self_ns;
    int64_t sampled_ns, written_ns; /* What `self_ns` was at its last sample, and in the last totals. */
} context;

typedef struct thread_state {
    struct thread_state *next;
    pthread_t id;
    uint32_t generation; /* The rest counts only if this is the current one. */
    uint32_t context;
    int64_t since_ns;
    uint64_t entries;
    ss_open_call call;
    uint32_t outside_call; /* The context. */
} thread_state;

static SS_VECTOR(entry_point) entry_points;
static ss_arena entry_point_texts;

/* Taken after the run's lock, and only ever for a moment. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SS_VECTOR(context) contexts; /* Empty while stopped. Numbers count from 1. */
static ss_map context_by_place;
static uint32_t generation;
static thread_state *threads;
static pthread_t main_thread;
static pthread_key_t thread_key;
static _Thread_local thread_state this_thread;
static thread_state main_state; /* Not its own, since another thread may start the contexts for it. */

uint32_t ss_new_entry_point(const char *name, ss_phase phase, const char *kind) {
    const entry_point added = {ss_arena_copy(&entry_point_texts, ss_bytes_of(name)),
                               ss_arena_copy(&entry_point_texts, ss_bytes_of(kind)), phase};
    return added.name && added.kind && SS_PUSH(entry_points, added) ? entry_points.count : 0;
}

static context *context_at(uint32_t number) { return &contexts.items[number - 1]; }

static void settle(thread_state *thread, int64_t now_ns) {
    if (now_ns <= thread->since_ns) return;
    context_at(thread->context)->self_ns += now_ns - thread->since_ns;
    thread->since_ns = now_ns;
}

static void forget_thread(void *ended) {
    pthread_mutex_lock(&lock);
    for (thread_state **link = &threads; *link; link = &(*link)->next) {
        if (*link != ended) continue;
        *link = (*link)->next;
        break;
    }
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void make_thread_key(void) { pthread_key_create(&thread_key, forget_thread); }

static thread_state *current_thread(int64_t now_ns) {
    if (pthread_equal(pthread_self(), main_thread)) return &main_state;
    thread_state *thread = &this_thread;
    if (thread->generation == generation) return thread;
    *thread = (thread_state){.next = threads,
                             .id = pthread_self(),
                             .generation = generation,
                             .context = SAMPLES_OTHERS_CONTEXT,
                             .since_ns = now_ns};
    if (pthread_setspecific(thread_key, thread) == 0) threads = thread;
    return thread;
}

/* Hold both locks. */
static bool define_context(uint32_t parent, uint32_t entry, uint32_t frame) {
    ss_sampled_run *run = &ss_this_run;
    const entry_point entered = entry ? entry_points.items[entry - 1] : (entry_point){"", "", SS_PHASE_UNDECIDED};
    const uint32_t name = ss_number_string(&run->frames, ss_bytes_of(entered.name));
    const uint32_t kind = ss_number_string(&run->frames, ss_bytes_of(entered.kind));
    const ss_phase phase = entered.phase || !parent ? entered.phase : context_at(parent)->phase;
    if (!SS_PUSH(contexts, (context){.entry_point = entry, .phase = phase})) return false;
    const size_t start = ss_record_begin(&run->unwritten, SAMPLES_CONTEXT);
    const uint32_t fields[] = {parent, frame, name, kind, entered.phase};
    for (size_t i = 0; i < SS_COUNT(fields); i++) ss_record_add32(&run->unwritten, fields[i]);
    ss_record_end(&run->unwritten, start);
    return true;
}

/* Hold `lock`. Reading the stack takes a while, so it lets go meanwhile; the interpreter's lock keeps other hooks out.
 */
static uint32_t add_context(ss_key key, uint32_t parent, uint32_t entry) {
    pthread_mutex_unlock(&lock);
    pthread_mutex_lock(&ss_this_run.lock);
    const uint32_t frame = ss_number_own_stack();
    pthread_mutex_lock(&lock);
    const bool ok = define_context(parent, entry, frame) && ss_map_put(&context_by_place, key, contexts.count);
    pthread_mutex_unlock(&ss_this_run.lock);
    return ok ? contexts.count : parent;
}

static inline uint64_t enter(uint32_t entry, uint64_t line, int64_t now_ns, const ss_open_call *call) {
    if (contexts.count == 0 || entry == 0) return 0;
    pthread_mutex_lock(&lock);
    thread_state *thread = current_thread(now_ns);
    const uint32_t outer = thread->context;
    const ss_key key = ss_wide_key(line ^ ss_mix(entry), outer);
    uint32_t inner = ss_map_get(&context_by_place, key);
    /* An entry point that calls itself, as tracing does, is entered once. */
    if (inner == SS_NONE)
        inner = context_at(outer)->entry_point == entry || contexts.count >= MOST_CONTEXTS
                    ? outer
                    : add_context(key, outer, entry);
    settle(thread, now_ns);
    thread->context = inner;
    context_at(inner)->count += inner != outer;
    thread->entries++;
    if (call && !thread->call.entry_point) {
        thread->call = *call;
        thread->outside_call = outer;
    }
    pthread_mutex_unlock(&lock);
    return (uint64_t)generation << 32 | outer;
}

uint64_t ss_enter_context(uint32_t entry, uint64_t line, int64_t now_ns) { return enter(entry, line, now_ns, NULL); }

uint64_t ss_enter_call(ss_open_call call, uint64_t line) { return enter(call.entry_point, line, call.began_ns, &call); }

void ss_leave_context(uint64_t outer, int64_t now_ns) {
    if (outer >> 32 != generation || contexts.count == 0) return;
    pthread_mutex_lock(&lock);
    thread_state *thread = current_thread(now_ns);
    settle(thread, now_ns);
    thread->context = (uint32_t)outer;
    if (thread->context == thread->outside_call) thread->call.entry_point = 0;
    pthread_mutex_unlock(&lock);
}

void ss_contexts_start(uint32_t entry, int64_t start_ns, pthread_t main) {
    pthread_mutex_lock(&ss_this_run.lock);
    pthread_mutex_lock(&lock);
    generation++;
    main_thread = main;
    bool ok = true;
    while (ok && contexts.count < SAMPLES_OTHERS_CONTEXT) ok = define_context(0, 0, 0);
    const int64_t now_ns = ss_now_ns();
    main_state = (thread_state){
        .id = main, .generation = generation, .context = SAMPLES_MAIN_CONTEXT, .since_ns = entry ? now_ns : start_ns};
    threads = &main_state;
    if (ok && entry && define_context(SAMPLES_MAIN_CONTEXT, entry, 0))
        *SS_LAST(contexts) = (context){.entry_point = entry, .count = 1, .self_ns = now_ns - start_ns};
    if (!ok) contexts.count = 0;
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&ss_this_run.lock);
}

static void reset(void) {
    contexts.count = 0;
    ss_map_free(&context_by_place);
    context_by_place = (ss_map){0};
    threads = NULL;
}

void ss_contexts_stop(void) {
    pthread_mutex_lock(&lock);
    reset();
    pthread_mutex_unlock(&lock);
}

void ss_contexts_lock(void) { pthread_mutex_lock(&lock); }

void ss_contexts_unlock(bool is_child) {
    if (is_child) reset();
    pthread_mutex_unlock(&lock);
}

static thread_state *find_thread(uintptr_t id) {
    thread_state *thread = threads;
    while (thread && (uintptr_t)thread->id != id) thread = thread->next;
    return thread;
}

ss_thread_progress ss_progress_of_thread(uintptr_t id) {
    ss_thread_progress found = {0};
    pthread_mutex_lock(&lock);
    const thread_state *thread = find_thread(id);
    if (thread)
        found = (ss_thread_progress){thread->entries, thread->call, context_at(thread->context)->phase,
                                     pthread_equal(thread->id, main_thread)};
    pthread_mutex_unlock(&lock);
    return found;
}

ss_thread_context ss_context_of_thread(uintptr_t id) {
    ss_thread_context found = {.context = SAMPLES_OTHERS_CONTEXT};
    pthread_mutex_lock(&lock);
    thread_state *thread = find_thread(id);
    if (thread) {
        settle(thread, ss_now_ns());
        found =
            (ss_thread_context){thread->context, pthread_equal(thread->id, main_thread), thread->call.entry_point != 0};
    }
    pthread_mutex_unlock(&lock);
    return found;
}

uint32_t ss_context_at_work(void) {
    uint32_t found = SAMPLES_OTHERS_CONTEXT;
    bool is_only = true;
    pthread_mutex_lock(&lock);
    for (const thread_state *thread = threads; thread; thread = thread->next) {
        if (thread->context <= SAMPLES_OTHERS_CONTEXT) continue;
        const bool is_main = pthread_equal(thread->id, main_thread);
        is_only = is_main || (is_only && (found == SAMPLES_OTHERS_CONTEXT || found == thread->context));
        found = thread->context;
        if (is_main) break;
    }
    pthread_mutex_unlock(&lock);
    return is_only ? found : SAMPLES_OTHERS_CONTEXT;
}

int64_t ss_take_unsampled_ns(uint32_t number) {
    pthread_mutex_lock(&lock);
    context *found = context_at(number);
    const int64_t ns = found->self_ns - found->sampled_ns;
    found->sampled_ns = found->self_ns;
    pthread_mutex_unlock(&lock);
    return ns;
}

void ss_add_totals(ss_text *out, int64_t to_epoch_ns, uint32_t most) {
    pthread_mutex_lock(&lock);
    const int64_t now_ns = ss_now_ns();
    for (thread_state *thread = threads; thread; thread = thread->next) settle(thread, now_ns);
    const size_t start = ss_record_begin(out, SAMPLES_TOTALS);
    ss_record_add64(out, now_ns + to_epoch_ns);
    for (uint32_t number = 1; number <= contexts.count && number <= most; number++) {
        context *total = context_at(number);
        if (number == SAMPLES_OTHERS_CONTEXT || total->self_ns == total->written_ns) continue;
        ss_record_add32(out, number);
        ss_record_add64(out, total->count);
        ss_record_add64(out, total->written_ns = total->self_ns);
    }
    ss_record_end(out, start);
    pthread_mutex_unlock(&lock);
}

uint32_t ss_context_count(void) { return contexts.count; }
