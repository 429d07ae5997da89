#include <stepscope.h>

const char *ss_version(void) { return SS_VERSION; }
