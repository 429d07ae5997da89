/* The files in this folder make a tiny shared library that the recorder loads into the recorded program.
 *
 * TensorFlow 1.14 prints a line through C's `stderr` whenever a full trace starts. For that moment, `stderr` is swapped
 * for a stream that drops this one line and passes on anything else at once. Redirecting the descriptor instead would
 * hold back the program's own output, and lose it in a crash; doing this in Python would need the interpreter's lock
 * on TensorFlow's threads. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void ss_log_filter_begin(void);
void ss_log_filter_end(void);

static FILE *original;
static FILE *filter;

void ss_log_filter_end(void) {
    if (filter && stderr == filter) stderr = original;
}

static ssize_t pass_on(void *cookie, const char *text, size_t size) {
    static const char line[] = "] Profiler session started.\n";
    (void)cookie;
    if (!memmem(text, size, line, sizeof line - 1)) return write(fileno(original), text, size);
    ss_log_filter_end();
    return (ssize_t)size;
}

void ss_log_filter_begin(void) {
    if (!filter) {
        filter = fopencookie(NULL, "w", (cookie_io_functions_t){.write = pass_on});
        if (!filter) return;
        setvbuf(filter, NULL, _IONBF, 0);
    }
    if (stderr == filter) return;
    original = stderr;
    stderr = filter;
}
