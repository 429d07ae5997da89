#include "tune/plan.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <yajl/yajl_tree.h>

#include "base/files/output.h"
#include "base/json_writer.h"

enum { VERSION = 1 };

bool ss_write_plan(const char *path, const ss_offer *const *offers, size_t count, ss_error *err) {
    ss_text text = {0};
    ss_json_writer json;
    ss_json_writer_init(&json, &text);
    ss_json_begin_object(&json, NULL);
    ss_json_integer(&json, "version", VERSION);
    ss_json_begin_array(&json, "changes");
    for (size_t i = 0; i < count; i++) {
        ss_json_break_line(&json, "\n");
        ss_text_put(ss_json_raw_value(&json, NULL), offers[i]->json);
    }
    ss_json_end_array(&json);
    ss_json_end_object(&json);
    ss_text_put(&text, "\n");
    const bool ok = ss_write_file(path, &(ss_overwrite_rules){.force = true}, &text, err);
    ss_text_free(&text);
    return ok;
}

static bool check_contents(const char *path, const char *contents, size_t *count, ss_error *err) {
    char fault[160] = "";
    yajl_val plan = yajl_tree_parse(contents, fault, sizeof fault);
    yajl_val version = yajl_tree_get(plan, (const char *[]){"version", NULL}, yajl_t_number);
    yajl_val changes = yajl_tree_get(plan, (const char *[]){"changes", NULL}, yajl_t_array);
    const bool is_known = YAJL_IS_INTEGER(version) && YAJL_GET_INTEGER(version) == VERSION;
    *count = changes ? changes->u.array.len : 0;
    const bool ok = is_known && changes;
    if (!ok)
        ss_fail(err, SS_BAD_INPUT, "%s: %.*s. Run `stepscope tune` again", path,
                !plan ? (int)strcspn(fault, ".\n") : INT_MAX,
                !plan                  ? fault
                : version && !is_known ? "it is from a later stepscope"
                                       : "it has no list of changes");
    yajl_tree_free(plan);
    return ok;
}

bool ss_check_plan(const char *folder, char *path, size_t *count, ss_error *err) {
    char given[PATH_MAX];
    snprintf(given, sizeof given, "%s/" SS_PLAN_NAME, folder);
    if (!realpath(given, path))
        return ss_fail(err, SS_BAD_INPUT, "%s: %s. `apply` takes the folder of a `stepscope tune` that came to its end",
                       given, strerror(errno));
    ss_input input;
    ss_text contents = {0};
    bool ok = ss_input_open(&input, path, err);
    if (ok) ss_text_add(&contents, input.data);
    ok = ok && check_contents(given, ss_text_string(&contents), count, err);
    ss_input_close(&input);
    return ss_text_free(&contents) && ok;
}
