/* The part of linux.c that is tested on its own. */
#pragma once

#include <stdint.h>

/* The tightest quota, in whole CPUs, from the cgroup that `membership` names (the text of
 * /proc/self/cgroup) up to the root of the hierarchy mounted at `mount`. INT32_MAX if none. */
int32_t tc_cgroup_cpus(const char *mount, const char *membership);
