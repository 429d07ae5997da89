/* Prints the slowest op types of a profile.
 *
 *   cc slowest.c $(pkg-config --cflags --libs stepscope) -o slowest
 *   ./slowest my-recording
 */
#include <stdio.h>
#include <stepscope.h>

static void print_ops(const ss_answer *answer) {
    for (size_t row = 0; row < ss_answer_rows(answer, "ops"); row++) {
        const ss_value name = ss_answer_value(answer, "ops", row, "name");
        const ss_value time = ss_answer_value(answer, "ops", row, "per_step_ns");
        if (name.type == SS_VALUE_TEXT && time.type == SS_VALUE_INTEGER)
            printf("%12.1f us  %s\n", time.real / 1e3, name.text);
    }
    const char *note;
    for (size_t i = 0; (note = ss_answer_note(answer, i, NULL)); i++) fprintf(stderr, "Note: %s\n", note);
}

int main(int count, char **paths) {
    const char *const options[] = {"by=type", "top=5", NULL};
    ss_profiler *profiler = ss_profiler_new();
    ss_answer *answer = NULL;
    ss_status status = SS_STATUS_OK;
    for (int i = 1; i < count && status == SS_STATUS_OK; i++) status = ss_profiler_add_path(profiler, paths[i]);
    if (status == SS_STATUS_OK) status = ss_profiler_view(profiler, "ops", options, &answer);

    if (status == SS_STATUS_OK) {
        print_ops(answer);
    } else {
        fprintf(stderr, "slowest: %s\n", ss_profiler_error(profiler));
    }
    ss_answer_free(answer);
    ss_profiler_close(profiler);
    return status != SS_STATUS_OK;
}
