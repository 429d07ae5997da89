/* libstepscope: profiles of TensorFlow programs, from C. */
#ifndef STEPSCOPE_H
#define STEPSCOPE_H

#define SS_API __attribute__((visibility("default")))

/* Such as "0.1.0". */
SS_API const char *ss_version(void);

#endif
