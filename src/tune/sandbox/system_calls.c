#include "tune/sandbox/system_calls.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

/* clang-format off */
#define NONE SS_NO_ARGUMENT
#define PATH(number, intent, follows) {number, SS_CALL_PLAIN, intent, follows, NONE, {NONE, 0}, {NONE, NONE}}
#define AT(number, intent, follows, flags) {number, SS_CALL_PLAIN, intent, follows, flags, {0, 1}, {NONE, NONE}}
#define OTHER(number, form) {number, form, SS_LOOKS, false, NONE, {NONE, NONE}, {NONE, NONE}}

/* By number, since the headers of an old system lack the newer names. */
static const ss_system_call calls[] = {
    /* open, creat, openat */
    {2, SS_CALL_OPEN, SS_OPENS, true, 1, {NONE, 0}, {NONE, NONE}},
    PATH(85, SS_REPLACES, true),
    {257, SS_CALL_OPEN, SS_OPENS, true, 2, {0, 1}, {NONE, NONE}},
    /* stat, lstat, newfstatat, statx */
    PATH(4, SS_STATS, true), PATH(6, SS_STATS, false), AT(262, SS_STATS, true, 3), AT(332, SS_STATS, true, 2),
    /* access, faccessat, readlink, readlinkat, chdir, statfs */
    PATH(21, SS_LOOKS, true), AT(269, SS_LOOKS, true, NONE), PATH(89, SS_LOOKS, false), AT(267, SS_LOOKS, false, NONE),
    PATH(80, SS_LOOKS, true), PATH(137, SS_LOOKS, true),
    /* getxattr, lgetxattr, listxattr, llistxattr, inotify_add_watch */
    PATH(191, SS_LOOKS, true), PATH(192, SS_LOOKS, false), PATH(194, SS_LOOKS, true), PATH(195, SS_LOOKS, false),
    {254, SS_CALL_PLAIN, SS_LOOKS, true, NONE, {NONE, 1}, {NONE, NONE}},
    /* mkdir, mkdirat, mknod, mknodat, symlink, symlinkat */
    PATH(83, SS_CREATES, false), AT(258, SS_CREATES, false, NONE), PATH(133, SS_CREATES, false),
    AT(259, SS_CREATES, false, NONE),
    {88, SS_CALL_PLAIN, SS_CREATES, false, NONE, {NONE, 1}, {NONE, NONE}},
    {266, SS_CALL_PLAIN, SS_CREATES, false, NONE, {1, 2}, {NONE, NONE}},
    /* truncate, rmdir, unlink, unlinkat */
    PATH(76, SS_WRITES, true), PATH(84, SS_REMOVES_FOLDER, false), PATH(87, SS_UNLINKS, false),
    {263, SS_CALL_UNLINK_AT, SS_UNLINKS, false, 2, {0, 1}, {NONE, NONE}},
    /* rename, renameat, renameat2, link, linkat */
    {82, SS_CALL_RENAME, SS_MOVES, false, NONE, {NONE, 0}, {NONE, 1}},
    {264, SS_CALL_RENAME, SS_MOVES, false, NONE, {0, 1}, {2, 3}},
    {316, SS_CALL_RENAME, SS_MOVES, false, 4, {0, 1}, {2, 3}},
    {86, SS_CALL_LINK, SS_SETS_METADATA, false, NONE, {NONE, 0}, {NONE, 1}},
    {265, SS_CALL_LINK, SS_SETS_METADATA, false, 4, {0, 1}, {2, 3}},
    /* chmod, fchmodat, chown, lchown, fchownat */
    PATH(90, SS_SETS_METADATA, true), AT(268, SS_SETS_METADATA, true, NONE), PATH(92, SS_SETS_METADATA, true),
    PATH(94, SS_SETS_METADATA, false), AT(260, SS_SETS_METADATA, true, 4),
    /* utime, utimes, futimesat, utimensat */
    PATH(132, SS_SETS_METADATA, true), PATH(235, SS_SETS_METADATA, true), AT(261, SS_SETS_METADATA, true, NONE),
    AT(280, SS_SETS_METADATA, true, 3),
    /* setxattr, lsetxattr, removexattr, lremovexattr */
    PATH(188, SS_SETS_METADATA, true), PATH(189, SS_SETS_METADATA, false), PATH(197, SS_SETS_METADATA, true),
    PATH(198, SS_SETS_METADATA, false),
    /* fchmod, fchown, fsetxattr, fremovexattr */
    OTHER(91, SS_CALL_DESCRIPTOR), OTHER(93, SS_CALL_DESCRIPTOR), OTHER(190, SS_CALL_DESCRIPTOR),
    OTHER(199, SS_CALL_DESCRIPTOR),
    /* execve, execveat, bind, connect */
    {59, SS_CALL_EXECUTE, SS_LOOKS, true, NONE, {NONE, 0}, {NONE, NONE}},
    {322, SS_CALL_EXECUTE, SS_LOOKS, true, 4, {0, 1}, {NONE, NONE}},
    {49, SS_CALL_SOCKET, SS_CREATES, false, NONE, {NONE, 1}, {NONE, NONE}},
    {42, SS_CALL_SOCKET, SS_LOOKS, true, NONE, {NONE, 1}, {NONE, NONE}},
    /* getcwd, kill, rt_sigqueueinfo */
    OTHER(79, SS_CALL_GETCWD), OTHER(62, SS_CALL_SIGNAL), OTHER(129, SS_CALL_SIGNAL),
};

/* pivot_root, chroot, acct, mount, umount2, swapon, swapoff, quotactl, open_by_handle_at, setns */
static const uint16_t forbidden[] = {155, 161, 163, 165, 166, 167, 168, 179, 304, 308};
/* clang-format on */

enum {
    /* From here on the calls are those of Linux 5, such as io_uring and openat2. Programs must do without them on an
     * older kernel, and do so here. */
    FIRST_NEW_CALL = 335,
    NEWFSTATAT = 262,
    ON_DESCRIPTOR = 0x1000,
    SET_NO_NEW_PRIVILEGES = 38,
};

const ss_system_call *ss_find_system_call(uint64_t number) {
    for (size_t i = 0; i < SS_COUNT(calls); i++) {
        if (calls[i].number == number) return &calls[i];
    }
    return NULL;
}

#define LOAD(member) (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)
/* Unless the test holds, it skips so many instructions. */
#define IF(test, value, skipped) (struct sock_filter) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, skipped)

bool ss_install_filter(void) {
    struct sock_filter code[16 + 2 * (SS_COUNT(calls) + SS_COUNT(forbidden))];
    struct sock_filter *next = code;
    *next++ = LOAD(arch);
    *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0);
    *next++ = RETURN(SECCOMP_RET_KILL);
    *next++ = LOAD(nr);
    *next++ = IF(BPF_JGE, FIRST_NEW_CALL, 1);
    *next++ = RETURN(SECCOMP_RET_ERRNO | ENOSYS);
    /* This is how glibc does fstat, which needs no stop. */
    *next++ = IF(BPF_JEQ, NEWFSTATAT, 4);
    *next++ = LOAD(args[3]);
    *next++ = IF(BPF_JEQ, ON_DESCRIPTOR, 1);
    *next++ = RETURN(SECCOMP_RET_ALLOW);
    *next++ = RETURN(SECCOMP_RET_TRACE);
    for (size_t i = 0; i < SS_COUNT(calls); i++) {
        *next++ = IF(BPF_JEQ, calls[i].number, 1);
        *next++ = RETURN(SECCOMP_RET_TRACE);
    }
    for (size_t i = 0; i < SS_COUNT(forbidden); i++) {
        *next++ = IF(BPF_JEQ, forbidden[i], 1);
        *next++ = RETURN(SECCOMP_RET_ERRNO | EPERM);
    }
    *next++ = RETURN(SECCOMP_RET_ALLOW);
    const struct sock_fprog program = {.len = (unsigned short)(next - code), .filter = code};
    return prctl(SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}
